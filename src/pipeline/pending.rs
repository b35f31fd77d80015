//! Stand-ins for the stages that have not landed. With them, an audit analyses nothing and exits 2.

pub mod stage_one {
    use crate::{finding::Candidate, ir::Program, library::Library};

    #[derive(Default, serde::Serialize)]
    pub struct Coverage {
        pub total: usize,
        pub analysed: usize,
        pub problems: Vec<String>,
    }

    pub fn run(
        _: &Program,
        _: &Library,
        _: &(dyn Fn(usize, usize) + Sync),
        _: &(dyn Fn(Candidate) + Sync),
    ) -> Coverage {
        Coverage::default()
    }

    pub fn specs(_: &Program, _: &Library, _: Option<&str>) -> Vec<String> {
        Vec::new()
    }
}

pub mod checkers {
    pub fn explanation(kind: crate::finding::Kind) -> &'static str {
        kind.name()
    }
}
