//! 256-bit integers and modular arithmetic, by the plainest methods.

use core::cmp::Ordering;

const LIMBS: usize = 8;

/// An unsigned integer. The least significant limb is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct U256([u32; LIMBS]);

/// The product of two [`U256`].
pub type U512 = [u32; 2 * LIMBS];

impl U256 {
    pub(super) const ZERO: Self = Self::small(0);
    pub(super) const ONE: Self = Self::small(1);

    pub(super) const fn small(value: u32) -> Self {
        Self([value, 0, 0, 0, 0, 0, 0, 0])
    }

    pub(super) const fn from_bytes(bytes: &[u8; 32]) -> Self {
        let mut limbs = [0; LIMBS];
        let mut index = 0;
        while index < LIMBS {
            limbs[LIMBS - 1 - index] = u32::from_be_bytes(bytes.as_chunks().0[index]);
            index += 1;
        }
        Self(limbs)
    }

    pub(super) fn to_bytes(self) -> [u8; 32] {
        let mut bytes = [0; 32];
        for (word, limb) in bytes.as_chunks_mut().0.iter_mut().zip(self.0.iter().rev()) {
            *word = limb.to_be_bytes();
        }
        bytes
    }

    pub(super) fn limbs(&self) -> &[u32] {
        &self.0
    }

    pub(super) fn is_odd(&self) -> bool {
        self.0[0] & 1 == 1
    }

    /// Adds, and returns the carry.
    pub(super) fn add(&mut self, other: &Self) -> bool {
        let mut carry = false;
        for (limb, other) in self.0.iter_mut().zip(&other.0) {
            (*limb, carry) = limb.carrying_add(*other, carry);
        }
        carry
    }

    /// Subtracts, and returns the borrow.
    fn subtract(&mut self, other: &Self) -> bool {
        let mut borrow = false;
        for (limb, other) in self.0.iter_mut().zip(&other.0) {
            (*limb, borrow) = limb.borrowing_sub(*other, borrow);
        }
        borrow
    }

    /// Shifts a bit in at the bottom, and returns the one that falls off the top.
    fn shift_left(&mut self, mut bit: bool) -> bool {
        for limb in &mut self.0 {
            (*limb, bit) = (*limb << 1 | u32::from(bit), *limb >> 31 == 1);
        }
        bit
    }

    /// Shifts a bit in at the top.
    fn shift_right(&mut self, mut bit: bool) {
        for limb in self.0.iter_mut().rev() {
            (*limb, bit) = (*limb >> 1 | u32::from(bit) << 31, *limb & 1 == 1);
        }
    }

    /// Schoolbook multiplication.
    pub(super) fn multiply(&self, other: &Self) -> U512 {
        let mut product = [0; 2 * LIMBS];
        for (i, a) in self.0.iter().enumerate() {
            let mut carry = 0;
            for (j, b) in other.0.iter().enumerate() {
                (product[i + j], carry) = a.carrying_mul_add(*b, product[i + j], carry);
            }
            product[i + LIMBS] = carry;
        }
        product
    }
}

impl Ord for U256 {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.iter().rev().cmp(other.0.iter().rev())
    }
}

impl PartialOrd for U256 {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The bits of an integer, from the most significant.
pub(super) fn bits(limbs: &[u32]) -> impl Iterator<Item = bool> {
    (0..32 * limbs.len()).rev().map(|index| limbs[index / 32] >> (index % 32) & 1 == 1)
}

/// An odd prime. Operands are below it, and so are results.
pub(super) struct Modulus(pub U256);

impl Modulus {
    /// The integer with this value, if it is below the modulus.
    pub fn element(&self, bytes: &[u8; 32]) -> Option<U256> {
        Some(U256::from_bytes(bytes)).filter(|value| *value < self.0)
    }

    /// The remainder of an integer of any length, by long division, one bit at a time.
    pub fn reduce(&self, limbs: &[u32]) -> U256 {
        let mut remainder = U256::ZERO;
        for bit in bits(limbs) {
            if remainder.shift_left(bit) || remainder >= self.0 {
                remainder.subtract(&self.0);
            }
        }
        remainder
    }

    pub fn add(&self, a: &U256, b: &U256) -> U256 {
        let mut sum = *a;
        if sum.add(b) || sum >= self.0 {
            sum.subtract(&self.0);
        }
        sum
    }

    pub fn subtract(&self, a: &U256, b: &U256) -> U256 {
        let mut difference = *a;
        if difference.subtract(b) {
            difference.add(&self.0);
        }
        difference
    }

    pub fn multiply(&self, a: &U256, b: &U256) -> U256 {
        self.reduce(&a.multiply(b))
    }

    /// Square and multiply.
    pub fn power(&self, base: &U256, exponent: &U256) -> U256 {
        bits(exponent.limbs()).fold(U256::ONE, |power, bit| {
            let square = self.multiply(&power, &power);
            if bit { self.multiply(&square, base) } else { square }
        })
    }

    /// 1/a by the binary extended Euclidean algorithm. `a` is not zero.
    pub fn invert(&self, a: &U256) -> U256 {
        // Throughout, a·x = u and a·y = v.
        let (mut u, mut x) = (*a, U256::ONE);
        let (mut v, mut y) = (self.0, U256::ZERO);
        loop {
            self.halve_until_odd(&mut u, &mut x);
            self.halve_until_odd(&mut v, &mut y);
            match u.cmp(&v) {
                Ordering::Equal => return x, // Both are the greatest common divisor, 1.
                Ordering::Greater => {
                    u.subtract(&v);
                    x = self.subtract(&x, &y);
                }
                Ordering::Less => {
                    v.subtract(&u);
                    y = self.subtract(&y, &x);
                }
            }
        }
    }

    fn halve_until_odd(&self, value: &mut U256, factor: &mut U256) {
        while !value.is_odd() {
            value.shift_right(false);
            let carry = factor.is_odd() && factor.add(&self.0);
            factor.shift_right(carry);
        }
    }
}
