//! A whole scalar multiplication on secp256k1, as the protocols do it.

#![no_std]
#![no_main]

mod htif;

use core::hint::black_box;

use hex_literal::hex;
use rvcost_guest::curve::{Affine, Curve, Secp256k1};

const SCALAR: [u8; 32] = hex!("aa5e28d6a97a2479a65527f7290311a3624d4cc0fa1578598ee3c2613bf99522");
/// SCALAR·G, by the affine formulas in Python's integers.
const EXPECTED: Affine<[u8; 32]> = Affine {
    x: hex!("34f9460f0e4f08393d192b3c5133a6ba099aa0ad9fd54ebccfacdfa239ff49c6"),
    y: hex!("0b71ea9bd730fd8923f6d25a7a91e7dd7728a960686cb5a901bb419e0f2ca232"),
};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let scalar = Secp256k1::reduce(black_box(&SCALAR));
    let product = Secp256k1::multiply(&scalar, &black_box(Secp256k1::generator()));
    htif::exit(Secp256k1::affine(&product) == Some(EXPECTED))
}
