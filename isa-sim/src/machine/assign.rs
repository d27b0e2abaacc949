//! Variables that the host sets, and then watches until the guest has read them.
//!
//! Start-up code initialises memory, and nothing marks its end if `main` was inlined into it. So
//! a store of a variable's initial value is taken for start-up code, and undone.

use std::cell::Cell;

use super::{ExchangeKind, InputKind, Machine};
use crate::instruction::Insn;
use crate::memory::GUARDED;

/// A value for a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The variable's address.
    pub address: u32,
    /// What is written there.
    pub value: Vec<u8>,
    /// What start-up code puts there. With it, the value is written before the first instruction,
    /// and again after each store of these bytes until `main`.
    pub initial: Option<Vec<u8>>,
    /// The value is written when the hart first gets here.
    pub main: Option<u32>,
}

/// What has become of an [`Assignment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The hart has not got to `main`.
    Unwritten,
    /// Nothing has read the variable.
    Unread,
    /// The guest or a device has read the value, or a part of it.
    Read,
    /// It was overwritten before any read. The last to write was this instruction, or a device that
    /// it started.
    Overwritten {
        /// The instruction's address.
        pc: u32,
    },
}

/// Who wrote a byte of the variable last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Set,
    /// The guest, with the same value.
    Same,
    Other,
}

struct Watched {
    assignment: Assignment,
    bytes: Vec<Byte>,
    overwritten_at: u32,
    delivery: Cell<Delivery>,
    /// The value must be written again: start-up code has just overwritten it, or the run is about
    /// to begin.
    is_due: bool,
}

impl Watched {
    /// The indices of its bytes among those of an access.
    fn overlap(&self, address: u32, bytes: usize) -> std::ops::Range<usize> {
        let start = i64::from(address) - i64::from(self.assignment.address);
        let [start, end] =
            [start, start + bytes as i64].map(|at| at.clamp(0, self.bytes.len() as i64));
        start as usize..end as usize
    }
}

#[derive(Default)]
pub(crate) struct Assignments {
    all: Vec<Watched>,
    /// Some are unread, so loads must check the tags of memory.
    pub are_guarded: bool,
    is_due: Cell<bool>,
}

impl Assignments {
    /// Whether the stepper has something to do before the next instruction.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.is_due.get()
    }

    /// The bytes that are guarded.
    pub fn unread(&self) -> impl Iterator<Item = std::ops::Range<u64>> {
        let unread = self.all.iter().filter(|it| it.delivery.get() == Delivery::Unread);
        unread.map(|it| super::transfers::span(it.assignment.address, it.bytes.len()))
    }

    pub fn note_read(&self, address: u32, bytes: usize) {
        for it in self.all.iter().filter(|it| it.delivery.get() == Delivery::Unread) {
            let read = &it.bytes[it.overlap(address, bytes)];
            // Before `main`, start-up code and the program may each have written a part.
            let is_lost = match it.assignment.initial {
                Some(_) => it.bytes.contains(&Byte::Other),
                None => it.bytes.contains(&Byte::Other) && !it.bytes.contains(&Byte::Set),
            };
            if is_lost && !read.is_empty() {
                it.delivery.set(Delivery::Overwritten { pc: it.overwritten_at });
            } else if read.iter().any(|&byte| byte != Byte::Other) {
                it.delivery.set(Delivery::Read);
            } else {
                continue;
            }
            self.is_due.set(true);
        }
    }

    pub fn note_write(&mut self, address: u32, bytes: &[u8], pc: u32) {
        for it in self.all.iter_mut().filter(|it| it.delivery.get() == Delivery::Unread) {
            let (part, Assignment { address: start, value, initial, .. }) =
                (it.overlap(address, bytes.len()), &it.assignment);
            if part.is_empty() {
                continue;
            }
            let stored = &bytes[start.saturating_sub(address) as usize..][..part.len()];
            let is_start_up =
                initial.as_ref().is_some_and(|it| it.get(part.clone()) == Some(stored));
            for (index, &byte) in part.zip(stored) {
                it.bytes[index] = match byte == value[index] {
                    _ if is_start_up => Byte::Set,
                    true => Byte::Same,
                    false => Byte::Other,
                };
            }
            it.is_due |= is_start_up;
            it.overwritten_at = if is_start_up { it.overwritten_at } else { pc };
            self.is_due.set(self.is_due.get() || it.is_due);
        }
    }
}

impl Machine {
    /// Gives a variable a value, without the guest's knowledge. Of two for the same bytes, the
    /// later wins.
    pub fn assign(&mut self, assignment: Assignment) {
        if let Some(main) = assignment.main {
            self.pc_hook(main).assigns = true;
        }
        let is_early = assignment.initial.is_some();
        let delivery = Cell::new(if is_early { Delivery::Unread } else { Delivery::Unwritten });
        let (bytes, assignments) =
            (vec![Byte::Set; assignment.value.len()], &mut self.io.requests.assignments);
        assignments.all.push(Watched {
            assignment,
            bytes,
            overwritten_at: 0,
            delivery,
            is_due: is_early,
        });
        assignments.is_due.set(true);
    }

    /// What has become of each assignment so far.
    pub fn deliveries(&self) -> impl Iterator<Item = Delivery> {
        self.io.requests.assignments.all.iter().map(|it| it.delivery.get())
    }

    /// Writes what is due before the instruction at `pc`, and guards what is still unread.
    #[cold]
    pub(super) fn write_assignments(&mut self) {
        let mut assignments = std::mem::take(&mut self.io.requests.assignments);
        let (banks, mut written) = (&mut self.guest.bus.banks, Vec::new());
        for it in &mut assignments.all {
            if it.assignment.main.take_if(|main| *main == self.hart.pc).is_some() {
                it.bytes.fill(Byte::Set);
                (it.assignment.initial, it.is_due) = (None, true);
                it.delivery.set(Delivery::Unread);
            }
            let Assignment { address, value, .. } = &it.assignment;
            let mut bytes = value.clone();
            if std::mem::take(&mut it.is_due) && banks.read(*address, &mut bytes).is_some() {
                let own =
                    bytes.iter_mut().zip(value).zip(&it.bytes).filter(|it| *it.1 == Byte::Set);
                own.for_each(|((byte, value), _)| *byte = *value);
                banks.write(*address, &bytes, false);
                self.io.requests.wrote(*address, &bytes);
                written.push(super::transfers::span(*address, bytes.len()));
            }
        }
        // Two variables may share a word.
        let is_unread = |it: &Watched| it.delivery.get() == Delivery::Unread;
        for guards in [false, true] {
            for it in assignments.all.iter().filter(|it| is_unread(it) == guards) {
                let Assignment { address, value, .. } = &it.assignment;
                banks.change_tags(*address, value.len() as u32, |tags| match guards {
                    true => tags | GUARDED,
                    false => tags & !GUARDED,
                });
            }
        }
        let are_guarded = assignments.all.iter().any(is_unread);
        banks.code_is_stale |=
            std::mem::replace(&mut assignments.are_guarded, are_guarded) != are_guarded;
        assignments.is_due.set(false);
        self.io.requests.transfers.needs_tags = true;
        self.io.requests.assignments = assignments;
        self.note_input(InputKind::Aside, 0);
        for span in written {
            self.note_exchange(self.instructions, ExchangeKind::Assigned(span));
        }
    }

    /// The instruction has made these accesses.
    #[cold]
    pub(super) fn note_accesses(&mut self, insn: &Insn, accesses: &[super::debug::Watchpoint]) {
        for access in accesses {
            let mut bytes = [0; 4];
            let bytes = &mut bytes[..access.size as usize];
            if access.reads {
                self.io.requests.assignments.note_read(access.address, bytes.len());
            }
            if access.writes && self.guest.bus.banks.read(access.address, bytes).is_some() {
                self.io.requests.assignments.note_write(access.address, bytes, insn.pc);
            }
        }
    }
}
