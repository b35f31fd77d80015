//! Projects that mean harm: their text stays text, their archives and builds stay in their folders, and their programs
//! cannot stop an audit.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::batch::project;
use crate::folder::{BUGGY, Folder};

const FINDINGS: &str = "habeas-out/findings.csv";

fn archive(folder: &Folder, name: &str, keys: &str) -> String {
    let digest = folder.run(&format!("sha256sum {name} | cut -c-64"), 0);
    project(name, &format!("archive = '{name}'\nsha256 = '{}'\n{keys}", digest.trim()))
}

/// It must get no connection.
fn with_listener(test: impl FnOnce(u16)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    test(listener.local_addr().unwrap().port());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn names_and_source_text_stay_text_in_every_output() {
    let name = "=$(touch ran)`touch ran`';touch ran;'\"\n<b>\x1b[2J.c";
    let source = BUGGY.replace("free(text);", "free(text); /* </script> \x1b]0;title\x07 $(touch ran) */");
    let folder = Folder::with(&[(&format!("$(touch ran)/{name}"), &source)]);
    let text = folder.run("habeas audit '$(touch ran)' --out \"o';touch ran;'\"", 1);
    assert!(text.contains("confirmed[double-free]") && !text.contains(['\x1b', '\x07']), "{text}");
    assert!(folder.rows("o';touch ran;'/findings.csv", &["file"])[0].starts_with("'=$(touch ran)"));
    let page = folder.read("o';touch ran;'/report.html");
    assert!(!page.contains("<b>") && page.matches("</script>").count() == 2);

    let command = text.lines().find_map(|line| line.split_once("reproduce: ")).unwrap().1;
    folder.expect(&format!("! {command}"), 0, "attempting double-free");
    assert_eq!(folder.run("find . -name ran", 0), "");
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let folder = Folder::with(&[("a.c", BUGGY), ("outside/victim.c", "unchanged")]);
    let make = "import os, tarfile, zipfile\noutside = os.path.abspath('outside')\n\
                names = {'up': '../' * 5 + 'outside/victim.c', 'absolute': outside + '/victim.c', 'link': 'link/victim.c'}\n\
                for way, name in names.items():\n\
                \twith tarfile.open(way + '.tar', 'w') as tar, zipfile.ZipFile(way + '.zip', 'w') as zip:\n\
                \t\tlink = tarfile.TarInfo('link'); link.type, link.linkname = tarfile.SYMTYPE, outside; tar.addfile(link)\n\
                \t\tlink = zipfile.ZipInfo('link'); link.external_attr = 0o120777 << 16; zip.writestr(link, outside)\n\
                \t\tfile = tar.gettarinfo('a.c'); file.name = name; tar.addfile(file, open('a.c', 'rb'))\n\
                \t\tzip.writestr(name, open('a.c').read())\n";
    folder.write("make.py", make);
    folder.run("python3 make.py && python3 -m zipfile -c good.zip a.c", 0);
    let names = ["up.tar", "up.zip", "absolute.tar", "absolute.zip", "link.tar", "link.zip", "good.zip"];
    folder.write("pipeline.toml", names.map(|name| archive(&folder, name, "")).concat());
    folder.run("habeas batch --static-only", 2);
    assert_eq!(folder.run("ls outside; cat outside/victim.c", 0), "victim.c\nunchanged");
    assert!(folder.rows(FINDINGS, &["project", "file"]).contains(&"good.zip a.c".to_owned()));
}

#[test]
fn a_fetched_project_s_build_is_confined() {
    with_listener(|port| {
        let folder = Folder::with(&[("p/a.c", BUGGY), ("secret", "key")]);
        let (secret, written) = (folder.path("secret"), folder.path("written"));
        let attempts = format!(
            "! cat '{}' && [ -z \"$TOKEN\" ] || exit 1\ntouch '{}' ../../../../written\n\
             bash -c 'echo > /dev/tcp/127.0.0.1/{port}'\nprintf 'all:\\n\\tcc a.c\\n' > Makefile",
            secret.display(),
            written.display()
        );
        folder.write_script("p/configure", &attempts);
        folder.run("tar cf p.tar p", 0);
        folder.write("pipeline.toml", archive(&folder, "p.tar", ""));
        folder.expect("TOKEN=key habeas batch --static-only", 1, "double-free");
        assert!(folder.read("habeas-out/p.tar/.habeas/build.log").contains("connect"));
        assert!(!written.exists());
    });
}

/// Each misbehaves on the way to its bug, and only natively, since the executor runs no shell.
#[test]
fn an_audit_outlasts_programs_that_misbehave() {
    with_listener(|port| {
        let folder = Folder::with(&[("good.c", BUGGY), ("victim", "unchanged")]);
        let scripts = [
            ("loops", "while :; do sleep 1; done".to_owned()),
            ("forks", "while :; do sleep 600 & done".to_owned()),
            ("floods", "yes".to_owned()),
            ("fills_memory", "tail /dev/zero".to_owned()),
            ("fills_disk", "while :; do head -c 50M /dev/zero > $((n += 1)); done".to_owned()),
            ("writes", format!("echo changed > '{}'", folder.path("victim").display())),
            ("connects", format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'")),
        ];
        let mut makefile = "all:\n\tcc good.c -o good\n".to_owned();
        for (name, script) in &scripts {
            folder.write(
                &format!("{name}.c"),
                BUGGY.replace("free(text);\n    if", &format!("free(text); system({script:?});\n    if")),
            );
            makefile += &format!("\tcc {name}.c -o {name}\n");
        }
        folder.write("Makefile", makefile);
        folder.run("habeas audit", 1);
        let rows = folder.rows(FINDINGS, &["verdict", "reason"]);
        let is_stopped = |row: &String| row.starts_with("undecided") && row.contains("the sandbox's limit");
        assert!(rows.len() == 8 && rows[3..].iter().all(is_stopped), "{rows:?}");
        let confirmed = ["confirmed connects.c", "confirmed good.c", "confirmed writes.c"];
        assert_eq!(folder.rows(FINDINGS, &["verdict", "file"])[..3], confirmed);
        assert_eq!(folder.read("victim"), "unchanged");
    });
}
