//! The seven operations: their operands, results and cycles.

use aes::Aes128;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use rvcost_isa_sim::Cycle;

use super::curve::{Curve, Point};
use super::field::Element;

/// Bit 191 of a value, in its first word: the sign in `p_x`, and a in `c`.
const TOP: u32 = 1 << 31;

/// Why an operation has no result.
pub(super) enum Refusal {
    Operand,
    NoKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Multiply { custom: bool },
    Add { custom: bool },
    KeySchedule,
    Encrypt,
    Decrypt,
}

impl Operation {
    /// From the pins `mode` (bit 2) and `oper`. One setting is reserved.
    pub(super) fn from_pins(pins: u32) -> Option<Self> {
        match pins {
            0 | 1 => Some(Self::Multiply { custom: pins == 1 }),
            2 | 3 => Some(Self::Add { custom: pins == 3 }),
            4 => Some(Self::KeySchedule),
            5 => Some(Self::Encrypt),
            6 => Some(Self::Decrypt),
            _ => None,
        }
    }

    pub(super) fn words_in(self) -> usize {
        match self {
            Self::Multiply { custom } => 6 * (3 + usize::from(custom)),
            Self::Add { custom } => 6 * (4 + usize::from(custom)),
            Self::KeySchedule | Self::Encrypt | Self::Decrypt => 4,
        }
    }

    /// The key schedule has no result, but is acknowledged like one word.
    pub(super) fn words_out(self) -> usize {
        match self {
            Self::Multiply { .. } | Self::Add { .. } => 12,
            Self::KeySchedule => 1,
            Self::Encrypt | Self::Decrypt => 4,
        }
    }

    /// The paper's figures.
    pub(super) fn cycles(self) -> Cycle {
        match self {
            Self::Multiply { .. } => 171_070,
            Self::Add { .. } => 2_174,
            Self::KeySchedule => 53,
            Self::Encrypt | Self::Decrypt => 117,
        }
    }

    /// `words` has the length [`Self::words_in`].
    pub(super) fn run(self, words: &[u32], key: &mut Option<Aes128>) -> Result<Vec<u32>, Refusal> {
        let mut block = aes::Block::from_fn(|n| words[n / 4].to_be_bytes()[n % 4]);
        match self {
            Self::Multiply { custom } | Self::Add { custom } => {
                let Point { x, y } = self.on_curve(words.as_chunks().0, custom)?;
                return Ok([x.words(), y.words()].concat());
            }
            Self::KeySchedule => {
                *key = Some(Aes128::new(&block));
                return Ok(vec![0]);
            }
            Self::Encrypt => key.as_ref().ok_or(Refusal::NoKey)?.encrypt_block(&mut block),
            Self::Decrypt => key.as_ref().ok_or(Refusal::NoKey)?.decrypt_block(&mut block),
        }
        Ok(block.0.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect())
    }

    fn on_curve(self, values: &[[u32; 6]], custom: bool) -> Result<Point, Refusal> {
        let last = values.len() - 1;
        let value = |n: usize| Element::from_words(&values[n]);
        let top = |n: usize| values[n][0] & TOP != 0;
        let is_padded = |n: usize| {
            let flag = if n == 0 || custom && n == last { TOP } else { 0 };
            values[n][0] & !flag == value(n).words()[0]
        };
        if !(0..=last).all(is_padded) {
            return Err(Refusal::Operand);
        }
        let curve = if custom {
            Curve { a: if top(last) { Element::ONE } else { Element::ZERO }, b: value(last) }
        } else {
            Curve::b163()
        };
        let point = |n: usize| {
            let point = Point { x: value(n), y: value(n + 1) };
            curve.has(point).then_some(point).ok_or(Refusal::Operand)
        };
        let p = if top(0) { point(0)?.negated() } else { point(0)? };
        match self {
            Self::Add { .. } => Ok(curve.add(p, point(2)?)),
            _ => Ok(curve.multiply(value(2), p)),
        }
    }
}
