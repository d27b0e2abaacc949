//! The `k256` crate, without its precomputed tables.

use k256::elliptic_curve::bigint::{U256, U512};
use k256::elliptic_curve::ops::Reduce;
use k256::elliptic_curve::point::{AffineCoordinates, DecompactPoint};
use k256::elliptic_curve::{CurveAffine, PrimeField};
use k256::{AffinePoint, FieldBytes, ProjectivePoint, Scalar};

use super::{Affine, Curve, Integers};

/// secp256k1 by RustCrypto.
pub struct Secp256k1;

impl Curve for Secp256k1 {
    type Bytes = [u8; 32];
    type Scalar = Scalar;
    type Point = ProjectivePoint;

    fn scalar(bytes: &[u8; 32]) -> Option<Scalar> {
        Scalar::from_repr((*bytes).into()).into()
    }

    fn reduce(bytes: &[u8; 32]) -> Scalar {
        Scalar::reduce(&FieldBytes::from(*bytes))
    }

    fn scalar_bytes(k: &Scalar) -> [u8; 32] {
        k.to_bytes().into()
    }

    fn negate(k: &Scalar) -> Scalar {
        -k
    }

    fn mul_add(a: &Scalar, b: &Scalar, c: &Scalar) -> Scalar {
        a * b + c
    }

    fn generator() -> ProjectivePoint {
        ProjectivePoint::GENERATOR
    }

    fn point(coordinates: &Affine<[u8; 32]>) -> Option<ProjectivePoint> {
        checked(coordinates).map(Into::into)
    }

    fn lift(x: &[u8; 32]) -> Option<ProjectivePoint> {
        lifted(x).map(Into::into)
    }

    fn affine(p: &ProjectivePoint) -> Option<Affine<[u8; 32]>> {
        let p = p.to_affine();
        (!bool::from(p.is_identity())).then(|| coordinates(&p))
    }

    fn add(p: &ProjectivePoint, q: &ProjectivePoint) -> ProjectivePoint {
        p + q
    }

    fn multiply(k: &Scalar, p: &ProjectivePoint) -> ProjectivePoint {
        p * k
    }
}

pub(super) fn checked(p: &Affine<[u8; 32]>) -> Option<AffinePoint> {
    AffinePoint::from_coordinates(&p.x.into(), &p.y.into()).into()
}

/// `k256` takes the even y, as BIP 340 does.
pub(super) fn lifted(x: &[u8; 32]) -> Option<AffinePoint> {
    AffinePoint::decompact(&(*x).into()).into()
}

pub(super) fn coordinates(p: &AffinePoint) -> Affine<[u8; 32]> {
    Affine { x: p.x().into(), y: p.y().into() }
}

impl Integers for Secp256k1 {
    type Narrow = U256;
    type Wide = U512;

    fn integer(bytes: &[u8; 32]) -> U256 {
        U256::from_be_slice(bytes)
    }

    fn sum(a: &U256, b: &U256) -> U256 {
        a.wrapping_add(b)
    }

    fn product(a: &U256, b: &U256) -> U512 {
        a.concatenating_mul(b)
    }

    fn modulo(a: &U512) -> Scalar {
        Scalar::reduce(a)
    }
}
