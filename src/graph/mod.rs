//! The program dependence graph, with memory made into ordinary edges by bi-abduction. Knows nothing of bug kinds or
//! of Z3.

mod address;
mod build;
mod calls;
mod cloning;
mod dependence;
mod draft;
mod matching;
mod naming;
mod spec;
mod summary;
mod trail;
mod values;
mod writes;

pub use address::Region;
pub use build::{Context, Sequence, build, build_sequence};
pub use calls::{CallGraph, Schedule, calls_in};
pub use dependence::{
    CallInstance, Definition, Graph, Input, InputCell, Nature, ObjectKind, Origin, OriginKind, Role, Taint, Use,
    Variable,
};
pub use draft::Draft;
pub use matching::{ObjectState, Pair, match_states};
pub use trail::Trail;
pub use values::{Carries, Target, Values};

index_vec::define_index_type! { pub struct InputId = u32; }
index_vec::define_index_type! { pub struct ObjectId = u32; }
index_vec::define_index_type! { pub struct CallId = u32; }
