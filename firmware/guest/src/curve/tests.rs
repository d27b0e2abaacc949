//! The textbook back end against `k256`, on edge values and on values from a hash.

use hex_literal::hex;
use sha2::{Digest, Sha256};

use super::rustcrypto::Secp256k1 as Reference;
use super::textbook::Secp256k1 as Textbook;
use super::{Affine, Curve, Integers, SECP256K1_G};

type Bytes = [u8; 32];

const P: Bytes = hex!("fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f");
const Q: Bytes = hex!("fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141");

/// Values at and beside 0, q and p, the largest, and eight others.
fn values() -> Vec<Bytes> {
    let mut values = vec![[0xff; 32]];
    for (mut value, offsets) in [([0; 32], [0, 1, 2]), (Q, [-1, 0, 1]), (P, [-1, 0, 1])] {
        let last = value[31];
        for offset in offsets {
            value[31] = last.wrapping_add_signed(offset);
            values.push(value);
        }
    }
    values.extend((0..8u8).map(|index| Bytes::from(Sha256::digest([index]))));
    values
}

/// Holds that a function gives the same on both back ends, for every pair of values.
fn agree<T: PartialEq + core::fmt::Debug>(
    textbook: fn(&Bytes, &Bytes) -> T,
    reference: fn(&Bytes, &Bytes) -> T,
) {
    for a in &values() {
        for b in &values() {
            assert_eq!(textbook(a, b), reference(a, b), "for {a:02x?} and {b:02x?}");
        }
    }
}

#[test]
fn scalars_agree() {
    fn run<C: Integers<Bytes = Bytes>>(a: &Bytes, b: &Bytes) -> [Option<Bytes>; 4] {
        let (x, y) = (C::reduce(a), C::reduce(b));
        let sum = C::sum(&C::integer(a), &C::integer(b));
        let product = C::modulo(&C::product(&sum, &C::integer(b)));
        [C::scalar(a), Some(C::negate(&x)), Some(C::mul_add(&x, &y, &x)), Some(product)]
            .map(|k| k.as_ref().map(C::scalar_bytes))
    }
    agree(run::<Textbook>, run::<Reference>);
}

/// The pairs include infinity, doubling, and a point with its negative.
#[test]
fn points_agree() {
    fn run<C: Curve<Bytes = Bytes>>(a: &Bytes, b: &Bytes) -> [Option<Affine<Bytes>>; 2] {
        let [p, q] = [a, b].map(|k| C::multiply(&C::reduce(k), &C::generator()));
        [C::affine(&p), C::affine(&C::add(&p, &q))]
    }
    agree(run::<Textbook>, run::<Reference>);
}

#[test]
fn square_roots_agree_and_are_even() {
    let mut found = 0;
    for x in &values() {
        let point = Textbook::lift(x).map(|p| Textbook::affine(&p).unwrap());
        assert_eq!(point, Reference::lift(x).map(|p| Reference::affine(&p).unwrap()));
        assert!(point.is_none_or(|p| p.is_even() && p.x == *x));
        found += usize::from(point.is_some());
    }
    assert!(0 < found && found < values().len());
}

#[test]
fn points_off_the_curve_are_refused() {
    fn run<C: Curve<Bytes = Bytes>>() {
        let mut one = [0; 32];
        one[31] = 1;
        let on_curve = C::affine(&C::lift(&one).unwrap()).unwrap();
        let mut p_plus_one = P;
        p_plus_one[31] += 1;

        assert!(C::point(&on_curve).is_some());
        assert!(C::point(&SECP256K1_G).is_some());
        assert!(C::point(&Affine { x: p_plus_one, ..on_curve }).is_none());
        assert!(C::point(&Affine { y: one, ..SECP256K1_G }).is_none());
        assert!(C::point(&Affine::ZERO).is_none());
    }
    run::<Textbook>();
    run::<Reference>();
}
