//! The predictor's most common cases, as [`Shortcut`](crate::timing::predictor::Shortcut) has them.
//!
//! Around a branch, `rax` is the offset of its word's BTB entry and `rcx` its index into the
//! outcomes. Unlike the operations, this code branches on what the predictor says: to wait for
//! that costs as much as to be wrong, even at branches that go either way at random.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, RCX, asm};
use super::helpers::Helper;
use super::layout::{self, *};
use super::routines::Routine;
use crate::blocks::graph::Direct;
use crate::instruction::Insn;
use crate::timing::predictor::btb::{SEVERAL, VACANT, WORDS};
use crate::timing::predictor::{Kind, MAX_OUTCOMES, NO_RETURN};

const NO_ENTRY: i32 = (VACANT as i32) << ENTRY_SHIFT;

impl Emitter<'_> {
    fn find_entry(&mut self) {
        self.copied = None;
        asm!(self
            ; movzx eax, WORD [BYTE r15 + SLOT]
            ; movzx eax, BYTE [rbx + rax + ONLY]
            ; shl eax, ENTRY_SHIFT
        );
    }

    /// Jumps unless the entry describes the node's branch or `jal`.
    fn check_claim(&mut self, otherwise: DynamicLabel) {
        asm!(self
            ; mov rdx, [rbx + rax + ENTRIES + ENTRY_CLAIM]
            ; cmp rdx, [r15 + CLAIM]
            ; jne =>otherwise
        );
    }

    pub fn touch_entry(&mut self) {
        asm!(self
            ; mov rdx, [rbx + TREE]
            ; and rdx, [rbx + rax + ENTRIES + ENTRY_KEEP]
            ; or rdx, [rbx + rax + ENTRIES + ENTRY_SET]
            ; mov [rbx + TREE], rdx
        );
    }

    /// Adds a right prediction to the history.
    fn shift_history(&mut self, taken: bool) {
        asm!(self; movzx edx, BYTE [rbx + HISTORY]; mov [rbx + HISTORY + 1], dl; shr edx, 1);
        if taken {
            asm!(self; or edx, -0x80);
        }
        asm!(self; mov [rbx + HISTORY], dl);
    }

    pub fn predicted_branch(&mut self, insn: &Insn) {
        let shares_word = self.typical.control.shares_word();
        self.find_entry();
        // A branch of the host, so that the look-up need not wait for the node.
        let (stale, found) = (self.typical.look.stale_history, self.label());
        let unusual = self.cold(move |this| {
            asm!(this; movzx ecx, BYTE [rbx + HISTORY + i32::from(!stale)]; jmp =>found);
        });
        asm!(self
            ; cmp BYTE [BYTE r15 + STALE_HISTORY], stale as i8
            ; jne =>unusual
            ; movzx ecx, BYTE [rbx + HISTORY + i32::from(stale)]
            ; =>found
            ; movzx ecx, WORD [rbx + rcx * 2 + HASHES]
            ; xor ecx, self.tables.predictor.address_hash(insn.last_half()).into()
        );
        self.either_way(insn, |this, taken, to, is_last| {
            let routine = Routine::Surprise { taken };
            let otherwise = this.cold(move |this| this.call_and_go(routine, Some(to)));
            asm!(this; movzx edx, BYTE [rbx + rcx + OUTCOMES]);
            if taken {
                asm!(this; cmp dl, [rbx + LOST]; jbe =>otherwise);
                this.check_claim(otherwise);
                this.touch_entry();
            } else if shares_word {
                return asm!(this; jmp =>otherwise);
            } else {
                let agrees = this.label();
                asm!(this; or dl, [rbx + LOST]; jnz =>otherwise; cmp eax, NO_ENTRY; je =>agrees);
                this.check_claim(otherwise);
                asm!(this; =>agrees);
            }
            this.shift_history(taken);
            this.cross(taken, to, is_last);
        });
    }

    /// The routine for a branch that did not go as the BTB said.
    pub fn surprise(&mut self, taken: bool) {
        let in_full = self.routine(if taken { Helper::Taken } else { Helper::NotTaken });
        let strays = self.routine(if taken { Helper::TakenStrays } else { Helper::NotTakenStrays });
        let (unlisted, reach) = (if taken { self.label() } else { in_full }, layout::reach(taken));
        asm!(self; cmp BYTE [rbx + LOST], 0; jne =>in_full);
        self.check_claim(unlisted);
        if taken {
            asm!(self; cmp BYTE [BYTE r15 + SHARED], 0; jne =>in_full);
        } else {
            asm!(self; cmp BYTE [rbx + rcx + OUTCOMES], 0; je =>in_full);
        }
        self.touch_entry();
        let calm = self.label();
        asm!(self
            ; mov BYTE [rbx + rcx + OUTCOMES], taken as i8
            ; movzx eax, BYTE [rbx + HISTORY]
            ; movzx ecx, BYTE [BYTE r15 + STALE_HISTORY]
            ; movzx ecx, BYTE [rbx + rcx + HISTORY]
            ; shr ecx, 1
            ; or ecx, i32::from(taken) << 7
            ; mov [rbx + HISTORY], cl
            ; mov [rbx + HISTORY + 1], al
            ; cmp WORD [r15 + reach + EVENTFUL], 0
            ; je =>calm
            // What the first branch on the wrong path is predicted to do.
            ; mov ecx, eax
            ; shr ecx, 1
            ; or ecx, i32::from(!taken) << 7
            ; cmp BYTE [r15 + reach + FORK_IS_FRESH], 0
            ; cmove ecx, eax
            ; movzx ecx, WORD [rbx + rcx * 2 + HASHES]
            ; xor cx, [r15 + reach + FORK]
            ; and ecx, MAX_OUTCOMES as i32 - 1
            ; movzx ecx, BYTE [rbx + rcx + OUTCOMES]
            ; cmp BYTE [r15 + rcx + reach + EVENTFUL], 0
            ; jne =>strays
            ; =>calm
            ; mov ecx, [r15 + reach + REACH_LINE]
        );
        self.check_line(RCX, strays);
        self.cross_and_return(Direct::wrong(taken));
        if taken {
            // Predicted taken without an entry, and earning none.
            asm!(self
                ; =>unlisted
                ; cmp eax, NO_ENTRY
                ; jne =>in_full
                ; movzx edx, BYTE [rbx + rcx + OUTCOMES]
                ; cmp dl, [BYTE r15 + ALLOCATE]
                ; jbe =>in_full
                ; mov edx, [r15 + CLAIM + 4]
                ; add edx, 4
                ; shr edx, 2
                ; and edx, WORDS as i32 - 1
                ; cmp BYTE [rbx + rdx + ONLY], SEVERAL as i8
                ; je =>in_full
            );
            self.shift_history(true);
            self.cross_and_return(Direct::TakenLate);
        }
    }

    /// Ends a routine by following one of the node's own edges.
    fn cross_and_return(&mut self, way: Direct) {
        let (edge, (unpaid, _)) = (layout::edge(way), self.hand_over(way));
        asm!(self
            ; add r14, [BYTE r15 + edge + COST]
            ; js =>unpaid
            ; imul eax, [BYTE r15 + edge + TO], NODE_SIZE
            ; add rax, [BYTE rsp + 8 + NODES]
        );
        let first = self.label();
        let second = self.cold(move |this| {
            asm!(this; mov ecx, [BYTE rax + LINES + 4]);
            this.check_line(RCX, unpaid);
            asm!(this; mov ecx, [BYTE rax + LINES]; jmp =>first);
        });
        asm!(self; mov ecx, [BYTE rax + LINES]; cmp ecx, [BYTE rax + LINES + 4]; jne =>second; =>first);
        self.check_line(RCX, unpaid);
        asm!(self; inc DWORD [BYTE r15 + edge + COUNT]; mov r15, rax; ret);
    }

    /// Goes on if the BTB foresees the jump, whose target is fixed or in `ecx`.
    pub fn predicted_jump(&mut self, insn: &Insn, otherwise: DynamicLabel) {
        let (kind, size) = (Kind::of(insn), i32::from(self.tables.predictor.returns.size));
        self.find_entry();
        asm!(self; cmp BYTE [rbx + LOST], 0; jne =>otherwise);
        let claim = ENTRIES + ENTRY_CLAIM;
        match kind {
            Kind::Jump | Kind::Call => self.check_claim(otherwise),
            Kind::Return => asm!(self
                ; mov edx, [rbx + rax + claim + 4]
                ; cmp edx, [r15 + CLAIM + 4]
                ; jne =>otherwise
                ; movzx edx, BYTE [rbx + rax + claim]
                ; and edx, 1
                ; cmp dl, [BYTE r15 + STALE_STACK]
                ; jbe =>otherwise
                ; movzx edx, BYTE [rbx + RETURNS_TOP]
                ; cmp ecx, [rbx + rdx * 4 + RETURNS]
                ; jne =>otherwise
            ),
            _ => asm!(self
                ; cmp ecx, [rbx + rax + claim]
                ; jne =>otherwise
                ; cmp DWORD [rbx + rax + claim + 4], insn.last_half() as i32
                ; jne =>otherwise
                ; cmp BYTE [BYTE r15 + MISREAD], 0
                ; jne =>otherwise
            ),
        }
        self.touch_entry();
        if size > 0 && (kind == Kind::Return || kind.calls()) {
            asm!(self
                ; movzx eax, BYTE [rbx + RETURNS_TOP]
                ; mov edx, [rbx + rax * 4 + RETURNS]
                ; mov [rbx + RETURNS_STALE], edx
            );
            match kind {
                Kind::Return => asm!(self
                    ; mov DWORD [rbx + rax * 4 + RETURNS], NO_RETURN as i32
                    ; mov edx, size - 1
                    ; dec eax
                    ; cmovs eax, edx
                ),
                _ => asm!(self
                    ; xor edx, edx
                    ; inc eax
                    ; cmp eax, size
                    ; cmovae eax, edx
                    ; mov DWORD [rbx + rax * 4 + RETURNS], insn.fall_through() as i32
                ),
            }
            asm!(self; mov [rbx + RETURNS_TOP], al);
        }
    }
}
