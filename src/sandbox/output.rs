//! Reads an output stream in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};

use crossbeam::channel::Sender;

/// The start says what a run began with; the end holds the sanitizer's report or the build's error.
const KEPT_AT_EACH_END: usize = 256 << 10;

/// A stream that is also written to a log, as it is read.
pub(super) struct Logged<'a, R>(pub(super) R, pub(super) Option<&'a File>);

impl<R: Read> Read for Logged<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.map_or(Ok(()), |mut log| log.write_all(&buffer[..count]))?;
        Ok(count)
    }
}

/// Reads to the end, or tells `flood` and stops once more than `limit` bytes have come.
pub(super) fn collect(stream: impl Read, limit: u64, flood: &Sender<()>) -> io::Result<Vec<u8>> {
    let mut stream = stream.take(limit + 1);
    let mut head = Vec::new();
    stream.by_ref().take(KEPT_AT_EACH_END as u64).read_to_end(&mut head)?;
    let mut tail = VecDeque::new();
    while io::copy(&mut stream.by_ref().take(KEPT_AT_EACH_END as u64), &mut tail)? > 0 {
        tail.drain(..tail.len().saturating_sub(KEPT_AT_EACH_END));
    }
    if stream.limit() == 0 {
        // Nobody listens if the job has already been stopped.
        flood.send(()).ok();
    }
    head.extend(tail);
    Ok(head)
}
