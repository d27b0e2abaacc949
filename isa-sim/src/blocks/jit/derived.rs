//! The instructions for ciphers and hashes, whose code is worked out from their shared semantics.

use std::sync::OnceLock;

use dynasmrt::DynasmApi;

use super::emitter::{Emitter, Operand, RCX, RDX, apply, asm};
use crate::instruction::{Action, Class, Eval, Format, Insn, TABLE};

/// For a row that works on one byte of `rs2`, what each value of that adds to `rs1`.
static BY_BYTE: [OnceLock<Box<[u32; 256]>>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];

/// A map that is linear over GF(2) is a sum of its input's rotations to the left, each under a
/// mask. Returns those masks.
fn diagonals(map: impl Fn(u32) -> u32) -> [u32; 32] {
    let columns: [u32; 32] = std::array::from_fn(|bit| map(1 << bit));
    std::array::from_fn(|by| (0..32).map(|bit| columns[bit] & 1 << ((bit + by) % 32)).sum())
}

impl Emitter<'_> {
    /// Emits the instruction, or nothing if it is not of these kinds.
    pub fn derive(&mut self, insn: &Insn, a: Operand, b: Operand) -> bool {
        let spec = insn.spec();
        let is_linear = matches!(spec.class, Class::Sha2 | Class::Sm3) || spec.name == "brev8";
        match spec.action {
            Action::Compute(eval) if spec.format == Format::ByteSelect => {
                self.by_byte(insn, eval, a, b);
            }
            Action::Compute(eval) if is_linear => self.linear(insn, eval, a, b),
            _ => return false,
        }
        true
    }

    fn by_byte(&mut self, insn: &Insn, eval: Eval, a: Operand, b: Operand) {
        let shift = 8 * (insn.word >> 30);
        let table = BY_BYTE[usize::from(insn.row)]
            .get_or_init(|| Box::new(std::array::from_fn(|byte| eval(0, (byte as u32) << shift))));
        self.copy(RCX, b);
        if shift > 0 {
            asm!(self; shr ecx, shift as i8);
        }
        asm!(self; movzx ecx, cl; mov rdx, QWORD table.as_ptr().expose_provenance() as i64);
        self.write(insn.rd, |this, to| {
            this.copy(to, a);
            asm!(this; xor Rd(to), [rdx + rcx * 4]);
        });
    }

    fn linear(&mut self, insn: &Insn, eval: Eval, a: Operand, b: Operand) {
        static MASKS: [OnceLock<Box<[[u32; 32]; 2]>>; TABLE.len()] =
            [const { OnceLock::new() }; TABLE.len()];
        let masks = MASKS[usize::from(insn.row)]
            .get_or_init(|| Box::new([diagonals(|a| eval(a, 0)), diagonals(|b| eval(0, b))]));
        let mut term = RCX;
        for (input, masks) in [a, b].into_iter().zip(masks.iter()) {
            for (by, &mask) in masks.iter().enumerate().filter(|(_, mask)| **mask != 0) {
                self.copy(term, input);
                asm!(self; rol Rd(term), by as i8);
                if mask != u32::MAX {
                    apply!(self; and term, Operand::Constant(mask as i32));
                }
                if std::mem::replace(&mut term, RDX) == RDX {
                    asm!(self; xor ecx, edx);
                }
            }
        }
        self.write(insn.rd, |this, to| this.copy(to, Operand::Host(RCX)));
    }
}
