//! Points on the EC accelerator. It has no command for scalars or square roots: those stay in
//! software, by RustCrypto.

use core::arch::asm;

use super::rustcrypto::{self, Secp256k1 as Software};
use super::{Affine, Curve, Integers, SECP256K1_G};
use crate::{Error, runtime};

const SET_OUTPUT: u32 = 0;
const MULTIPLY: u32 = 1;
const ADD: u32 = 2;

/// secp256k1 on the accelerator.
pub struct Secp256k1;

/// A value where the accelerator can reach it: at a word boundary.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub struct Operand<T>(T);

/// Infinity is all zeros.
type Point = Operand<Affine<[u8; 32]>>;

/// Gives a command, and waits for its response.
fn command<const FUNCT7: u32, T>(first: &Operand<T>, second: &Point) -> Point {
    let mut result = Operand(Affine::ZERO);
    let status: u32;
    // SAFETY: the accelerator reads the operands and writes `result`, all between the fences.
    unsafe {
        asm!(
            "fence",
            ".insn r CUSTOM_0, 0b010, {set_output}, x0, {result}, x0", // xs1
            ".insn r CUSTOM_0, 0b111, {funct7}, {status}, {first}, {second}", // xd, xs1, xs2
            "fence",
            set_output = const SET_OUTPUT,
            funct7 = const FUNCT7,
            result = in(reg) &raw mut result,
            first = in(reg) first,
            second = in(reg) second,
            status = lateout(reg) status,
            options(nostack),
        );
    }
    // Every operand was checked when it was made, so a refusal is the hardware's fault.
    if status != 0 {
        runtime::exit(Err(Error::Accelerator));
    }
    result
}

impl Curve for Secp256k1 {
    type Bytes = [u8; 32];
    type Scalar = <Software as Curve>::Scalar;
    type Point = Point;

    fn scalar(bytes: &[u8; 32]) -> Option<Self::Scalar> {
        Software::scalar(bytes)
    }

    fn reduce(bytes: &[u8; 32]) -> Self::Scalar {
        Software::reduce(bytes)
    }

    fn scalar_bytes(k: &Self::Scalar) -> [u8; 32] {
        Software::scalar_bytes(k)
    }

    fn negate(k: &Self::Scalar) -> Self::Scalar {
        Software::negate(k)
    }

    fn mul_add(a: &Self::Scalar, b: &Self::Scalar, c: &Self::Scalar) -> Self::Scalar {
        Software::mul_add(a, b, c)
    }

    fn generator() -> Point {
        Operand(SECP256K1_G)
    }

    fn point(coordinates: &Affine<[u8; 32]>) -> Option<Point> {
        rustcrypto::checked(coordinates).map(|_| Operand(*coordinates))
    }

    fn lift(x: &[u8; 32]) -> Option<Point> {
        rustcrypto::lifted(x).map(|p| Operand(rustcrypto::coordinates(&p)))
    }

    fn affine(p: &Point) -> Option<Affine<[u8; 32]>> {
        (p.0 != Affine::ZERO).then_some(p.0)
    }

    fn add(p: &Point, q: &Point) -> Point {
        command::<ADD, _>(p, q)
    }

    fn multiply(k: &Self::Scalar, p: &Point) -> Point {
        command::<MULTIPLY, _>(&Operand(Self::scalar_bytes(k)), p)
    }
}

impl Integers for Secp256k1 {
    type Narrow = <Software as Integers>::Narrow;
    type Wide = <Software as Integers>::Wide;

    fn integer(bytes: &[u8; 32]) -> Self::Narrow {
        Software::integer(bytes)
    }

    fn sum(a: &Self::Narrow, b: &Self::Narrow) -> Self::Narrow {
        Software::sum(a, b)
    }

    fn product(a: &Self::Narrow, b: &Self::Narrow) -> Self::Wide {
        Software::product(a, b)
    }

    fn modulo(a: &Self::Wide) -> Self::Scalar {
        Software::modulo(a)
    }
}
