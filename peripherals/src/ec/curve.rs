//! The curves, as constants.

use num_bigint::BigUint;
use serde::Deserialize;

/// A curve y² = x³ + ax + b of prime order over a prime field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Curve {
    /// The 256-bit Koblitz curve of SEC 2.
    #[default]
    Secp256k1,
}

#[derive(Clone, Debug)]
pub(super) struct Constants {
    pub p: BigUint,
    pub a: BigUint,
    pub b: BigUint,
    pub order: BigUint,
}

impl Curve {
    pub(super) fn constants(self) -> Constants {
        match self {
            Self::Secp256k1 => Constants::from_hex([
                "fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f",
                "0",
                "7",
                "fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141",
            ]),
        }
    }
}

impl Constants {
    /// From p, a, b and the order.
    pub fn from_hex(digits: [&str; 4]) -> Self {
        let [p, a, b, order] =
            digits.map(|hex| BigUint::parse_bytes(hex.as_bytes(), 16).expect("constants are hex"));
        Self { p, a, b, order }
    }

    pub fn coordinate_bytes(&self) -> usize {
        self.p.bits().div_ceil(8) as usize
    }

    pub fn scalar_bytes(&self) -> usize {
        self.order.bits().div_ceil(8) as usize
    }
}
