//! The fixed sequences of field operations that the accelerator runs.
//!
//! Which operations run depends only on the curve, never on an operand, so long as the operands
//! pass their checks. Choosing between two registers is free.

use num_bigint::BigUint;

use super::Failure;
use super::curve::Constants;
use super::field::{Counts, Element, Field};

/// A point (X : Y : Z) in projective coordinates. Infinity is (0 : 1 : 0).
struct Point([Element; 3]);

/// Point arithmetic on one curve, from bytes to bytes.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub curve: Constants,
    field: Field,
    one: Element,
    /// None where a is 0: its terms are then left out of the schedule.
    a: Option<Element>,
    b: Element,
    three_b: Element,
}

impl Schedule {
    pub fn new(curve: Constants) -> Self {
        let field = Field::new(&curve.p);
        Self {
            one: field.constant(&1u8.into()),
            a: (curve.a != BigUint::ZERO).then(|| field.constant(&curve.a)),
            b: field.constant(&curve.b),
            three_b: field.constant(&(&curve.b * 3u8)),
            field,
            curve,
        }
    }

    /// The field operations since the last call.
    pub fn take_counts(&self) -> Counts {
        self.field.take_counts()
    }

    /// A Montgomery ladder over every bit of the order's width.
    pub fn multiply(&self, scalar: &[u8], point: &[u8]) -> Result<Vec<u8>, Failure> {
        let scalar = BigUint::from_bytes_be(scalar);
        let in_range = self.field.is_below(&scalar, &self.curve.order);
        let mut pair = [self.infinity(), self.decode(point)?];
        if !in_range {
            return Err(Failure::ScalarTooLarge);
        }
        for bit in (0..self.curve.order.bits()).rev() {
            let bit = usize::from(scalar.bit(bit));
            pair[1 - bit] = self.sum(&pair[0], &pair[1]);
            pair[bit] = self.sum(&pair[bit], &pair[bit]);
        }
        Ok(self.encode(&pair[0]))
    }

    pub fn add(&self, p: &[u8], q: &[u8]) -> Result<Vec<u8>, Failure> {
        let (p, q) = (self.decode(p), self.decode(q));
        Ok(self.encode(&self.sum(&p?, &q?)))
    }

    fn infinity(&self) -> Point {
        Point([Element::default(), self.one.clone(), Element::default()])
    }

    /// Checks x‖y. All zeros, which is on no curve with b ≠ 0, is infinity.
    fn decode(&self, bytes: &[u8]) -> Result<Point, Failure> {
        let f = &self.field;
        let (x, y) = bytes.split_at(self.curve.coordinate_bytes());
        let [x, y] = [x, y].map(BigUint::from_bytes_be);
        let reduced = f.is_below(&x, &self.curve.p) & f.is_below(&y, &self.curve.p);
        let (x, y) = (f.enter(&x), f.enter(&y));
        let zero = Element::default();
        let infinite = f.are_equal(&x, &zero) & f.are_equal(&y, &zero);

        let mut slope = f.mul(&x, &x);
        if let Some(a) = &self.a {
            slope = f.add(&slope, a);
        }
        let on_curve = f.are_equal(&f.mul(&y, &y), &f.add(&f.mul(&slope, &x), &self.b));
        if reduced && infinite {
            Ok(self.infinity())
        } else if reduced && on_curve {
            Ok(Point([x, y, self.one.clone()]))
        } else {
            Err(Failure::NotOnCurve)
        }
    }

    /// Gives x‖y. Infinity comes out as zeros, since the inverse of 0 does.
    fn encode(&self, Point([x, y, z]): &Point) -> Vec<u8> {
        let f = &self.field;
        let z_inverse = f.invert(z);
        let coordinate = |projective| {
            let mut bytes = f.leave(&f.mul(projective, &z_inverse)).to_bytes_le();
            bytes.resize(self.curve.coordinate_bytes(), 0);
            bytes.into_iter().rev()
        };
        coordinate(x).chain(coordinate(y)).collect()
    }

    /// The complete addition law for curves of odd order: right for any two points, whether they
    /// are equal, opposite or infinite.
    fn sum(&self, Point(p): &Point, Point(q): &Point) -> Point {
        let f = &self.field;
        let like = [0, 1, 2].map(|i| f.mul(&p[i], &q[i]));
        // xy is X1·Y2 + X2·Y1, and so on, at one multiplication each.
        let [xy, xz, yz] = [(0, 1), (0, 2), (1, 2)].map(|(i, j)| {
            let all = f.mul(&f.add(&p[i], &p[j]), &f.add(&q[i], &q[j]));
            f.sub(&all, &f.add(&like[i], &like[j]))
        });
        let [xx, yy, zz] = like;

        let mut u = f.mul(&self.three_b, &zz);
        let mut v = f.mul(&self.three_b, &xz);
        let mut w = f.add(&f.add(&xx, &xx), &xx);
        if let Some(a) = &self.a {
            let a_zz = f.mul(a, &zz);
            u = f.add(&u, &f.mul(a, &xz));
            v = f.add(&v, &f.mul(a, &f.sub(&xx, &a_zz)));
            w = f.add(&w, &a_zz);
        }
        let (plus, minus) = (f.add(&yy, &u), f.sub(&yy, &u));
        Point([
            f.sub(&f.mul(&xy, &minus), &f.mul(&yz, &v)),
            f.add(&f.mul(&plus, &minus), &f.mul(&w, &v)),
            f.add(&f.mul(&yz, &plus), &f.mul(&xy, &w)),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key pair of RFC 6979, A.2.5.
    #[test]
    fn the_schedule_serves_a_curve_whose_a_is_not_zero() {
        let p256 = Schedule::new(Constants::from_hex([
            "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff",
            "ffffffff00000001000000000000000000000000fffffffffffffffffffffffc",
            "5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604b",
            "ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551",
        ]));
        let [private, generator, public] = [
            "c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721",
            "6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296\
             4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5",
            "60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6\
             7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299",
        ]
        .map(|digits| hex::decode(digits).unwrap());
        assert_eq!(p256.multiply(&private, &generator), Ok(public));
    }
}
