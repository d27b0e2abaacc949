//! The code at the start of the arena, which all blocks share.

use std::ops::Range;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, PINNED, asm, pinned, register_offset};
use super::helpers::{FUNCTIONS, Helper};
use super::layout::{GRAPH, RAM};
use crate::Width;
use crate::blocks::graph::Direct;

/// The offset of the entry point that Rust calls. The exit routine is at offset 0, so a jump to a
/// block that has no code returns to Rust.
pub(super) const ENTRY: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Routine {
    /// Returns the version and the budget to Rust.
    Exit,
    /// Goes on in the version, if there is one.
    Continue,
    /// Is called for a branch that the inline code did not predict, and ends the block as a helper
    /// does.
    Unpredicted { taken: bool },
    /// Is called with a missing I-cache line in `ecx`, and ends the block likewise.
    Refill { taken: bool, second: bool },
    /// Is called with an address in `ecx`. Sets the zero flag if it lies in another bank that
    /// allows the fast path.
    OtherBank { width: Width, store: bool },
    /// Is called with the argument in `ecx`. Sets the zero flag if the version is still the same.
    Helper(Helper),
}

impl Routine {
    const OWN: usize = 14;
    pub const COUNT: usize = Self::OWN + FUNCTIONS.len();

    pub fn index(self) -> usize {
        match self {
            Self::Exit => 0,
            Self::Continue => 1,
            Self::Unpredicted { taken } => 2 + usize::from(taken),
            Self::Refill { taken, second } => 4 + 2 * usize::from(taken) + usize::from(second),
            Self::OtherBank { width, store } => {
                8 + 2 * width.bytes().ilog2() as usize + usize::from(store)
            }
            Self::Helper(helper) => Self::OWN + helper as usize,
        }
    }
}

impl From<Helper> for Routine {
    fn from(helper: Helper) -> Self {
        Self::Helper(helper)
    }
}

/// Where each routine begins.
pub(super) struct Routines(pub Vec<u32>);

/// The bytes of host stack that hold the copy of the frame, padded so that calls are aligned.
const LOCALS: i32 = RAM as i32 | 8;

impl Emitter<'_> {
    fn spill(&mut self, registers: Range<u8>) {
        for (register, host) in registers.filter_map(|register| Some((register, pinned(register)?)))
        {
            asm!(self; mov [BYTE rbx + register_offset(register)], Rd(host));
        }
    }

    fn reload(&mut self, registers: Range<u8>) {
        for (register, host) in registers.filter_map(|register| Some((register, pinned(register)?)))
        {
            asm!(self; mov Rd(host), [BYTE rbx + register_offset(register)]);
        }
    }

    pub fn assemble_routines(mut self) -> Option<(Vec<u8>, Routines)> {
        let (exit, resume) = (self.routine(Routine::Exit), self.routine(Routine::Continue));
        asm!(self; =>exit);
        self.spill(PINNED);
        asm!(self
            ; mov rax, r15
            ; mov rdx, r14
            ; add rsp, LOCALS
            ; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
            ; ret
            ; .align ENTRY
        );
        assert_eq!(self.out.offset().0, ENTRY);
        asm!(self; push rbx; push rbp; push r12; push r13; push r14; push r15; sub rsp, LOCALS);
        for at in (0..RAM).step_by(8) {
            asm!(self; mov rax, [BYTE rsi + at]; mov [BYTE rsp + at], rax);
        }
        asm!(self; mov rbx, rdi; mov rbp, [BYTE rsi + RAM]; mov r15, rdx; mov r14, rcx);
        self.reload(PINNED);
        self.go(None);

        asm!(self; =>resume; test r15, r15; jz =>exit);
        self.go(None);

        for taken in [false, true] {
            let start = self.routine(Routine::Unpredicted { taken });
            asm!(self; .align 32; =>start);
            self.unpredicted(taken);
            for second in [false, true] {
                let start = self.routine(Routine::Refill { taken, second });
                asm!(self; .align 32; =>start);
                self.refill(Direct::right(taken), second);
            }
        }
        for width in [Width::Byte, Width::Half, Width::Word] {
            for store in [false, true] {
                let start = self.routine(Routine::OtherBank { width, store });
                asm!(self; =>start);
                self.other_bank((width, store));
            }
        }
        for (index, &function) in FUNCTIONS.iter().enumerate() {
            let start = self.routines[Routine::OWN + index];
            asm!(self; .align 32; =>start);
            // `a6` and `a7` are in callee-saved host registers, so they are spilled only if the
            // helper uses the guest's registers.
            let uses_registers = index <= Helper::Whole as usize;
            let registers = PINNED.start..PINNED.end - if uses_registers { 0 } else { 2 };
            self.spill(registers.clone());
            asm!(self
                ; mov rdi, rbx
                ; mov rsi, [BYTE rsp + 8 + GRAPH]
                ; mov rdx, r15
                ; mov r8d, ecx
                ; mov rcx, r14
                ; mov rax, QWORD function as usize as i64
                ; sub rsp, 8
                ; call rax
                ; add rsp, 8
            );
            self.reload(registers);
            asm!(self; cmp r15, rax; mov r15, rax; mov r14, rdx; ret);
        }
        self.finish()
    }
}
