//! What a debugger needs. Halting and looking change nothing, so the cycles stay the same.

use rustc_hash::FxHashSet;

use super::{Machine, Observer};
use crate::Stop;
use crate::csr::{self, View};
use crate::instruction::{Action, Insn};

/// Memory whose use by an instruction halts the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    /// The first byte.
    pub address: u32,
    /// How many bytes.
    pub size: u32,
    /// Whether a load halts it.
    pub reads: bool,
    /// Whether a store halts it.
    pub writes: bool,
}

/// Where a debugger wants the machine to halt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Triggers {
    /// Before the instructions at these addresses.
    pub breakpoints: Vec<u32>,
    /// Before an instruction that would access these. The stepper runs while there is one.
    pub watchpoints: Vec<Watchpoint>,
    /// After each instruction, or the exception that it raises.
    pub step: bool,
}

/// Which of the [`Triggers`] halted the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// A breakpoint.
    Breakpoint,
    /// This watchpoint.
    Watchpoint(Watchpoint),
    /// A step.
    Step,
}

#[derive(Default)]
pub(crate) struct Debugger {
    pub breakpoints: FxHashSet<u32>,
    watchpoints: Vec<Watchpoint>,
    step: bool,
    halt: Option<Halt>,
}

impl Debugger {
    pub fn needs_stepper(&self) -> bool {
        self.step || !self.watchpoints.is_empty()
    }

    pub fn is_active(&self) -> bool {
        self.needs_stepper() || !self.breakpoints.is_empty()
    }
}

impl Machine {
    /// Makes [`Self::run`] return [`Stop::Paused`] at these triggers. As on hardware, a breakpoint
    /// or watchpoint must be taken away to get past it.
    pub fn set_triggers(&mut self, triggers: &Triggers) {
        let breakpoints = triggers.breakpoints.iter().copied().collect();
        self.guest.bus.banks.code_is_stale |= breakpoints != self.debugger.breakpoints;
        let (watchpoints, step) = (triggers.watchpoints.clone(), triggers.step);
        self.debugger = Debugger { breakpoints, watchpoints, step, halt: None };
    }

    /// The trigger that has fired since the last call.
    pub fn take_halt(&mut self) -> Option<Halt> {
        self.debugger.halt.take()
    }

    /// Pauses if a breakpoint or watchpoint matches the next instruction.
    fn check_triggers(&mut self) -> Result<(), Stop> {
        self.debugger.halt = match self.debugger.breakpoints.contains(&self.hart.pc) {
            true => Some(Halt::Breakpoint),
            false => self.watched().map(Halt::Watchpoint),
        };
        self.debugger.halt.map_or(Ok(()), |_| Err(Stop::Paused))
    }

    pub(super) fn debugged_step(
        &mut self,
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), Stop> {
        self.run_pc_hook();
        self.check_triggers()?;
        let before = self.instructions;
        let result = self.step(observer);
        if self.debugger.step && (result.is_ok() || self.instructions != before) {
            self.debugger.halt = Some(Halt::Step);
            return result.and(Err(Stop::Paused));
        }
        result
    }

    /// The watchpoint that the next instruction would touch.
    fn watched(&mut self) -> Option<Watchpoint> {
        let insn = self.fetch(self.hart.pc).ok()?;
        self.accesses(&insn).into_iter().find_map(|Watchpoint { address, size, reads, writes }| {
            self.debugger.watchpoints.iter().copied().find(|it| {
                (reads && it.reads || writes && it.writes)
                    && (address.wrapping_sub(it.address) < it.size
                        || it.address.wrapping_sub(address) < size)
            })
        })
    }

    /// What the instruction would read and write.
    pub(super) fn accesses(&self, insn: &Insn) -> Vec<Watchpoint> {
        match insn.sequence() {
            Some(sequence) => sequence.steps(insn.pc).filter_map(|it| self.access(&it)).collect(),
            None => self.access(insn).into_iter().collect(),
        }
    }

    fn access(&self, insn: &Insn) -> Option<Watchpoint> {
        let base = self.guest.get(insn.rs1);
        let sum = base.wrapping_add(insn.imm);
        let (address, size, reads, writes) = match insn.spec().action {
            Action::Load(width, _) => (sum, width.bytes(), true, false),
            Action::Store(width) => (sum, width.bytes(), false, true),
            Action::Amo(_) => (base, 4, true, true),
            Action::LoadReserved => (base, 4, true, false),
            Action::StoreConditional => (base, 4, false, self.guest.reservation == Some(base)),
            _ => return None,
        };
        Some(Watchpoint { address, size, reads, writes })
    }

    /// Goes on at `pc`.
    pub fn set_pc(&mut self, pc: u32) {
        if pc & !1 != self.hart.pc {
            (self.hart.pc, self.hart.previous_pc, self.timing.missed, self.hart.asleep) =
                (pc & !1, None, None, false);
            self.guest.tables.predictor.redirect();
        }
    }

    /// Lets a machine that has faulted or is stuck run again, after its state was changed.
    pub fn revive(&mut self) {
        if self
            .schedule
            .ended
            .take_if(|end| matches!(end, Stop::Fault(_) | Stop::Stuck(_)))
            .is_some()
        {
            (self.watchdog.traps, self.watchdog.trap_loop) = (None, None);
        }
    }

    /// The number and name of each CSR that has a name, but for `seed`, which a read changes.
    pub fn csr_names() -> impl Iterator<Item = (u32, String)> {
        let numbers = (0..1 << 12).filter(|&number| number != csr::SEED);
        numbers.filter_map(|number| Some((number, csr::name(number)?)))
    }

    /// A CSR, if it exists and reading it has no effect.
    pub fn csr(&self, number: u32) -> Option<u32> {
        let (time, mip) = self.ask_devices(number, self.now);
        self.guest.csrs.read(number, &View { cycle: self.now, counters: &self.counters, time, mip })
    }

    /// Writes a CSR as the guest would, and tells whether it can be written.
    pub fn set_csr(&mut self, number: u32, value: u32) -> bool {
        let writable = self.csr(number).is_some() && !csr::is_read_only(number);
        if writable {
            let view = View { cycle: self.now, counters: &self.counters, time: 0, mip: 0 };
            self.guest.csrs.write(number, value, &view);
            self.change_pmp(self.hart.pc);
        }
        writable
    }
}
