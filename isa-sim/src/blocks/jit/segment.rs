//! Emits a segment twice: as its [plan](super::plan) says, and with each access checked by itself.
//! A check that fails in the first goes on in the second, at the same instruction.

use std::ops::Range;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::arithmetic::is_common;
use super::emitter::{Emitter, Operand, RAX, RCX, RDX, asm, near, register_offset};
use super::layout::{FOOTPRINTS, NEEDS_CHECKS, ON_WRONG_PATH};
use super::plan::{self, Footprint, Group, Outcome};
use crate::blocks::addresses::ByStore;
use crate::blocks::translate::Block;
use crate::instruction::{Action, Insn};
use crate::memory::{PRESENT, plain_tags};
use crate::timing::tables::PAGE_WORD;
use crate::{Permission, Width};

impl<'a> Emitter<'a> {
    pub fn segment(&mut self, block: &'a Block, range: Range<usize>) {
        if self.machine.io.requests.guards_loads() {
            return range.for_each(|index| self.instruction(block, index));
        }
        let insns = &block.insns[range.clone()];
        let (compared, unchecked) = self.comparisons(block, range.clone());
        let is_access = |it: &Insn| matches!(it.spec().action, Action::Load(..) | Action::Store(_));
        let bank = |index: usize| self.cache.graph.sites.bank(block.first_op + index as u32);
        let banks: Vec<_> = range.clone().map(bank).collect();
        let steps = plan::plan(
            (insns, &banks),
            |at| compared.at((range.start + at) as u8),
            |insn| is_access(insn) || is_common(insn),
        );
        let mut entries = Vec::new();
        for (((insn, step), index), bank) in insns.iter().zip(steps).zip(range.clone()).zip(banks) {
            if step.has_checks() {
                let checked = self.label();
                if entries.is_empty() {
                    self.check_version(block, (range.clone(), unchecked), checked);
                }
                entries.push((index, checked));
                step.groups.iter().for_each(|group| self.check_group(group, checked));
                self.compare_with_stores(insn, step.compared, checked);
            }
            self.outcome = step.outcome;
            match insn.spec().action {
                Action::Load(width, extend) => {
                    let base = self.base(insn.rs1);
                    let base = self.in_bank(base, bank);
                    self.read_memory(insn.rd, (base, insn.imm as i32), width, extend);
                }
                Action::Store(width) => {
                    let (base, offset) = (self.base(insn.rs1), insn.imm as i32);
                    let footprint = step.footprint.filter(|_| self.cache.graph.cached);
                    footprint.into_iter().for_each(|how| self.record((base, offset), width, how));
                    let base = self.in_bank(base, bank);
                    let spare = if base == RCX { RDX } else { RCX };
                    self.write_memory(insn.rs2, (base, offset), width, spare);
                    self.based.take_if(|_| spare == RDX);
                }
                _ => self.instruction(block, index),
            }
        }
        self.outcome = Outcome::Both;
        self.checked_copy(block, entries, range.end);
    }

    /// Emits the second copy, from the first of these entries on.
    fn checked_copy(&mut self, block: &'a Block, entries: Vec<(usize, DynamicLabel)>, end: usize) {
        let Some(&(first, _)) = entries.first() else { return };
        let (join, copies) = (self.label(), [(RAX, self.copied), (RDX, self.based)]);
        asm!(self; =>join);
        self.cold(move |this| {
            for index in first..end {
                if let Some(&(_, entry)) = entries.iter().find(|it| it.0 == index) {
                    asm!(this; =>entry);
                    (this.copied, this.based) = (None, None);
                }
                this.instruction(block, index);
            }
            for (host, register) in copies {
                let from = register.map(|it| Operand::GuestState(register_offset(it)));
                from.into_iter().for_each(|from| this.copy(host, from));
            }
            asm!(this; jmp =>join);
        });
    }

    /// The stores that loads are compared with, and those that they may overlap all the same. A
    /// load is compared with a store that its block has often exposed it to.
    fn comparisons(&self, block: &Block, range: Range<usize>) -> (ByStore, ByStore) {
        let (mut compared, mut unchecked) = Default::default();
        let is_load = |&at: &usize| matches!(block.insns[at].spec().action, Action::Load(..));
        for index in range.filter(is_load).filter(|_| self.cache.graph.cached).map(|at| at as u8) {
            let possible = 3 & !block.overlaps.never.at(index);
            let stores = possible & !block.overlaps.always.at(index) & self.exposed.at(index);
            ByStore::add(&mut compared, index, stores);
            ByStore::add(&mut unchecked, index, possible & !stores);
        }
        (compared, unchecked)
    }

    /// Jumps if the fast path would miss a replay, or something that a replay does.
    fn check_version(
        &mut self,
        block: &Block,
        (range, unchecked): (Range<usize>, ByStore),
        otherwise: DynamicLabel,
    ) {
        if unchecked.0 != [0; 2] {
            self.unchecked.merge(unchecked);
            asm!(self; cmp BYTE [BYTE r15 + NEEDS_CHECKS], 0; jne =>otherwise);
        }
        if range.into_iter().any(|index| block.overlaps.always.at(index as u8) != 0) {
            asm!(self; cmp BYTE [rbx + ON_WRONG_PATH], 0; jne =>otherwise);
        }
    }

    /// A host register with the value of one of the guest's.
    fn base(&mut self, register: u8) -> u8 {
        let source = self.source(register);
        if !matches!(source, Operand::Host(_)) {
            self.based = Some(register).filter(|&it| it != 0);
        }
        self.in_host(source, RDX)
    }

    /// Where the host would have the guest's address 0 if a bank began there. `rbp` has the main one's.
    fn host_origin(&self, bank: usize) -> usize {
        let base = self.machine.guest.bus.banks.get(bank).memory.base;
        self.addresses[bank][0].wrapping_sub(base as usize)
    }

    /// A host register that makes a bank's address from `rbp`, as `base` does the main one's.
    fn in_bank(&mut self, base: u8, bank: usize) -> u8 {
        if bank == 0 {
            return base;
        }
        let distance = self.host_origin(bank).wrapping_sub(self.host_origin(0)) as i64;
        asm!(self; mov rcx, QWORD distance; add rcx, Rq(base));
        RCX
    }

    /// The distance from `rbp` to a bank's tags, if a displacement can reach them all. That is usual
    /// for the main bank. Otherwise this adds the distance to a host register, and returns 0.
    fn reach_tags(&mut self, index: u8, bank: usize) -> i32 {
        let distance = self.addresses[bank][1].wrapping_sub(self.host_origin(0)) as i64;
        let end = distance + i64::from(self.machine.guest.bus.banks.get(bank).memory.size / 4);
        i32::try_from(end - 1).and(i32::try_from(distance)).unwrap_or_else(|_| {
            let constant = self.cold(move |this| this.out.push_i64(distance));
            asm!(self; add Rq(index), [=>constant]);
            0
        })
    }

    /// Jumps unless all accesses are aligned, allowed, in their bank, and plain.
    fn check_group(&mut self, Group { base, bank, members }: &Group, otherwise: DynamicLabel) {
        let memory = self.machine.guest.bus.banks.get(*bank);
        let ((start, size), is_writable) = (memory.extent(), memory.memory.writable);
        let (start, end) = (i64::from(start), i64::from(start) + i64::from(size));
        let bytes = |width: Width| i64::from(width.bytes());
        let Some(widest) = members.iter().max_by_key(|it| it.width.bytes()) else { return };
        // The base's least and greatest value. The host adds in 64 bits, so no sum may wrap.
        let (mut least, mut greatest, unit) = (0, i64::from(u32::MAX), bytes(widest.width));
        for it in members {
            least = least.max(start - it.offset).max(-it.rs1_offset);
            greatest = greatest.min(end - bytes(it.width) - it.offset);
            greatest = greatest.min(i64::from(u32::MAX) - it.rs1_offset);
        }
        least += (-least - widest.offset).rem_euclid(unit);
        if least > greatest
            || !is_writable && members.iter().any(|it| it.is_store)
            || members.iter().any(|it| (it.offset - widest.offset) % bytes(it.width) != 0)
        {
            return asm!(self; jmp =>otherwise);
        }
        let base = Operand::Host(self.base(*base));
        let [loads, stores] = [false, true].map(|is_store| {
            let alike = members.iter().filter(|it| it.is_store == is_store);
            let mut offsets: Vec<_> = alike.map(|it| it.offset).collect();
            offsets.sort_unstable();
            offsets
        });
        for (what, offsets) in [(Permission::Read, &loads), (Permission::Write, &stores)] {
            if let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) {
                self.confine(what, (base, first as i32, (last - first) as i32), |_| otherwise);
            }
        }
        // A misaligned address turns into a huge index.
        self.sum(RCX, base, (least as i32).wrapping_neg());
        if unit > 1 {
            asm!(self; ror ecx, unit.ilog2() as i8);
        }
        asm!(self; cmp ecx, ((greatest - least) / unit) as i32; ja =>otherwise);
        let from_start = |offsets: Vec<i64>| -> Vec<_> {
            let known_bits = if unit == 4 { !3 } else { !0 };
            offsets.into_iter().map(|it| (least + it - start) & known_bits).collect()
        };
        self.check_group_tags(
            from_start(loads),
            from_start(stores),
            (*bank, widest.width),
            otherwise,
        );
    }

    /// Checks the tags at these offsets in the bank, each moved on by `rcx` units. It looks at each
    /// word that is stored to, and at each line that is loaded from.
    fn check_group_tags(
        &mut self,
        mut loads: Vec<i64>,
        stores: Vec<i64>,
        (bank, unit): (usize, Width),
        otherwise: DynamicLabel,
    ) {
        let (cached, line) = (self.cache.graph.cached, self.tables.dcache.geometry().line_bytes);
        let (stores, line) = (plan::cover(&stores, 4), i64::from(line));
        loads.retain(|load| {
            let holds =
                |pair: &[i64]| (pair[0]..pair[1]).contains(load) && pair[1] - pair[0] <= line;
            cached && !stores.contains(load) && !stores.windows(2).any(holds)
        });
        let (loads, plain) = (plan::cover(&loads, line), plain_tags(cached));
        if unit != Width::Word {
            let index = if loads.len() + stores.len() > 1 { RDX } else { RCX };
            self.based.take_if(|_| index == RDX);
            let stores = stores.into_iter().map(|it| (it as i32, true));
            for (offset, is_store) in stores.chain(loads.into_iter().map(|it| (it as i32, false))) {
                match unit {
                    Width::Half => asm!(self; lea Rd(index), [rcx + rcx + offset]),
                    _ => self.sum(index, Operand::Host(RCX), offset),
                }
                asm!(self; shr Rd(index), 2);
                let at = self.reach_tags(index, bank);
                match is_store {
                    true => {
                        asm!(self; cmp BYTE [rbp + Rq(index) + at], plain as i8; jne =>otherwise)
                    }
                    false => {
                        asm!(self; test BYTE [rbp + Rq(index) + at], PRESENT as i8; jz =>otherwise)
                    }
                }
            }
            return;
        }
        if loads.is_empty() && stores.is_empty() {
            return;
        }
        let tags = self.reach_tags(RCX, bank);
        for run in stores.chunk_by(|a, b| b - a == 4) {
            // The last comparison may go over words again.
            let (length, plain) = (run.len().min(4).ilog2(), u32::from(plain) * 0x0101_0101);
            for at in (0..run.len()).step_by(1 << length) {
                let word = tags + (run[at.min(run.len() - (1 << length))] / 4) as i32;
                match length {
                    0 => near!(self; cmp BYTE [rbp + Rq(RCX); word], plain as i8),
                    1 => near!(self; cmp WORD [rbp + Rq(RCX); word], plain as i16),
                    _ => near!(self; cmp DWORD [rbp + Rq(RCX); word], plain as i32),
                }
                asm!(self; jne =>otherwise);
            }
        }
        for word in loads.into_iter().map(|it| tags + (it / 4) as i32) {
            near!(self; test BYTE [rbp + Rq(RCX); word], PRESENT as i8);
            asm!(self; jz =>otherwise);
        }
    }

    /// Jumps if the load is in the same word of a page as one of these stores.
    fn compare_with_stores(&mut self, insn: &Insn, stores: u8, otherwise: DynamicLabel) {
        for store in (0..2).filter(|store| stores >> store & 1 != 0) {
            let base = self.base(insn.rs1);
            asm!(self
                ; lea ecx, [Rq(base) * 8 + (8 * insn.imm as i32)]
                ; xor ecx, [rbx + FOOTPRINTS + 4 * store]
                ; test ecx, PAGE_WORD as i32
                ; jz =>otherwise
            );
        }
    }

    /// Leaves a store's footprint. Changes `ecx`, which the base must not be.
    pub fn record(&mut self, (base, offset): (u8, i32), width: Width, how: Footprint) {
        let at = match how {
            Footprint::At(at) => at.into(),
            Footprint::Shifted => {
                asm!(self; mov ecx, [rbx + FOOTPRINTS]; mov [rbx + FOOTPRINTS + 4], ecx);
                0
            }
        };
        let addend = 8 * offset + width.bytes() as i32;
        asm!(self; lea ecx, [Rq(base) * 8 + addend]; mov [rbx + FOOTPRINTS + 4 * at], ecx);
    }
}
