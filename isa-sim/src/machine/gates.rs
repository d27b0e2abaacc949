//! What blocks may do without the stepper, and what is left to do when they stop.

use super::Machine;
use super::guest_state::Gates;
use super::journal::Journal;
use crate::calls::SP;
use crate::csr;

impl Machine {
    #[inline]
    pub(super) fn open_gates(&mut self) {
        let (guest, usage) = (&mut *self.guest, &self.timing.usage);
        let mut csrs = if guest.csrs.is_user { 0 } else { usage.csrs_for_blocks };
        if !self.schedule.is_quiet || guest.csrs.misses_user_rights() {
            csrs &= !csr::STATUS_FOR_BLOCKS;
        }
        // A recording holds the value of every counter that was read.
        if !matches!(self.io.journal, Journal::Off) {
            csrs &= !csr::COUNTERS_FOR_BLOCKS;
        }
        guest.gates = Gates {
            fences: self.timing.port.idle_at() <= self.now,
            csrs,
            regions: guest.calls.prepare_inline_regions()
                && self.probes.profile.is_none()
                && !self.io.requests.stops.counts_calls()
                && !self.debugger.is_active(),
            assumed_instructions: self.counters.assumed_instructions(),
        };
    }

    #[inline]
    pub(super) fn after_blocks(&mut self) {
        // The stepper looks for interrupts after each write to `mstatus`.
        if self.guest.gates.csrs & csr::STATUS_FOR_BLOCKS != 0 {
            self.schedule.enabled = self.guest.csrs.enabled_interrupts();
        }
        if self.guest.calls.has_inline_regions() {
            if self.guest.calls.has_just_entered(self.instructions) {
                self.probes.entered_at = Some((self.hart.pc, self.instructions));
            }
            self.sync_counters();
            let sp = self.guest.get(SP);
            self.guest.calls.settle(sp, &self.counters);
        }
    }
}
