//! What the devices' registers have in common.

use rvcost_isa_sim::{BusFault, Cycle, Reply, Width};

/// Refuses a narrow access to a 32-bit register.
pub(crate) fn word_only(width: Width) -> Result<(), BusFault> {
    if width == Width::Word { Ok(()) } else { Err(BusFault) }
}

/// An answer that holds the bus until `ready_at`.
pub(crate) fn reply_at(now: Cycle, ready_at: Cycle, value: u32) -> Reply {
    let wait_cycles = u32::try_from(ready_at.saturating_sub(now)).unwrap_or(u32::MAX);
    Reply { value, wait_cycles }
}

/// A status register whose bit `n` is `flags[n]`.
pub(crate) fn status(flags: &[bool]) -> Reply {
    Reply::now(flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag)))
}

/// Up to four bytes as a little-endian word.
pub(crate) fn pack(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}
