//! RV32I.

use super::Class::{self, Alu, Shift};
use super::{Action, Eval, Format, Spec, r_type};
use crate::Width::{Byte, Half, Word};
use crate::{Ext, Width};

const I: &[Ext] = &[Ext::I];

const fn immediate(name: &'static str, bits: u32, eval: Eval) -> Spec {
    Spec::new(name, bits, I, Format::I, Alu, Action::Compute(eval))
}

const fn shift(name: &'static str, bits: u32, eval: Eval) -> Spec {
    Spec::new(name, bits, I, Format::Shift, Shift, Action::Compute(eval))
}

const fn branch(name: &'static str, bits: u32, taken: fn(u32, u32) -> bool) -> Spec {
    Spec::new(name, bits, I, Format::B, Class::Branch, Action::Branch(taken))
}

const fn load(name: &'static str, bits: u32, width: Width, extend: fn(u32) -> u32) -> Spec {
    Spec::new(name, bits, I, Format::I, Class::Load, Action::Load(width, extend))
}

const fn store(name: &'static str, bits: u32, width: Width) -> Spec {
    Spec::new(name, bits, I, Format::S, Class::Store, Action::Store(width))
}

#[inline]
fn less(a: u32, b: u32) -> bool {
    (a as i32) < b as i32
}

#[inline]
fn shift_arithmetic(a: u32, b: u32) -> u32 {
    (a as i32).wrapping_shr(b) as u32
}

pub(super) const ROWS: &[Spec] = &[
    r_type("add", 0x0000_0033, I, Alu, u32::wrapping_add),
    r_type("sub", 0x4000_0033, I, Alu, u32::wrapping_sub),
    r_type("sll", 0x0000_1033, I, Shift, u32::wrapping_shl),
    r_type("slt", 0x0000_2033, I, Alu, |a, b| less(a, b).into()),
    r_type("sltu", 0x0000_3033, I, Alu, |a, b| (a < b).into()),
    r_type("xor", 0x0000_4033, I, Alu, |a, b| a ^ b),
    r_type("srl", 0x0000_5033, I, Shift, u32::wrapping_shr),
    r_type("sra", 0x4000_5033, I, Shift, shift_arithmetic),
    r_type("or", 0x0000_6033, I, Alu, |a, b| a | b),
    r_type("and", 0x0000_7033, I, Alu, |a, b| a & b),
    immediate("addi", 0x0013, u32::wrapping_add),
    immediate("slti", 0x2013, |a, b| less(a, b).into()),
    immediate("sltiu", 0x3013, |a, b| (a < b).into()),
    immediate("xori", 0x4013, |a, b| a ^ b),
    immediate("ori", 0x6013, |a, b| a | b),
    immediate("andi", 0x7013, |a, b| a & b),
    shift("slli", 0x0000_1013, u32::wrapping_shl),
    shift("srli", 0x0000_5013, u32::wrapping_shr),
    shift("srai", 0x4000_5013, shift_arithmetic),
    Spec::new("lui", 0x37, I, Format::U, Alu, Action::Compute(|_, upper| upper)),
    Spec::new("auipc", 0x17, I, Format::U, Alu, Action::Auipc),
    Spec::new("jal", 0x6f, I, Format::J, Class::Jal, Action::Jal),
    Spec::new("jalr", 0x67, I, Format::I, Class::Jalr, Action::Jalr),
    branch("beq", 0x0063, |a, b| a == b),
    branch("bne", 0x1063, |a, b| a != b),
    branch("blt", 0x4063, less),
    branch("bge", 0x5063, |a, b| !less(a, b)),
    branch("bltu", 0x6063, |a, b| a < b),
    branch("bgeu", 0x7063, |a, b| a >= b),
    load("lb", 0x0003, Byte, |v| v as i8 as u32),
    load("lh", 0x1003, Half, |v| v as i16 as u32),
    load("lw", 0x2003, Word, |v| v),
    load("lbu", 0x4003, Byte, |v| v),
    load("lhu", 0x5003, Half, |v| v),
    store("sb", 0x0023, Byte),
    store("sh", 0x1023, Half),
    store("sw", 0x2023, Word),
];
