//! Feeds the tracker of calls from the stepper, and gives access to its results.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::calls::{
    CallRecord, Flow, Jump, Linkage, MemoryView, Moment, OpenedBy, SP, SpWrite, Tracker, is_addi_sp,
};
use crate::instruction::{Class, Insn, decode};
use crate::memory::Banks;
use crate::profile::Transfer;
use crate::{Caller, Event, Isa, Region, Stack};

/// A backtrace goes back this far.
const MAX_CALLERS: usize = 1024;
const A0: u8 = 10;

/// What instructions were found to mean, by their address and bits.
#[derive(Default)]
pub(super) struct Idioms {
    sp_writes: FxHashMap<(u32, u32), SpWrite>,
    jumps: FxHashMap<(u32, u32), Option<Linkage>>,
}

impl Banks {
    /// The call that returns to `pc`.
    fn call_before(&self, pc: u32) -> Option<u32> {
        [4, 2].into_iter().map(|length| pc.wrapping_sub(length)).find(|&at| {
            let insn = self.fetch(at).ok().and_then(|word| decode(word, at, Isa::ALL).ok());
            insn.is_some_and(|it| {
                it.fall_through() == pc && Linkage::of(&it) == Some(Linkage::Call)
            })
        })
    }
}

impl MemoryView for Banks {
    fn follows_call(&self, pc: u32) -> bool {
        self.call_before(pc).is_some()
    }

    fn is_ram(&self, address: u32) -> bool {
        self.find(address).is_some_and(|bank| bank.memory.writable)
    }
}

impl Machine {
    /// The regions so far: measured functions, then marked regions in order of first entry. One
    /// that is still open has its cycles so far.
    pub fn regions(&self) -> Vec<Region> {
        let now = Moment { cycle: self.now, counters: &self.counters };
        let regions = self.guest.calls.closed(now).0.into_iter().enumerate();
        let code = |index| self.probes.coverage.as_ref().map(|it| it.bytes(index));
        regions.map(|(index, region)| Region { code_bytes: code(index), ..region }).collect()
    }

    /// Names regions by the addresses of the hints that begin them.
    pub fn name_regions(&mut self, names: impl IntoIterator<Item = (u32, String)>) {
        self.guest.calls.regions.name(names);
    }

    /// The name of the region that an [`Event`] is of.
    pub fn region_name(&self, region: usize) -> Option<&str> {
        self.guest.calls.regions.name_of(region)
    }

    /// Narrows a profile, or the search for leaks, to the regions of this name.
    pub fn focus(&mut self, region: &str) {
        self.guest.calls.regions.focus_on(region);
    }

    /// From now on, keeps events for [`Self::take_events`].
    pub fn keep_events(&mut self) {
        self.guest.calls.regions.events.get_or_insert_default();
    }

    /// The events since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.guest.calls.regions.events.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The calls that have not ended, as if they ended now.
    pub fn unfinished_calls(&self) -> Vec<Event> {
        self.guest.calls.closed(Moment { cycle: self.now, counters: &self.counters }).1
    }

    /// The stacks that have held anything, in the order of their first use.
    pub fn stacks(&self) -> Vec<Stack> {
        self.guest.calls.stacks(self.guest.get(SP))
    }

    /// The most that the function of [`Self::watch_sbrk`] has handed out, in stretches.
    pub fn heaps(&self) -> &[Range<u32>] {
        self.guest.calls.heaps()
    }

    /// The calls and traps that led here in the running task, innermost first.
    pub fn callers(&self) -> Vec<Caller> {
        self.guest.calls.callers().take(MAX_CALLERS).collect()
    }

    /// The address of the call that returns to `pc`.
    pub fn call_before(&self, pc: u32) -> Option<u32> {
        self.guest.bus.banks.call_before(pc)
    }

    /// Lets the tracker open or end a region, with the counters up to date.
    pub(super) fn with_tracker(&mut self, act: impl FnOnce(&mut Tracker, u32, Moment<'_>)) {
        self.sync_counters();
        let sp = self.guest.get(SP);
        act(&mut self.guest.calls, sp, Moment { cycle: self.now, counters: &self.counters });
    }

    pub(super) fn begin_mark(&mut self, pc: u32) {
        let region = self.guest.calls.regions.marked_at(pc);
        self.with_tracker(|calls, sp, now| calls.open(region, OpenedBy::Mark { pc }, sp, now));
    }

    /// An instruction has retired, before which `sp` had this value.
    #[inline]
    pub(super) fn track(&mut self, insn: &Insn, old_sp: u32) {
        if insn.rd == SP {
            self.track_sp(insn, old_sp);
        }
        let (linkage, sp) = (Linkage::of(insn), self.guest.get(SP));
        let linkage = match linkage {
            Some(Linkage::Indirect { .. }) => {
                *(self.probes.idioms.jumps.entry((insn.pc, insn.word)))
                    .or_insert_with(|| Linkage::in_context(insn, &self.guest.bus.banks))
            }
            _ => linkage,
        };
        let record = CallRecord { return_pc: insn.fall_through(), sp };
        match linkage {
            Some(linkage) if !self.guest.calls.recent.follow(linkage, record, self.hart.pc) => {
                self.track_slowly(insn, linkage, record);
            }
            _ => {
                if linkage == Some(Linkage::Return) {
                    self.probes.entered_at = Some((self.hart.pc, self.instructions));
                }
                if let Some(transfer) =
                    self.probes.profile.as_ref().and_then(|it| it.transfer(insn, self.hart.pc))
                {
                    self.follow(transfer);
                }
            }
        }
        if self.probes.has_copies && self.guest.calls.is_in_copy() {
            self.leave_copies(insn);
        }
    }

    fn track_sp(&mut self, insn: &Insn, old_sp: u32) {
        let (sp, guest) = (self.guest.get(SP), &mut *self.guest);
        // The same fast path as in blocks.
        if is_addi_sp(insn) && (insn.imm as i32 >= 0 || guest.calls.recent.allocate(sp)) {
            return;
        }
        let known = self.probes.idioms.sp_writes.entry((insn.pc, insn.word));
        let how = *known.or_insert_with(|| SpWrite::of(insn, &guest.bus.banks));
        guest.calls.write_sp(insn, how, (old_sp, sp));
        if let SpWrite::Upper { lower } = how
            && guest.calls.is_restart(sp.wrapping_add(lower))
        {
            self.with_tracker(Tracker::restart);
            self.check_returns();
            if let Some(profile) = &mut self.probes.profile {
                profile.arrive(
                    &mut self.guest.calls,
                    Flow::Resumed,
                    ((insn.pc, insn.word), self.hart.pc),
                    false,
                );
            }
        }
    }

    #[cold]
    fn track_slowly(&mut self, insn: &Insn, linkage: Linkage, record: CallRecord) {
        if linkage == Linkage::Call {
            self.guest.calls.call(record);
            return self.follow(Transfer::Call { site: (insn.pc, insn.word) });
        }
        let jump = Jump { linkage, target: self.hart.pc, sp: record.sp };
        if self.guest.calls.may_need_counters(jump) {
            self.sync_counters();
        }
        let guest = &mut *self.guest;
        let now = Moment { cycle: self.now, counters: &self.counters };
        let flow = guest.calls.jump(jump, &guest.bus.banks, now);
        guest.calls.leave_sbrk(guest.registers[usize::from(A0)]);
        if matches!(flow, Flow::Resumed) {
            self.probes.entered_at = Some((self.hart.pc, self.instructions));
        }
        if let Some(profile) = &mut self.probes.profile {
            let returns = linkage == Linkage::Return || insn.class == Class::Mret;
            profile.arrive(&mut guest.calls, flow, ((insn.pc, insn.word), self.hart.pc), returns);
        }
        self.check_returns();
    }
}
