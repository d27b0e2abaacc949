//! A multiplication on secp256k1 by a 4-bit scalar, for cores on which a whole one takes minutes
//! of RTL simulation. `k256` takes as long for any scalar, so this doubles and adds by itself.

#![no_std]
#![no_main]

mod htif;

use core::hint::black_box;

use hex_literal::hex;
use k256::ProjectivePoint;
use rvcost_guest::curve::rustcrypto::Secp256k1;
use rvcost_guest::curve::{Affine, Curve};

const SCALAR: u32 = 13;
/// SCALAR·G, by the affine formulas in Python's integers.
const EXPECTED: Affine<[u8; 32]> = Affine {
    x: hex!("f28773c2d975288bc7d1d205c3748651b075fbc6610e58cddeeddf8f19405aa8"),
    y: hex!("0ab0902e8d880a89758212eb65cdaf473a1a06da521fa91f29b5cb52db03ed81"),
};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let (scalar, base) = black_box((SCALAR, ProjectivePoint::GENERATOR));
    let mut product = base;
    for bit in (0..scalar.ilog2()).rev() {
        product = product.double();
        if scalar >> bit & 1 == 1 {
            product += base;
        }
    }
    htif::exit(Secp256k1::point(&EXPECTED) == Some(product))
}
