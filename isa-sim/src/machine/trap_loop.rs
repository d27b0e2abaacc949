//! Trap-loop detection, for a long handler, such as one that prints, that keeps trapping in the
//! same state.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Machine;
use crate::csr;

/// Memory is first compared after so many traps, and then at each doubling.
const FIRST_CHECK: u64 = 16;
const PAGE: usize = 4096;

/// Traps in a row at one place with the same registers, and no `mret` between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TrapLoop {
    /// The place, the handler, the registers and `mscratch`.
    hart: (u32, u32, [u32; 32], Option<u32>),
    /// A digest of memory, if that is being compared.
    memory: Option<u64>,
    count: u64,
}

impl Machine {
    /// Notes the trap just taken, and says whether it left everything as the one before did.
    pub(super) fn is_trap_loop(&mut self, pc: u32) -> bool {
        let hart = (pc, self.hart.pc, self.registers(), self.csr(csr::MSCRATCH));
        let last = self.watchdog.trap_loop.filter(|last| last.hart == hart);
        let count = last.map_or(0, |last| last.count + 1);
        let before = last.and_then(|last| last.memory);
        if before.is_some_and(|digest| digest == self.memory_digest()) {
            return true;
        }
        let is_due = count >= FIRST_CHECK && count.is_power_of_two();
        let memory =
            (is_due && !self.can_be_woken(self.guest.csrs.mie)).then(|| self.memory_digest());
        self.watchdog.trap_loop = Some(TrapLoop { hart, memory, count });
        false
    }

    fn memory_digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let pages = self.guest.bus.banks.iter().flat_map(|bank| bank.bytes().chunks(PAGE));
        for used in pages.enumerate().filter(|(_, page)| **page != [0; PAGE]) {
            used.hash(&mut hasher);
        }
        hasher.finish()
    }
}
