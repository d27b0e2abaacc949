//! How long the functional units take, on every kind of pipeline.
//!
//! A [`Latency`] is at most 200 and operands add at most 30, so every result fits a byte.

use std::hint::select_unpredictable;

use serde::Deserialize;

use super::core::{Kind, Latency, Params};
use crate::instruction::{Class, Insn, row};
use crate::{Cause, Ext};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Shift {
    pub kind: Shifter,
    /// The cycles of a shift by 0.
    pub latency: Latency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shifter {
    /// Any amount at once.
    #[default]
    Barrel,
    /// A bit in each cycle, the first included.
    Serial,
    /// Four bits in each further cycle, then one.
    TwoStep,
}

impl Shift {
    fn latency(&self, amount: u32) -> u8 {
        let n = (amount & 31) as u8;
        self.latency.0
            + match self.kind {
                Shifter::Barrel => 0,
                Shifter::Serial => n.saturating_sub(1),
                Shifter::TwoStep => n / 4 + n % 4,
            }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Mul {
    pub latency: Latency,
    /// For `mulh`, `mulhsu` and `mulhu`, if that differs.
    pub high_latency: Option<Latency>,
    /// It stops when the rest of rs2 is zero.
    pub early_out: bool,
    /// Whether the three `mulh` do so too. They do unless this says otherwise.
    pub high_early_out: Option<bool>,
    /// The steps that it takes even for a shorter rs2.
    pub min_steps: u8,
    /// The soonest that it can stop early.
    pub min_latency: Option<Latency>,
    /// It takes a new multiplication in every cycle.
    pub pipelined: bool,
}

impl Mul {
    fn latency(&self, is_high: bool, b: u32) -> u8 {
        let full = self.high_latency.filter(|_| is_high).unwrap_or(self.latency);
        let steps = bits(b).max(self.min_steps.into());
        if self.stops_early(is_high) { cut_short(full, self.min_latency, steps) } else { full.0 }
    }

    fn stops_early(&self, is_high: bool) -> bool {
        self.early_out && !(is_high && self.high_early_out == Some(false))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Div {
    pub latency: Latency,
    /// When the divisor is zero, if that differs.
    pub zero_latency: Option<Latency>,
    /// Negating the operands takes a cycle, and so does negating the result.
    pub sign_cycles: bool,
    /// A negative dividend takes a cycle, as in Hazard3.
    pub dividend_sign_cycle: bool,
    pub early_out: EarlyOut,
    /// The soonest that it can stop early.
    pub min_latency: Option<Latency>,
}

/// Which of its 32 steps a divider takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EarlyOut {
    /// All.
    #[default]
    None,
    /// One for each leading zero or repeated sign bit of the divisor, as in CV32E40P.
    Divisor,
    /// One for each bit that the quotient can have, given the lengths of both operands.
    Quotient,
}

impl Div {
    /// Whether its time depends on more than whether the divisor is 0.
    pub fn depends_on_operands(&self) -> bool {
        self.sign_cycles || self.dividend_sign_cycle || self.early_out != EarlyOut::None
    }

    /// Whether the length of a negative operand is that of its complement, and not of its negation.
    #[allow(dead_code, reason = "some hosts have no compiler")]
    pub fn counts_sign_bits(&self) -> bool {
        self.early_out == EarlyOut::Divisor
    }

    /// The operands decide no host branch here, since the host would mispredict it.
    #[inline(always)]
    pub fn latency(&self, insn: &Insn, a: u32, b: u32) -> u8 {
        if let (0, Some(latency)) = (b, self.zero_latency) {
            return latency.0;
        }
        let signed = insn.is_any(const { [row("div"), row("rem")] });
        let is_remainder = insn.is_any(const { [row("rem"), row("remu")] });
        let [a_negative, b_negative] = [a, b].map(|x| signed & (x >> 31 != 0));
        let length = |x: u32, negative| bits(select_unpredictable(negative, x.wrapping_neg(), x));
        let steps = match self.early_out {
            EarlyOut::Divisor => {
                select_unpredictable(b_negative, !b, b).leading_zeros() - u32::from(b_negative)
            }
            EarlyOut::Quotient if b != 0 => {
                (length(a, a_negative) + 1).saturating_sub(length(b, b_negative))
            }
            EarlyOut::Quotient | EarlyOut::None => 32,
        };
        let negates = (a_negative != (b_negative & !is_remainder)) & (is_remainder | (b != 0));
        let signs = u8::from(a_negative | b_negative) + u8::from(negates);
        cut_short(self.latency, self.min_latency, steps)
            + if self.sign_cycles { signs } else { 0 }
            + u8::from(self.dividend_sign_cycle & a_negative)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Bitmanip {
    pub latency: Latency,
    /// Without it, rotations go through the shifter.
    pub rotate_latency: Option<Latency>,
    pub count_latency: Latency,
    pub permute_latency: Latency,
    /// Without it, that of the longest `mul`.
    pub clmul_latency: Option<Latency>,
    pub czero_latency: Latency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Crypto {
    pub aes_latency: Latency,
    pub sha2_latency: Latency,
    pub sm3_latency: Latency,
    pub sm4_latency: Latency,
}

fn bits(x: u32) -> u32 {
    32 - x.leading_zeros()
}

/// The latency of a unit that takes only `steps` of the 32 that make up its `full` latency.
/// A core whose `least` is above that is refused when it is read.
fn cut_short(full: Latency, least: Option<Latency>, steps: u32) -> u8 {
    let least = least.map_or(full.0.saturating_sub(32).max(1), |least| least.0);
    least + (u32::from(full.0 - least) * steps).div_ceil(32) as u8
}

impl Params {
    /// Whether Ibex's mode for constant time is on. Zkt turns it on, since that is how Ibex keeps
    /// Zkt's promise. It goes further, to divisions and branches.
    pub fn is_data_independent(&self) -> bool {
        self.data_independent_timing || self.constant_time && self.pipeline == Kind::TwoStage
    }

    /// Whether the instruction takes as long as with the slowest operands. Zkt exempts division.
    fn hides_operands(&self, insn: &Insn) -> bool {
        self.is_data_independent() || self.constant_time && insn.class != Class::Div
    }

    /// The cycles that the instruction's unit needs for the operands `a` and `b`.
    pub fn latency(&self, insn: &Insn, a: u32, b: u32) -> u8 {
        let (bitmanip, crypto) = (&self.bitmanip, &self.crypto);
        let hidden = self.hides_operands(insn) && insn.spec().format.has_rs2();
        let b = if hidden { u32::MAX } else { b };
        match insn.class {
            Class::Shift => self.shift.latency(b),
            Class::Rotate => bitmanip.rotate_latency.map_or(self.shift.latency(b), |own| own.0),
            Class::Bit => bitmanip.latency.0,
            Class::Count => bitmanip.count_latency.0,
            Class::Permute => bitmanip.permute_latency.0,
            Class::Clmul => bitmanip.clmul_latency.unwrap_or(self.mul.latency).0,
            Class::Select => bitmanip.czero_latency.0,
            Class::Aes => crypto.aes_latency.0,
            Class::Sha2 => crypto.sha2_latency.0,
            Class::Sm3 => crypto.sm3_latency.0,
            Class::Sm4 => crypto.sm4_latency.0,
            Class::Mul | Class::MulHigh => self.mul.latency(insn.class == Class::MulHigh, b),
            Class::Div if hidden => self.div.latency.0 + 2 * u8::from(self.div.sign_cycles),
            Class::Div => self.div.latency(insn, a, b),
            Class::Defined => self.custom.definition(insn).latency,
            _ => 1,
        }
    }

    /// Whether the extension makes the core slower than its file says. Only Zkt can.
    pub fn is_slowed_by(&self, ext: Ext) -> bool {
        ext == Ext::Zkt
            && self.constant_time
            && (self.is_data_independent()
                || self.mul.early_out
                || self.shift.kind != Shifter::Barrel)
    }

    /// Whether it is a division that seldom takes the same time twice.
    pub fn is_timed_division(&self, insn: &Insn) -> bool {
        insn.class == Class::Div && self.latency_varies(insn) && self.div.depends_on_operands()
    }

    /// Whether [`Self::latency`] depends on the values in registers.
    pub fn latency_varies(&self, insn: &Insn) -> bool {
        let div = &self.div;
        match insn.class {
            _ if self.hides_operands(insn) => false,
            Class::Rotate if self.bitmanip.rotate_latency.is_some() => false,
            Class::Shift | Class::Rotate => {
                self.shift.kind != Shifter::Barrel && insn.spec().format.has_rs2()
            }
            Class::Mul | Class::MulHigh => self.mul.stops_early(insn.class == Class::MulHigh),
            Class::Div => div.zero_latency.is_some() || div.depends_on_operands(),
            _ => false,
        }
    }
}

/// The cause of a unit's cycles beyond the first.
pub(super) fn cause(class: Class) -> Cause {
    match class {
        Class::Mul | Class::MulHigh | Class::Clmul => Cause::Multiply,
        Class::Div => Cause::Divide,
        _ => Cause::Execution,
    }
}
