//! Input that arrives at a path, a command, a format or the network.

use super::{Arguments, Machine};
use crate::exec::input::{Source, SourceId, Unknown};
use crate::exec::outcome::Stop;
use crate::exec::path::{Change, Way};
use crate::exec::value::Value;
use crate::finding::{Kind, Witness};
use crate::library::{Model, SinkKind};

/// How much of an argument is looked at.
const MAX_WATCHED: u64 = 1 << 12;

impl Machine<'_> {
    /// Reports marked bytes that came from the input, or else forks to put them there.
    pub(super) fn watch_sink(&mut self, model: &Model, arguments: &Arguments) {
        let Some(sink) = model.sink else { return };
        let kind = match sink.kind {
            SinkKind::Path => Kind::PathTraversal,
            SinkKind::Command => Kind::CommandInjection,
            SinkKind::Format => Kind::FormatString,
            SinkKind::Network => Kind::SensitiveDataLeak,
        };
        let Some(marked) = Witness::marked_bytes(kind) else { return };
        let (is_sink, bytes) = (self.is_sink(kind), self.watched_bytes(model, arguments, sink.arg));
        // An input that is empty in this run might arrive here in another, so the terminator counts.
        if is_sink && bytes.iter().chain([&arguments[sink.arg]]).any(|byte| !byte.is_concrete()) {
            self.approximate(Stop::Concretised);
        }
        let bytes = if is_sink { &bytes } else { self.suspect_part(kind, &bytes) };
        let is_marked =
            |window: &[Value]| window.iter().zip(marked).all(|(a, &b)| a.has_term() && a.bits == u64::from(b));
        if bytes.windows(marked.len()).any(is_marked) {
            self.report(kind, &[]);
            return;
        }
        // The search takes a run's last fork first.
        for (source, offset) in self.insertion_points(bytes).into_iter().rev() {
            let way = if is_sink { Way::Unknown } else { Way::Aside };
            self.fork(Change::Insert { source, offset, bytes: [marked, b""] }, way);
        }
    }

    /// The start of the buffer that the argument at `position` points to; of a string, with its terminator.
    fn watched_bytes(&mut self, model: &Model, arguments: &Arguments, position: usize) -> Vec<Value> {
        let sized = model.reads.iter().find(|buffer| buffer.arg == position && !buffer.size.is_empty());
        let size = sized.map_or(MAX_WATCHED, |buffer| self.product(&buffer.size, arguments).bits.min(MAX_WATCHED));
        let mut bytes = Vec::new();
        while let Some(byte) = self
            .try_byte(arguments[position].bits.wrapping_add(bytes.len() as u64))
            .filter(|_| (bytes.len() as u64) < size)
        {
            bytes.push(byte);
            if sized.is_none() && byte.bits == 0 {
                break;
            }
        }
        self.symbols.work += bytes.len() as u64;
        bytes
    }

    /// At a sink that is no target's, the bytes in which input would be a bug and not the program's purpose.
    fn suspect_part<'b>(&self, kind: Kind, bytes: &'b [Value]) -> &'b [Value] {
        let (fixed, rest) = bytes.split_at(bytes.iter().take_while(|byte| !byte.has_term()).count());
        let is_secret = |byte: &Value| match self.symbols.as_unknown(*byte) {
            Some(Unknown::Byte(source, offset)) => {
                *self.symbols.sources.get(source) == Source::Stdin && self.record.secret.contains(&offset)
            }
            _ => false,
        };
        match kind {
            _ if !self.record.seeks_strays => &[],
            Kind::PathTraversal if fixed.iter().any(|byte| byte.bits == u64::from(b'/')) => rest,
            Kind::CommandInjection if !fixed.is_empty() => rest,
            Kind::FormatString => rest,
            Kind::SensitiveDataLeak => {
                bytes.chunk_by(|a, b| is_secret(a) == is_secret(b)).find(|part| is_secret(&part[0])).unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// Before, just inside and after each stretch of input among `bytes`: a program may check either end.
    fn insertion_points(&self, bytes: &[Value]) -> Vec<(SourceId, u32)> {
        let origin = |byte: &Value| match self.symbols.as_unknown(*byte) {
            Some(Unknown::Byte(source, offset)) => Some((source, offset)),
            _ => None,
        };
        let origins: Vec<(SourceId, u32)> = bytes.iter().filter_map(origin).collect();
        let stretches = origins.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
        let ends = |stretch: &[(SourceId, u32)]| {
            let (source, start) = stretch[0];
            [start, start + 1, start + stretch.len() as u32].map(|offset| (source, offset))
        };
        stretches.flat_map(ends).collect()
    }
}
