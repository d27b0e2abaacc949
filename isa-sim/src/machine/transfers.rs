//! The memory accesses that co-processors and devices have yet to make.
//!
//! A unit computes its result as soon as it is started. Its writes then wait here for their cycle,
//! which is a deadline, and its operands stay claimed until theirs. Their words are tagged, so
//! every engine leaves an access to them to the stepper.

use std::cell::RefCell;
use std::ops::Range;

use super::context::Requests;
use super::{InputKind, Machine};
use crate::memory::{Banks, GUARDED};
use crate::{Cycle, Unit};

/// With more than this in flight the oldest ends early, which bounds the cost of each access.
const MAX_IN_FLIGHT: usize = 1024;
/// The time of a transfer whose unit has not yet said how long it works.
pub(super) const UNTIMED: Cycle = Cycle::MAX;

/// Something that a unit does, from the instruction that started it through its last cycle.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub unit: Unit,
    pub pc: u32,
    pub until: Cycle,
}

pub(super) struct Transfer {
    pub work: Work,
    pub span: Range<u64>,
    /// `None` for a read.
    pub data: Option<Vec<u8>>,
    /// The unit named no cycle for it, so it has that of the whole command or access.
    pub is_inferred: bool,
    is_tagged: bool,
}

pub(super) fn span(address: u32, bytes: usize) -> Range<u64> {
    u64::from(address)..u64::from(address) + bytes as u64
}

/// The bytes that are in both, if there are any.
pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> Option<Range<u64>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|both| !both.is_empty())
}

pub(super) fn set_guard(banks: &mut Banks, span: &Range<u64>, on: bool) {
    let guard = if on { GUARDED } else { 0 };
    let bytes = (span.end - span.start) as u32;
    banks.change_tags(span.start as u32, bytes, |tags| tags & !GUARDED | guard);
}

#[derive(Default)]
pub(crate) struct Transfers {
    /// In the order in which they were asked for.
    pub(super) pending: Vec<Transfer>,
    /// What the call in progress has read without naming a cycle.
    pub(super) reads: RefCell<Vec<Range<u64>>>,
    /// What the units have been started on, the oldest first.
    pub(super) works: Vec<Work>,
    /// Tags must be set before a block runs.
    pub(super) needs_tags: bool,
    /// Loads check tags from the first tagged result on. To stop would flush the block cache.
    pub(super) guards_loads: bool,
}

impl Transfers {
    pub(super) fn add(&mut self, work: Work, span: Range<u64>, data: Option<&[u8]>) {
        let is_inferred = work.until == UNTIMED;
        match self.pending.last_mut() {
            _ if span.is_empty() => {}
            Some(last)
                if is_inferred
                    && last.work.until == UNTIMED
                    && last.span.end == span.start
                    && last.data.is_some() == data.is_some() =>
            {
                last.span.end = span.end;
                last.data.iter_mut().zip(data).for_each(|(all, more)| all.extend(more));
            }
            _ => {
                let data = data.map(Vec::from);
                self.pending.push(Transfer { work, span, data, is_inferred, is_tagged: false });
                self.needs_tags = true;
            }
        }
    }

    pub(super) fn note_read(&self, read: Range<u64>) {
        let mut reads = self.reads.borrow_mut();
        match reads.last_mut() {
            Some(last) if last.end == read.start => last.end = read.end,
            _ => reads.push(read),
        }
    }

    /// Gives `bytes` the unit's own results, and those that others have written before `at`.
    pub(super) fn forward(&self, unit: Option<Unit>, at: Cycle, address: u32, bytes: &mut [u8]) {
        let read = span(address, bytes.len());
        let within = |part: &Range<u64>, all: &Range<u64>| {
            (part.start - all.start) as usize..(part.end - all.start) as usize
        };
        for it in self.pending.iter().filter(|it| Some(it.work.unit) == unit || it.work.until < at)
        {
            if let Some((data, both)) = it.data.as_ref().zip(overlap(&it.span, &read)) {
                bytes[within(&both, &read)].copy_from_slice(&data[within(&both, &it.span)]);
            }
        }
    }

    /// Ends a call of a unit: the accesses for which it named no cycle last as long as `work`.
    pub(super) fn close(&mut self, work: Work) {
        for it in self.pending.iter_mut().filter(|it| it.work.until == UNTIMED) {
            it.work.until = work.until;
        }
        for span in self.reads.get_mut().drain(..) {
            self.pending.push(Transfer {
                work,
                span,
                data: None,
                is_inferred: true,
                is_tagged: false,
            });
            self.needs_tags = true;
        }
        let excess = self.pending.len().saturating_sub(MAX_IN_FLIGHT);
        self.pending[..excess].iter_mut().for_each(|it| it.work.until = 0);
    }

    /// Ends what a device was only inferred to be doing.
    pub(super) fn cut_short(&mut self, unit: Unit) {
        let inferred = self.pending.iter_mut().filter(|it| it.is_inferred);
        for it in inferred.filter(|it| it.work.unit == unit && it.work.until != UNTIMED) {
            it.work.until = 0;
        }
    }

    /// Notes a command, which may overlap with earlier ones.
    pub(super) fn start(&mut self, work: Work, now: Cycle) {
        self.works.retain(|it| it.until > now || matches!(it.unit, Unit::Device(_)));
        if self.works.len() >= MAX_IN_FLIGHT {
            self.works.remove(0);
        }
        self.works.push(work);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.reads.borrow().is_empty()
    }

    pub(super) fn next_due(&self) -> Cycle {
        self.pending.iter().map(|it| it.work.until).min().unwrap_or(Cycle::MAX)
    }

    pub(super) fn has_writes(&self) -> bool {
        self.pending.iter().any(|it| it.data.is_some())
    }
}

impl Requests {
    /// Whether loads must check the tags of memory.
    pub fn guards_loads(&self) -> bool {
        self.assignments.are_guarded || self.transfers.guards_loads
    }
}

impl Machine {
    /// Ends the transfers whose last cycle is `now` or earlier. Returns whether any wrote.
    pub(super) fn finish_transfers(&mut self, now: Cycle) -> bool {
        let (requests, banks) = (&mut self.io.requests, &mut self.guest.bus.banks);
        let pending = &mut requests.transfers.pending;
        let mut due: Vec<_> = pending.extract_if(.., |it| it.work.until <= now).collect();
        due.sort_by_key(|it| it.work.until);
        for Transfer { work, span, data, is_tagged, .. } in &due {
            if *is_tagged {
                // Others may share its words.
                set_guard(banks, span, false);
                requests.transfers.needs_tags = true;
            }
            if let Some(data) = data {
                requests.write(banks, span.start as u32, data, work.pc);
            }
        }
        due.iter().any(|it| it.data.is_some())
    }

    /// The same between two instructions, where a recording must be told.
    pub(super) fn land(&mut self, now: Cycle) {
        if self.io.requests.transfers.next_due() <= now && self.finish_transfers(now) {
            self.guest.reservation = None;
            self.note_input(InputKind::Aside, 0);
        }
    }

    /// Tags every word that the stepper must watch.
    #[cold]
    pub(super) fn tag_transfers(&mut self) {
        let (requests, banks) = (&mut self.io.requests, &mut self.guest.bus.banks);
        let did_guard = requests.guards_loads();
        for it in &mut requests.transfers.pending {
            set_guard(banks, &it.span, true);
            it.is_tagged = true;
            requests.transfers.guards_loads |= it.data.is_some();
        }
        for span in requests.hazards.watched() {
            set_guard(banks, &span, true);
            requests.transfers.guards_loads = true;
        }
        requests.assignments.unread().for_each(|span| set_guard(banks, &span, true));
        banks.code_is_stale |= requests.guards_loads() != did_guard;
        requests.transfers.needs_tags = false;
    }
}
