//! Emits the common miss of the instruction cache, which mirrors
//! [`chaining`](crate::blocks::chaining). Unrolled arithmetic that is larger than the cache has one
//! in every line.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, asm};
use super::layout::{self, *};
use crate::blocks::graph::{BlockVersion, Direct};
use crate::timing::Starved;
use crate::timing::cache::{EMPTY, FILTER, SLOT_SHIFT};
use crate::timing::predictor::btb::{SEVERAL, WORDS};

impl Emitter<'_> {
    /// The routine for an edge to an instruction of which only the line in `ecx` may be missing:
    /// its first, or else its `second`.
    pub fn refill(&mut self, kind: Direct, second: bool) {
        let (edge, (paid, slow)) = (layout::edge(kind), self.edge_slow_paths(kind));
        let over_budget = self.cold(move |this| asm!(this; sub r14, [rax + SURCHARGE]; jmp =>paid));
        let (fill, cache) = (self.label(), self.tables.icache.geometry());
        let ways = cache.ways as i32;
        asm!(self
            ; imul eax, [r15 + NEXT_MISS_VARIANTS + 4 * kind as i32], VERSION_SIZE
            ; add rax, [BYTE rsp + 8 + VERSIONS]
            ; cmp WORD [BYTE rax + MISS], 1 << (8 * i16::from(second))
            ; jne =>slow
            ; cmp BYTE [BYTE rax + STARVATION], BlockVersion::starvation(Some(Starved::AfterPlain)) as i8
            ; jb =>fill
            ; ja =>slow
        );
        if self.tables.predictor.is_present() {
            // Starved fetch invalidates BTB entry 0. This path covers only the case where it is
            // invalid already.
            asm!(self
                ; mov edx, [rbx + ENTRIES + ENTRY_RECORD + 4]
                ; shr edx, 2
                ; and edx, WORDS as i32 - 1
                ; movzx edx, BYTE [rbx + rdx + ONLY]
                ; dec edx
                ; cmp edx, i32::from(SEVERAL) - 1
                ; jae =>slow
            );
        }
        asm!(self
            ; =>fill
            ; mov edx, ecx
            ; shr edx, cache.line_bytes.ilog2() as i8
            ; and edx, cache.sets as i32 - 1
            ; imul edx, edx, 4 * ways
            ; add rdx, [BYTE rsp + 8 + CODE_SETS]
        );
        for way in 0..ways {
            asm!(self; cmp ecx, [rdx + 4 * way]; je =>slow);
        }
        asm!(self
            ; add r14, [BYTE r15 + edge + COST]
            ; add r14, [rax + SURCHARGE]
            ; js =>over_budget
            ; inc DWORD [BYTE r15 + edge + COUNT]
            ; mov r15, rax
            ; movzx eax, WORD [rbx + CODE_LFSR]
            ; and eax, ways - 1
            ; lea rax, [rdx + rax * 4]
            ; mov edx, [rax]
            ; mov [rax], ecx
            ; mov [rbx + CODE_NEWEST], ecx
            ; shr edx, SLOT_SHIFT as i8
            ; and edx, FILTER as i32 - 1
            ; mov DWORD [rbx + rdx * 4 + CODE_PRESENT], EMPTY as i32
            ; mov edx, ecx
            ; shr edx, SLOT_SHIFT as i8
            ; and edx, FILTER as i32 - 1
            ; mov [rbx + rdx * 4 + CODE_PRESENT], ecx
            // The parity of the taps, which all lie in the upper byte.
            ; movzx eax, WORD [rbx + CODE_LFSR]
            ; xor edx, edx
            ; test ah, (crate::timing::cache::TAPS >> 8) as i8
            ; setnp dl
            ; lea eax, [rdx + rax * 2]
            ; mov [rbx + CODE_LFSR], ax
        );
        let done = self.label();
        asm!(self
            ; cmp BYTE [BYTE r15 + STARVATION], BlockVersion::starvation(None) as i8
            ; je =>done
            ; mov BYTE [rbx + ON_WRONG_PATH], 0
        );
        if self.tables.predictor.is_present() {
            asm!(self; xor eax, eax);
            self.touch_entry();
        }
        asm!(self; =>done; ret);
    }
}
