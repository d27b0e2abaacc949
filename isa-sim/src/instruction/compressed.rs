//! 16-bit instructions, each defined by the 32-bit one that it stands for.

use super::row;
use crate::Ext::{self, C, Zca, Zcb};

/// The 32-bit instruction that a 16-bit one stands for.
#[derive(Clone, Copy)]
pub(crate) struct Expansion {
    /// The name of the 16-bit form.
    pub name: &'static str,
    pub any_of: &'static [Ext],
    pub row: usize,
    pub rd: u32,
    pub rs1: u32,
    pub rs2: u32,
    pub imm: u32,
}

/// The fields of a 16-bit instruction.
#[derive(Clone, Copy)]
struct Parcel(u32);

impl Parcel {
    /// Gathers an immediate from runs of (lowest bit in the parcel, length, lowest bit in it).
    fn gather(self, runs: &[(u32, u32, u32)]) -> u32 {
        runs.iter().map(|&(from, len, to)| (self.0 >> from & ((1 << len) - 1)) << to).sum()
    }

    /// Bit 12, the sign of every signed immediate, extended from bit `to`.
    fn sign(self, to: u32) -> u32 {
        (self.0 >> 12 & 1).wrapping_neg() << to
    }

    fn rd(self) -> u32 {
        self.0 >> 7 & 31
    }

    fn rs2(self) -> u32 {
        self.0 >> 2 & 31
    }

    /// The three-bit register field at bit 7.
    fn high(self) -> u32 {
        8 + (self.0 >> 7 & 7)
    }

    /// The three-bit register field at bit 2.
    fn low(self) -> u32 {
        8 + (self.0 >> 2 & 7)
    }

    fn small(self) -> u32 {
        self.sign(5) | self.rs2()
    }

    fn word_offset(self) -> u32 {
        self.gather(&[(10, 3, 3), (6, 1, 2), (5, 1, 6)])
    }

    fn byte_offset(self) -> u32 {
        self.gather(&[(6, 1, 0), (5, 1, 1)])
    }

    fn jump(self) -> u32 {
        let runs = [(11, 1, 4), (9, 2, 8), (8, 1, 10), (7, 1, 6), (6, 1, 7), (3, 3, 1), (2, 1, 5)];
        self.sign(11) | self.gather(&runs)
    }

    fn branch(self) -> u32 {
        self.sign(8) | self.gather(&[(10, 2, 3), (5, 2, 6), (3, 2, 1), (2, 1, 5)])
    }
}

/// rd, rs1, rs2 and the immediate; `None` for a reserved encoding.
type Operands = fn(Parcel) -> Option<[u32; 4]>;

struct Row {
    name: &'static str,
    mask: u32,
    bits: u32,
    any_of: &'static [Ext],
    row: usize,
    operands: Operands,
}

const fn zca(name: &'static str, mask: u32, bits: u32, full: &str, operands: Operands) -> Row {
    Row { name, mask, bits, any_of: &[C, Zca], row: row(full), operands }
}

const fn zcb(name: &'static str, mask: u32, bits: u32, full: &str, operands: Operands) -> Row {
    Row { name, mask, bits, any_of: &[Zcb], row: row(full), operands }
}

const RA: u32 = 1;
const SP: u32 = 2;

fn nonzero(value: u32) -> Option<u32> {
    (value != 0).then_some(value)
}

fn arithmetic(p: Parcel) -> Option<[u32; 4]> {
    Some([p.high(), p.high(), p.low(), 0])
}

fn in_place<const IMM: u32>(p: Parcel) -> Option<[u32; 4]> {
    Some([p.high(), p.high(), 0, IMM])
}

/// The first row that matches counts, so special cases come before the general ones.
const ROWS: &[Row] = &[
    zca("c.addi4spn", 0xe003, 0x0000, "addi", |p| {
        Some([p.low(), SP, 0, nonzero(p.gather(&[(11, 2, 4), (7, 4, 6), (6, 1, 2), (5, 1, 3)]))?])
    }),
    zca("c.lw", 0xe003, 0x4000, "lw", |p| Some([p.low(), p.high(), 0, p.word_offset()])),
    zca("c.sw", 0xe003, 0xc000, "sw", |p| Some([0, p.high(), p.low(), p.word_offset()])),
    zca("c.addi", 0xe003, 0x0001, "addi", |p| Some([p.rd(), p.rd(), 0, p.small()])),
    zca("c.jal", 0xe003, 0x2001, "jal", |p| Some([RA, 0, 0, p.jump()])),
    zca("c.li", 0xe003, 0x4001, "addi", |p| Some([p.rd(), 0, 0, p.small()])),
    zca("c.addi16sp", 0xef83, 0x6101, "addi", |p| {
        let imm = p.sign(9) | p.gather(&[(6, 1, 4), (5, 1, 6), (3, 2, 7), (2, 1, 5)]);
        Some([SP, SP, 0, nonzero(imm)?])
    }),
    zca("c.lui", 0xe003, 0x6001, "lui", |p| Some([p.rd(), 0, 0, nonzero(p.small())? << 12])),
    zca("c.srli", 0xfc03, 0x8001, "srli", |p| Some([p.high(), p.high(), 0, p.small()])),
    zca("c.srai", 0xfc03, 0x8401, "srai", |p| Some([p.high(), p.high(), 0, p.small()])),
    zca("c.andi", 0xec03, 0x8801, "andi", |p| Some([p.high(), p.high(), 0, p.small()])),
    zca("c.sub", 0xfc63, 0x8c01, "sub", arithmetic),
    zca("c.xor", 0xfc63, 0x8c21, "xor", arithmetic),
    zca("c.or", 0xfc63, 0x8c41, "or", arithmetic),
    zca("c.and", 0xfc63, 0x8c61, "and", arithmetic),
    zca("c.j", 0xe003, 0xa001, "jal", |p| Some([0, 0, 0, p.jump()])),
    zca("c.beqz", 0xe003, 0xc001, "beq", |p| Some([0, p.high(), 0, p.branch()])),
    zca("c.bnez", 0xe003, 0xe001, "bne", |p| Some([0, p.high(), 0, p.branch()])),
    zca("c.slli", 0xf003, 0x0002, "slli", |p| Some([p.rd(), p.rd(), 0, p.small()])),
    zca("c.lwsp", 0xe003, 0x4002, "lw", |p| {
        Some([nonzero(p.rd())?, SP, 0, p.gather(&[(12, 1, 5), (4, 3, 2), (2, 2, 6)])])
    }),
    zca("c.jr", 0xf07f, 0x8002, "jalr", |p| Some([0, nonzero(p.rd())?, 0, 0])),
    zca("c.mv", 0xf003, 0x8002, "add", |p| Some([p.rd(), 0, p.rs2(), 0])),
    zca("c.ebreak", 0xffff, 0x9002, "ebreak", |_| Some([0; 4])),
    zca("c.jalr", 0xf07f, 0x9002, "jalr", |p| Some([RA, p.rd(), 0, 0])),
    zca("c.add", 0xf003, 0x9002, "add", |p| Some([p.rd(), p.rd(), p.rs2(), 0])),
    zca("c.swsp", 0xe003, 0xc002, "sw", |p| {
        Some([0, SP, p.rs2(), p.gather(&[(9, 4, 2), (7, 2, 6)])])
    }),
    zcb("c.lbu", 0xfc03, 0x8000, "lbu", |p| Some([p.low(), p.high(), 0, p.byte_offset()])),
    zcb("c.lhu", 0xfc43, 0x8400, "lhu", |p| Some([p.low(), p.high(), 0, p.byte_offset()])),
    zcb("c.lh", 0xfc43, 0x8440, "lh", |p| Some([p.low(), p.high(), 0, p.byte_offset() & 2])),
    zcb("c.sb", 0xfc03, 0x8800, "sb", |p| Some([0, p.high(), p.low(), p.byte_offset()])),
    zcb("c.sh", 0xfc43, 0x8c00, "sh", |p| Some([0, p.high(), p.low(), p.byte_offset()])),
    zcb("c.zext.b", 0xfc7f, 0x9c61, "andi", in_place::<0xff>),
    zcb("c.sext.b", 0xfc7f, 0x9c65, "sext.b", in_place::<0>),
    zcb("c.zext.h", 0xfc7f, 0x9c69, "zext.h", in_place::<0>),
    zcb("c.sext.h", 0xfc7f, 0x9c6d, "sext.h", in_place::<0>),
    zcb("c.not", 0xfc7f, 0x9c75, "xori", in_place::<{ u32::MAX }>),
    zcb("c.mul", 0xfc63, 0x9c41, "mul", arithmetic),
];

/// What a 16-bit instruction stands for, if it is one.
pub(crate) fn expand(parcel: u32) -> Option<Expansion> {
    let found = ROWS.iter().find(|row| parcel & row.mask == row.bits)?;
    let [rd, rs1, rs2, imm] = (found.operands)(Parcel(parcel))?;
    Some(Expansion { name: found.name, any_of: found.any_of, row: found.row, rd, rs1, rs2, imm })
}
