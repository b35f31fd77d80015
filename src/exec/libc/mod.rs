//! The C library's exact behaviour, on values that may depend on the input. One file a family.

mod blocks;
mod ctype;
mod descriptors;
mod environment;
mod files;
mod format;
mod getopt;
mod host;
mod klee;
mod maths;
mod numbers;
mod print;
mod process;
mod scan;
mod sort;
mod stdio;
mod strings;
mod system;
mod threads;

pub(super) use self::files::Mode;
pub(super) use self::process::Process;
use super::machine::Builtin;

/// The model of the function with this canonical name.
pub(super) fn builtin(name: &str) -> Option<Builtin> {
    let families = [
        blocks::builtin,
        ctype::builtin,
        descriptors::builtin,
        environment::builtin,
        getopt::builtin,
        host::builtin,
        klee::builtin,
        maths::builtin,
        numbers::builtin,
        print::builtin,
        process::builtin,
        scan::builtin,
        sort::builtin,
        stdio::builtin,
        strings::builtin,
        system::builtin,
        threads::builtin,
    ];
    let name = name.strip_suffix("_unlocked").unwrap_or(name);
    families.iter().find_map(|family| family(name))
}

/// Linux's values of `errno`.
mod errno {
    pub(super) const ENOENT: i32 = 2;
    pub(super) const EBADF: i32 = 9;
    pub(super) const ENOMEM: i32 = 12;
    pub(super) const EEXIST: i32 = 17;
    pub(super) const EINVAL: i32 = 22;
    pub(super) const ENOTTY: i32 = 25;
    pub(super) const ERANGE: i32 = 34;
}
