//! The fields of a [`Machine`](super::Machine), grouped by their job.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::assume::Assumed;
use super::context::Requests;
use super::coverage::Coverage;
use super::journal::Journal;
use super::observe::Operations;
use super::pc_hooks::PcHooks;
use super::step::Traps;
use super::tracking::Idioms;
use super::trap_loop::TrapLoop;
use super::{Environment, Incident, Lack, Limits};
use crate::profile::Profile;
use crate::timing::core::{Kind, Params, Usage};
use crate::timing::port::Port;
use crate::timing::{self, Lookahead, Pipeline};
use crate::{Cycle, Stop};

/// The architectural state that running blocks do not touch. The rest is in the
/// [`GuestState`](super::guest_state::GuestState).
pub(crate) struct Hart {
    pub pc: u32,
    /// The instruction that retired last, unless a trap came after it.
    pub previous_pc: Option<u32>,
    /// It is in `wfi`.
    pub asleep: bool,
}

/// The timing model and its state.
pub(crate) struct Timing {
    pub core: Params,
    /// Reset and the first fill of the pipeline are left out of the count.
    pub has_start_up: bool,
    pub pipeline: Box<dyn Pipeline>,
    pub lookahead: Lookahead,
    pub port: Port,
    /// The next instruction has missed the cache in these halves, and been refilled.
    pub missed: Option<[bool; 2]>,
    pub usage: Usage,
}

impl Timing {
    pub fn new(core: Params) -> Self {
        let pipeline = timing::pipeline(&core);
        Self {
            has_start_up: core.pipeline != Kind::Ideal,
            core,
            lookahead: pipeline.lookahead(),
            pipeline,
            port: Port::default(),
            missed: None,
            usage: Usage::default(),
        }
    }
}

/// How far the machine may run, and what the last call of `run` found.
#[derive(Default)]
pub(crate) struct Schedule {
    /// No instruction begins at or after this cycle before limits and interrupts are checked.
    /// Whatever may move it closer sets it to 0.
    pub deadline: Cycle,
    /// The deadline keeps a margin before the cycle in which a line in `mie` can next rise. Blocks,
    /// which know their interrupt windows, may go on until one reaches that cycle or the deadline
    /// for all else is there.
    pub next_rise: Cycle,
    pub firm_deadline: Cycle,
    /// The first cycle in which a message that has not been delivered could arrive.
    pub horizon: Cycle,
    /// The bits of `mip` that such a message can set.
    pub remote_lines: u32,
    /// The interrupts that were enabled at the last check, unless a trap has come since.
    pub enabled: u32,
    /// No line in `mie` can be high before the deadline, so `mstatus.MIE` makes no difference.
    pub is_quiet: bool,
    /// When the access that ran into the horizon would have happened.
    pub blocked_at: Option<Cycle>,
    pub limits: Limits,
    /// The guest spins until a message comes.
    pub polls: bool,
    pub sleeps: Vec<Range<Cycle>>,
    /// The cycles of all sleeps so far in which a unit was busy.
    pub awaited: u64,
    /// Why it cannot run any more.
    pub ended: Option<Stop>,
}

/// What passes between the hart and the world outside, and the recording of that.
#[derive(Default)]
pub(crate) struct Io {
    pub environment: Option<Box<dyn Environment>>,
    pub requests: Requests,
    pub(super) journal: Journal,
    /// A bit for each custom opcode that had a co-processor in the run that was resumed.
    pub recorded_opcodes: u32,
}

/// What measures the guest, or bills it, without changing its code.
#[derive(Default)]
pub(crate) struct Probes {
    pub pc_hooks: PcHooks,
    /// A measured function has inlined copies.
    pub has_copies: bool,
    /// A pc and a count of retired instructions at which no call begins: it has been counted
    /// already, or control has only returned there.
    pub entered_at: Option<(u32, u64)>,
    pub(super) idioms: Idioms,
    pub profile: Option<Box<Profile>>,
    pub coverage: Option<Box<Coverage>>,
    pub assumed: Assumed,
    /// `None` while nobody observes.
    pub(super) operations: Option<Operations>,
}

/// What tells that the guest is stuck, and why.
#[derive(Default)]
pub(super) struct Watchdog {
    pub traps: Option<Traps>,
    pub trap_loop: Option<TrapLoop>,
    pub incident: Option<Box<Incident>>,
    pub lacks: Vec<(Lack, u32)>,
    /// The cycle of the next dry run.
    pub next_check: Cycle,
}

/// The breakpoints of the machine's owner. A debugger has its own.
#[derive(Default)]
pub(crate) struct Breakpoints {
    pub addresses: FxHashSet<u32>,
    /// The one that was reported last, and the instructions retired by then.
    pub reported: Option<(u32, u64)>,
}
