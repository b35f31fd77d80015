//! How to ask Clang for the bitcode that lowers best.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

const FLAGS: &[&str] = &[
    "-c",
    "-emit-llvm",
    "-o-",
    "-O0",
    "-g",
    // Gives variables the lifetime markers that plain -O0 leaves out.
    "-Xclang",
    "-fsanitize-address-use-after-scope",
    // Even -O0 would inline `always_inline` functions.
    "-Xclang",
    "-disable-llvm-passes",
    "-isystem",
];

/// libstdc++ keeps the code of `std::string` and `std::allocator<char>` in its shared library. These wrappers of its
/// headers have each unit instantiate them instead, so that they need no models. Streams stay in the library.
const HEADERS: &[(&str, &str)] = &[
    (
        "c++config.h",
        "#ifndef _GLIBCXX_CXX_CONFIG_H
#include_next <bits/c++config.h>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE -1
#endif
",
    ),
    (
        "allocator.h",
        r#"#include <bits/c++config.h>
#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include_next <bits/allocator.h>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")
"#,
    ),
];

/// Flags that go after a unit's own and send its bitcode to standard output. They need headers, which this writes
/// to `scratch`.
pub fn clang_flags(scratch: &Path) -> io::Result<Vec<OsString>> {
    let folder = scratch.join("bits");
    fs::create_dir_all(&folder)?;
    HEADERS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    fs::create_dir_all(scratch.join("klee"))?;
    fs::write(scratch.join("klee/klee.h"), crate::library::KLEE_HEADER)?;
    Ok(FLAGS.iter().map(OsString::from).chain([scratch.into()]).collect())
}
