//! The socket between a batch and a project's process, which is that process's standard input.
//!
//! The project sends a byte once it is fetched, and the batch answers with its share of the machine. Each end learns
//! that the other has gone, however it went, when the socket closes.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossbeam::channel::{self, Receiver};
use rustix::process::{Signal, getpid, kill_process_group};

use super::Budget;

/// The project's end.
pub(super) struct Tether {
    socket: UnixStream,
    lines: Receiver<String>,
}

impl Tether {
    /// From now on this process, and the downloads and compilers in its group, die with the batch.
    pub(super) fn to_batch() -> Result<Tether> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let reader = BufReader::new(socket.try_clone()?);
        let (sender, lines) = channel::unbounded();
        thread::spawn(move || {
            reader.lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
            kill_process_group(getpid(), Signal::KILL)
        });
        Ok(Tether { socket, lines })
    }

    pub(super) fn wait_for_share(&self) -> Result<Budget> {
        (&self.socket).write_all(b".")?;
        Ok(serde_json::from_str(&self.lines.recv()?)?)
    }
}

/// The batch's end.
pub(super) struct Leash(UnixStream);

#[derive(PartialEq, Eq)]
pub(super) enum Event {
    Fetched,
    Ended,
    OutOfTime,
}

impl Leash {
    /// Also gives the standard input for the project's process.
    pub(super) fn new() -> io::Result<(Leash, OwnedFd)> {
        UnixStream::pair().map(|(ours, theirs)| (Leash(ours), theirs.into()))
    }

    pub(super) fn next_event(&mut self, time: Duration) -> io::Result<Event> {
        // A socket takes no timeout of zero.
        self.0.set_read_timeout(Some(time.max(Duration::from_millis(1))))?;
        match self.0.read_exact(&mut [0]).map_err(|error| error.kind()) {
            Ok(()) => Ok(Event::Fetched),
            Err(ErrorKind::WouldBlock) => Ok(Event::OutOfTime),
            Err(_) => Ok(Event::Ended),
        }
    }

    /// If the project has gone meanwhile, the next event says so.
    pub(super) fn grant(&mut self, share: Budget) {
        writeln!(self.0, "{}", serde_json::json!(share)).ok();
    }
}
