//! A hart with its bus, and the loop that runs it from one deadline to the next.

mod assign;
mod assume;
mod context;
pub(crate) mod coverage;
mod debug;
mod exchanges;
mod execute;
mod extensions;
mod fetch;
mod gates;
pub(crate) mod guest_state;
mod hazards;
mod host;
mod idle;
mod incident;
mod input;
mod interrupts;
mod journal;
mod lookahead;
mod observe;
pub(crate) mod pc_hooks;
mod polling;
mod predicted_path;
mod profiling;
pub(crate) mod protection;
mod state;
mod step;
mod stops;
mod tracking;
mod transfers;
mod trap_loop;

use std::ops::Range;

pub use self::assign::{Assignment, Delivery};
pub use self::assume::AssumedFunction;
pub(crate) use self::exchanges::{Exchange, ExchangeKind};
use self::fetch::Decoded;
use self::guest_state::GuestState;

use self::debug::Debugger;
pub use self::debug::{Halt, Triggers, Watchpoint};
pub use self::host::{Environment, HostCall};
pub use self::incident::Incident;
use self::journal::Journal;
pub use self::journal::{Input, InputKind, Snapshot};

pub use self::observe::{Access, Observer, Operation, Retirement, TakenTrap};
pub use self::pc_hooks::{InlinedCopy, MeasuredFunction};
pub use self::protection::Lack;
use self::state::{Breakpoints, Hart, Io, Probes, Schedule, Timing, Watchdog};
use crate::blocks::Blocks;
use crate::calls::{SP, Tracker};
use crate::csr::Csrs;

use crate::timing::core::Params;

use crate::timing::tables::Tables;

use crate::{
    Bus, Cause, Core, Counters, CustomOpcodes, Cycle, Encoding, Isa, Limit, Stop, Stream, Stuck,
};

/// [`Machine::run`] returns after this many cycles of work at the latest.
const SLICE: Cycle = 1 << 24;
const OBSERVED_SLICE: Cycle = 1 << 22;
/// Time ends here, well before any sum of cycles could overflow.
const END_OF_TIME: Cycle = 1 << 62;

/// How instructions are executed. The results are the same with each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// One instruction at a time.
    Step,
    /// Decoded blocks, each timed once for every pipeline state that it is entered in.
    Blocks,
    /// The same blocks, and those that run often compiled to the host's code. Where that cannot
    /// be done, it is [`Self::Blocks`].
    #[default]
    Jit,
    /// For tests: compiles each block once it has run this often.
    #[doc(hidden)]
    JitAfter(u8),
}

/// When to give up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Stop when this many instructions have retired.
    pub instructions: Option<u64>,
    /// Stop at the first retirement at or after this cycle.
    pub cycles: Option<Cycle>,
}

/// One simulated chip.
pub struct Machine {
    pub(crate) isa: Isa,
    pub(crate) guest: Box<GuestState>,
    pub(crate) hart: Hart,
    pub(crate) timing: Timing,

    /// The cycle of the last retirement, or of the end of a sleep.
    pub(crate) now: Cycle,
    pub(crate) instructions: u64,
    /// Lacks what blocks have run since [`Self::sync_counters`].
    pub(crate) counters: Counters,

    pub(crate) schedule: Schedule,
    pub(crate) io: Io,
    pub(crate) probes: Probes,
    watchdog: Watchdog,
    pub(crate) breakpoints: Breakpoints,
    pub(crate) debugger: Debugger,

    decoded: Decoded,
    /// `None` for the stepper, and while the blocks themselves run.
    blocks: Option<Box<Blocks>>,
}

impl Machine {
    /// A machine just out of reset, about to execute the instruction at `entry`.
    pub fn new(isa: Isa, core: &Core, engine: Engine, bus: Bus, entry: u32) -> Self {
        let mut custom = bus.custom.clone();
        let units =
            bus.coprocessors.iter().zip(0..).filter_map(|(it, at)| Some((it.as_ref()?, at)));
        let plain = units.clone().filter(|it| it.0.encoding() == Encoding::RType);
        custom.r_type = plain.map(|it| 1 << it.1).sum();
        let has_custom = units.count() > 0 || !custom.extensions().is_empty();
        let core = Params { constant_time: isa.has(crate::Ext::Zkt), custom, ..core.0.clone() };
        let csrs = Csrs::new(isa, &core, has_custom);
        let (tables, calls) = (Tables::new(&core), Tracker::new(entry));
        let banks = bus.banks.id;
        Self {
            isa,
            guest: Box::new(GuestState {
                registers: [0; 256],
                bus,
                tables,
                calls,
                domains: Default::default(),
                csrs,
                reservation: None,
                gates: Default::default(),
            }),
            hart: Hart { pc: entry, previous_pc: None, asleep: false },
            now: 0,
            instructions: 0,
            counters: Counters::default(),
            schedule: Schedule { horizon: Cycle::MAX, ..Schedule::default() },
            io: Io::default(),
            probes: Probes::default(),
            watchdog: Watchdog { next_check: idle::FIRST_CHECK, ..Watchdog::default() },
            breakpoints: Breakpoints::default(),
            debugger: Debugger::default(),
            decoded: Decoded::default(),
            blocks: (engine != Engine::Step).then(|| Box::new(Blocks::new(&core, engine, banks))),
            timing: Timing::new(core),
        }
    }

    /// Runs until something needs the caller. Every message that arrives before `horizon` must
    /// have been delivered; a machine that is alone passes `Cycle::MAX`.
    pub fn run(&mut self, horizon: Cycle) -> Stop {
        self.run_with(horizon, None)
    }

    /// The same, on the stepper, telling `observer` of every instruction.
    pub fn run_observed(&mut self, horizon: Cycle, observer: &mut dyn Observer) -> Stop {
        self.run_with(horizon, Some(observer))
    }

    fn run_with(&mut self, horizon: Cycle, observer: Option<&mut dyn Observer>) -> Stop {
        if let Some(end) = self.schedule.ended {
            return end;
        }
        (self.schedule.horizon, self.schedule.blocked_at, self.schedule.deadline) =
            (horizon, None, 0);
        self.schedule.remote_lines = self.guest.bus.remote_lines();
        self.schedule.polls = false;
        self.probes.operations =
            observer.is_some().then(|| self.probes.operations.take().unwrap_or_default());
        self.io.requests.keeps_writes = matches!(self.io.journal, Journal::Recording(_));
        self.schedule.sleeps.clear();
        let Err(stop) = self.run_slice(observer);
        self.sync_counters();
        if matches!(stop, Stop::Exit(_) | Stop::Stuck(_) | Stop::Fault(_)) {
            self.schedule.ended = Some(stop);
        }
        stop
    }

    fn run_slice(
        &mut self,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<std::convert::Infallible, Stop> {
        let slice_end = self.now + if observer.is_some() { OBSERVED_SLICE } else { SLICE };
        loop {
            if self.now >= self.schedule.deadline {
                self.service_events(slice_end)?;
            }
            if observer.is_none()
                && !self.debugger.needs_stepper()
                && !self.io.requests.assignments.is_due()
                && self.now < self.schedule.deadline
                && let Some(mut blocks) = self.blocks.take()
            {
                // No block runs in a transient state, such as Rocket's wait for a response.
                if self.io.requests.transfers.needs_tags && !self.timing.pipeline.is_transient() {
                    self.tag_transfers();
                }
                self.open_gates();
                blocks.run(self);
                self.blocks = Some(blocks);
                self.after_blocks();
                if self.now >= self.schedule.deadline {
                    continue;
                }
            }
            let place = Some((self.hart.pc, self.instructions));
            if self.breakpoints.addresses.contains(&self.hart.pc)
                && self.breakpoints.reported != place
            {
                self.breakpoints.reported = place;
                return Err(Stop::Breakpoint);
            }
            let observer = observer.as_mut().map(|observer| &mut **observer as _);
            match self.debugger.is_active() {
                true => self.debugged_step(observer)?,
                false => self.step(observer)?,
            }
        }
    }

    /// Deals with limits, sleep and interrupts, and finds the next deadline. One instruction
    /// may then run in any case.
    fn service_events(&mut self, slice_end: Cycle) -> Result<(), Stop> {
        let until_input = self.apply_due_inputs()?;
        self.land(self.now);
        let cycle_limit = self.schedule.limits.cycles.unwrap_or(Cycle::MAX).min(END_OF_TIME);
        let remaining =
            self.schedule.limits.instructions.unwrap_or(u64::MAX).saturating_sub(self.instructions);
        if remaining == 0 {
            return Err(Stop::Limit(Limit::Instructions));
        }
        self.hart.asleep &= !self.is_replaying();
        let mut next_demand = self.serve_input()?;
        if self.hart.asleep {
            self.sleep(cycle_limit)?;
            self.land(self.now);
            next_demand = self.serve_input()?;
        }
        if self.now >= cycle_limit {
            return Err(Stop::Limit(Limit::Cycles));
        }
        if self.is_in_assumed_call() {
            return if self.now >= slice_end { Err(Stop::Paused) } else { Ok(()) };
        }
        self.check_progress().map_err(Stop::Stuck)?;
        if self.now >= slice_end || self.schedule.polls {
            return Err(Stop::Paused);
        }
        // An instruction takes a cycle at least, but for the one that starts the clock.
        let remaining =
            remaining.min(until_input).saturating_sub(u64::from(self.starts_the_clock()));
        let deadline = slice_end.min(cycle_limit).min(self.now.saturating_add(remaining));
        let next_event = self.watchdog.next_check.min(self.io.requests.transfers.next_due());
        self.check_interrupts(deadline.min(next_event).min(next_demand))
    }

    /// Whether one of these bits of `mip` is, will be or may be set.
    fn can_be_woken(&self, lines: u32) -> bool {
        self.is_replaying()
            || lines & self.schedule.remote_lines != 0
            || self.next_interrupt(lines).is_some()
            || self.guest.bus.listens_on(lines)
    }

    fn next_interrupt(&self, lines: u32) -> Option<Cycle> {
        let at = self.guest.bus.next_interrupt(lines).filter(|&at| at < END_OF_TIME)?;
        Some(at.max(self.now))
    }

    /// Jumps to the end of a `wfi`.
    fn sleep(&mut self, cycle_limit: Cycle) -> Result<(), Stop> {
        let wake = self.next_interrupt(self.guest.csrs.mie);
        let until = match wake.map(|at| at.min(cycle_limit).max(self.now)) {
            Some(at)
                if at < self.schedule.horizon
                    || self.guest.csrs.mie & self.schedule.remote_lines == 0 =>
            {
                at
            }
            _ if self.can_be_woken(self.guest.csrs.mie) => return Err(Stop::Asleep),
            _ => {
                return Err(Stop::Stuck(Stuck::Sleep {
                    pc: self.hart.previous_pc.unwrap_or(self.hart.pc),
                }));
            }
        };
        self.note_input(InputKind::Sleep { cycles: until - self.now }, 0);
        let works = self.io.requests.transfers.works.iter().map(|it| it.until.saturating_add(1));
        let busy_until = works.fold(self.timing.port.idle_at(), Cycle::max);
        self.schedule.awaited += until.min(busy_until).saturating_sub(self.now);
        self.idle(Cause::Sleep, until - self.now);
        self.hart.asleep = wake != Some(until);
        Ok(())
    }

    /// Adds what blocks have run to the counters.
    fn sync_counters(&mut self) {
        if let Some(mut blocks) = self.blocks.take() {
            blocks.sync_counters(self);
            self.blocks = Some(blocks);
        }
        self.sync_coverage();
    }

    /// All 0 on the stepper.
    pub fn effort(&self) -> crate::Effort {
        self.blocks.as_ref().map(|blocks| blocks.effort()).unwrap_or_default()
    }

    /// What the custom opcodes mean in it.
    pub fn custom_opcodes(&self) -> &CustomOpcodes {
        &self.timing.core.custom
    }

    /// The earliest cycle at which it can do anything, as far as its devices know. `None` if it
    /// has ended, or sleeps until a message comes.
    pub fn next_activity(&mut self) -> Option<Cycle> {
        match self.schedule.ended {
            Some(_) => None,
            None if self.hart.asleep => {
                let lines = self.guest.csrs.mie;
                let listens = self.guest.bus.listens_on(lines).then_some(self.now);
                self.schedule.blocked_at.or(self.next_interrupt(lines)).or(listens)
            }
            None => Some(self.schedule.blocked_at.unwrap_or(self.now)),
        }
    }

    /// Whether the last [`Self::run`] paused in a loop that changes nothing until a remote device
    /// raises its output.
    pub fn polls(&self) -> bool {
        self.schedule.polls
    }

    /// When it slept during the last [`Self::run`].
    pub fn sleeps(&self) -> &[Range<Cycle>] {
        &self.schedule.sleeps
    }

    /// The cycles that it has slept while a co-processor or a device was computing.
    pub fn awaited_cycles(&self) -> u64 {
        self.schedule.awaited
    }

    /// Sets the limits, which count from reset.
    pub fn set_limits(&mut self, limits: Limits) {
        self.schedule.limits = limits;
    }

    /// Makes [`Self::run`] stop before the instruction at `pc`.
    pub fn add_breakpoint(&mut self, pc: u32) {
        self.guest.bus.banks.code_is_stale |= self.breakpoints.addresses.insert(pc);
    }

    /// Undoes [`Self::add_breakpoint`].
    pub fn remove_breakpoint(&mut self, pc: u32) {
        self.guest.bus.banks.code_is_stale |= self.breakpoints.addresses.remove(&pc);
    }

    /// What the guest has printed since the last call.
    pub fn take_output(&mut self) -> Vec<(Stream, Vec<u8>)> {
        self.io.requests.take_output()
    }

    /// The cycle of the last retirement, or of the end of a sleep.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// The instructions that have run, those in assumed calls too.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// Where the cycles and instructions so far went.
    pub fn counters(&self) -> Counters {
        self.counters.clone()
    }

    /// The address of the next instruction.
    pub fn pc(&self) -> u32 {
        self.hart.pc
    }

    /// x0 to x31.
    pub fn registers(&self) -> [u32; 32] {
        std::array::from_fn(|index| self.guest.registers[index])
    }

    /// Sets one of x1 to x31. Any other index is ignored.
    pub fn set_register(&mut self, index: usize, value: u32) {
        if index < 32 {
            let old_sp = self.guest.get(SP);
            self.guest.set(index as u8, value);
            self.guest.calls.set_sp(self.hart.pc, (old_sp, self.guest.get(SP)));
        }
    }

    /// The memories and devices.
    pub fn bus(&self) -> &Bus {
        &self.guest.bus
    }

    /// The memories and devices.
    pub fn bus_mut(&mut self) -> &mut Bus {
        &mut self.guest.bus
    }
}
