//! How long the functional units take, on every kind of pipeline.

use serde::Deserialize;

use super::core::{Latency, Params};
use crate::Cause;
use crate::instruction::{Class, Insn};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Mul {
    pub latency: Latency,
    /// For `mulh`, `mulhsu` and `mulhu`.
    pub high_latency: Latency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Div {
    pub latency: Latency,
    /// When the divisor is zero, if that differs.
    pub zero_latency: Option<Latency>,
    /// Negating the operands takes a cycle, and so does negating the result.
    pub sign_cycles: bool,
}

impl Div {
    fn latency(&self, insn: &Insn, a: u32, b: u32) -> u8 {
        if let (0, Some(latency)) = (b, self.zero_latency) {
            return latency.0;
        }
        let signed = insn.word >> 12 & 1 == 0;
        let is_remainder = insn.word >> 13 & 1 != 0;
        let [a_negative, b_negative] = [a, b].map(|x| signed && self.sign_cycles && x >> 31 != 0);
        let negates = if is_remainder { a_negative } else { a_negative != b_negative && b != 0 };
        self.latency.0 + u8::from(a_negative || b_negative) + u8::from(negates)
    }
}

impl Params {
    /// The cycles that the instruction's unit needs for the operands `a` and `b`.
    pub fn latency(&self, insn: &Insn, a: u32, b: u32) -> u8 {
        match insn.class {
            Class::Mul => self.mul.latency.0,
            Class::MulHigh => self.mul.high_latency.0,
            Class::Div => self.div.latency(insn, a, b),
            _ => 1,
        }
    }

    /// Whether [`Self::latency`] depends on the values in registers.
    pub fn latency_varies(&self, insn: &Insn) -> bool {
        insn.class == Class::Div && (self.div.zero_latency.is_some() || self.div.sign_cycles)
    }
}

/// The cause of a unit's cycles beyond the first.
pub(super) fn cause(class: Class) -> Cause {
    match class {
        Class::Mul | Class::MulHigh => Cause::Multiply,
        Class::Div => Cause::Divide,
        _ => Cause::Execution,
    }
}
