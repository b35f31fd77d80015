//! What a maintainer who receives a bundle does with it.

use serde_json::json;

use crate::folder::Folder;

#[test]
fn libraries_that_no_link_command_names_are_found() {
    let source = "#include <math.h>\n#include <stdlib.h>\n#include <zstd.h>\nint main(int argc, char **argv) {\n    \
        char *text = malloc(8);\n    free(text);\n    if (argc > 1) free(text);\n    \
        return ZSTD_versionNumber() + cos(argc);\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    let database = json!([{"directory": folder.path(""), "file": "a.c", "arguments": ["cc", "-c", "a.c"]}]);
    folder.write("compile_commands.json", database.to_string());
    folder.run("habeas audit compile_commands.json", 1);
    folder.expect("grep -o -- ' -l[a-z0-9]*' habeas-out/bugs/*/run.sh | xargs echo only", 0, "only -lzstd\n");
    folder.expect("habeas-out/bugs/*/run.sh", 1, "double-free");
}
