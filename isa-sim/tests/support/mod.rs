//! What the tests of the hart have in common.
#![allow(dead_code, reason = "each test uses a part")]

pub mod asm;
pub mod devices;

use rvcost_isa_sim::Engine;

/// Where programs begin.
pub const RAM: u32 = 0x8000_0000;
/// Every engine, the reference first.
pub const ENGINES: &[Engine] = &[Engine::Step, Engine::Blocks];
