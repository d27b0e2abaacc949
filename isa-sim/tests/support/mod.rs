//! What the tests of the hart have in common.
#![allow(dead_code, reason = "each test uses a part")]

pub mod asm;
pub mod devices;

use rvcost_isa_sim::Engine;

/// Where programs begin.
pub const RAM: u32 = 0x8000_0000;
/// Every engine, the reference first. Blocks that are compiled before they first run know nothing
/// of their successors; those compiled later are joined to them, and run beside operations.
pub const ENGINES: &[Engine] =
    &[Engine::Step, Engine::Blocks, Engine::JitAfter(0), Engine::JitAfter(9)];
