//! M and Zmmul.

use super::Class::{Div, Mul, MulHigh};
use super::{Spec, r_type};
use crate::Ext::{M, Zmmul};

#[inline]
fn signed(value: u32) -> i64 {
    (value as i32).into()
}

#[inline]
fn high(a: i64, b: i64) -> u32 {
    (a.wrapping_mul(b) >> 32) as u32
}

// Signed division is done in 64 bits, where its one overflow truncates to the specified result.
pub(super) const ROWS: &[Spec] = &[
    r_type("mul", 0x0200_0033, &[M, Zmmul], Mul, u32::wrapping_mul),
    r_type("mulh", 0x0200_1033, &[M, Zmmul], MulHigh, |a, b| high(signed(a), signed(b))),
    r_type("mulhsu", 0x0200_2033, &[M, Zmmul], MulHigh, |a, b| high(signed(a), b.into())),
    r_type("mulhu", 0x0200_3033, &[M, Zmmul], MulHigh, |a, b| high(a.into(), b.into())),
    r_type("div", 0x0200_4033, &[M], Div, |a, b| {
        signed(a).checked_div(signed(b)).unwrap_or(-1) as u32
    }),
    r_type("divu", 0x0200_5033, &[M], Div, |a, b| a.checked_div(b).unwrap_or(u32::MAX)),
    r_type("rem", 0x0200_6033, &[M], Div, |a, b| {
        signed(a).checked_rem(signed(b)).map_or(a, |rest| rest as u32)
    }),
    r_type("remu", 0x0200_7033, &[M], Div, |a, b| a.checked_rem(b).unwrap_or(a)),
];
