//! Fetches and decodes one instruction.

use std::cell::Cell;

use super::Machine;
use crate::instruction::{Insn, decode};
use crate::{Exception, Illegal, Isa};

/// Recently decoded instructions. An entry counts only while memory holds the same bits.
pub(super) struct Decoded(Box<[Cell<Insn>]>);

const DECODED: usize = 4096;
const NOP: u32 = 0x13;

impl Default for Decoded {
    fn default() -> Self {
        // Nothing is fetched from an odd address.
        let Ok(unused) = decode(NOP, 1, Isa::ALL) else { unreachable!("every ISA has `addi`") };
        Self(vec![Cell::new(unused); DECODED].into())
    }
}

impl Machine {
    #[inline(always)]
    pub(crate) fn fetch(&self, pc: u32) -> Result<Insn, Exception> {
        self.fetch_slot(pc).map(Cell::get)
    }

    /// Passing an instruction on inside a `Result` stalls the host, which packs it field by field.
    #[inline(always)]
    pub(super) fn fetch_slot(&self, pc: u32) -> Result<&Cell<Insn>, Exception> {
        let fetched = self.guest.bus.banks.fetch(pc);
        let word = fetched.map_err(|address| Exception::FetchFault { address })?;
        self.decode(word, pc).map_err(|why| Exception::Illegal { word, why })
    }

    #[inline(always)]
    pub(super) fn decode(&self, word: u32, pc: u32) -> Result<&Cell<Insn>, Illegal> {
        let slot = &self.decoded.0[(pc >> 1) as usize % DECODED];
        if (slot.get().pc, slot.get().word) != (pc, word) {
            slot.set(self.timing.core.custom.decode(word, pc, self.isa)?);
        }
        Ok(slot)
    }

    /// Whether it would be the first to run after a store to it, with no `fence.i` between.
    #[inline]
    pub(crate) fn is_first_unfenced(&self, insn: &Insn) -> bool {
        let halves = [insn.pc, insn.fall_through().wrapping_sub(2)];
        self.timing.usage.unfenced.is_none()
            && halves.into_iter().any(|at| self.guest.bus.banks.is_unfenced(at))
    }
}
