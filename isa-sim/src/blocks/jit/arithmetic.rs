//! The computations that x86-64 has instructions for.

use std::arch::is_x86_feature_detected as host_has;

use dynasmrt::DynasmApi;

use super::emitter::{Emitter, Operand, RCX, RDX, apply, asm};
use super::plan::Outcome;
use crate::instruction::{Insn, SHUFFLE, row};

/// Whether its code changes only `rcx` and the register for its result.
pub(super) fn is_common(insn: &Insn) -> bool {
    macro_rules! rows {
        ($($name:literal)*) => { const { [$(row($name)),*] } };
    }
    insn.is_any(rows!(
        "lui" "auipc" "add" "addi" "sub" "and" "andi" "or" "ori" "xor" "xori" "sll" "slli" "srl"
        "srli" "sra" "srai" "slt" "slti" "sltu" "sltiu" "mul" "mulh" "mulhu" "rol" "ror" "rori"
    ))
}

impl Emitter<'_> {
    /// Emits a computation whose `rd` is not x0, or nothing if a helper must do it.
    pub fn compute(&mut self, insn: &Insn) -> bool {
        let (rd, a, spec) = (insn.rd, self.source(insn.rs1), insn.spec());
        let b = match spec.format.has_immediate() {
            true => Operand::Constant(insn.imm as i32),
            false => self.source(insn.rs2),
        };
        macro_rules! binary {
            ($name:ident, $commutes:expr, $a:expr, $b:expr) => {
                match self.in_place(rd, ($a, $b), $commutes) {
                    Some((at, Operand::Host(b))) => asm!(self; $name [BYTE rbx + at], Rd(b)),
                    Some((at, Operand::Constant(b))) => asm!(self; $name DWORD [BYTE rbx + at], b),
                    _ => self.write(rd, |this, to| {
                        let b = this.first_operand(to, ($a, $b), $commutes);
                        apply!(this; $name to, b);
                    }),
                }
            };
        }
        macro_rules! shift {
            ($name:ident $(, $($then:tt)*)?) => {
                self.write(rd, |this, to| {
                    if let Operand::Constant(amount) = b {
                        this.copy(to, a);
                        asm!(this; $name Rd(to), amount as i8 & 31);
                    } else {
                        this.copy(RCX, b);
                        this.copy(to, a);
                        asm!(this; $name Rd(to), cl);
                    }
                    $(apply!(this; and to, $($then)*);)?
                })
            };
        }
        // With `a` in `ecx` and `b` in `edx`, code that leaves the result in `ecx`.
        macro_rules! scratch {
            ($($code:tt)*) => {{
                self.copy(RCX, a);
                self.copy(RDX, b);
                asm!(self; $($code)*);
                self.write(rd, |this, to| this.copy(to, Operand::Host(RCX)));
            }};
        }
        macro_rules! unary {
            ($($code:tt)*) => {{
                self.copy(RCX, a);
                asm!(self; $($code)*);
                self.write(rd, |this, to| this.copy(to, Operand::Host(RCX)));
            }};
        }
        match (spec.name, b) {
            ("lui", _) => self.set(rd, insn.imm),
            ("add" | "addi", Operand::Constant(addend)) => match self.in_place(rd, (a, b), false) {
                Some(_) => binary!(add, false, a, b),
                None => self.write(rd, |this, to| this.sum(to, a, addend)),
            },
            ("add", _) if a == Operand::Constant(0) => self.write(rd, |this, to| this.copy(to, b)),
            ("add", Operand::Host(b)) if matches!(a, Operand::Host(_)) => {
                let a = self.in_host(a, RCX);
                self.write(rd, |this, to| match to == a || to == b {
                    true => asm!(this; add Rd(to), Rd(if to == a { b } else { a })),
                    false => asm!(this; lea Rd(to), [BYTE Rq(a) + Rq(b) + 0]),
                });
            }
            ("add", _) => binary!(add, true, a, b),
            ("andi", Operand::Constant(0xff)) => {
                let a = self.in_host(a, RCX);
                self.write(rd, |this, to| asm!(this; movzx Rd(to), Rb(a)));
            }
            ("sub", _) => binary!(sub, false, a, b),
            ("and" | "andi", _) => binary!(and, true, a, b),
            ("or" | "ori", _) => binary!(or, true, a, b),
            ("xor" | "xori", _) => binary!(xor, true, a, b),
            ("sll" | "slli", _) => shift!(shl),
            ("srl" | "srli", _) => shift!(shr),
            ("sra" | "srai", _) => shift!(sar),
            ("rol", _) => shift!(rol),
            ("ror" | "rori", _) => shift!(ror),
            ("bext" | "bexti", _) => shift!(shr, Operand::Constant(1)),
            // Neither waits for the old value of a register, as a lone `set` would.
            ("sltu" | "sltiu", _) => {
                self.compare(a, b, RCX);
                self.write(rd, |this, to| asm!(this; sbb Rd(to), Rd(to); neg Rd(to)));
            }
            ("slt" | "slti", _) => {
                self.compare(a, b, RCX);
                self.write(rd, |this, to| asm!(this; mov Rd(to), 0; setl Rb(to)));
            }
            ("mul", _) => self.write(rd, |this, to| match this.first_operand(to, (a, b), true) {
                Operand::GuestState(at) => asm!(this; imul Rd(to), [BYTE rbx + at]),
                b => {
                    let b = this.in_host(b, RCX);
                    asm!(this; imul Rd(to), Rd(b));
                }
            }),
            ("mulhu", _) => self.write(rd, |this, to| {
                let b = this.first_operand(to, (a, b), true);
                let b = this.in_host(b, RCX);
                asm!(this; imul Rq(to), Rq(b); shr Rq(to), 32);
            }),
            ("mulh", _) => self.write(rd, |this, to| {
                for (to, from) in [(RCX, b), (to, a)] {
                    match from {
                        Operand::Host(from) => asm!(this; movsxd Rq(to), Rd(from)),
                        Operand::GuestState(at) => asm!(this; movsxd Rq(to), DWORD [BYTE rbx + at]),
                        Operand::Constant(_) => this.copy(to, from),
                    }
                }
                asm!(this; imul Rq(to), rcx; shr Rq(to), 32);
            }),
            ("mulhsu", _) => scratch!(movsxd rcx, ecx; imul rcx, rdx; shr rcx, 32),
            ("sh1add", _) => scratch!(lea ecx, [rdx + rcx * 2]),
            ("sh2add", _) => scratch!(lea ecx, [rdx + rcx * 4]),
            ("sh3add", _) => scratch!(lea ecx, [rdx + rcx * 8]),
            ("andn", _) => scratch!(not edx; and ecx, edx),
            ("orn", _) => scratch!(not edx; or ecx, edx),
            ("xnor", _) => scratch!(not edx; xor ecx, edx),
            ("min", _) => scratch!(cmp ecx, edx; cmovg ecx, edx),
            ("minu", _) => scratch!(cmp ecx, edx; cmova ecx, edx),
            ("max", _) => scratch!(cmp ecx, edx; cmovl ecx, edx),
            ("maxu", _) => scratch!(cmp ecx, edx; cmovb ecx, edx),
            ("pack", _) => scratch!(movzx ecx, cx; shl edx, 16; or ecx, edx),
            ("packh", _) => scratch!(movzx ecx, cl; movzx edx, dl; shl edx, 8; or ecx, edx),
            ("bclr" | "bclri", _) => scratch!(btr ecx, edx),
            ("binv" | "binvi", _) => scratch!(btc ecx, edx),
            ("bset" | "bseti", _) => scratch!(bts ecx, edx),
            ("czero.eqz", _) => scratch!(test edx, edx; cmovz ecx, edx),
            ("czero.nez", _) => scratch!(test edx, edx; mov edx, 0; cmovnz ecx, edx),
            ("clz", _) => unary!(lea rcx, [rcx + rcx + 1]; bsr rdx, rcx; mov ecx, 32; sub ecx, edx),
            ("ctz", _) => unary!(bts rcx, 32; bsf rcx, rcx),
            ("cpop", _) if host_has!("popcnt") => unary!(popcnt ecx, ecx),
            ("sext.b", _) => unary!(movsx ecx, cl),
            ("sext.h", _) => unary!(movsx ecx, cx),
            ("zext.h", _) => unary!(movzx ecx, cx),
            ("rev8", _) => unary!(bswap ecx),
            (name @ ("clmul" | "clmulr" | "clmulh"), _) if host_has!("pclmulqdq") => scratch!(
                movd xmm0, ecx; movd xmm1, edx; pclmulqdq xmm0, xmm1, 0; movq rcx, xmm0;
                shr rcx, match name { "clmul" => 0, "clmulr" => 31, _ => 32 };
                mov ecx, ecx
            ),
            ("orc.b", _) => unary!(
                movd xmm0, ecx; pxor xmm1, xmm1; pcmpeqb xmm0, xmm1; movd ecx, xmm0; not ecx
            ),
            // For `pshufb`, an index that is out of range either gets its top bit set or selects a
            // zero byte, and so gives 0.
            ("xperm8", _) if host_has!("ssse3") => scratch!(
                movd xmm0, ecx; movd xmm1, edx; mov ecx, 0x7070_7070; movd xmm2, ecx;
                paddusb xmm1, xmm2; pshufb xmm0, xmm1; movd ecx, xmm0
            ),
            // Spreads the nibbles into bytes for `pshufb`, and packs the result again.
            ("xperm4", _) if host_has!("ssse3") => scratch!(
                movd xmm0, ecx; shr ecx, 4; movd xmm2, ecx; punpcklbw xmm0, xmm2;
                movd xmm1, edx; shr edx, 4; movd xmm2, edx; punpcklbw xmm1, xmm2;
                mov rcx, QWORD 0x0f0f_0f0f_0f0f_0f0f; movq xmm2, rcx; pand xmm0, xmm2; pand xmm1, xmm2;
                pshufb xmm0, xmm1; mov rcx, QWORD 0x1001_1001_1001_1001; movq xmm2, rcx;
                pmaddubsw xmm0, xmm2; packuswb xmm0, xmm0; movd ecx, xmm0
            ),
            (name @ ("zip" | "unzip"), _) => {
                self.copy(RCX, a);
                for step in 0..SHUFFLE.len() {
                    let (mask, by) =
                        SHUFFLE[if name == "zip" { step } else { SHUFFLE.len() - 1 - step }];
                    asm!(self; mov edx, ecx; shr edx, by as i8; xor edx, ecx; and edx, mask as i32);
                    asm!(self; xor ecx, edx; shl edx, by as i8; xor ecx, edx);
                }
                self.write(rd, |this, to| this.copy(to, Operand::Host(RCX)));
            }
            _ => return self.derive(insn, a, b),
        }
        true
    }

    /// The place of `rd` and the other operand, if `rd` is best changed in memory.
    fn in_place(
        &self,
        rd: u8,
        (a, b): (Operand, Operand),
        commutes: bool,
    ) -> Option<(i8, Operand)> {
        let own @ Operand::GuestState(at) = self.source(rd) else { return None };
        let other = if a == own { b } else { Some(a).filter(|_| commutes && b == own)? };
        (self.outcome == Outcome::Distant && !matches!(other, Operand::GuestState(_)))
            .then_some((at, other))
    }

    /// Puts one operand in `to`, and returns where the other then is.
    fn first_operand(&mut self, to: u8, (a, b): (Operand, Operand), commutes: bool) -> Operand {
        let (a, b) = match b == Operand::Host(to) && a != b {
            true if commutes => (b, a),
            true => {
                self.copy(RCX, b);
                (a, Operand::Host(RCX))
            }
            false => (a, b),
        };
        self.copy(to, a);
        b
    }
}
