//! An RV32 hart with cycle-level timing.

mod coprocessor;
mod device;

pub use coprocessor::{Command, Completion, Coprocessor};
pub use device::{BusFault, Context, Device, Reply, Stream, Width};

/// A point in simulated time, in cycles of the core's clock.
pub type Cycle = u64;
