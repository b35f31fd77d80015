//! Terms as text, for debugging.

use std::fmt;

use super::node::signed;
use super::{Label, Node, Term, Terms};

/// Operands past this many nodes are shown by number only.
const SHOWN_NODES: u32 = 300;

impl Terms {
    pub fn display(&self, term: Term) -> impl fmt::Display {
        Shown { terms: self, term }
    }
}

struct Shown<'t> {
    terms: &'t Terms,
    term: Term,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_term(self.terms, self.term, &mut { SHOWN_NODES }, out)
    }
}

fn write_term(terms: &Terms, term: Term, budget: &mut u32, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (node, width) = (terms.node(term), terms.width(term));
    match node {
        Node::Const(value, Label::NONE) if width == 1 => return write!(out, "{}", value == 1),
        Node::Const(value, Label::NONE) => return write!(out, "{}", signed(value, width)),
        Node::Const(value, label) => return write!(out, "{}@{}", signed(value, width), label.0),
        Node::Var(var) => return write!(out, "v{}:{width}", var.0),
        _ if *budget == 0 => return write!(out, "#{}", term.index()),
        Node::Not(_) => write!(out, "(Not"),
        Node::Binary(op, ..) => write!(out, "({op:?}"),
        Node::Compare(op, ..) => write!(out, "({op:?}"),
        Node::Ite(..) => write!(out, "(Ite"),
        Node::ZeroExtend(_) => write!(out, "(ZeroExtend:{width}"),
        Node::SignExtend(_) => write!(out, "(SignExtend:{width}"),
        Node::Extract(_, low) => write!(out, "(Extract:{width} {low}"),
        Node::Concat(..) => write!(out, "(Concat"),
    }?;
    *budget -= 1;
    for operand in node.operands() {
        write!(out, " ")?;
        write_term(terms, operand, budget, out)?;
    }
    write!(out, ")")
}
