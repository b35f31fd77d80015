//! A second run into the same folder reuses what it can, and gives what a first run would.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::folder::Folder;

/// `«a¦b»` is a place to edit, with the texts that it can have. Each reaches other functions in another way.
const PROJECT: [(&str, &str); 4] = [
    (
        "shared.h",
        "#include <stdlib.h>
«¦\n»struct box { «¦long padding;» char *«text¦text, *spare»; int size; void (*drop)(char *); };
extern const int divisors[2];
extern const char *const *const names;
extern int ready;
char *make(int n);
void touch(struct box *box), discard(char *text), keep(char *text), clear(struct box *box);
int first(struct box *box), depth(int n, char *text);
static inline int limit(void) { return «4¦9»; }
",
    ),
    (
        "low.c",
        "#include \"shared.h\"
«¦\n¦int added(void) { return *\"new literal\"; }\n»const int divisors[2] = {1, «2¦0»};
static const char *const table[] = {«\"a\"¦0»};
const char *const *const names = table;
int ready«¦ = 1»;
char *make(int n) {
    «¦\n¦  »char *text = malloc(n);
    «¦if (!text) abort();»
    return text;
}
void discard(char *text) { «free(text)¦text = 0»; }
void keep(char *text) {}
void touch(struct box *box) { «¦box->size = 1;¦ready = 2;» }
void clear(struct box *box) { free(box->text); «¦box->text = 0;» }
int first(struct box *box) { return «¦!box->text ? 0 : »box->text[0]; }
int depth(int n, char *text) { return n ? depth(n - 1, text) : «*text¦0»; }
",
    ),
    (
        "middle.c",
        "#include \"shared.h\"
«¦\n»static int latent(int n) { char *none = 0; return n == 7 ? *none : 0; }
int climb(int n) { return latent(«n & 3¦n & 7»); }
«¦int another(void) { return latent(7); }»
int fill(void) { char *text = make(4); text[limit() - 1] = 0; free(text); return 100 / divisors[1] + *names[0]; }
void set(struct box *box) { box->drop = «keep¦discard»; }
void twice(struct box *box) { char *text = malloc(1); box->drop(text); free(text); }
static void (*const hooks[])(struct box *) = {touch, touch};
int forgets(struct box *box, int (*unknown)(void)) { box->size = 0; hooks[unknown()](box); return 8 / box->size; }
",
    ),
    (
        "top.c",
        "#include \"shared.h\"
«¦__attribute__((constructor)) static void early(void) { ready = 3; }»
int start(int n) { return depth(n, «0¦\"x\"»); }
«¦int main(void) { return 5 / ready; }¦int main(void) { return 5 / ready + !make(1); }»
",
    ),
];

/// The project, with the text that `choices` picks for each place.
fn write(folder: &Folder, choices: &[usize]) {
    let mut choices = choices.iter();
    for (name, template) in PROJECT {
        let parts = template.split(['«', '»']).enumerate().map(|(position, part)| match position % 2 {
            0 => part,
            _ => part.split('¦').cycle().nth(*choices.next().unwrap()).unwrap(),
        });
        folder.write(&format!("src/{name}"), parts.collect::<String>());
    }
}

/// What an audit found, and how many units and functions it reused.
fn audit(folder: &Folder, out: &str, options: &str) -> (Vec<String>, [u64; 2]) {
    folder.run(&format!("habeas audit src --static-only --out {out} {options}"), 1);
    let mut summary = folder.json(&format!("{out}/summary.json"));
    assert_eq!((&summary["failure"], &summary["units"]["analysed"]), (&Value::Null, &3.into()), "{summary}");
    let [resources, _] = ["resources", "stages"].map(|costs| summary[costs].take());
    let reports = ["candidates.jsonl", "findings.csv", "guesses.csv", "findings.sarif"];
    let found = reports.map(|name| folder.read(&format!("{out}/{name}"))).into_iter().chain([summary.to_string()]);
    (found.collect(), ["reused_units", "reused_functions"].map(|count| resources[count].as_u64().unwrap()))
}

fn places() -> usize {
    PROJECT.iter().map(|(_, template)| template.matches('«').count()).sum()
}

#[test]
fn after_any_edit_a_rerun_equals_a_first_run() {
    let (folder, mut choices) = (Folder::with(&[]), vec![0; places()]);
    let (mut outcomes, mut reused) = (BTreeSet::new(), 0);
    // Every place is edited twice, in an order that the seed fixes.
    let mut edits: Vec<usize> = (0..2 * places()).collect();
    edits.sort_by_key(|edit| *blake3::hash(&edit.to_le_bytes()).as_bytes());
    for (step, edit) in edits.into_iter().enumerate() {
        choices[edit % places()] += 1;
        write(&folder, &choices);
        let (warm, [_, functions]) = audit(&folder, "warm", "");
        assert_eq!(warm, audit(&folder, &format!("cold-{step}"), "--jobs 1").0, "{choices:?}");
        outcomes.insert(warm[0].clone());
        reused += functions as usize;
    }
    assert!(outcomes.len() > places() && reused > 8 * places(), "{} outcomes, {reused} reused", outcomes.len());
    let size = |out: &str| fs::metadata(folder.path(&format!("{out}/.habeas/functions.cache"))).unwrap().len();
    assert!(size("warm") < 4 * size("cold-0"));
}

#[test]
fn only_what_changed_or_was_lost_is_redone() {
    let folder = Folder::with(&[("deep.toml", "[budgets]\nsolving = 2")]);
    write(&folder, &vec![0; places()]);
    let (cold, reused) = audit(&folder, "out", "");
    assert_eq!(reused, [0, 0]);
    let all = folder.json("out/summary.json")["functions"]["total"].as_u64().unwrap();
    assert_eq!(audit(&folder, "out", "--memory 4000"), (cold.clone(), [3, all]));

    for cache in ["units", "functions"] {
        let name = format!("out/.habeas/{cache}.cache");
        let mut bytes = fs::read(folder.path(&name)).unwrap();
        bytes.truncate(bytes.len() - 1);
        bytes[50] ^= 1;
        folder.write(&name, bytes);
    }
    let (repaired, [units, functions]) = audit(&folder, "out", "");
    assert!(repaired == cold && units < 3 && 0 < functions, "{units} {functions}");
    assert_eq!(audit(&folder, "out", "").1, [3, all]);

    folder.write("src/middle.c", folder.read("src/middle.c").replace("8 / box", "9 / box"));
    assert_eq!(audit(&folder, "out", "").1, [2, all - 1]);
    assert_eq!(audit(&folder, "out", "--settings deep.toml").1, [3, 0]);
}

#[test]
fn code_that_does_not_fit_in_memory_is_named() {
    let folder = Folder::with(&[("a.c", crate::folder::CLEAN)]);
    let problem = "a.c was not analysed: it does not fit in the memory limit of 1 MB";
    folder.expect("habeas audit a.c --static-only --memory 1", 2, problem);
}

#[test]
fn verdicts_and_bundles_are_reused_until_the_code_or_a_sample_changes() {
    let source = "#include <stdio.h>\nint main(void) { return 100 / (getchar() - 'a'); }\n";
    let folder = Folder::with(&[("src/a.c", source)]);
    let audit = || {
        folder.run("habeas audit src --out out", 1);
        let bundle = folder.json("out/findings.json")["findings"][0]["bundle"].as_str().unwrap().to_owned();
        folder.run(&format!("out/{bundle}/run.sh"), 1);
        (folder.read("out/findings.csv"), folder.json("out/summary.json")["resources"]["reused_verdicts"] == true)
    };
    let (cold, is_reused) = audit();
    assert!(!is_reused);
    assert_eq!(audit(), (cold.clone(), true));
    folder.write("src/tests/sample.txt", "a first sample");
    assert!(!audit().1);
    folder.write("src/a.c", source.replace("100", "101"));
    assert_eq!([audit().1, audit().1], [false, true]);
}
