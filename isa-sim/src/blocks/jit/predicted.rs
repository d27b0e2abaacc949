//! Emits the cases of [`resolve`](crate::timing::predictor::Predictor::resolve) that change no
//! entry of the BTB.
//!
//! Around a branch, `rax` is the offset of its word's BTB entry, and `rcx` its index into the BHT.
//! Unlike the handlers, this code branches on the guest's prediction: a data dependency on it costs
//! the host as much as a misprediction, even at random branches.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, RCX, asm};
use super::helpers::Helper;
use super::layout::{self, *};
use super::routines::Routine;
use crate::blocks::graph::Direct;
use crate::instruction::Insn;
use crate::timing::cache::{FILTER, SLOT_SHIFT};
use crate::timing::predictor::btb::{SEVERAL, VACANT, WORDS};
use crate::timing::predictor::{Kind, MAX_BHT_ENTRIES, NO_RETURN};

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

    /// Jumps unless the entry describes the version's branch or `jal`.
    fn check_record(&mut self, otherwise: DynamicLabel) {
        asm!(self
            ; mov rdx, [rbx + rax + ENTRIES + ENTRY_RECORD]
            ; cmp rdx, [BYTE r15 + RECORD]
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

    /// Adds a correct prediction to the history.
    fn shift_history(&mut self, taken: bool) {
        asm!(self; mov edx, [rbx + HISTORY]; mov [rbx + HISTORY + 4], edx; shr edx, 1);
        if taken {
            asm!(self; sub edx, -0x80);
        }
        asm!(self; mov [rbx + HISTORY], edx);
    }

    pub fn predicted_branch(&mut self, insn: &Insn) {
        let shares_word = self.hottest.control.shares_word();
        self.find_entry();
        // A host branch, so that the look-up need not wait for the load of this field.
        let (stale, found) = (self.hottest.fast_path.stale_history, self.label());
        let unusual = self.cold(move |this| {
            asm!(this; mov ecx, [rbx + HISTORY + 4 * i32::from(!stale)]; jmp =>found);
        });
        asm!(self
            ; cmp BYTE [BYTE r15 + STALE_HISTORY], stale as i8
            ; jne =>unusual
            ; mov ecx, [rbx + HISTORY + 4 * i32::from(stale)]
            ; =>found
            ; movzx ecx, WORD [rbx + rcx * 2 + HASHES]
            ; xor ecx, self.tables.predictor.address_hash(insn.last_half()).into()
        );
        self.both_outcomes(insn, |this, taken, to, is_last| {
            let routine = Routine::Unpredicted { taken };
            let otherwise = this.cold(move |this| this.call_and_go(routine, Some(to)));
            asm!(this; movzx edx, BYTE [rbx + rcx + BHT]);
            if taken {
                asm!(this; cmp dl, [rbx + ON_WRONG_PATH]; jbe =>otherwise);
                this.check_record(otherwise);
                this.touch_entry();
            } else if shares_word {
                return asm!(this; jmp =>otherwise);
            } else {
                let agrees = this.label();
                asm!(this; or dl, [rbx + ON_WRONG_PATH]; jnz =>otherwise; cmp eax, NO_ENTRY; je =>agrees);
                this.check_record(otherwise);
                asm!(this; =>agrees);
            }
            this.shift_history(taken);
            this.chain(taken, to, is_last);
        });
    }

    /// The routine for a branch that did not go as the BTB said.
    pub fn unpredicted(&mut self, taken: bool) {
        let slow = self.routine(if taken { Helper::Taken } else { Helper::NotTaken });
        let (btb_miss, summary) = (if taken { self.label() } else { slow }, layout::summary(taken));
        asm!(self; cmp BYTE [rbx + ON_WRONG_PATH], 0; jne =>slow);
        self.check_record(btb_miss);
        if taken {
            asm!(self; cmp BYTE [BYTE r15 + SHARED], 0; jne =>slow);
        } else {
            asm!(self; cmp BYTE [rbx + rcx + BHT], 0; je =>slow);
        }
        // The helper takes a wrong path that may change something, or whose first branch has this
        // one's entry in the BHT.
        let (no_effects, stale) = (self.label(), self.label());
        asm!(self
            ; cmp WORD [r15 + summary + HAS_EFFECTS], 0
            ; je =>no_effects
            ; mov edx, [rbx + HISTORY]
            ; cmp BYTE [r15 + summary + FORK_IS_FRESH], 0
            ; je =>stale
            ; shr edx, 1
            ; or edx, i32::from(!taken) << 7
            ; =>stale
            ; movzx edx, WORD [rbx + rdx * 2 + HASHES]
            ; xor dx, [r15 + summary + FORK]
            ; and edx, MAX_BHT_ENTRIES as i32 - 1
            ; cmp edx, ecx
            ; je =>slow
            ; movzx edx, BYTE [rbx + rdx + BHT]
            ; cmp BYTE [r15 + rdx + summary + HAS_EFFECTS], 0
            ; jne =>slow
            ; =>no_effects
            ; mov edx, [r15 + summary + SUMMARY_LINE]
            ; shr edx, SLOT_SHIFT as i8
            ; and edx, FILTER as i32 - 1
            ; mov edx, [rbx + rdx * 4 + CODE_PRESENT]
            ; cmp edx, [r15 + summary + SUMMARY_LINE]
            ; jne =>slow
        );
        self.touch_entry();
        asm!(self
            ; mov BYTE [rbx + rcx + BHT], taken as i8
            ; mov eax, [rbx + HISTORY]
            ; movzx ecx, BYTE [BYTE r15 + STALE_HISTORY]
            ; mov ecx, [rbx + rcx * 4 + HISTORY]
            ; shr ecx, 1
            ; or ecx, i32::from(taken) << 7
            ; mov [rbx + HISTORY], ecx
            ; mov [rbx + HISTORY + 4], eax
        );
        self.chain_and_return(Direct::wrong(taken));
        if taken {
            // Predicted taken on a BTB miss, and no entry is allocated.
            asm!(self
                ; =>btb_miss
                ; cmp eax, NO_ENTRY
                ; jne =>slow
                ; movzx edx, BYTE [rbx + rcx + BHT]
                ; cmp dl, [BYTE r15 + ALLOCATE]
                ; jbe =>slow
                ; mov edx, [BYTE r15 + RECORD + 4]
                ; add edx, 4
                ; shr edx, 2
                ; and edx, WORDS as i32 - 1
                ; cmp BYTE [rbx + rdx + ONLY], SEVERAL as i8
                ; je =>slow
            );
            self.shift_history(true);
            self.chain_and_return(Direct::TakenLate);
        }
    }

    /// Ends a routine by following a direct edge.
    fn chain_and_return(&mut self, kind: Direct) {
        let (edge, (over_budget, _)) = (layout::edge(kind), self.edge_slow_paths(kind));
        asm!(self
            ; add r14, [BYTE r15 + edge + COST]
            ; js =>over_budget
            ; imul eax, [BYTE r15 + edge + TO], VERSION_SIZE
            ; add rax, [BYTE rsp + 8 + VERSIONS]
        );
        let first = self.label();
        let second = self.cold(move |this| {
            asm!(this; mov ecx, [BYTE rax + LINES + 4]);
            this.check_line(RCX, over_budget);
            asm!(this; mov ecx, [BYTE rax + LINES]; jmp =>first);
        });
        asm!(self; mov ecx, [BYTE rax + LINES]; cmp ecx, [BYTE rax + LINES + 4]; jne =>second; =>first);
        self.check_line(RCX, over_budget);
        asm!(self; inc DWORD [BYTE r15 + edge + COUNT]; mov r15, rax; ret);
    }

    /// Falls through if the BTB predicts the jump, whose target is fixed or in `ecx`.
    pub fn predicted_jump(&mut self, insn: &Insn, otherwise: DynamicLabel) {
        let (kind, size) = (Kind::of(insn), i32::from(self.tables.predictor.returns.size));
        self.find_entry();
        asm!(self; cmp BYTE [rbx + ON_WRONG_PATH], 0; jne =>otherwise);
        let record = ENTRIES + ENTRY_RECORD;
        match kind {
            Kind::Jump | Kind::Call => self.check_record(otherwise),
            Kind::Return => asm!(self
                ; mov edx, [rbx + rax + record + 4]
                ; cmp edx, [BYTE r15 + RECORD + 4]
                ; jne =>otherwise
                ; movzx edx, BYTE [rbx + rax + record]
                ; and edx, 1
                ; cmp dl, [BYTE r15 + STALE_STACK]
                ; jbe =>otherwise
                ; movzx edx, BYTE [rbx + RETURNS_TOP]
                ; cmp ecx, [rbx + rdx * 4 + RETURNS]
                ; jne =>otherwise
            ),
            _ => asm!(self
                ; cmp ecx, [rbx + rax + record]
                ; jne =>otherwise
                ; cmp DWORD [rbx + rax + record + 4], insn.last_half() as i32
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
