//! Divisions, and the exit that one takes if its operands decide its latency.

use std::arch::is_x86_feature_detected as host_has;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, Operand, RAX, RCX, RDX, asm};
use super::helpers::Helper;
use crate::blocks::graph::ExitKind;
use crate::instruction::Insn;

/// The latency depends only on each operand's *class*: twice the leading zeros of its magnitude,
/// plus 1 if it is negative.
const CLASSES: u32 = 66;

impl Emitter<'_> {
    /// Emits a division, or nothing if a helper must do it.
    pub fn divide(&mut self, insn: &Insn, (op, index): (u32, u8)) -> bool {
        let (core, name, insn) = (&self.machine.timing.core, insn.spec().name, *insn);
        let varies = core.latency_varies(&insn);
        let is_timed = core.is_timed_division(&insn);
        if insn.rd == 0 || is_timed && !host_has!("lzcnt") {
            return false;
        }
        let (done, is_signed) = (self.label(), !name.ends_with('u'));
        // The host traps on a divisor of 0, and on an overflow with one of −1.
        let special = self.cold(move |this| {
            this.delegate(if varies { Helper::Whole } else { Helper::Instruction }, &insn, op);
            asm!(this; jmp =>done);
        });
        self.copied = None;
        let [a, b] = [insn.rs1, insn.rs2].map(|it| self.source(it));
        if is_timed {
            self.classify(b, is_signed);
            asm!(self; mov ecx, eax);
            self.classify(a, is_signed);
            let table = self.latencies(insn);
            asm!(self
                ; imul eax, eax, CLASSES as i32
                ; add ecx, eax
                ; lea rdx, [=>table]
                ; movzx ecx, BYTE [rdx + rcx]
                ; movd xmm0, ecx
            );
        }
        self.copy(RCX, b);
        asm!(self; lea edx, [rcx + i32::from(is_signed)]; cmp edx, i32::from(is_signed); jbe =>special);
        self.copy(RAX, a);
        match is_signed {
            true => asm!(self; cdq; idiv ecx),
            false => asm!(self; xor edx, edx; div ecx),
        }
        let result = if name.starts_with("rem") { RDX } else { RAX };
        self.write(insn.rd, |this, to| this.copy(to, Operand::Host(result)));
        if is_timed {
            // Even the latency that the block assumes takes this exit, which spares the host a branch.
            asm!(self; movd ecx, xmm0; or ecx, i32::from(index) << 16);
            let kind = ExitKind::After { index: 0, latency: 0, data_wait: 0 };
            self.chain_computed((kind, Helper::After), Some(insn.fall_through()));
        }
        asm!(self; =>done);
        self.copied = None;
        true
    }

    /// Leaves the class in `eax`. Changes `edx`.
    fn classify(&mut self, operand: Operand, is_signed: bool) {
        self.copy(RAX, operand);
        if is_signed {
            asm!(self; cdq; xor eax, edx);
            if !self.machine.timing.core.div.counts_sign_bits() {
                asm!(self; sub eax, edx);
            }
        }
        asm!(self; lzcnt eax, eax; add eax, eax);
        if is_signed {
            asm!(self; sub eax, edx);
        }
    }

    /// A table of the latency by the classes of both operands, which the timing model fills.
    fn latencies(&mut self, insn: Insn) -> DynamicLabel {
        if let Some(&table) = self.latencies.get(&insn.row) {
            return table;
        }
        let table = self.cold(move |this| {
            let core = &this.machine.timing.core;
            let example = |class: u32| match (((1u64 << 31) >> (class / 2)) as u32, class % 2) {
                (magnitude, 0) => magnitude,
                (magnitude, _) if core.div.counts_sign_bits() => !magnitude,
                (magnitude, _) => magnitude.wrapping_neg(),
            };
            let latency = |at| core.latency(&insn, example(at / CLASSES), example(at % CLASSES));
            this.out.extend((0..CLASSES * CLASSES).map(latency));
        });
        *self.latencies.entry(insn.row).or_insert(table)
    }
}
