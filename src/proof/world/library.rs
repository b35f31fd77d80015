//! The most that a library function may do. Its model was written to find bugs, and leaves out what hides none.

use crate::library::{Buffer, Model, Returns, canonical_name};

pub(super) const LOADS_CODE: &[&str] = &["dlopen", "dlmopen", "dlsym"];
pub(super) const JUMPS: &[&str] = &["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "pthread_exit"];
/// After these, the program's own code can run inside any library call.
pub(super) const STARTS_CONCURRENCY: &[&str] = &[
    "pthread_create",
    "thrd_create",
    "clone",
    "timer_create",
    "fopencookie",
    "signal",
    "sigset",
    "sigaction",
    "bsd_signal",
    "sysv_signal",
    "__sysv_signal",
    "__kmpc_fork_call",
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
];
/// Other threads may have run by the time that these return.
const WAITS: &[&str] = &["pthread_", "sem_", "mtx_", "cnd_", "thrd_", "__cxa_"];
/// They return the address of a variable of the library, and do nothing else.
const LOCATES: &[&str] = &["__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"];

#[derive(Clone, Copy)]
pub(in crate::proof) struct LibraryCall<'a> {
    pub name: &'a str,
    pub model: &'a Model,
    pub reach: Reach,
}

/// What it may change beside the buffers that its model lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::proof) enum Reach {
    Nothing,
    Errno,
    /// The library's own storage, and any memory that it was ever given, such as a stream's buffer.
    Kept,
    /// As much as unknown code: it may call back, or wait for another thread.
    Anything,
}

impl<'a> LibraryCall<'a> {
    pub(super) fn new(symbol: &'a str, model: &'a Model) -> LibraryCall<'a> {
        let name = canonical_name(symbol);
        let manages_memory = model.acquires.as_ref().is_some_and(|it| it.family.is_memory())
            || model.releases.is_some_and(|it| it.family.is_memory());
        let reach = if !model.keeps.is_empty() || WAITS.iter().any(|prefix| name.starts_with(prefix)) {
            Reach::Anything
        } else if LOCATES.contains(&name) || model.fills.is_some() || model.copies.is_some() && !manages_memory {
            Reach::Nothing
        } else if model.pure || manages_memory || model.format.is_some_and(|format| format.to.is_some()) {
            Reach::Errno
        } else {
            Reach::Kept
        };
        LibraryCall { name, model, reach }
    }

    pub(in crate::proof) fn locates(self) -> bool {
        LOCATES.contains(&self.name)
    }

    pub(in crate::proof) fn jumps(self) -> bool {
        JUMPS.contains(&self.name)
    }

    /// Whether a pointer that it is given may come back through memory or through a result that we do not follow.
    pub(in crate::proof) fn captures(self, returns_pointer: bool) -> bool {
        let model = self.model;
        let is_followed = matches!(model.returns, Returns::Arg(_) | Returns::Inside(_)) || model.acquires.is_some();
        let writes_text = model.copies.is_some() || model.format.is_some_and(|format| format.to.is_some());
        let writes_object = |buffer: &Buffer| buffer.size.is_empty() && !writes_text;
        self.reach == Reach::Anything || returns_pointer && !is_followed || model.writes.iter().any(writes_object)
    }
}
