//! The curves y² + xy = x³ + ax² + b over GF(2¹⁶³), in affine coordinates.

use super::field::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Point {
    pub x: Element,
    pub y: Element,
}

impl Point {
    /// No curve has this point, because b is never zero.
    pub(super) const INFINITY: Self = Self { x: Element::ZERO, y: Element::ZERO };

    pub(super) fn negated(self) -> Self {
        Self { x: self.x, y: self.x + self.y }
    }
}

pub(super) struct Curve {
    pub a: Element,
    pub b: Element,
}

impl Curve {
    /// B-163 of FIPS 186-4.
    pub(super) fn b163() -> Self {
        let b = [2, 0x0a60_1907, 0xb8c9_53ca, 0x1481_eb10, 0x512f_7874, 0x4a32_05fd];
        Self { a: Element::ONE, b: Element::from_words(&b) }
    }

    /// Whether this is an elliptic curve, and the point is on it.
    pub(super) fn has(&self, point: Point) -> bool {
        let Point { x, y } = point;
        self.b != Element::ZERO
            && (point == Point::INFINITY || y * (y + x) == x * x * (x + self.a) + self.b)
    }

    pub(super) fn add(&self, p: Point, q: Point) -> Point {
        if p == Point::INFINITY {
            return q;
        }
        if q == Point::INFINITY {
            return p;
        }
        if p == q.negated() {
            return Point::INFINITY;
        }
        let slope = if p == q { p.x + p.y / p.x } else { (p.y + q.y) / (p.x + q.x) };
        let x = slope * slope + slope + p.x + q.x + self.a;
        Point { x, y: slope * (p.x + x) + x + p.y }
    }

    /// The bits of `scalar` are read as an integer.
    pub(super) fn multiply(&self, scalar: Element, point: Point) -> Point {
        (0..Element::BITS).rev().fold(Point::INFINITY, |sum, n| {
            let twice = self.add(sum, sum);
            if scalar.bit(n) { self.add(twice, point) } else { twice }
        })
    }
}
