//! Capture of small projects, in every form.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// A library with a private header, and a program that uses it.
const LIBRARY_AND_TOOL: [(&str, &str); 4] = [
    ("box.h", "int box_open(void);"),
    ("detail.h", "int box_helper(void);"),
    ("box.c", "#include \"box.h\"\nint box_helper(void) { return 0; }\nint box_open(void) { return box_helper(); }"),
    ("tool.c", "#include \"box.h\"\nint main(void) { return box_open(); }"),
];

struct Fixture {
    _temporary: TempDir,
    root: PathBuf,
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Fixture {
        Fixture::named("project", files)
    }

    fn named(name: &str, files: &[(&str, &str)]) -> Fixture {
        let temporary = tempfile::tempdir().unwrap();
        let fixture = Fixture { root: temporary.path().canonicalize().unwrap().join(name), _temporary: temporary };
        fixture.with(files)
    }

    fn with(self, files: &[(&str, &str)]) -> Fixture {
        for (name, text) in files {
            let path = self.root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self
    }

    fn capture(&self, path: &str) -> Result<Project> {
        self.capture_with(&Input::Paths(vec![self.root.join(path)]), &[], &[])
    }

    fn capture_with(&self, input: &Input, exclude: &[Pattern], public_headers: &[Pattern]) -> Result<Project> {
        let work = self.root.with_file_name(WORK_FOLDER);
        fs::create_dir_all(&work).unwrap();
        capture(input, &Options { clang: &Clang::find()?, work: &work, jobs: 2, exclude, public_headers })
    }

    /// The flags of the one unit in a database with these commands for `a.c`, with the root written as `~`.
    fn flags_from(self, commands: &[&str]) -> String {
        let entry = |command| json!({"directory": self.root, "file": "a.c", "command": command});
        let database =
            format!("\u{feff}{:#}", json!(commands.iter().map(entry).collect::<Vec<_>>())).replace('\n', "\r\n");
        let fixture = self.with(&[("compile_commands.json", &database)]);
        let project = fixture.capture("compile_commands.json").unwrap();
        let [unit] = &project.units[..] else { panic!("{:?}", project.units) };
        assert!(Clang::find().unwrap().command(unit).arg("-fsyntax-only").status().unwrap().success());
        unit.flags.join(" ").replace(fixture.root.to_str().unwrap(), "~")
    }
}

/// Each target as `OUTPUT: UNITS + LIBRARY UNITS + SYSTEM LIBRARIES`.
fn targets(project: &Project) -> Vec<String> {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let names =
        |units: &[usize]| units.iter().map(|&unit| name(&project.units[unit].source)).collect::<Vec<_>>().join(" ");
    let describe = |target: &LinkTarget| {
        let mut system = target.system_libraries.clone();
        system.retain(|flag| flag.starts_with("-l"));
        format!(
            "{}: {} + {} + {}",
            name(&target.output),
            names(&target.units),
            names(&target.library_units),
            system.join(" ")
        )
    };
    project.targets.iter().map(describe).collect()
}

fn assert_library_and_tool(fixture: &Fixture) {
    let before = layout::files_under(&fixture.root);
    let project = fixture.capture("").unwrap();
    assert_eq!(layout::files_under(&fixture.root), before);
    assert_eq!((project.units.len(), &project.problems, &project.build_failure), (2, &Vec::new(), &None));
    assert!(targets(&project).contains(&"tool: tool.c + box.c + -lm".to_owned()), "{:?}", targets(&project));
    assert!(project.exposes(0, "box_open", true) && !project.exposes(0, "box_helper", true), "{:?}", project.api);
}

#[test]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(box C)\nadd_library(box SHARED box.c)\n\
                 add_library(archive STATIC box.c)\nadd_executable(tool tool.c)\ntarget_link_libraries(tool box m)\n\
                 install(FILES box.h DESTINATION include)";
    assert_library_and_tool(&Fixture::named("my project", &LIBRARY_AND_TOOL).with(&[("CMakeLists.txt", lists)]));
}

#[test]
fn meson() {
    let script = "project('box', 'c')\nbox = static_library('box', 'box.c')\ninstall_headers('box.h')\n\
                  executable('tool', 'tool.c', link_with: box, link_args: '-lm')";
    assert_library_and_tool(&Fixture::new(&LIBRARY_AND_TOOL).with(&[("meson.build", script)]));
}

#[test]
fn autotools_with_libtool() {
    let configure = "AC_INIT([box], [1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "lib_LTLIBRARIES = libbox.la\nlibbox_la_SOURCES = box.c\ninclude api.mk\ninclude_HEADERS = $(API)\n\
                    noinst_HEADERS = detail.h\nbin_PROGRAMS = tool\ntool_LDADD = libbox.la -lm\n";
    assert_library_and_tool(&Fixture::new(&LIBRARY_AND_TOOL).with(&[
        ("configure.ac", configure),
        ("Makefile.am", makefile),
        ("api.mk", "API = box.h\n"),
    ]));
}

#[test]
fn make_in_a_tree_that_is_already_built() {
    let makefile = "HEADER = box.h\ntool: tool.c libbox.a\n\t/usr/bin/cc -o $@ tool.c -L. -lbox -lm\n\
                    libbox.a: box.o detail.h\n\tar rcs $@ box.o\ninstall:\n\tcp $(HEADER) /include\n";
    let fixture = Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", makefile)]);
    assert!(std::process::Command::new("make").arg("-sC").arg(&fixture.root).status().unwrap().success());
    assert_library_and_tool(&fixture);
}

#[test]
fn generated_sources_removed_response_files_partial_links_and_assembly() {
    let makefile = "all:\n\techo 'int made(void) { return SIZE; }' > made.c; echo '-DSIZE=3 -c made.c' > words\n\
                    \tcc @words; rm words\n\tcc -c box.c empty.s\n\tld -r -o both.o made.o box.o\n\
                    \tcc -pthread tool.c both.o empty.o -o tool\n";
    let fixture = Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", makefile), ("empty.s", "")]);
    let project = fixture.capture("").unwrap();
    assert_eq!(targets(&project), ["tool: tool.c made.c box.c +  + -lpthread"]);
    assert!(project.targets[0].system_libraries[1].ends_with("empty.o") && project.problems.is_empty());
    assert!(project.units[1].source.is_file() && project.units[1].flags == ["-DSIZE=3"]);
    assert!(!project.exposes(0, "box_open", true));
}

#[test]
fn a_program_of_one_source_that_is_called_a_test_is_a_client() {
    let makefile =
        "all:\n\tcc -c box.c latest.c\n\tgcc-ar rc libbox.a box.o latest.o\n\tcc tool.c libbox.a -o boxtest\n";
    let project =
        Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", makefile), ("latest.c", "")]).capture("").unwrap();
    assert_eq!(project.units.iter().map(|unit| unit.is_client).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(targets(&project), ["boxtest: tool.c + box.c latest.c + ", "libbox.a: box.c latest.c +  + "]);
}

#[test]
fn a_folder_s_build_cannot_change_the_folder() {
    let fixture = Fixture::new(&LIBRARY_AND_TOOL);
    let makefile = format!("all:\n\t-echo > {}/box.h\n\techo > link.h\n\tcc -c box.c\n", fixture.root.display());
    let fixture = fixture.with(&[("Makefile", &makefile)]);
    symlink(fixture.root.join("detail.h"), fixture.root.join("link.h")).unwrap();
    fixture.capture("").unwrap();
    assert!(LIBRARY_AND_TOOL.iter().all(|(name, text)| fs::read_to_string(fixture.root.join(name)).unwrap() == *text));
}

#[test]
fn a_failed_build_gives_its_cause() {
    let fixture = Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", "all:\n\tcc -c box.c\n\tno-such-tool\n")]);
    let project = fixture.capture("").unwrap();
    assert!(project.units.len() == 1 && project.build_failure.unwrap().contains("no-such-tool"));
    let fixture = fixture.with(&[("Makefile", "all:\n\tcc box.c tool.c\n\tno-such-tool\n")]);
    assert!(fixture.capture("").unwrap().build_failure.unwrap().contains("no-such-tool"));
}

#[test]
fn a_build_that_compiles_nothing_gives_way_to_the_sources() {
    for (makefile, fails) in [("all:\n\tno-such-tool\n", true), ("help:\n\techo choose a target\n", false)] {
        let project = Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", makefile)]).capture("").unwrap();
        assert_eq!((project.units.len(), project.build_failure.is_some()), (2, fails));
        assert!(project.problems[0].contains("without their build"));
    }
}

#[test]
fn cmake_does_without_tests_that_need_what_is_not_installed() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(box C)\nadd_library(box box.c)\n\
                 add_executable(tool tool.c)\ntarget_link_libraries(tool box m)\ninstall(FILES box.h DESTINATION include)\n\
                 option(BOX_BUILD_TESTS \"\" ON)\nif(BOX_BUILD_TESTS)\nfind_package(Absent REQUIRED)\nendif()\n\
                 option(Box_docs \"\" True)\nif(Box_docs)\nmessage(FATAL_ERROR \"no tool\")\nendif()";
    assert_library_and_tool(&Fixture::new(&LIBRARY_AND_TOOL).with(&[("CMakeLists.txt", lists)]));
}

#[test]
fn a_project_s_own_script_makes_its_configure() {
    let autogen = "#!/bin/sh\nprintf 'cp rules Makefile' > configure; chmod +x configure";
    let files = [("autogen.sh", autogen), ("rules", "all:\n\tcc box.c tool.c -o tool\n")];
    assert_eq!(
        targets(&Fixture::new(&LIBRARY_AND_TOOL).with(&files).capture("").unwrap()),
        ["tool: box.c tool.c +  + "]
    );
}

#[test]
fn a_database_keeps_the_flags_that_change_meaning() {
    let files = [
        ("a.c", "f() { return g(); }"),
        ("config.h", ""),
        ("words", "-D 'TEXT=\"a b\"'\r\n@more @words2"),
        ("more", "-UX"),
        ("words2", "@words2"),
    ];
    let command = "ccache /usr/bin/gcc-12 -O2 -Werror -fconserve-stack -mno-fp-ret-in-387 -I inc -include config.h @words \
                   -Wp,-D_FORTIFY_SOURCE=2,-DY -std=gnu99 -funsigned-char --param max-x=1 -MF a.d -c a.c -o a.o";
    assert_eq!(
        Fixture::named("my project", &files).flags_from(&[command]),
        r#"-I~/inc --include=~/config.h -DTEXT="a b" -UX -DY -std=gnu99 -funsigned-char"#
    );
}

#[test]
fn a_database_cannot_make_clang_load_code_or_write_files() {
    let command = "cc -fplugin=x.so -Xclang -load -Xclang x.so -fpass-plugin=x.so -B bin --config=x.cfg -MD -MF x.d \
                   -save-temps -ftime-trace -mllvm -x -include-pch x.pch -Wp,-MD,x.d -fmodules -c a.c -D";
    assert_eq!(Fixture::new(&[("a.c", "")]).flags_from(&[command]), "");
}

#[test]
fn duplicates_and_links_to_one_source_are_one_unit() {
    let fixture = Fixture::new(&[("real.c", "")]);
    symlink("real.c", fixture.root.join("a.c")).unwrap();
    assert_eq!(fixture.flags_from(&["cc -DX -fPIC -DPIC -c a.c", "cc -DX -c ./a.c", "cc -O2 -DX -c real.c"]), "-DX");
}

#[test]
#[ignore = "needs ccache"]
fn a_unit_behind_ccache_is_one_unit() {
    let makefile = "all:\n\tccache cc -Iinclude -DX -include box.h -std=c99 -UY -funsigned-char -c box.c\n";
    let project = Fixture::new(&LIBRARY_AND_TOOL).with(&[("Makefile", makefile)]).capture("").unwrap();
    assert_eq!(project.units.iter().map(|unit| unit.flags.len()).collect::<Vec<_>>(), [6]);
}

#[test]
fn a_folder_without_a_build_has_clients_and_an_api() {
    let fixture = Fixture::new(&[
        ("include/box/box.h", "int box_open(void);"),
        ("src/time.h", "#error this is not the system's header"),
        ("src/box.c", "#include <box/box.h>\n#include <time.h>\n"),
        ("tests/check.c", ""),
        ("vendor/zip/zip.cc", ""),
    ]);
    let input = Input::Paths(vec![fixture.root.clone()]);
    let project = fixture.capture_with(&input, &[Pattern::new("vendor").unwrap()], &[]).unwrap();
    assert_eq!(project.units.iter().map(|unit| unit.is_client).collect::<Vec<_>>(), [false, true, true]);
    assert!(Clang::find().unwrap().command(&project.units[0]).arg("-fsyntax-only").status().unwrap().success());
    assert_eq!(project.api.headers, [fixture.root.join("include/box/box.h")]);
    let project = fixture.capture_with(&input, &[], &[Pattern::new("src/*.h").unwrap()]).unwrap();
    assert_eq!(project.api.headers, [fixture.root.join("src/time.h")]);
    assert!(!fixture.capture("tests/check.c").unwrap().units[0].is_client);
}

#[test]
fn headers_declare_functions_in_many_styles() {
    let header = r#"
        #define HIDDEN(x) \
            in_macro(x)
        extern "C" {
        /* commented(void); */
        int plain(int parameter, void (*callback)(void));
        EXTERN int EXPORT old_style OF((int));
        API int (bracketed) (int);
        DECLARE(int, listed, (int));
        struct hooks { int (*field)(void); };
        static inline struct hooks *inlined(void) { return called("}"); }
        }
        namespace outer::inner {
        template <class T> class EXPORT Box final : public Base<T> {
            void secret();
          public:
            Box(); ~Box();
            T get() const { return helper(); }
            bool operator<(const Box &) const;
          private:
            void after();
            T get(Pair<int, int> at, int (*by)(int, int)) const;
        };
        void free_function();
        }"#;
    let fixture = Fixture::new(&[("api.h", header), ("a.cc", "#include \"api.h\"")]);
    let api = fixture.capture("a.cc").unwrap().api;
    let in_box = |name| format!("outer::inner::Box<std::pair<int, int>>::{name}");
    let public =
        ["plain", "old_style", "bracketed", "listed", "inlined", "outer::inner::free_function"].map(String::from);
    for name in public.into_iter().chain(["Box", "~Box", "get[abi:cxx11]", "operator<"].map(in_box)) {
        assert!(api.header_of(&name).is_some(), "{name}");
    }
    let private =
        ["in_macro", "commented", "parameter", "callback", "field", "called", "Other::plain"].map(String::from);
    for name in private.into_iter().chain(["secret", "after", "helper"].map(in_box)) {
        assert!(api.header_of(&name).is_none(), "{name}");
    }
    assert_eq!([0, 2].map(|parameters| api.hides(&in_box("get"), parameters)), [false, true]);
}
