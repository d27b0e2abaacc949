//! The source of all simulated randomness. Users' recorded results depend on every detail of it.

use sha2::{Digest, Sha256};

/// SHA-256 of `label`, `seed`, `node` and `input`, with the integers in little-endian order.
pub(crate) fn block(label: &str, seed: u64, node: u32, input: [u8; 8]) -> [u8; 32] {
    Sha256::new()
        .chain_update(label)
        .chain_update(seed.to_le_bytes())
        .chain_update(node.to_le_bytes())
        .chain_update(input)
        .finalize()
        .into()
}
