//! Input that arrives at a path, a command, a format or the network.

use super::{Arguments, Machine};
use crate::exec::input::{SourceId, Unknown};
use crate::exec::outcome::Stop;
use crate::exec::path::{Change, Way};
use crate::exec::value::Value;
use crate::finding::{Kind, Witness};
use crate::library::{Model, SinkKind};

/// How much of an argument is looked at.
const MAX_WATCHED: u64 = 1 << 12;

impl Machine<'_> {
    /// At a target's sink, reports marked bytes that came from the input, or else forks to put them there.
    pub(super) fn watch_sink(&mut self, model: &Model, arguments: &Arguments) {
        let Some(sink) = model.sink else { return };
        let kind = match sink.kind {
            SinkKind::Path => Kind::PathTraversal,
            SinkKind::Command => Kind::CommandInjection,
            SinkKind::Format => Kind::FormatString,
            SinkKind::Network => Kind::SensitiveDataLeak,
        };
        let Some(marked) = Witness::marked_bytes(kind).filter(|_| self.is_sink(kind)) else { return };

        let sized = model.reads.iter().find(|buffer| buffer.arg == sink.arg && !buffer.size.is_empty());
        let size = sized.map_or(MAX_WATCHED, |buffer| self.product(&buffer.size, arguments).bits.min(MAX_WATCHED));
        let start = self.fix(arguments[sink.arg]);
        let bytes = (0..size).map_while(|index| self.try_byte(start + index));
        let bytes: Vec<Value> = bytes.take_while(|byte| sized.is_some() || byte.bits != 0).collect();

        let is_marked =
            |window: &[Value]| window.iter().zip(marked).all(|(a, &b)| a.has_term() && a.bits == u64::from(b));
        if bytes.windows(marked.len()).any(is_marked) {
            self.report(kind, &[]);
            return;
        }
        // An input that is empty in this run might arrive here in another.
        if bytes.iter().any(|byte| !byte.is_concrete())
            || self.try_byte(start + bytes.len() as u64).is_some_and(Value::has_term)
        {
            self.approximate(Stop::Concretised);
        }
        // The search takes a run's last fork first.
        for (source, offset, is_inside) in self.insertion_points(&bytes).into_iter().rev() {
            // Inside a name, a path must first end that name and undo it.
            let lead: &[u8] = if is_inside && kind == Kind::PathTraversal { b"/../" } else { b"" };
            self.fork(Change::Insert { source, offset, bytes: [lead, marked] }, Way::Unknown);
        }
    }

    /// Before, just inside and after each stretch of input among `bytes`: a program may check either end.
    fn insertion_points(&self, bytes: &[Value]) -> Vec<(SourceId, u32, bool)> {
        let origin = |byte: &Value| match self.symbols.as_unknown(*byte) {
            Some(Unknown::Byte(source, offset)) => Some((source, offset)),
            _ => None,
        };
        let origins: Vec<(SourceId, u32)> = bytes.iter().filter_map(origin).collect();
        let stretches = origins.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
        let ends = |stretch: &[(SourceId, u32)]| {
            let (source, start) = stretch[0];
            [start, start + 1, start + stretch.len() as u32].map(|offset| (source, offset, offset != start))
        };
        stretches.flat_map(ends).collect()
    }
}
