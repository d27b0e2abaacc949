//! The machine's side of profiles.

use super::Machine;
use crate::counters::CycleBreakdown;
use crate::profile::{Profile, Transfer};
use crate::{Cause, Piece};

impl Machine {
    /// Starts a profile, before the first instruction. A jump into another of these pieces is a
    /// tail call, unless it belongs to the same call.
    pub fn start_profile(&mut self, pieces: Vec<Piece>) {
        self.probes.profile = Some(Box::new(Profile::new(
            pieces,
            self.timing.core.custom.clone(),
            &mut self.guest.calls,
            self.hart.pc,
        )));
        self.guest.bus.banks.code_is_stale = true;
    }

    /// Ends the profile, and returns it.
    pub fn take_profile(&mut self) -> Option<Profile> {
        self.sync_counters();
        self.guest.bus.banks.code_is_stale = true;
        let mut profile = *self.probes.profile.take()?;
        profile.block_counts = self.blocks.as_mut().map(|it| it.take_counts()).unwrap_or_default();
        Some(profile)
    }

    /// The path that a profile charges the next instruction in.
    #[inline]
    pub(crate) fn profiled_path(&mut self) -> Option<u32> {
        Some(self.probes.profile.as_mut()?.path(&self.guest.calls))
    }

    /// Tells a profile how control got to the next instruction.
    #[inline]
    pub(crate) fn follow(&mut self, transfer: Transfer) {
        if let Some(profile) = &mut self.probes.profile {
            profile.follow(&mut self.guest.calls, transfer, self.hart.pc);
        }
    }

    /// Lets cycles pass that are charged to the instruction with this address and these bits.
    #[inline]
    pub(super) fn spend(&mut self, insn: (u32, u32), breakdown: &CycleBreakdown, retires: bool) {
        self.now += breakdown.total();
        self.counters.breakdown.add(breakdown);
        if let Some(profile) = &mut self.probes.profile {
            profile.charge(&self.guest.calls, insn, breakdown, retires);
        }
    }

    /// Lets cycles pass in which nothing issues. Sleep is charged to the last instruction, and any
    /// other stall to the next.
    pub(super) fn idle(&mut self, cause: Cause, cycles: u64) {
        let pc = self.hart.previous_pc.filter(|_| cause == Cause::Sleep).unwrap_or(self.hart.pc);
        let word = self.guest.bus.banks.fetch(pc).unwrap_or(0);
        if cause == Cause::Sleep {
            self.schedule.sleeps.push(self.now..self.now + cycles);
        }
        self.timing.pipeline.idle(cycles);
        self.spend((pc, word), &CycleBreakdown::of(cause, cycles), false);
    }
}
