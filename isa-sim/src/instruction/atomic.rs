//! A: Zaamo and Zalrsc.

use super::{Action, Class, Eval, Format, Spec};
use crate::Ext::{A, Zaamo, Zalrsc};

/// The aq and rl bits, which mean nothing to the behaviour of a single hart.
const ORDERING: u32 = 0x0600_0000;

const fn amo(name: &'static str, bits: u32, eval: Eval) -> Spec {
    Spec::new(name, bits, &[A, Zaamo], Format::R, Class::Amo, Action::Amo(eval)).ignoring(ORDERING)
}

const fn reserved(name: &'static str, bits: u32, format: Format, class: Class, to: Action) -> Spec {
    Spec::new(name, bits, &[A, Zalrsc], format, class, to).ignoring(ORDERING)
}

pub(super) const ROWS: &[Spec] = &[
    reserved("lr.w", 0x1000_202f, Format::Unary, Class::LoadReserved, Action::LoadReserved),
    reserved("sc.w", 0x1800_202f, Format::R, Class::StoreConditional, Action::StoreConditional),
    amo("amoadd.w", 0x0000_202f, u32::wrapping_add),
    amo("amoswap.w", 0x0800_202f, |_, b| b),
    amo("amoxor.w", 0x2000_202f, |a, b| a ^ b),
    amo("amoor.w", 0x4000_202f, |a, b| a | b),
    amo("amoand.w", 0x6000_202f, |a, b| a & b),
    amo("amomin.w", 0x8000_202f, |a, b| (a as i32).min(b as i32) as u32),
    amo("amomax.w", 0xa000_202f, |a, b| (a as i32).max(b as i32) as u32),
    amo("amominu.w", 0xc000_202f, u32::min),
    amo("amomaxu.w", 0xe000_202f, u32::max),
];
