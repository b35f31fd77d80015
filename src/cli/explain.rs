//! `habeas explain`.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Status, print};
use crate::checkers;
use crate::finding::Kind;

/// Describe a kind of bug
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[arg(value_parser = PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(kind_named))]
    kind: Kind,
}

pub(super) fn run(Arguments { kind }: Arguments) -> Status {
    print(format!("{} (CWE-{})\n\n{}\n", kind.name(), kind.cwe(), checkers::explanation(kind).trim()));
    Status::Clean
}

fn kind_named(name: String) -> Result<Kind, serde_json::Error> {
    serde_json::from_value(name.into())
}
