//! The scalar instructions for AES, SHA-2, SM3 and SM4.

use super::Class::{self, Aes, Sha2, Sm3, Sm4};
use super::{Eval, Format, Spec, computing, r_type, unary};
use crate::Ext::{self, Zknd, Zkne, Zknh, Zksed, Zksh};

/// The polynomials of the two ciphers' fields, without x^8.
const AES_FIELD: u8 = 0x1b;
const SM4_FIELD: u8 = 0xf5;

#[inline]
const fn multiply(mut a: u8, mut b: u8, field: u8) -> u8 {
    let mut product = 0;
    while b != 0 {
        product ^= a * (b & 1);
        (a, b) = (a << 1 ^ (field * (a >> 7)), b >> 1);
    }
    product
}

/// x^254, which is the inverse of anything but 0.
const fn invert(mut x: u8, field: u8) -> u8 {
    let (mut power, mut squarings) = (1, 0);
    while squarings < 7 {
        x = multiply(x, x, field);
        (power, squarings) = (multiply(power, x, field), squarings + 1);
    }
    power
}

/// A circulant matrix times `x`, plus a constant. Multiplying modulo x^8 + 1 is just that.
const fn affine(x: u8, column: u8, constant: u8) -> u8 {
    multiply(x, column, 1) ^ constant
}

/// The S-box of AES, its inverse, and the S-box of SM4.
static BOXES: [[u8; 256]; 3] = {
    let (mut boxes, mut x) = ([[0; 256]; 3], 0);
    while x < 256 {
        let forward = affine(invert(x as u8, AES_FIELD), 0x1f, 0x63);
        (boxes[0][x], boxes[1][forward as usize]) = (forward, x as u8);
        boxes[2][x] = affine(invert(affine(x as u8, 0xcb, 0xd3), SM4_FIELD), 0xcb, 0xd3);
        x += 1;
    }
    boxes
};

#[inline]
fn mix(byte: u8, column: [u8; 4]) -> u32 {
    u32::from_le_bytes(column.map(|factor| multiply(byte, factor, AES_FIELD)))
}

#[inline]
fn rotations(word: u32, left: &[u32]) -> u32 {
    left.iter().fold(word, |sum, &amount| sum ^ word.rotate_left(amount))
}

/// SM4 is defined on big-endian words, and the instructions take them as `lw` loads them.
#[inline]
fn sm4_linear(byte: u8, left: &[u32]) -> u32 {
    rotations(u32::from(byte) << 24, left).swap_bytes()
}

const fn by_byte(
    name: &'static str,
    bits: u32,
    any: &'static [Ext],
    class: Class,
    f: Eval,
) -> Spec {
    computing(name, bits, any, Format::ByteSelect, class, f)
}

/// Passes byte `BS` of `b` through a box and a linear map, and adds that to `a` in its place.
#[inline]
fn round<const BS: u32>(a: u32, b: u32, sbox: usize, linear: impl Fn(u8) -> u32) -> u32 {
    a ^ linear(BOXES[sbox][(b >> (8 * BS)) as usize & 0xff]).rotate_left(8 * BS)
}

/// The instructions that work on byte `BS`, which is in their top two bits.
pub(super) const fn ciphers<const BS: u32>() -> [Spec; 6] {
    [
        by_byte("aes32esi", BS << 30 | 0x2200_0033, &[Zkne], Aes, |a, b| {
            round::<BS>(a, b, 0, u32::from)
        }),
        by_byte("aes32esmi", BS << 30 | 0x2600_0033, &[Zkne], Aes, |a, b| {
            round::<BS>(a, b, 0, |x| mix(x, [2, 1, 1, 3]))
        }),
        by_byte("aes32dsi", BS << 30 | 0x2a00_0033, &[Zknd], Aes, |a, b| {
            round::<BS>(a, b, 1, u32::from)
        }),
        by_byte("aes32dsmi", BS << 30 | 0x2e00_0033, &[Zknd], Aes, |a, b| {
            round::<BS>(a, b, 1, |x| mix(x, [14, 9, 13, 11]))
        }),
        by_byte("sm4ed", BS << 30 | 0x3000_0033, &[Zksed], Sm4, |a, b| {
            round::<BS>(a, b, 2, |x| sm4_linear(x, &[2, 10, 18, 24]))
        }),
        by_byte("sm4ks", BS << 30 | 0x3400_0033, &[Zksed], Sm4, |a, b| {
            round::<BS>(a, b, 2, |x| sm4_linear(x, &[13, 23]))
        }),
    ]
}

const fn sha256(name: &'static str, bits: u32, eval: Eval) -> Spec {
    unary(name, bits, &[Zknh], Sha2, eval)
}

const fn sha512(name: &'static str, bits: u32, eval: Eval) -> Spec {
    r_type(name, bits, &[Zknh], Sha2, eval)
}

pub(super) const HASHES: &[Spec] = &[
    sha256("sha256sum0", 0x1000_1013, |a, _| {
        a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22)
    }),
    sha256("sha256sum1", 0x1010_1013, |a, _| {
        a.rotate_right(6) ^ a.rotate_right(11) ^ a.rotate_right(25)
    }),
    sha256("sha256sig0", 0x1020_1013, |a, _| a.rotate_right(7) ^ a.rotate_right(18) ^ a >> 3),
    sha256("sha256sig1", 0x1030_1013, |a, _| a.rotate_right(17) ^ a.rotate_right(19) ^ a >> 10),
    sha512("sha512sum0r", 0x5000_0033, |a, b| {
        a << 25 ^ a << 30 ^ a >> 28 ^ b >> 7 ^ b >> 2 ^ b << 4
    }),
    sha512("sha512sum1r", 0x5200_0033, |a, b| {
        a << 23 ^ a >> 14 ^ a >> 18 ^ b >> 9 ^ b << 18 ^ b << 14
    }),
    sha512("sha512sig0l", 0x5400_0033, |a, b| {
        a >> 1 ^ a >> 7 ^ a >> 8 ^ b << 31 ^ b << 25 ^ b << 24
    }),
    sha512("sha512sig0h", 0x5c00_0033, |a, b| a >> 1 ^ a >> 7 ^ a >> 8 ^ b << 31 ^ b << 24),
    sha512("sha512sig1l", 0x5600_0033, |a, b| {
        a << 3 ^ a >> 6 ^ a >> 19 ^ b >> 29 ^ b << 26 ^ b << 13
    }),
    sha512("sha512sig1h", 0x5e00_0033, |a, b| a << 3 ^ a >> 6 ^ a >> 19 ^ b >> 29 ^ b << 13),
    unary("sm3p0", 0x1080_1013, &[Zksh], Sm3, |a, _| rotations(a, &[9, 17])),
    unary("sm3p1", 0x1090_1013, &[Zksh], Sm3, |a, _| rotations(a, &[15, 23])),
];
