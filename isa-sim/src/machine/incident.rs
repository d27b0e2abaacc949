//! What a diagnosis needs: the hart as it was at a fault that its handler did not return from.

use super::Machine;
use crate::instruction::{Action, decode};
use crate::{Exception, Fault, Isa, csr};

/// How much of the stack is kept, because a handler may reuse it.
const STACK_BYTES: usize = 4096;

/// An exception that went to the guest's handler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incident {
    /// What happened, and where.
    pub fault: Fault,
    /// x0 to x31 at that time.
    pub registers: [u32; 32],
    /// The first few kilobytes from the stack pointer upwards, at that time.
    pub stack: Vec<u8>,
    /// The instructions that had retired.
    pub instructions: u64,
    handler: Option<u32>,
}

/// A jump or call in the guest's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Jump {
    /// Whether it saves a return address.
    pub is_call: bool,
    /// Where it goes, if the code alone tells.
    pub target: Option<u32>,
    /// The address behind it.
    pub end: u32,
}

impl Machine {
    /// The first exception since the last `mret`. An `ecall` gives way to a later exception, and
    /// so does one after which `mtvec` changed, as it does when start-up code probes for a CSR.
    pub fn incident(&self) -> Option<&Incident> {
        self.incident.as_deref()
    }

    /// Whether an `mret` was meant to enter supervisor mode. The hart stayed in machine mode.
    pub fn missed_supervisor_mode(&self) -> bool {
        self.csrs.missed_supervisor
    }

    /// The bit in `mip` of an interrupt that was taken although `mtvec` has never been written,
    /// and the address that it interrupted.
    pub fn stray_interrupt(&self) -> Option<(u32, u32)> {
        let line = self.csr(csr::MCAUSE)?.checked_sub(1 << 31)?;
        self.csrs.mtvec.is_none().then_some((line, self.csr(csr::MEPC)?))
    }

    pub(super) fn note_incident(&mut self, fault: Fault) {
        let handler = self.csrs.mtvec;
        if self.incident().is_some_and(|open| {
            let asked = open.fault.exception == Exception::Ecall;
            open.handler == handler && (!asked || fault.exception == Exception::Ecall)
        }) {
            return;
        }
        let registers = self.registers();
        let stack = self.board.bus.banks.find(registers[2]).map_or(&[][..], |bank| {
            let above = &bank.bytes()[(registers[2] - bank.memory.base) as usize..];
            &above[..above.len().min(STACK_BYTES)]
        });
        let (stack, instructions) = (stack.to_vec(), self.instructions);
        self.incident = Some(Box::new(Incident { fault, registers, stack, instructions, handler }));
    }

    /// The jump or call at `pc`, if that is what executable memory holds there.
    pub fn jump_at(&self, pc: u32) -> Option<Jump> {
        let at = |pc| decode(self.board.bus.banks.fetch(pc).ok()?, pc, Isa::all()).ok();
        let insn = at(pc)?;
        let target = match insn.spec().action {
            Action::Jal => Some(insn.target()),
            Action::Jalr => at(pc.wrapping_sub(4))
                .filter(|high| matches!(high.spec().action, Action::Auipc) && high.rd == insn.rs1)
                .map(|high| high.target().wrapping_add(insn.imm)),
            _ => return None,
        };
        Some(Jump { is_call: insn.rd != 0, target, end: insn.fall_through() })
    }
}
