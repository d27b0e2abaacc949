//! The accelerator's arithmetic unit. It counts what it does, and that count is the latency.

use std::cell::Cell;

use num_bigint::BigUint;

/// The field operations that a command took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub multiplications: u64,
    pub additions: u64,
    pub comparisons: u64,
}

/// A residue x, held in Montgomery form as xR mod p.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Element(BigUint);

/// Arithmetic modulo an odd prime p. R is the first power of two above p.
#[derive(Clone, Debug)]
pub(super) struct Field {
    p: BigUint,
    /// R - 1.
    mask: BigUint,
    /// -1/p mod R.
    p_prime: BigUint,
    r_squared: BigUint,
    counts: Cell<Counts>,
}

impl Field {
    pub fn new(p: &BigUint) -> Self {
        let r = BigUint::from(1u8) << p.bits();
        Self {
            p: p.clone(),
            mask: &r - 1u8,
            p_prime: &r - p.modinv(&r).expect("p is odd"),
            r_squared: &r * &r % p,
            counts: Cell::default(),
        }
    }

    /// The operations since the last call.
    pub fn take_counts(&self) -> Counts {
        self.counts.take()
    }

    fn count(&self, kind: fn(&mut Counts) -> &mut u64) {
        let mut counts = self.counts.get();
        *kind(&mut counts) += 1;
        self.counts.set(counts);
    }

    fn reduce_once(&self, x: BigUint) -> Element {
        Element(if x >= self.p { x - &self.p } else { x })
    }

    fn montgomery(&self, x: &BigUint, y: &BigUint) -> Element {
        self.count(|counts| &mut counts.multiplications);
        let product = x * y;
        let quotient = ((&product & &self.mask) * &self.p_prime) & &self.mask;
        self.reduce_once((product + quotient * &self.p) >> self.p.bits())
    }

    /// A constant of the design, which is stored in Montgomery form and so costs nothing.
    pub fn constant(&self, x: &BigUint) -> Element {
        Element((x << self.p.bits()) % &self.p)
    }

    /// Converts an operand. Bits above the field's width are dropped.
    pub fn enter(&self, x: &BigUint) -> Element {
        self.montgomery(&(x & &self.mask), &self.r_squared)
    }

    /// Converts a result.
    pub fn leave(&self, x: &Element) -> BigUint {
        self.montgomery(&x.0, &1u8.into()).0
    }

    pub fn mul(&self, x: &Element, y: &Element) -> Element {
        self.montgomery(&x.0, &y.0)
    }

    pub fn add(&self, x: &Element, y: &Element) -> Element {
        self.count(|counts| &mut counts.additions);
        self.reduce_once(&x.0 + &y.0)
    }

    pub fn sub(&self, x: &Element, y: &Element) -> Element {
        self.count(|counts| &mut counts.additions);
        self.reduce_once(&x.0 + &self.p - &y.0)
    }

    pub fn is_below(&self, x: &BigUint, bound: &BigUint) -> bool {
        self.count(|counts| &mut counts.comparisons);
        x < bound
    }

    pub fn are_equal(&self, x: &Element, y: &Element) -> bool {
        self.count(|counts| &mut counts.comparisons);
        x == y
    }

    /// x^(p-2) by square and multiply: 1/x, or 0 for 0. The exponent is public.
    pub fn invert(&self, x: &Element) -> Element {
        let exponent = &self.p - 2u8;
        (0..exponent.bits() - 1).rev().fold(x.clone(), |power, bit| {
            let square = self.mul(&power, &power);
            if exponent.bit(bit) { self.mul(&square, x) } else { square }
        })
    }
}
