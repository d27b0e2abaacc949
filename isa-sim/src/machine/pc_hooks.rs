//! PC hooks: addresses at which the host measures a function or writes a variable, unseen by the
//! guest. Only the stepper runs the instructions there, but for the plain entry of a function.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::calls::{Linkage, OpenedBy, RA, SP};
use crate::instruction::{Class, Insn};
use crate::{Piece, PieceKind};

/// A function to measure as a region.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MeasuredFunction {
    /// The region's name.
    pub name: String,
    /// The name that it was asked for by.
    pub request: String,
    /// Its code.
    pub pieces: Vec<Piece>,
    /// Where it was inlined.
    pub copies: Vec<InlinedCopy>,
    /// The code of another function. With it, the region is a *span*: it outlasts the call, and
    /// ends before that function's first instruction.
    pub until: Vec<Piece>,
}

/// A stretch of an inlined function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedCopy {
    /// Its addresses.
    pub code: Range<u32>,
    /// The addresses of the function that it was inlined into.
    pub holder: Range<u32>,
}

#[derive(Clone, Default)]
pub(crate) struct PcHook {
    /// The regions of the functions that begin here, each with its piece.
    entries: Vec<(usize, Piece)>,
    /// The spans that end here, and those that begin here.
    span_ends: Vec<(usize, Piece)>,
    span_starts: Vec<(usize, Piece)>,
    /// The regions of the inlined functions that lie here, each with its holder.
    copies: Vec<(usize, Range<u32>)>,
    /// `sbrk` begins here, and has its argument in this register.
    sbrk: Option<u8>,
    /// Variables are written when the hart first gets here.
    pub assigns: bool,
    /// The index of the assumed function that begins here.
    pub assumed: Option<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct PcHooks {
    by_address: FxHashMap<u32, PcHook>,
    /// The pieces of each region's function.
    pieces: FxHashMap<usize, Vec<Piece>>,
}

impl PcHooks {
    #[inline]
    pub fn contains(&self, pc: u32) -> bool {
        self.by_address.contains_key(&pc)
    }

    /// The region of the one function that begins at `pc`, if nothing else happens there.
    pub fn plain_entry(&self, pc: u32) -> Option<usize> {
        let PcHook { entries, span_ends, span_starts, copies, sbrk, assigns, assumed } =
            self.by_address.get(&pc)?;
        let is_plain = span_ends.is_empty()
            && span_starts.is_empty()
            && copies.is_empty()
            && sbrk.is_none()
            && !assigns
            && assumed.is_none();
        match &entries[..] {
            [(region, piece)] if is_plain && piece.kind == PieceKind::Whole => Some(*region),
            _ => None,
        }
    }

    /// Whether `pc` lies in the function of this region.
    pub fn is_within(&self, region: usize, pc: u32) -> bool {
        self.pieces[&region].iter().any(|piece| piece.code.contains(&pc))
    }

    /// The same hooks, but that no function is assumed.
    pub(super) fn without_assumptions(&self) -> Self {
        let mut hooks = self.clone();
        hooks.by_address.values_mut().for_each(|it| it.assumed = None);
        hooks
    }

    fn copies(&self, pc: u32) -> &[(usize, Range<u32>)] {
        self.by_address.get(&pc).map_or(&[], |pc_hook| &pc_hook.copies)
    }
}

impl Machine {
    /// Makes a function a region. A call lasts from its first instruction until its frame is left,
    /// so it includes tail calls.
    pub fn measure(&mut self, function: &MeasuredFunction) {
        let region = self.guest.calls.regions.named(&function.name, &function.request);
        let pieces = [&function.pieces[..], &function.until].concat();
        if self.probes.pc_hooks.pieces.insert(region, pieces).is_some() {
            return;
        }
        for piece in &function.pieces {
            let PcHook { entries, span_starts, .. } = self.pc_hook(piece.entry);
            let list = if function.until.is_empty() { entries } else { span_starts };
            list.push((region, piece.clone()));
        }
        for piece in &function.until {
            self.pc_hook(piece.entry).span_ends.push((region, piece.clone()));
        }
        for InlinedCopy { code, holder } in &function.copies {
            code.clone()
                .step_by(2)
                .for_each(|pc| self.pc_hook(pc).copies.push((region, holder.clone())));
            self.probes.has_copies = true;
        }
    }

    /// Follows the heap by the calls of the function at `entry`, which moves its end by the
    /// argument with this index, and returns the old end.
    pub fn watch_sbrk(&mut self, entry: u32, argument: u8) {
        self.pc_hook(entry).sbrk = Some(10 + argument);
    }

    pub(super) fn pc_hook(&mut self, pc: u32) -> &mut PcHook {
        self.guest.bus.banks.code_is_stale = true;
        self.probes.pc_hooks.by_address.entry(pc).or_default()
    }

    /// Does what is due before the instruction at `pc`. Doing it twice changes nothing.
    #[inline]
    pub(crate) fn run_pc_hook(&mut self) {
        let pc_hook = self.probes.pc_hooks.by_address.get_mut(&self.hart.pc);
        let found = pc_hook.map(|it| (std::mem::take(&mut it.assigns), it.assumed));
        if matches!(found, Some((true, _))) || self.io.requests.assignments.is_due() {
            self.write_assignments();
        }
        if let Some((_, assumed)) = found {
            self.enter_functions();
            if let Some(function) = assumed.filter(|_| !self.is_in_assumed_call()) {
                self.begin_assumed_call(function);
            }
        }
    }

    /// Ends the spans that end at `pc`, and opens the regions that begin there. A call has begun
    /// even if a trap comes before its first instruction.
    pub(super) fn enter_functions(&mut self) {
        let Some(pc_hook) = self.probes.pc_hooks.by_address.get(&self.hart.pc) else { return };
        let calls = &self.guest.calls;
        let is_open = |region, how| calls.open_calls().any(|open| open == (region, how));
        let copy = OpenedBy::Copy { has_left: false };
        let copies = pc_hook.copies.iter().map(|&(region, _)| (region, copy));
        let mut opened: Vec<_> = copies.filter(|&(region, how)| !is_open(region, how)).collect();

        let mut ended = Vec::new();
        let place = Some((self.hart.pc, self.instructions));
        if std::mem::replace(&mut self.probes.entered_at, place) != place {
            let from = |region: &usize| {
                let pc = self.hart.previous_pc?;
                self.probes.pc_hooks.pieces[region].iter().find(|it| it.code.contains(&pc))
            };
            let begins = pc_hook.entries.iter().filter(|(region, piece)| {
                let is_call = |open: (usize, OpenedBy)| matches!(open, (it, OpenedBy::Call { .. }) if it == *region);
                piece.begins_call(from(region), !calls.open_calls().any(is_call))
            });
            let call = OpenedBy::Call { ra: self.guest.get(RA) & !1 };
            opened.splice(0..0, begins.map(|&(region, _)| (region, call)));
            let is_called = |(region, piece): &&(usize, Piece)| {
                piece.kind == PieceKind::Whole || piece.begins_call(from(region), false)
            };
            ended.extend(pc_hook.span_ends.iter().filter(is_called).map(|it| it.0));
            let starts = pc_hook.span_starts.iter().filter(is_called);
            opened.extend(starts.map(|it| (it.0, OpenedBy::Span)));
            if let Some(register) = pc_hook.sbrk {
                let (increment, sp) = (self.guest.get(register), self.guest.get(SP));
                self.guest.calls.enter_sbrk(increment as i32, sp);
            }
        }
        for region in ended {
            self.with_tracker(|calls, sp, now| calls.end_span(region, sp, now));
        }
        for (region, how) in opened {
            self.with_tracker(|calls, sp, now| calls.open(region, how, sp, now));
        }
    }

    /// Ends the inlined copies that control has left, now that this instruction has retired.
    pub(super) fn leave_copies(&mut self, insn: &Insn) {
        if Linkage::of(insn) == Some(Linkage::Call) {
            let sp = self.guest.get(SP);
            return self.guest.calls.watch_frame(sp);
        }
        let (from, to) =
            (self.probes.pc_hooks.copies(insn.pc), self.probes.pc_hooks.copies(self.hart.pc));
        let open =
            self.guest.calls.open_calls().filter(|it| it.1 == OpenedBy::Copy { has_left: false });
        let left = open.map(|it| it.0).filter(|&region| to.iter().all(|it| it.0 != region));
        let is_jump = matches!(insn.class, Class::Jal | Class::Jalr)
            && Linkage::of(insn) != Some(Linkage::Return);
        let leaves_holder =
            |region| from.iter().any(|it| it.0 == region && !it.1.contains(&self.hart.pc));
        let left: Vec<_> = left.map(|region| (region, is_jump && leaves_holder(region))).collect();
        for (region, by_tail_call) in left {
            self.with_tracker(|calls, sp, now| calls.leave_copy(region, by_tail_call, sp, now));
        }
    }
}
