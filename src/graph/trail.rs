//! Paths from a function down through its calls to one instruction.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smallvec::SmallVec;

use crate::ir::Site;

/// Shared between a callee's graph and its callers', which each add a call in front.
#[derive(Debug, Clone)]
pub struct Trail(Arc<Link>);

#[derive(Debug)]
struct Link {
    site: Site,
    inner: Option<Trail>,
    last: Site,
}

impl Trail {
    /// The instruction in the outermost function.
    pub fn first(&self) -> Site {
        self.0.site
    }

    /// The instruction that it leads to.
    pub fn last(&self) -> Site {
        self.0.last
    }

    pub fn sites(&self) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(self), |trail| trail.0.inner.as_ref()).map(Trail::first)
    }
}

type Sites = SmallVec<[Site; 8]>;

impl Serialize for Trail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.sites().collect::<Sites>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Trail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Trail, D::Error> {
        let sites = Sites::deserialize(deserializer)?.into_iter().rev();
        let trail = sites.fold(None, |inner, site| Some(At { site, inner: Option::as_ref(&inner) }.trail()));
        trail.ok_or_else(|| de::Error::custom("a trail is empty"))
    }
}

/// A trail that has not been allocated yet; most are never needed.
#[derive(Debug, Clone, Copy)]
pub(super) struct At<'a> {
    pub(super) site: Site,
    pub(super) inner: Option<&'a Trail>,
}

impl<'a> At<'a> {
    pub(super) fn site(site: Site) -> At<'static> {
        At { site, inner: None }
    }

    pub(super) fn last(self) -> Site {
        self.inner.map_or(self.site, Trail::last)
    }

    pub(super) fn trail(self) -> Trail {
        Trail(Arc::new(Link { site: self.site, inner: self.inner.cloned(), last: self.last() }))
    }

    pub(super) fn along(trail: &'a Trail) -> At<'a> {
        At { site: trail.first(), inner: trail.0.inner.as_ref() }
    }

    /// The same call, followed down to where `inner` leads.
    pub(super) fn through(site: Site, inner: &'a Trail) -> At<'a> {
        At { site, inner: Some(inner) }
    }
}
