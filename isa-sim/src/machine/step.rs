//! The stepper: one instruction at a time, with nothing remembered. It is the reference.

use std::cell::Cell;

use super::context::DeviceContext;
use super::execute::Abort;
use super::transfers::Work;
use super::{InputKind, Machine, Observer, TakenTrap};
use crate::calls::{SP, Tracker};
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn};
use crate::timing::predictor::FetchState;
use crate::timing::{Effects, Facts, Lookahead, PeekedInsn, Starved, Trap, TrapKind};
use crate::{
    Cause, Command, Completion, Exception, Fault, Permission, Provenance, Stop, Stuck, Unit, region,
};

/// So many exceptions in a row at one place, each right after the last, are a trap storm.
const STORM_TRAPS: u32 = 10_000;
const STORM_GAP: u64 = 200;

/// A run of exceptions. An `mret` ends it, unless that returns to the instruction that trapped.
#[derive(Clone, Copy)]
pub(super) struct Traps {
    first: Fault,
    last_pc: u32,
    /// The instructions retired at the last one.
    instructions: u64,
    repeats: u32,
    /// The instructions retired when the handler returned to try again.
    retry: Option<u64>,
}

pub(super) fn recorded_command(kind: InputKind) -> Option<Completion> {
    match kind {
        InputKind::Command(completion) => Some(completion),
        _ => None,
    }
}

impl Machine {
    /// Whether the next instruction is the one whose retirement is cycle 0.
    pub(crate) fn starts_the_clock(&self) -> bool {
        self.instructions == 0 && self.timing.has_start_up
    }

    /// Executes and times one instruction, or takes its exception.
    pub(crate) fn step(&mut self, observer: Option<&mut dyn Observer>) -> Result<(), Stop> {
        self.run_pc_hook();
        if self.is_in_assumed_call() {
            return self.run_assumed(observer);
        }
        let sp = self.guest.get(SP);
        if self.guest.csrs.is_confined()
            && let Err(exception) = self.permit_fetch(&self.guest.csrs, self.hart.pc)
        {
            return self.raise(exception);
        }
        let insn = match self.fetch_slot(self.hart.pc) {
            Ok(slot) => slot.get(),
            Err(exception) => return self.raise(exception),
        };
        if self.is_first_unfenced(&insn) {
            self.timing.usage.unfenced = Some((insn.pc, insn.word));
        }
        let fetch_wait = self.guest.bus.banks.wait_states(insn.pc);
        let mut facts = Facts::PLAIN;
        facts.fetch_wait = fetch_wait;
        if self.timing.lookahead == Lookahead::Successor {
            // A device or a counter must be told when the instruction will retire.
            facts.peeked = self.fetch_lookahead(&insn, false, insn.fall_through());
        }
        let icache = &mut self.guest.tables.icache;
        facts.fetch_miss = self.timing.missed.unwrap_or_else(|| icache.misses(icache.lines(&insn)));
        facts.fetch_newest = icache.lines(&insn).map(|line| line == icache.newest);
        let misses = facts.fetch_miss != [false; 2];
        if misses && self.timing.missed.is_none() {
            let starved = self.timing.pipeline.preview(&insn, &facts).1.starved;
            self.refill(&insn, facts.fetch_miss, starved);
        }
        let next = match self.execute_whole(&insn, &mut facts) {
            Ok(next) => next,
            Err(Abort::Exception(exception)) => return self.raise(exception),
            Err(Abort::Horizon(at)) => {
                self.schedule.blocked_at = Some(at);
                return Err(Stop::Horizon);
            }
        };
        self.timing.missed = None;
        let predicts_statically = self.timing.lookahead == Lookahead::PredictedPath;
        if predicts_statically {
            self.peek_predicted_path(&insn, &mut facts);
        } else if facts.taken || insn.class == Class::Mret {
            facts.peeked = self.fetch_lookahead(&insn, facts.taken, next);
        }

        if insn.word == region::END {
            self.with_tracker(Tracker::end_mark);
        }
        let mut breakdown = CycleBreakdown::default();
        let mut effects = self.timing.pipeline.retire(&insn, &facts, &mut breakdown);
        effects.starved.take_if(|_| misses);
        if predicts_statically {
            self.apply_fetch_effects(&effects);
        }
        self.predict(&insn, facts.taken, next, effects);
        if self.starts_the_clock() {
            breakdown = CycleBreakdown::default();
        }
        self.spend((insn.pc, insn.word), &breakdown, true);
        if insn.class == Class::Custom {
            self.send_command(&insn);
        }
        self.counters.count(&insn);
        if let Some(coverage) = &mut self.probes.coverage {
            coverage.stepped.insert((insn.pc, insn.len.into()));
        }
        self.timing.usage.retire(&insn, &facts, &breakdown, self.io.requests.exit.is_some());
        self.instructions += 1;
        (self.hart.previous_pc, self.hart.pc) = (Some(insn.pc), next);
        self.track(&insn, sp);
        if let Some(observer) = observer {
            self.notify(observer, &insn);
        }
        self.after_retirement(&insn)
    }

    /// Executes an instruction or all steps of a sequence, with the checks on its accesses.
    #[inline(always)]
    pub(super) fn execute_whole(&mut self, insn: &Insn, facts: &mut Facts) -> Result<u32, Abort> {
        let accesses = self.io.requests.assignments.are_guarded.then(|| self.accesses(insn));
        if self.watches_accesses() {
            self.check_accesses(insn, facts, &self.accesses(insn));
        }
        if insn.is_sequence() {
            self.run_leading_steps(insn, facts)?;
        }
        let next = self.execute_observed(insn, facts)?;
        if let Some(accesses) = accesses {
            self.note_accesses(insn, &accesses);
        }
        Ok(next)
    }

    /// Brings the instruction's lines into the cache. It will be timed as having missed.
    #[inline]
    pub(crate) fn refill(&mut self, insn: &Insn, miss: [bool; 2], starved: Option<Starved>) {
        let icache = &mut self.guest.tables.icache;
        icache.fill_missed(icache.lines(insn), miss);
        self.timing.missed = Some(miss);
        starved.into_iter().for_each(|how| self.starve(how));
    }

    fn starve(&mut self, how: Starved) {
        let previous = self.hart.previous_pc.and_then(|pc| self.fetch(pc).ok());
        let predictor = &mut self.guest.tables.predictor;
        let control = previous.map(|insn| predictor.control(&insn, &self.guest.bus.banks));
        predictor.starve(how, &control.unwrap_or_default(), self.hart.pc);
    }

    /// Brings the predictor up to date, and tells the pipeline where fetch went.
    #[inline(always)]
    pub(super) fn predict(&mut self, insn: &Insn, taken: bool, next: u32, effects: Effects) {
        effects.starved.into_iter().for_each(|how| self.starve(how));
        let (tables, code) = (&mut self.guest.tables, &mut self.guest.bus.banks);
        if effects.replayed {
            let replay = (&tables.predictor.control(insn, code), effects.fetch_state);
            tables.predictor.replay::<false>(replay, &mut tables.icache, code);
        }
        if effects.flushes {
            tables.predictor.redirect();
        }
        if insn.is_control() {
            self.resolve(insn, (taken, next), effects.fetch_state);
        }
    }

    #[inline(never)]
    fn resolve(&mut self, insn: &Insn, outcome: (bool, u32), fetch_state: FetchState) {
        let (tables, code) = (&mut self.guest.tables, &mut self.guest.bus.banks);
        let control = (&tables.predictor.control(insn, code), Default::default());
        let (steer, refill) =
            tables.predictor.resolve(control, fetch_state, outcome, &mut tables.icache, code);
        self.timing.pipeline.steer(steer);
        if let Some(at) = refill {
            self.timing.pipeline.refill(at);
        }
    }

    fn send_command(&mut self, insn: &Insn) {
        let index = insn.custom_index();
        let taken = self.timing.port.taken_at(index, self.now);
        let completion = self.replayed(recorded_command).or_else(|| self.command(insn, taken));
        let Some(completion) = completion else { return };
        self.timing.port.record(index, taken, &completion);
        // It may write the reserved word.
        (self.guest.reservation, self.schedule.deadline) = (None, 0);
        if insn.has_rd {
            self.guest.set(insn.rd, completion.value);
            let after = taken + u64::from(completion.respond_after) - self.now;
            let stalled = self.timing.pipeline.await_response(insn.rd, after);
            self.spend(
                (insn.pc, insn.word),
                &CycleBreakdown::of(Cause::Accelerator, stalled),
                false,
            );
        }
        self.finish_transfers(self.now);
        self.note_input(InputKind::Command(completion), 0);
    }

    fn command(&mut self, insn: &Insn, taken: u64) -> Option<Completion> {
        let (rs1, rs2) = (self.guest.get(insn.rs1), self.guest.get(insn.rs2));
        let (bus, unit) = (&mut self.guest.bus, Unit::Coprocessor(insn.custom_index() as u8));
        let coprocessor = bus.coprocessors[insn.custom_index()].as_mut()?;
        let (command, interrupt) = (Command { word: insn.word, rs1, rs2 }, coprocessor.irq_at());
        let completion = coprocessor.execute(
            &mut DeviceContext {
                now: taken,
                banks: &mut bus.banks,
                requests: &mut self.io.requests,
                registers: &self.guest.registers,
                insn,
                isa: self.isa,
                unit: Some(unit),
            },
            command,
        );
        // A unit that is never busy is done when it responds, and any is when it interrupts.
        let cycles = match completion.busy_for {
            0 if insn.has_rd => completion.respond_after,
            cycles => cycles,
        };
        let interrupt = coprocessor.irq_at().filter(|&at| Some(at) != interrupt && at > taken);
        let until = match cycles == 0 || self.io.requests.exit.is_some() {
            true => self.now,
            false => (taken + u64::from(cycles)).min(interrupt.map_or(u64::MAX, |at| at - 1)),
        };
        let (work, transfers) =
            (Work { unit, pc: insn.pc, until }, &mut self.io.requests.transfers);
        transfers.close(work);
        transfers.start(work, self.now);
        self.note_call(Some(unit), |bus| {
            let coprocessor = bus.coprocessors[insn.custom_index()].as_ref();
            coprocessor.map_or(Provenance::Public, |it| it.provenance(command, &completion))
        });
        Some(completion)
    }

    pub(super) fn after_retirement(&mut self, insn: &Insn) -> Result<(), Stop> {
        match insn.class {
            Class::FenceI => {
                if self.timing.lookahead != Lookahead::PredictedPath && !self.is_in_assumed_call() {
                    self.guest.tables.icache.clear();
                }
                self.guest.bus.banks.fence();
            }
            Class::Wfi => (self.hart.asleep, self.schedule.deadline) = (true, 0),
            Class::Mret => {
                let retried = self.watchdog.traps.filter(|traps| traps.last_pc == self.hart.pc);
                let retried =
                    retried.map(|traps| Traps { retry: Some(self.instructions), ..traps });
                (self.watchdog.traps, self.watchdog.incident, self.watchdog.trap_loop) =
                    (retried, None, None);
                (self.guest.reservation, self.schedule.deadline) = (None, 0);
            }
            _ if insn.word == region::BEGIN => self.begin_mark(insn.pc),
            _ => self.note_mark(insn),
        }
        if let Some(code) = self.io.requests.exit {
            return Err(Stop::Exit(code));
        }
        let repeats = insn.is_control() && self.hart.pc == insn.pc && !insn.reads(insn.rd);
        if repeats
            && !insn.is_sequence()
            && !self.can_be_woken(self.guest.csrs.enabled_interrupts())
        {
            return Err(Stop::Stuck(Stuck::Loop { pc: insn.pc }));
        }
        if std::mem::take(&mut self.io.requests.pause) { Err(Stop::Paused) } else { Ok(()) }
    }

    fn raise(&mut self, exception: Exception) -> Result<(), Stop> {
        let pc = self.hart.pc;
        let is_wild = matches!(
            exception,
            Exception::FetchFault { .. }
                | Exception::Illegal { .. }
                | Exception::Refused { what: Permission::Execute, .. }
        );
        let previous = self.hart.previous_pc.filter(|_| is_wild).and_then(|at| self.fetch(at).ok());
        let jumped_from = previous.filter(|insn| insn.fall_through() != pc).map(|insn| insn.pc);
        let fault = Fault { pc, exception, jumped_from };
        if self.guest.csrs.mtvec.is_none() {
            return Err(Stop::Fault(fault));
        }
        self.note_incident(fault);
        let (cause, value) = exception.cause_and_value(pc, self.guest.csrs.is_user);
        let kind = match exception {
            Exception::Illegal { .. } => TrapKind::Illegal,
            Exception::Refused { what: Permission::Execute, .. } => TrapKind::Other,
            Exception::Refused { what, .. } => TrapKind::Access { parts: self.split_waits(what) },
            _ => TrapKind::Other,
        };
        if matches!(exception, Exception::Refused { .. }) {
            self.note_refusal();
        }
        let word = self.guest.bus.banks.fetch(pc).unwrap_or(0);
        self.timing.usage.raise(exception, (pc, word));
        self.trap(kind, cause, value);

        let instructions = self.instructions;
        let fresh = Traps { first: fault, last_pc: pc, instructions, repeats: 0, retry: None };
        let traps = match self.watchdog.traps {
            Some(traps) if traps.retry == Some(instructions) && traps.last_pc == pc => {
                if traps.repeats >= STORM_TRAPS && !self.can_be_woken(self.guest.csrs.mie) {
                    let (first, handler) = (traps.first, self.hart.pc);
                    return Err(Stop::Stuck(Stuck::Retry { first, handler }));
                }
                // The same instruction may be at work on another address.
                let same = traps.first.exception == exception;
                if same {
                    Traps {
                        first: traps.first,
                        repeats: (traps.repeats + 1).min(STORM_TRAPS),
                        ..fresh
                    }
                } else {
                    fresh
                }
            }
            Some(traps)
                if traps.retry.is_none() && instructions - traps.instructions <= STORM_GAP =>
            {
                let repeats = if traps.last_pc == pc { traps.repeats + 1 } else { 0 };
                Traps { first: traps.first, repeats, ..fresh }
            }
            _ => fresh,
        };
        self.watchdog.traps = Some(traps);
        // A handler whose first instruction traps is entered again with nothing changed.
        if self.hart.pc == pc || traps.repeats > STORM_TRAPS {
            return Err(Stop::Stuck(Stuck::TrapStorm {
                first: traps.first,
                handler: self.hart.pc,
            }));
        }
        if self.is_trap_loop(pc) {
            // `traps` remembers the first only if they came in quick succession.
            let open = self.incident().filter(|_| traps.repeats == 0);
            let first = open.map_or(traps.first, |incident| incident.fault);
            return Err(Stop::Stuck(Stuck::TrapStorm { first, handler: self.hart.pc }));
        }
        Ok(())
    }

    /// What timing must know of a trap at `pc`.
    #[inline(always)]
    pub(super) fn trap_at(&mut self, pc: u32, kind: TrapKind) -> Trap {
        let insn = self.fetch_slot(pc).ok().map(Cell::get);
        let code = match self.timing.lookahead {
            Lookahead::Nothing => PeekedInsn::NONE,
            _ => self.peek_fetched(pc, insn.as_ref()),
        };
        let banks = &self.guest.bus.banks;
        let word = insn.map_or_else(|| banks.fetch(pc).unwrap_or(0), |insn| insn.word);
        let (fetch_wait, next) = (banks.wait_states(pc), PeekedInsn::NONE);
        Trap { kind, pc, word, fetch_wait, code, insn, next }
    }

    pub(super) fn interrupt(&mut self, cause: u32) {
        self.trap(TrapKind::Interrupt, cause, 0);
    }

    fn trap(&mut self, kind: TrapKind, cause: u32, value: u32) {
        self.enter_functions();
        let pc = self.hart.pc;
        self.schedule.enabled = 0;
        let mut trap = self.trap_at(pc, kind);
        self.timing.usage.trap(kind == TrapKind::Interrupt);
        if self.timing.lookahead == Lookahead::PredictedPath {
            [trap.code, trap.next] = self.fetch_for_trap(trap.code);
        } else if matches!(kind, TrapKind::Access { .. }) {
            trap.next = self.peek(pc.wrapping_add(trap.bytes().into()));
        }
        self.timing.pipeline.trap(&trap);
        self.hart.pc = self.guest.csrs.enter_trap(pc, cause, value);
        self.update_domain(pc);
        self.probes.entered_at = None;
        let sp = self.guest.get(SP);
        self.guest.calls.trap(pc, sp, self.now);
        if let Some(profile) = &mut self.probes.profile {
            profile.trap(&mut self.guest.calls, (pc, trap.word), self.hart.pc);
        }
        if let Some(operations) = &mut self.probes.operations {
            operations.done.clear();
            operations.traps.push(TakenTrap { cause, pc, value });
        }
        self.guest.tables.predictor.redirect();
        self.timing.missed = None;
        (self.hart.previous_pc, self.guest.reservation, self.schedule.deadline) = (None, None, 0);
    }
}
