//! Loads and stores that are checked one by one. One that hits the cache, in a memory as fast as the
//! main bank, is inline if its block assumes that speed. Any other calls a helper.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, Operand, RAX, RCX, RDX, asm, near, pinned, register_offset};
use super::helpers::Helper;
use super::layout::{EXPOSED, FOOTPRINTS, TAGS, WINDOWS};
use super::plan::Footprint;
use super::routines::Routine;
use crate::instruction::Insn;
use crate::machine::protection::{MAX_WINDOWS, Window};
use crate::memory::{GUARDED, PRESENT, plain_tags};
use crate::timing::tables::PAGE_WORD;
use crate::{Permission, Width};

impl Emitter<'_> {
    /// The slow path, which calls the helper and rejoins at `done` with `rax` holding `copied`.
    fn slow_path(
        &mut self,
        insn: &Insn,
        op: u32,
        done: DynamicLabel,
        copied: Option<u8>,
    ) -> DynamicLabel {
        let insn = *insn;
        self.cold(move |this| {
            let helper = match insn.spec().name {
                _ if !this.cache.graph.cached => Helper::Instruction,
                "lw" => Helper::CachedLoadWord,
                "sw" => Helper::CachedStoreWord,
                _ => Helper::CachedAccess,
            };
            this.delegate(helper, &insn, op);
            copied.into_iter().for_each(|register| {
                this.copy(RAX, Operand::GuestState(register_offset(register)))
            });
            asm!(this; jmp =>done);
        })
    }

    /// Jumps to the label that `refused` makes, unless the domain allows this at all addresses from
    /// a sum up to `span` bytes further. Changes `ecx`.
    pub fn confine(
        &mut self,
        what: Permission,
        (base, offset, span): (Operand, i32, i32),
        refused: impl FnOnce(&mut Self) -> DynamicLabel,
    ) {
        let domain = &self.machine.guest.domains.all[self.scope.domain as usize];
        let Some(count) = domain.windows(what) else { return };
        let (allowed, refused) = (self.label(), refused(self));
        let Some(last) = count.checked_sub(1) else { return asm!(self; jmp =>refused) };
        for at in 0..count {
            let window =
                WINDOWS + (size_of::<Window>() * (what as usize / 2 * MAX_WINDOWS + at)) as i32;
            let next = if at == last { refused } else { self.label() };
            self.sum(RCX, base, offset);
            asm!(self; sub ecx, [rbx + window]);
            if span > 0 {
                asm!(self; add ecx, span; jc =>next);
            }
            asm!(self; cmp ecx, [rbx + window + 4]);
            match at == last {
                true => asm!(self; jae =>refused),
                false => asm!(self; jb =>allowed; =>next),
            }
        }
        asm!(self; =>allowed);
    }

    /// Makes `rdx + rcx` the address of the access's tags.
    fn find_tags(&mut self, width: Width) {
        if width == Width::Word {
            asm!(self; mov rdx, [BYTE rsp + TAGS]);
        } else {
            asm!(self
                ; mov edx, ecx
                ; shr edx, (4 / width.bytes()).ilog2() as i8
                ; add rdx, [BYTE rsp + TAGS]
                ; sub rdx, rcx
            );
        }
    }

    /// Makes `rbp + rcx` the host's address of the access, or jumps to `slow_path` if that is not
    /// plain. A misaligned address turns into a huge index, so the bounds check refuses it too.
    fn locate(
        &mut self,
        (insn, op): (&Insn, u32),
        (width, store): (Width, bool),
        slow_path: DynamicLabel,
    ) {
        let (banks, found) = (&self.machine.guest.bus.banks, self.label());
        let assumed = banks.get(self.cache.graph.sites.bank(op));
        if assumed.memory.wait_states != banks.main.memory.wait_states {
            return asm!(self; jmp =>slow_path);
        }
        let ((base, size), address, offset) =
            (banks.main.extent(), self.source(insn.rs1), insn.imm as i32);
        let outside = match banks.others.is_empty() {
            true => slow_path,
            false => self.cold(move |this| {
                let other_bank = this.routine(Routine::OtherBank { width, store });
                this.sum(RCX, address, offset);
                asm!(this; call =>other_bank; jz =>found; jmp =>slow_path);
            }),
        };
        self.sum(RCX, self.source(insn.rs1), insn.imm.wrapping_sub(base) as i32);
        if width != Width::Byte {
            asm!(self; ror ecx, width.bytes().ilog2() as i8);
        }
        asm!(self; cmp ecx, (size / width.bytes()) as i32; jae =>outside);
        if store || self.loads_check_tags() {
            self.find_tags(width);
            self.check_tags(store, slow_path);
        }
        self.sum(RCX, address, offset);
        asm!(self; =>found);
    }

    /// Jumps unless the tags at `rdx + rcx` are plain.
    fn check_tags(&mut self, store: bool, otherwise: DynamicLabel) {
        let plain = plain_tags(self.cache.graph.cached) as i8;
        if store {
            return asm!(self; cmp BYTE [rdx + rcx], plain; jne =>otherwise);
        }
        if self.cache.graph.cached {
            asm!(self; test BYTE [rdx + rcx], PRESENT as i8; jz =>otherwise);
        }
        if self.machine.io.requests.guards_loads() {
            asm!(self; test BYTE [rdx + rcx], GUARDED as i8; jnz =>otherwise);
        }
    }

    fn loads_check_tags(&self) -> bool {
        self.cache.graph.cached || self.machine.io.requests.guards_loads()
    }

    /// The routine that locates the address in `ecx` in the other banks.
    pub fn other_bank(&mut self, (width, store): (Width, bool)) {
        let (banks, fails) = (&self.machine.guest.bus.banks, self.label());
        let shift = width.bytes().ilog2() as i8;
        for (bank, &[words, tags]) in banks.others.iter().zip(&self.addresses[1..]) {
            if bank.memory.wait_states != banks.main.memory.wait_states
                || store && !bank.memory.writable
            {
                continue;
            }
            let ((base, size), next) = (bank.extent(), self.label());
            asm!(self
                ; lea edx, [rcx + base.wrapping_neg() as i32]
                ; ror edx, shift
                ; cmp edx, (size / width.bytes()) as i32
                ; jae =>next
            );
            if store || self.loads_check_tags() {
                asm!(self
                    ; mov rcx, QWORD (tags as i64) << (2 - shift)
                    ; add rcx, rdx
                    ; shr rcx, 2 - shift
                    ; sub rcx, rdx
                );
                self.check_tags(store, fails);
            }
            asm!(self
                ; mov rcx, QWORD words as i64
                ; sub rcx, rbp
                ; shl rdx, shift
                ; add rcx, rdx
                ; xor edx, edx
                ; ret
                ; =>next
            );
        }
        asm!(self; =>fails; or edx, -1; ret);
    }

    pub fn load(
        &mut self,
        insn: &Insn,
        (op, index): (u32, u8),
        width: Width,
        extend: fn(u32) -> u32,
    ) {
        let done = self.label();
        let copied = if pinned(insn.rd).is_some() { self.copied } else { Some(insn.rd) };
        let slow_path = self.slow_path(insn, op, done, copied);
        if self.cache.graph.cached {
            let (clear, base, offset) = (self.label(), self.source(insn.rs1), insn.imm as i32);
            let behind_store = self.cold(move |this| {
                this.sum(RCX, base, offset);
                asm!(this; shl ecx, 3);
                for store in [FOOTPRINTS, FOOTPRINTS + 4] {
                    asm!(this
                        ; mov edx, [rbx + store]
                        ; xor edx, ecx
                        ; test edx, PAGE_WORD as i32
                        ; jz =>slow_path
                    );
                }
                asm!(this; jmp =>clear);
            });
            let (byte, bit) = (EXPOSED + i32::from(index / 8), 1 << (index % 8));
            asm!(self; test BYTE [r15 + byte], bit; jnz =>behind_store; =>clear);
        }
        self.locate((insn, op), (width, false), slow_path);
        self.read_memory(insn.rd, (RCX, 0), width, extend);
        asm!(self; =>done);
    }

    pub fn store(&mut self, insn: &Insn, op: u32, width: Width) {
        let done = self.label();
        let slow_path = self.slow_path(insn, op, done, self.copied);
        self.locate((insn, op), (width, true), slow_path);
        self.write_memory(insn.rs2, (RCX, 0), width, RDX);
        if self.cache.graph.cached {
            let base = self.in_host(self.source(insn.rs1), RDX);
            self.record((base, insn.imm as i32), width, Footprint::Shifted);
        }
        asm!(self; =>done);
    }

    /// Loads from `rbp`, plus a host register, plus a constant.
    pub fn read_memory(
        &mut self,
        rd: u8,
        (base, offset): (u8, i32),
        width: Width,
        extend: fn(u32) -> u32,
    ) {
        let signed = extend(u32::MAX >> (32 - 8 * width.bytes())) == u32::MAX;
        self.write(rd, |this, to| match (width, signed) {
            (Width::Byte, false) => near!(this; movzx Rd(to), BYTE [rbp + Rq(base); offset]),
            (Width::Byte, true) => near!(this; movsx Rd(to), BYTE [rbp + Rq(base); offset]),
            (Width::Half, false) => near!(this; movzx Rd(to), WORD [rbp + Rq(base); offset]),
            (Width::Half, true) => near!(this; movsx Rd(to), WORD [rbp + Rq(base); offset]),
            (Width::Word, _) => near!(this; mov Rd(to), DWORD [rbp + Rq(base); offset]),
        });
    }

    /// Stores to such a place. May change `spare`.
    pub fn write_memory(&mut self, rs2: u8, (base, offset): (u8, i32), width: Width, spare: u8) {
        let value = self.in_host(self.source(rs2), spare);
        match width {
            Width::Byte => near!(self; mov BYTE [rbp + Rq(base); offset], Rb(value)),
            Width::Half => near!(self; mov WORD [rbp + Rq(base); offset], Rw(value)),
            Width::Word => near!(self; mov DWORD [rbp + Rq(base); offset], Rd(value)),
        }
    }
}
