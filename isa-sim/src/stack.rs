//! How far the stack pointer has gone.

use std::ops::Range;

use crate::Width;
use crate::instruction::{Action, Format, Insn, row};
use crate::memory::Banks;

pub(crate) const SP: u8 = 2;
/// A longer way down is taken for a switch to another stack.
const MAX_FRAME: u32 = 16 << 20;
/// A guest that uses x2 for other things must not fill the host's memory.
const MAX_STACKS: usize = 256;

/// The addresses that each stack has covered.
#[derive(Default)]
pub(crate) struct Stacks {
    /// The one that grew last.
    pub current: Range<u32>,
    others: Vec<Range<u32>>,
}

/// Whether the instruction makes room on the stack if it lowers `sp`. Loading an address into
/// `sp` does not, even where that ends in an addition.
pub(crate) fn can_allocate(insn: &Insn, code: &Banks) -> bool {
    let behind_upper = || {
        let half = |back| code.code(insn.pc.wrapping_sub(back), Width::Half).unwrap_or(0);
        half(4) & 0xfdf == 0x17 | u32::from(SP) << 7
    };
    match insn.spec().action {
        Action::Compute(_) if is_addi_sp(insn) => (insn.imm as i32) < 0 && !behind_upper(),
        Action::Compute(_) => {
            insn.rd == SP && insn.spec().format != Format::U && insn.rs1 | insn.rs2 != 0
        }
        Action::Load(..) | Action::Auipc | Action::Csr(_) => false,
        _ => insn.rd == SP,
    }
}

pub(crate) fn is_addi_sp(insn: &Insn) -> bool {
    usize::from(insn.row) == const { row("addi") } && insn.rd == SP && insn.rs1 == SP
}

impl Stacks {
    /// Whether [`Self::allocate`] would change nothing.
    #[inline(always)]
    pub fn covers(&self, from: u32, to: u32) -> bool {
        from <= self.current.end && to >= self.current.start
    }

    /// `sp` went from one address to another.
    pub fn allocate(&mut self, from: u32, to: u32) {
        if to >= from || from - to > MAX_FRAME || self.covers(from, to) {
            return;
        }
        let touches = |stack: &Range<u32>| to < stack.end && from >= stack.start;
        if !touches(&self.current) {
            let known = self.others.iter().position(touches).map(|at| self.others.swap_remove(at));
            let last = std::mem::replace(&mut self.current, known.unwrap_or(to..from));
            if !last.is_empty() && self.others.len() < MAX_STACKS {
                self.others.push(last);
            }
        }
        self.current = self.current.start.min(to)..self.current.end.max(from);
    }

    /// In order of address. Stacks that have grown into each other are one.
    pub fn ranges(&self) -> Vec<Range<u32>> {
        let mut all: Vec<_> = self.others.iter().chain([&self.current]).cloned().collect();
        all.retain(|stack| !stack.is_empty());
        all.sort_by_key(|stack| stack.start);
        all.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        all
    }
}
