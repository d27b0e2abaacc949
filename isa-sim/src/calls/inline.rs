//! Regions that blocks open and end by themselves, without the dispatcher.
//!
//! Such a region has only a start cycle and a stack depth here. Its counters come from the blocks,
//! whose versions know which regions are open around them. Before anything else looks at the
//! tracker, [`Tracker::settle`] turns those that are still open into ordinary ones.

use super::{Moment, OpenedBy, RecentCalls, Tracker};
use crate::region::CallCost;
use crate::{Counters, Cycle};

/// Deeper ones take the slow path.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct InlineRegion {
    region: usize,
    how: OpenedBy,
    /// No other call of the region is open, so the blocks count for it.
    is_outermost: bool,
    began: Cycle,
    /// The instructions that had retired by then.
    instructions: u64,
    /// Its frame's index among the recent calls, and whether that was watched already. A watched
    /// frame's return address is odd, so that no plain return matches it.
    frame: u32,
    was_watched: bool,
    sp: u32,
    /// The least `sp` before it began.
    lowest_before: u32,
}

impl Tracker {
    /// Blocks are about to run. Tells whether nothing stands in the way of inline regions that only
    /// the slow path can change.
    pub fn prepare_inline_regions(&mut self) -> bool {
        self.touched_at = None;
        self.recent.indirect_threshold == RecentCalls::STACK_KNOWN
            && !self.regions.has_focus()
            && self.task.has_room_for(MAX_DEPTH)
    }

    /// Whether a region that opened now would be the outermost of its kind. `None` if that needs
    /// the slow path.
    #[inline]
    pub fn may_open_inline(&self, region: usize, how: OpenedBy) -> Option<bool> {
        let same = || self.inline.iter().filter(|it| it.region == region);
        // Whether control that comes to a function again in one frame is a call depends on where
        // it came from.
        let may_loop = matches!(how, OpenedBy::Call { .. })
            && (self.recent.top == 0 || same().any(|it| it.frame == self.recent.top));
        let is_open = self.task.nesting.get(region).is_some_and(|&open| open > 0);
        (!may_loop && self.inline.len() < MAX_DEPTH).then(|| !is_open && same().next().is_none())
    }

    #[inline]
    pub fn open_inline(
        &mut self,
        (region, how): (usize, OpenedBy),
        is_outermost: bool,
        sp: u32,
        (began, instructions): (Cycle, u64),
    ) {
        self.touch_stack(sp);
        let frame = self.recent.top;
        let return_pc = &mut self.recent.records[self.recent.index()].return_pc;
        let was_watched = std::mem::replace(return_pc, *return_pc | 1) & 1 != 0;
        let lowest_before = std::mem::replace(&mut self.recent.lowest_sp, sp);
        self.inline.push(InlineRegion {
            region,
            how,
            is_outermost,
            began,
            instructions,
            frame,
            was_watched,
            sp,
            lowest_before,
        });
    }

    /// If an end hint would end the innermost inline region, whether that is the outermost of its kind.
    #[inline]
    pub fn ends_with_mark(&self) -> Option<bool> {
        let last = self.inline.last().filter(|it| matches!(it.how, OpenedBy::Mark { .. }))?;
        Some(last.is_outermost)
    }

    /// The same for a return to `target`, which must end no other region.
    #[inline]
    pub fn ends_with_return(&self, target: u32) -> Option<bool> {
        let last = self.inline.last().filter(|it| matches!(it.how, OpenedBy::Call { .. }))?;
        let is_due = self.recent.records[self.recent.index()].return_pc == target | 1;
        (is_due && last.frame == self.recent.top && !last.was_watched).then_some(last.is_outermost)
    }

    /// Ends the innermost inline region. A call's frame ends with it.
    #[inline(always)]
    pub fn end_inline(&mut self, sp: u32, now: Cycle) {
        let Some(open) = self.inline.pop() else { return };
        self.touch_stack(sp);
        self.unwatch(&open);
        self.recent.top -= u32::from(matches!(open.how, OpenedBy::Call { .. }));
        let stack_bytes = open.sp - self.recent.lowest_sp;
        self.recent.lowest_sp = self.recent.lowest_sp.min(open.lowest_before);
        let cycles = now - open.began;
        let cost = CallCost {
            span: open.began..now,
            cycles,
            counters: None,
            interrupt_cycles: 0,
            stack_bytes,
        };
        self.regions.record(open.region, (open.how, self.task.number), &cost, true);
    }

    #[inline]
    fn touch_stack(&mut self, sp: u32) {
        if self.touched_at.is_none_or(|highest| sp > highest) {
            self.touch_stack_anew(sp);
        }
    }

    #[cold]
    fn touch_stack_anew(&mut self, sp: u32) {
        self.stack.into_iter().for_each(|id| self.stacks.touch(id, sp));
        self.touched_at = Some(sp);
    }

    #[inline]
    fn unwatch(&mut self, open: &InlineRegion) {
        let return_pc = &mut self.recent.records[usize::from(open.frame as u8)].return_pc;
        *return_pc = *return_pc & !1 | u32::from(open.was_watched);
    }

    pub fn has_inline_regions(&self) -> bool {
        !self.inline.is_empty()
    }

    /// Whether a measured function was entered after this many instructions.
    pub fn has_just_entered(&self, instructions: u64) -> bool {
        self.inline.last().is_some_and(|it| {
            matches!(it.how, OpenedBy::Call { .. }) && it.instructions == instructions
        })
    }

    /// Makes ordinary regions of the inline ones. What they have counted so far must be in their
    /// totals, and in `counters`.
    pub fn settle(&mut self, sp: u32, counters: &Counters) {
        let mut inline = std::mem::take(&mut self.inline);
        inline.iter().rev().for_each(|open| self.unwatch(open));
        let mut spilled = 0;
        for open in inline.drain(..) {
            self.spill_frames(spilled + 1..=open.frame as usize);
            spilled = open.frame as usize;
            self.note_depth(open.sp, open.lowest_before);
            let began = Moment { cycle: open.began, counters };
            self.task.open((open.region, open.how), (self.stack, open.sp), began);
        }
        self.spill_frames(spilled + 1..=self.recent.index());
        let lowest = std::mem::replace(&mut self.recent.lowest_sp, sp);
        self.note_depth(sp, lowest);
        self.refill_recent();
        self.inline = inline;
    }
}
