//! Functions that are assumed to be hardware. Their code runs with no timing, so caches and
//! predictors stay as they are, and each call is billed a given number of cycles as it returns.
//!
//! Inside a call, time passes only while it waits for a device or a counter. That counts towards
//! its bill. No interrupt is taken.

use super::execute::Abort;
use super::{Machine, MeasuredFunction, Observer};
use crate::calls::{RA, SP, Tracker};
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn, decode, length};
use crate::timing::cache::Access;
use crate::timing::{Facts, Steer};
use crate::{Caller, Cause, Cost, Cycle, Isa, NotHardware, PieceKind, Stop, Stuck, csr, region};

/// A call pauses the machine each time that it has run so many more instructions.
const SLICE: u64 = 1 << 22;
/// Time stands still in a call, so no limit on cycles would end one that never returns.
const MAX_SLICES: u32 = 1 << 10;
/// More reads of devices or counters in a row are taken for a wait, and each takes a cycle.
const FREE_READS: u32 = 16;
/// `c.jr ra` and `jalr x0, 0(ra)`.
const RETURNS: [u32; 2] = [0x8082, 0x8067];

/// What has come of [`Machine::assume`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssumedFunction {
    /// The name that it was asked for by.
    pub name: String,
    /// The bill of one call.
    pub cycles: u64,
    /// Its calls, but for those inside another assumed call.
    pub calls: u64,
    /// Their cycles. These are more than the bills if a call waited longer for a device.
    pub total_cycles: u64,
    /// The instructions that they ran, which no counter has.
    pub instructions: u64,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(super) struct Call {
    function: usize,
    /// The address and the bits of its first instruction, and its path in a profile. That is where
    /// a profile shows its cycles.
    entry: (u32, u32),
    path: Option<u32>,
    /// Where its frame returns to, and where `ra` pointed.
    returns: [u32; 2],
    depth: u64,
    task: u32,
    began: Cycle,
    next_pause: u64,
    slices: u32,
    reads: u32,
}

#[derive(Default)]
pub(crate) struct Assumed {
    pub functions: Vec<AssumedFunction>,
    pub(super) call: Option<Call>,
}

impl Machine {
    /// Bills each call of these functions, which go by `name`, as hardware that takes `cycles`.
    pub fn assume(&mut self, name: &str, functions: &[MeasuredFunction], cycles: u64) {
        let index = self.probes.assumed.functions.len();
        let function = AssumedFunction { name: name.into(), cycles, ..Default::default() };
        self.probes.assumed.functions.push(function);
        let pieces = functions.iter().flat_map(|it| &it.pieces);
        for piece in pieces.filter(|it| it.kind != PieceKind::Cold) {
            self.pc_hook(piece.entry).assumed = Some(index);
        }
    }

    /// In the order of the calls of [`Self::assume`].
    pub fn assumed_functions(&self) -> &[AssumedFunction] {
        &self.probes.assumed.functions
    }

    #[inline]
    pub(super) fn is_in_assumed_call(&self) -> bool {
        self.probes.assumed.call.is_some()
    }

    pub(super) fn begin_assumed_call(&mut self, function: usize) {
        let (pc, ra) = (self.hart.pc, self.guest.get(RA) & !1);
        let frame = match self.guest.calls.callers().next() {
            Some(Caller::Call { return_pc }) => return_pc,
            _ => ra,
        };
        self.probes.assumed.functions[function].calls += 1;
        self.guest.calls.is_in_hardware = true;
        self.probes.assumed.call = Some(Call {
            function,
            entry: (pc, self.guest.bus.banks.fetch(pc).unwrap_or(0)),
            path: self.profiled_path(),
            returns: [frame, ra],
            depth: self.guest.calls.depth(),
            task: self.guest.calls.task_number(),
            began: self.now,
            next_pause: self.instructions + SLICE,
            slices: 0,
            reads: 0,
        });
    }

    /// Runs at least one instruction of the call, and on until something needs the run loop.
    #[inline(never)]
    pub(super) fn run_assumed(
        &mut self,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<(), Stop> {
        let is_watched = observer.is_some()
            || self.debugger.is_active()
            || !self.breakpoints.addresses.is_empty()
            || self.is_replaying();
        let limit = self.schedule.limits.instructions.unwrap_or(u64::MAX);
        self.schedule.deadline = 0;
        while let Some(call) = self.probes.assumed.call {
            if self.instructions >= call.next_pause {
                let (next_pause, slices) = (call.next_pause + SLICE, call.slices + 1);
                self.probes.assumed.call = Some(Call { next_pause, slices, ..call });
                return Err(match self.spins() {
                    true => self.cannot_assume(&call, NotHardware::Waits),
                    false if slices == MAX_SLICES => self.cannot_assume(&call, NotHardware::GoesOn),
                    false => Stop::Paused,
                });
            }
            let is_plain = self.step_assumed(&call, observer.take())?;
            if is_watched || !is_plain || self.instructions >= limit || !self.is_in_assumed_call() {
                break;
            }
            self.run_pc_hook();
        }
        Ok(())
    }

    fn cannot_assume(&self, call: &Call, why: NotHardware) -> Stop {
        Stop::Stuck(Stuck::Assumed { function: call.function, pc: self.hart.pc, why })
    }

    /// Tells whether the instruction reached nothing but registers and memory.
    #[inline(always)]
    fn step_assumed(
        &mut self,
        call: &Call,
        observer: Option<&mut dyn Observer>,
    ) -> Result<bool, Stop> {
        let (pc, sp) = (self.hart.pc, self.guest.get(SP));
        let permitted = match self.guest.csrs.is_confined() {
            true => self.permit_fetch(&self.guest.csrs, pc),
            false => Ok(()),
        };
        let insn = match permitted.and_then(|()| self.fetch(pc)) {
            Ok(insn) => insn,
            Err(exception) => return Err(self.cannot_assume(call, NotHardware::Traps(exception))),
        };
        match insn.class {
            Class::Wfi => return Err(self.cannot_assume(call, NotHardware::Waits)),
            Class::Mret => return Err(self.cannot_assume(call, NotHardware::Leaves)),
            Class::Custom => return Err(self.cannot_assume(call, NotHardware::Commands)),
            _ => {}
        }
        let mut facts = Facts::PLAIN;
        let next = match self.execute_whole(&insn, &mut facts) {
            Ok(next) => next,
            Err(Abort::Exception(it)) => {
                return Err(self.cannot_assume(call, NotHardware::Traps(it)));
            }
            Err(Abort::Horizon(at)) => {
                self.schedule.blocked_at = Some(at);
                return Err(Stop::Horizon);
            }
        };
        if insn.word == region::END {
            self.with_tracker(Tracker::end_mark);
        }
        let is_outside = facts.access == Access::Uncached
            || matches!(insn.class, Class::Csr | Class::Environment);
        if is_outside {
            self.wait_in_call(&insn, &facts);
        }
        self.counters.count_assumed();
        self.probes.assumed.functions[call.function].instructions += 1;
        self.instructions += 1;
        (self.hart.previous_pc, self.hart.pc) = (Some(pc), next);
        // Regions end with the frame, and must have the bill by then.
        let returns = insn.class == Class::Jalr
            && insn.rd == 0
            && call.returns.contains(&next)
            && self.guest.calls.depth() <= call.depth;
        if returns || self.io.requests.exit.is_some() {
            self.end_assumed_call(call);
        }
        self.track(&insn, sp);
        if self.is_in_assumed_call() && insn.class == Class::Jalr {
            if self.guest.calls.task_number() != call.task {
                return Err(self.cannot_assume(call, NotHardware::Leaves));
            } else if self.guest.calls.depth() < call.depth {
                self.end_assumed_call(call);
            }
        }
        if let Some(observer) = observer {
            self.notify(observer, &insn);
        }
        self.after_retirement(&insn).map(|()| !is_outside)
    }

    #[cold]
    fn wait_in_call(&mut self, insn: &Insn, facts: &Facts) {
        let Some(call) = &mut self.probes.assumed.call else { return };
        let reads_time = insn.class == Class::Csr
            && (csr::is_counting(insn.imm) || matches!(insn.imm, csr::MIP | csr::SEED));
        call.reads = match insn.class {
            Class::Store => 0,
            _ => call.reads.saturating_add((reads_time || insn.class == Class::Load).into()),
        };
        let cycles = u64::from(facts.data_wait) + u64::from(call.reads > FREE_READS);
        self.spend_in_call(cycles);
    }

    pub(super) fn spend_in_call(&mut self, cycles: u64) {
        let Some(call) = self.probes.assumed.call else { return };
        let breakdown = CycleBreakdown::of(Cause::Accelerator, cycles);
        self.now += cycles;
        self.counters.breakdown.add(&breakdown);
        self.probes.assumed.functions[call.function].total_cycles += cycles;
        self.timing.pipeline.idle(cycles);
        if let Some((profile, path)) = self.probes.profile.as_mut().zip(call.path) {
            profile.charge_in(path, (call.entry.0, Cost::ASSUMED), &breakdown, false);
        }
    }

    /// Bills the rest, and leaves the pipeline as a return would that was predicted where it can be.
    fn end_assumed_call(&mut self, call: &Call) {
        let due = call.began.saturating_add(self.probes.assumed.functions[call.function].cycles);
        self.spend_in_call(due.min(super::END_OF_TIME).saturating_sub(self.now));
        (self.probes.assumed.call, self.guest.calls.is_in_hardware) = (None, false);

        let (pc, word) = call.entry;
        let Ok(ret) = decode(RETURNS[usize::from(length(word) == 4)], pc, Isa::ALL) else { return };
        let facts = Facts {
            taken: true,
            peeked: self.fetch_lookahead(&ret, true, self.hart.pc),
            ..Facts::PLAIN
        };
        self.timing.pipeline.retire(&ret, &facts, &mut CycleBreakdown::default());
        let is_predicted = self.guest.tables.predictor.pop_return(self.hart.pc);
        self.timing.pipeline.steer(if is_predicted { Steer::Hit } else { Steer::Wrong });
        self.timing.missed = None;
    }
}
