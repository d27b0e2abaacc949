//! SHA-256 of 1000 bytes, by the crate that the protocols use.

#![no_std]
#![no_main]

mod htif;

use core::hint::black_box;

use hex_literal::hex;
use rvcost_guest as _; // the start-up code
use sha2::{Digest, Sha256};

/// From Python's `hashlib`.
const EXPECTED: [u8; 32] = hex!("a8af099bf2e878609558dbf69d8f88f4a31040a8cf84b549a0cfa912f12ffc3f");

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let message: [u8; 1000] = core::array::from_fn(|index| index as u8);
    htif::exit(Sha256::digest(black_box(&message))[..] == EXPECTED)
}
