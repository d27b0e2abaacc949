//! GF(2¹⁶³), with the polynomial x¹⁶³ + x⁷ + x⁶ + x³ + 1.

use std::mem::swap;
use std::ops::{Add, Div, Mul};

/// A polynomial over GF(2), whose coefficient of xⁿ is bit n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Element {
    high: u64,
    low: u128,
}

const MODULUS: Element = Element { high: 1 << (Element::BITS - 128), low: 0xc9 };

impl Element {
    pub(super) const BITS: u32 = 163;
    pub(super) const ZERO: Self = Self { high: 0, low: 0 };
    pub(super) const ONE: Self = Self { high: 0, low: 1 };

    /// The low 163 bits of six words, most significant first.
    pub(super) fn from_words(words: &[u32; 6]) -> Self {
        Self {
            high: u64::from(words[0] & 7) << 32 | u64::from(words[1]),
            low: words[2..].iter().fold(0, |low, &word| low << 32 | u128::from(word)),
        }
    }

    pub(super) fn words(self) -> [u32; 6] {
        let [a, b, c, d] = [96, 64, 32, 0].map(|shift| (self.low >> shift) as u32);
        [(self.high >> 32) as u32, self.high as u32, a, b, c, d]
    }

    pub(super) fn bit(self, n: u32) -> bool {
        if n < 128 { self.low >> n & 1 != 0 } else { self.high >> (n - 128) & 1 != 0 }
    }

    fn times_x(self) -> Self {
        let shifted = Self { high: self.high << 1 | (self.low >> 127) as u64, low: self.low << 1 };
        if shifted.bit(Self::BITS) { shifted + MODULUS } else { shifted }
    }

    fn over_x(self) -> Self {
        let Self { high, low } = if self.bit(0) { self + MODULUS } else { self };
        Self { high: high >> 1, low: low >> 1 | u128::from(high) << 127 }
    }
}

impl Add for Element {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { high: self.high ^ other.high, low: self.low ^ other.low }
    }
}

impl Mul for Element {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        (0..Self::BITS).rev().fold(Self::ZERO, |product, n| {
            if other.bit(n) { product.times_x() + self } else { product.times_x() }
        })
    }
}

impl Div for Element {
    type Output = Self;

    /// By the binary Euclidean algorithm. Division by zero gives zero.
    fn div(self, divisor: Self) -> Self {
        // Each pair (n, m) keeps n × self = m × divisor, and `odd.0` stays odd.
        let (mut pair, mut odd) = ((divisor, self), (MODULUS, Self::ZERO));
        while pair.0 > Self::ONE {
            if pair.0.bit(0) {
                if pair.0 < odd.0 {
                    swap(&mut pair, &mut odd);
                }
                pair = (pair.0 + odd.0, pair.1 + odd.1);
            }
            pair = (pair.0.over_x(), pair.1.over_x());
        }
        if pair.0 == Self::ONE { pair.1 } else { Self::ZERO }
    }
}
