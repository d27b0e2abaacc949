//! Zba, Zbb, Zbc, Zbs, their relatives for cryptography, and Zicond.

use super::Class::{self, Bit, Clmul, Count, Permute, Rotate, Select};
use super::{Eval, Format, Spec, computing, r_type, unary};
use crate::Ext::{self, Zba, Zbb, Zbc, Zbkb, Zbkc, Zbkx, Zbs, Zicond};

const BOTH: &[Ext] = &[Zbb, Zbkb];

const fn amount(name: &'static str, bits: u32, any: &'static [Ext], class: Class, f: Eval) -> Spec {
    computing(name, bits, any, Format::Shift, class, f)
}

#[inline]
fn bit(index: u32) -> u32 {
    1 << (index & 31)
}

fn carryless(a: u32, b: u32) -> u64 {
    (0..32).fold(0, |product, at| product ^ (u64::from(a) * u64::from(b & 1 << at)))
}

/// Looks up each `BITS`-bit element of `indices` in `table`.
fn crossbar<const BITS: u32>(table: u32, indices: u32) -> u32 {
    let element = |word: u32, at: u32| word.checked_shr(at * BITS).unwrap_or(0) & ((1 << BITS) - 1);
    (0..32 / BITS).map(|at| element(table, element(indices, at)) << (at * BITS)).sum()
}

/// Exchanges the bits of `mask` with those `distance` above them.
fn exchange(word: u32, &(mask, distance): &(u32, u32)) -> u32 {
    let differing = (word ^ word >> distance) & mask;
    word ^ differing ^ differing << distance
}

/// The exchanges that interleave the halves of a word.
pub(crate) const SHUFFLE: [(u32, u32); 4] =
    [(0xff00, 8), (0x00f0_00f0, 4), (0x0c0c_0c0c, 2), (0x2222_2222, 1)];

pub(super) const ROWS: &[Spec] = &[
    r_type("sh1add", 0x2000_2033, &[Zba], Bit, |a, b| b.wrapping_add(a << 1)),
    r_type("sh2add", 0x2000_4033, &[Zba], Bit, |a, b| b.wrapping_add(a << 2)),
    r_type("sh3add", 0x2000_6033, &[Zba], Bit, |a, b| b.wrapping_add(a << 3)),
    r_type("andn", 0x4000_7033, BOTH, Bit, |a, b| a & !b),
    r_type("orn", 0x4000_6033, BOTH, Bit, |a, b| a | !b),
    r_type("xnor", 0x4000_4033, BOTH, Bit, |a, b| !(a ^ b)),
    r_type("min", 0x0a00_4033, &[Zbb], Bit, |a, b| (a as i32).min(b as i32) as u32),
    r_type("minu", 0x0a00_5033, &[Zbb], Bit, u32::min),
    r_type("max", 0x0a00_6033, &[Zbb], Bit, |a, b| (a as i32).max(b as i32) as u32),
    r_type("maxu", 0x0a00_7033, &[Zbb], Bit, u32::max),
    unary("clz", 0x6000_1013, &[Zbb], Count, |a, _| a.leading_zeros()),
    unary("ctz", 0x6010_1013, &[Zbb], Count, |a, _| a.trailing_zeros()),
    unary("cpop", 0x6020_1013, &[Zbb], Count, |a, _| a.count_ones()),
    unary("sext.b", 0x6040_1013, &[Zbb], Bit, |a, _| a as i8 as u32),
    unary("sext.h", 0x6050_1013, &[Zbb], Bit, |a, _| a as i16 as u32),
    // This is `pack` with x0, so it must come before that.
    unary("zext.h", 0x0800_4033, BOTH, Bit, |a, _| a & 0xffff),
    r_type("pack", 0x0800_4033, &[Zbkb], Bit, |a, b| a & 0xffff | b << 16),
    r_type("packh", 0x0800_7033, &[Zbkb], Bit, |a, b| a & 0xff | (b & 0xff) << 8),
    r_type("rol", 0x6000_1033, BOTH, Rotate, u32::rotate_left),
    r_type("ror", 0x6000_5033, BOTH, Rotate, u32::rotate_right),
    amount("rori", 0x6000_5013, BOTH, Rotate, u32::rotate_right),
    unary("orc.b", 0x2870_5013, &[Zbb], Permute, |a, _| {
        u32::from_le_bytes(a.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
    }),
    unary("rev8", 0x6980_5013, BOTH, Permute, |a, _| a.swap_bytes()),
    unary("brev8", 0x6870_5013, &[Zbkb], Permute, |a, _| a.reverse_bits().swap_bytes()),
    unary("zip", 0x08f0_1013, &[Zbkb], Permute, |a, _| SHUFFLE.iter().fold(a, exchange)),
    unary("unzip", 0x08f0_5013, &[Zbkb], Permute, |a, _| SHUFFLE.iter().rfold(a, exchange)),
    r_type("xperm4", 0x2800_2033, &[Zbkx], Permute, crossbar::<4>),
    r_type("xperm8", 0x2800_4033, &[Zbkx], Permute, crossbar::<8>),
    r_type("clmul", 0x0a00_1033, &[Zbc, Zbkc], Clmul, |a, b| carryless(a, b) as u32),
    r_type("clmulr", 0x0a00_2033, &[Zbc], Clmul, |a, b| (carryless(a, b) >> 31) as u32),
    r_type("clmulh", 0x0a00_3033, &[Zbc, Zbkc], Clmul, |a, b| (carryless(a, b) >> 32) as u32),
    r_type("bclr", 0x4800_1033, &[Zbs], Bit, |a, b| a & !bit(b)),
    r_type("bext", 0x4800_5033, &[Zbs], Bit, |a, b| a.wrapping_shr(b) & 1),
    r_type("binv", 0x6800_1033, &[Zbs], Bit, |a, b| a ^ bit(b)),
    r_type("bset", 0x2800_1033, &[Zbs], Bit, |a, b| a | bit(b)),
    amount("bclri", 0x4800_1013, &[Zbs], Bit, |a, b| a & !bit(b)),
    amount("bexti", 0x4800_5013, &[Zbs], Bit, |a, b| a.wrapping_shr(b) & 1),
    amount("binvi", 0x6800_1013, &[Zbs], Bit, |a, b| a ^ bit(b)),
    amount("bseti", 0x2800_1013, &[Zbs], Bit, |a, b| a | bit(b)),
    r_type("czero.eqz", 0x0e00_5033, &[Zicond], Select, |a, b| if b == 0 { 0 } else { a }),
    r_type("czero.nez", 0x0e00_7033, &[Zicond], Select, |a, b| if b == 0 { a } else { 0 }),
];
