//! The library's state in one run; starting, ending and jumping.

use std::collections::BTreeMap;

use super::files::Files;
use super::stdio::Stream;
use crate::exec::input::SourceId;
use crate::exec::machine::{Arguments, Builtin, Halt, Machine, Step};
use crate::exec::memory::{Storage, global_address};
use crate::exec::outcome::End;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::{CompareOp, Site};

#[derive(Default)]
pub(in crate::exec) struct Process {
    pub stdout: Vec<u8>,
    /// The input that the run asked for and found, by name.
    pub given_files: Vec<(String, SourceId)>,
    pub given_variables: Vec<(String, SourceId)>,
    pub given_objects: Vec<(String, SourceId)>,

    pub(super) files: Files,
    /// By the address of their `FILE`.
    pub(super) streams: BTreeMap<u64, Stream>,
    pub(super) standard_streams: [u64; 3],
    /// The address of each variable's text, or 0, once it is settled.
    pub(super) variables: BTreeMap<Vec<u8>, u64>,
    /// The addresses of the tables of `ctype.h`, and of the pointer to each once it is filled.
    pub(super) ctype_tables: [(u64, Option<u64>); 3],
    /// Where `strtok` goes on.
    pub(super) next_token: u64,
    /// Where `getopt` is: at which argument, how far into a group of options, and past which operands.
    pub(super) option_index: u64,
    pub(super) option_offset: u64,
    pub(super) skipped_operands: Vec<Value>,
    pub(super) random_state: u64,
    errno: u64,
    exit_handlers: Vec<(Value, Value)>,
    jump_targets: Vec<(usize, Site)>,
}

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "exit" => |m, a| Err(m.exit(a[0])),
        "_exit" | "_Exit" | "quick_exit" => |m, a| Err(m.end(End::Exited(a[0].bits as u8))),
        "abort" | "__stack_chk_fail" | "__builtin_trap" => |m, _| Err(m.crash()),
        "__assert_fail" | "__assert_perror_fail" | "__assert" => |m, _| Err(m.fault(Kind::AssertionFailure, &[])),
        "atexit" | "__cxa_atexit" | "__cxa_thread_atexit" => |m, a| {
            m.process.exit_handlers.push((a[0], a[1]));
            Ok(Value::ZERO)
        },
        "__errno_location" => |m, _| Ok(Value::of(m.process.errno)),
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => setjmp,
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => longjmp,
        _ => return None,
    })
}

impl Machine<'_> {
    pub(in crate::exec) fn start_process(&mut self) -> Step<()> {
        self.process.errno = self.memory.allocate_zeroed(4, Storage::Static);
        self.reserve_ctype_tables();
        self.open_standard_streams();
        let [stdin, stdout, stderr] = self.process.standard_streams;
        let variables = [("stdin", stdin), ("stdout", stdout), ("stderr", stderr), ("optind", 1), ("opterr", 1)];
        for (name, value) in variables.into_iter().chain([("optarg", 0), ("__libc_single_threaded", 1)]) {
            self.set_variable(name, Value::of(value))?;
        }
        if self.image.foreign_globals.contains_key("environ") {
            let environment = self.empty_environment()?;
            self.set_variable("environ", environment)?;
        }
        Ok(())
    }

    /// Sets one of the library's global variables, if the program mentions it.
    pub(in crate::exec) fn set_variable(&mut self, name: &str, value: Value) -> Step<()> {
        self.image
            .foreign_globals
            .get(name)
            .map_or(Ok(()), |&global| self.set_field(global_address(global), 0, value, 8))
    }

    /// Sets `errno`, and gives `result`.
    pub(in crate::exec) fn fail(&mut self, errno: i32, result: Value) -> Step {
        self.set_field(self.process.errno, 0, Value::of(errno as u64), 4).map(|()| result)
    }

    /// Another run on this path could have set `errno`.
    pub(super) fn forget_errno(&mut self) {
        let errno = self.process.errno;
        self.memory.fill_in(errno, 4);
        let bits = self.memory.object_mut(errno).load_bits(0, 4).bits;
        let value = self.opaque(bits);
        self.memory.object_mut(errno).store(0, value, 4);
    }

    pub(in crate::exec) fn exit(&mut self, status: Value) -> Halt {
        while let Some((handler, argument)) = self.process.exit_handlers.pop() {
            if let Err(halt) = self.call_pointer(handler, &[argument]) {
                return halt;
            }
        }
        self.report_leaks();
        self.end(End::Exited(status.bits as u8))
    }
}

/// The buffer holds a number for the place, so that copies of it work too.
fn setjmp(m: &mut Machine, a: &Arguments) -> Step {
    m.process.jump_targets.push(m.position());
    m.store(a[0], Value::of(m.process.jump_targets.len() as u64), 8).map(|()| Value::ZERO)
}

fn longjmp(m: &mut Machine, a: &Arguments) -> Step {
    let number = m.load(a[0], 8)?.bits as usize;
    let Some(&position) = m.process.jump_targets.get(number.wrapping_sub(1)) else { return Err(m.crash()) };
    let value = if m.decide_that(a[1], CompareOp::Eq, Value::ZERO, 32) { Value::of(1) } else { a[1] };
    Err(m.return_again(position, value))
}
