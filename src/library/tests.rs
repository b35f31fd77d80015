//! The built-in tables are well formed, and each entry's columns agree with each other.

use super::*;

fn entries() -> Vec<(String, Model)> {
    TABLES.into_iter().flat_map(|table| toml::from_str::<BTreeMap<String, Model>>(table).unwrap()).collect()
}

#[test]
fn each_entry_is_found_under_its_own_name() {
    let (library, entries) = (Library::new(&BTreeMap::new()), entries());
    assert_eq!(entries.len(), BUILT_IN.len(), "a name is in two tables");
    for (name, model) in entries {
        assert_eq!(format!("{:?}", library.model(&name)), format!("{:?}", Some(model)), "{name}");
    }
}

#[test]
fn argument_numbers_agree() {
    for (name, model) in entries() {
        let buffers = || model.reads.iter().chain(&model.writes);
        let is_read = |arg| model.reads.iter().any(|buffer| buffer.arg == arg);
        let is_written = |arg| model.writes.iter().any(|buffer| buffer.arg == arg);
        let is_pointer = |arg| is_read(arg) || is_written(arg);

        let mut read = Vec::from_iter(model.copies.map(|copy| copy.from));
        read.extend(model.format.map(|format| format.arg).into_iter().chain(model.sink.map(|sink| sink.arg)));
        let mut written = Vec::from_iter(model.copies.and_then(|copy| copy.to));
        written.extend(model.format.and_then(|format| format.to));
        let mut numbers: Vec<_> = buffers().flat_map(|buffer| buffer.size.clone()).chain(model.fills).collect();
        if let Some(acquire) = &model.acquires {
            written.extend(acquire.into);
            numbers.extend(&acquire.size);
        }
        match model.returns {
            Returns::Arg(arg) | Returns::Inside(arg) | Returns::Token(arg) => {
                assert!(is_pointer(arg), "{name} returns no buffer")
            }
            Returns::Length(arg) | Returns::Prefix(arg) => read.push(arg),
            Returns::UpTo(arg) => numbers.push(arg),
            Returns::Range(low, high) => assert!(low <= high, "{name} has an empty range"),
            _ => {}
        }
        assert!(read.into_iter().all(is_read), "{name} uses text that it does not read");
        assert!(written.into_iter().all(is_written), "{name} fills a buffer that it does not write");
        assert!(!numbers.into_iter().any(is_pointer), "{name} takes a pointer for a number");
        let values_start = model.format.map_or(usize::MAX, |format| format.arg + 1);
        assert!(buffers().all(|buffer| buffer.arg < values_start), "{name} has a buffer among its format's values");
        assert!(
            model.copies.is_none_or(|copy| copy.to.is_some() != model.acquires.is_some()),
            "{name} copies to where?"
        );
        assert!(!(model.fails.is_some() && (model.pure || model.nullable)), "{name} fails by its arguments");
    }
}

#[test]
fn aliases_and_additions_are_found() {
    let library = Library::new(&toml::from_str("malloc = { pure = true }").unwrap());
    assert!(library.model("malloc").is_some_and(|model| model.overrides_body && model.acquires.is_none()));
    let symbols = ["__isoc99_sscanf", "readdir64", "getc_unlocked", "decode64"];
    assert_eq!(symbols.map(canonical_name), ["sscanf", "readdir", "getc", "decode64"]);
}
