//! The instruction table, which drives decoding, execution, disassembly and gating.

pub(crate) mod absent;
mod atomic;
mod base;
mod bitmanip;
mod compressed;
mod crypto;
mod custom;
mod decode;
mod disassemble;
mod execute;
mod expression;
mod multiply;
mod sequence;
mod system;
pub(crate) mod unsupported;

pub(crate) use bitmanip::SHUFFLE;
use compressed::expand;
pub use custom::{CustomExtension, CustomInstruction, CustomOpcodes, Operands};
pub(crate) use decode::decode;
pub use disassemble::{disassemble, mnemonic};
pub(crate) use execute::{ExecContext, execute};
pub use expression::{Expression, ExpressionError};
pub(crate) use expression::{Node, Operator};
pub(crate) use sequence::Sequence;
pub(crate) use system::CUSTOM_OPCODES;

use crate::{Ext, Width};

pub(crate) type Eval = fn(u32, u32) -> u32;

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    pub name: &'static str,
    pub mask: u32,
    pub bits: u32,
    /// Any one of these extensions enables the instruction; the first that is on is credited.
    pub any_of: &'static [Ext],
    pub format: Format,
    pub class: Class,
    pub action: Action,
}

/// Where the operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// rd, rs1, rs2.
    R,
    /// rd, rs1, rs2, and which byte of rs2. Each byte has a row.
    ByteSelect,
    /// rd, rs1, a 12-bit immediate.
    I,
    /// rd, rs1, a 5-bit amount.
    Shift,
    /// rd, rs1.
    Unary,
    S,
    B,
    U,
    J,
    /// rd, a CSR, rs1.
    Csr,
    /// rd, a CSR, five bits in the place of rs1.
    CsrImmediate,
    /// rd, rs1 and rs2, each used if its bit xd, xs1 or xs2 is set.
    Custom,
    Bare,
}

/// What an instruction is to a timing model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Alu,
    Shift,
    Mul,
    MulHigh,
    Div,
    /// The bit manipulation that has no class below.
    Bit,
    Rotate,
    Count,
    Permute,
    Clmul,
    Select,
    Aes,
    Sha2,
    Sm3,
    Sm4,
    Load,
    Store,
    Amo,
    LoadReserved,
    StoreConditional,
    Branch,
    Jal,
    Jalr,
    Csr,
    Fence,
    FenceI,
    Mret,
    Wfi,
    /// `ecall` and `ebreak`.
    Environment,
    /// A command to a co-processor.
    Custom,
    /// A [`CustomInstruction`].
    Defined,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    /// rd from rs1 and from rs2 or the immediate.
    Compute(Eval),
    Auipc,
    Branch(fn(u32, u32) -> bool),
    Jal,
    Jalr,
    /// The function extends the loaded bits.
    Load(Width, fn(u32) -> u32),
    Store(Width),
    /// The new memory word from the old one and rs2.
    Amo(Eval),
    LoadReserved,
    StoreConditional,
    /// The new CSR value from the old one and the operand.
    Csr(Eval),
    Fence,
    FenceI,
    Ecall,
    Ebreak,
    Mret,
    Wfi,
    Custom,
    /// rd from the expression of a [`CustomInstruction`].
    Defined,
}

impl Spec {
    /// A row whose fixed bits are all that `format` leaves.
    const fn new(
        name: &'static str,
        bits: u32,
        any_of: &'static [Ext],
        format: Format,
        class: Class,
        action: Action,
    ) -> Self {
        let mask = match format {
            Format::R | Format::ByteSelect | Format::Shift => 0xfe00_707f,
            Format::Unary => 0xfff0_707f,
            Format::I | Format::S | Format::B | Format::Csr | Format::CsrImmediate => 0x707f,
            Format::U | Format::J | Format::Custom => 0x7f,
            Format::Bare => u32::MAX,
        };
        Self { name, mask, bits, any_of, format, class, action }
    }

    const fn ignoring(mut self, bits: u32) -> Self {
        self.mask &= !bits;
        self
    }
}

const fn r_type(name: &'static str, bits: u32, any: &'static [Ext], class: Class, f: Eval) -> Spec {
    computing(name, bits, any, Format::R, class, f)
}

const fn unary(name: &'static str, bits: u32, any: &'static [Ext], class: Class, f: Eval) -> Spec {
    computing(name, bits, any, Format::Unary, class, f)
}

const fn computing(
    name: &'static str,
    bits: u32,
    any: &'static [Ext],
    format: Format,
    class: Class,
    f: Eval,
) -> Spec {
    Spec::new(name, bits, any, format, class, Action::Compute(f))
}

const GROUPS: &[&[Spec]] = &[
    base::ROWS,
    multiply::ROWS,
    atomic::ROWS,
    system::ROWS,
    bitmanip::ROWS,
    crypto::HASHES,
    &crypto::ciphers::<0>(),
    &crypto::ciphers::<1>(),
    &crypto::ciphers::<2>(),
    &crypto::ciphers::<3>(),
];

const ROW_COUNT: usize = {
    let (mut count, mut group) = (0, 0);
    while group < GROUPS.len() {
        count += GROUPS[group].len();
        group += 1;
    }
    count
};

/// Every 32-bit instruction. A constant, so that the block engine can specialise on a row.
pub(crate) const TABLE: &[Spec] = &{
    let mut table = [GROUPS[0][0]; ROW_COUNT];
    let (mut row, mut group, mut at) = (0, 0, 0);
    while row < ROW_COUNT {
        table[row] = GROUPS[group][at];
        (row, at) = (row + 1, at + 1);
        if at == GROUPS[group].len() {
            (group, at) = (group + 1, 0);
        }
    }
    table
};

/// The index in [`TABLE`] of the row with this name. For constants: a wrong name fails the build.
pub(crate) const fn row(name: &str) -> usize {
    let mut row = 0;
    while !TABLE[row].name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
        row += 1;
    }
    row
}

/// A decoded instruction. A register field that it does not use is 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Insn {
    pub pc: u32,
    /// As fetched: only the low half if compressed.
    pub word: u32,
    /// The immediate, or the number of a CSR.
    pub imm: u32,
    pub row: u8,
    pub len: u8,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    pub rs3: u8,
    /// For [`Class::Defined`], the index of its extension, and its own in that.
    pub definition: [u8; 2],
    /// Whether it has an rd field, even if that names x0.
    pub has_rd: bool,
    pub class: Class,
    /// The extension that enables the row.
    pub ext: Ext,
    /// The extension that enables its 16-bit form, if it is in that form.
    pub compressed_by: Option<Ext>,
}

/// The length in bytes of the instruction that begins with this halfword.
pub(crate) const fn length(first: u32) -> u32 {
    if first & 3 == 3 { 4 } else { 2 }
}

impl Insn {
    pub fn sequence(&self) -> Option<Sequence> {
        self.is_sequence().then(|| Sequence::find(self.word)).flatten()
    }

    pub fn spec(&self) -> &'static Spec {
        &TABLE[usize::from(self.row)]
    }

    /// The address of the instruction after it.
    pub fn fall_through(&self) -> u32 {
        self.pc.wrapping_add(self.len.into())
    }

    /// The address of its last halfword.
    pub fn last_half(&self) -> u32 {
        self.fall_through().wrapping_sub(2)
    }

    /// Where a branch or `jal` goes.
    pub fn target(&self) -> u32 {
        self.pc.wrapping_add(self.imm)
    }

    /// Whether it lies in two words.
    pub fn straddles(&self) -> bool {
        self.len == 4 && self.pc & 2 != 0
    }

    /// Whether it is a step of a [`Sequence`]. Decoding gives the last.
    pub fn is_sequence(&self) -> bool {
        self.ext == Ext::Zcmp
    }

    pub fn is_control(&self) -> bool {
        matches!(self.class, Class::Branch | Class::Jal | Class::Jalr)
    }

    /// Whether it reads this register. x0 is never read.
    pub fn reads(&self, register: u8) -> bool {
        register != 0 && (self.rs1 == register || self.rs2 == register || self.rs3 == register)
    }

    #[inline]
    pub fn sources(&self) -> [u8; 3] {
        [self.rs1, self.rs2, self.rs3]
    }

    /// Whether a CSR instruction writes: the set and clear forms do not with a zero rs1 field.
    pub fn writes_csr(&self) -> bool {
        self.is_any(const { [row("csrrw"), row("csrrwi")] }) || self.csr_immediate() != 0
    }

    /// The rs1 field of a CSR instruction, which is the operand of the immediate forms.
    pub fn csr_immediate(&self) -> u32 {
        self.word >> 15 & 31
    }

    /// Which of the opcodes custom-0 to custom-3 a custom instruction has.
    pub fn custom_index(&self) -> usize {
        (self.word >> 5 & 3) as usize
    }

    /// Whether it is one of these rows of the table.
    pub fn is_any<const N: usize>(&self, rows: [usize; N]) -> bool {
        rows.contains(&self.row.into())
    }

    /// The immediate if it has one, and else the value of rs2.
    pub fn second_operand(&self, rs2: u32) -> u32 {
        if self.spec().format.has_immediate() { self.imm } else { rs2 }
    }

    /// The size of its memory access.
    pub fn width(&self) -> Width {
        match self.spec().action {
            Action::Load(width, _) | Action::Store(width) => width,
            _ => Width::Word,
        }
    }
}

impl Format {
    /// Whether the second operand of a computation is the immediate.
    pub const fn has_immediate(self) -> bool {
        !matches!(self, Format::R | Format::ByteSelect)
    }

    pub const fn has_rs1(self) -> bool {
        !matches!(self, Format::U | Format::J | Format::CsrImmediate | Format::Bare)
    }

    pub const fn has_rs2(self) -> bool {
        matches!(self, Format::R | Format::ByteSelect | Format::S | Format::B | Format::Custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rows_overlap() {
        for (i, a) in TABLE.iter().enumerate() {
            assert_eq!(a.bits & !a.mask, 0, "{}", a.name);
            for b in TABLE[..i].iter().filter(|b| (b.name, a.name) != ("zext.h", "pack")) {
                assert_ne!((a.bits ^ b.bits) & a.mask & b.mask, 0, "{} and {}", a.name, b.name);
            }
        }
    }
}
