//! The curve interface that protocols are written against, and its back ends.

#[cfg(target_arch = "riscv32")]
pub mod accelerator;
pub mod rustcrypto;
#[cfg(test)]
mod tests;
pub mod textbook;

#[cfg(all(feature = "textbook", feature = "accelerator"))]
compile_error!("choose one back end: `textbook` or `accelerator`");

/// secp256k1, on the back end that this image is built with.
pub type Secp256k1 = cfg_select! {
    feature = "textbook" => { textbook::Secp256k1 }
    feature = "accelerator" => { accelerator::Secp256k1 }
    _ => { rustcrypto::Secp256k1 }
};

/// A group of points of prime order q, with its scalars.
pub trait Curve {
    /// A scalar or a coordinate, big-endian.
    type Bytes;
    /// A number below q.
    type Scalar: Copy;
    /// A point of the group, possibly infinity, in whatever form the back end computes with.
    type Point: Copy;

    /// The scalar with this value, if it is below q.
    fn scalar(bytes: &Self::Bytes) -> Option<Self::Scalar>;
    /// The value mod q.
    fn reduce(bytes: &Self::Bytes) -> Self::Scalar;
    /// The scalar's value.
    fn scalar_bytes(k: &Self::Scalar) -> Self::Bytes;
    /// −k mod q.
    fn negate(k: &Self::Scalar) -> Self::Scalar;
    /// a·b + c mod q.
    fn mul_add(a: &Self::Scalar, b: &Self::Scalar, c: &Self::Scalar) -> Self::Scalar;

    /// The base point, G.
    fn generator() -> Self::Point;
    /// The point with these coordinates, if it is on the curve.
    fn point(coordinates: &Affine<Self::Bytes>) -> Option<Self::Point>;
    /// The point with this x and an even y, if there is one. It costs a square root.
    fn lift(x: &Self::Bytes) -> Option<Self::Point>;
    /// The point's coordinates; infinity has none. It may cost an inversion.
    fn affine(p: &Self::Point) -> Option<Affine<Self::Bytes>>;
    /// p + q.
    fn add(p: &Self::Point, q: &Self::Point) -> Self::Point;
    /// k·p.
    fn multiply(k: &Self::Scalar, p: &Self::Point) -> Self::Point;
}

/// The plain integers under a back end's scalars. Benchmarks use them; protocols do not.
pub trait Integers: Curve {
    /// An integer of a scalar's width.
    type Narrow;
    /// An integer of twice that width.
    type Wide;

    /// The integer with this value.
    fn integer(bytes: &Self::Bytes) -> Self::Narrow;
    /// a + b, without the last carry.
    fn sum(a: &Self::Narrow, b: &Self::Narrow) -> Self::Narrow;
    /// a·b.
    fn product(a: &Self::Narrow, b: &Self::Narrow) -> Self::Wide;
    /// a mod q.
    fn modulo(a: &Self::Wide) -> Self::Scalar;
}

/// A point's coordinates. In memory they are x‖y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Affine<Bytes> {
    pub x: Bytes,
    pub y: Bytes,
}

impl<const N: usize> Affine<[u8; N]> {
    /// All zeros, which is on none of our curves.
    pub const ZERO: Self = Self { x: [0; N], y: [0; N] };

    /// Whether y is even.
    pub fn is_even(&self) -> bool {
        self.y[N - 1] & 1 == 0
    }
}

/// The base point of secp256k1 (SEC 2, section 2.4.1).
const SECP256K1_G: Affine<[u8; 32]> = Affine {
    x: hex_literal::hex!("79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798"),
    y: hex_literal::hex!("483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8"),
};
