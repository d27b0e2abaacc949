//! An RV32 hart with cycle-level timing.

mod coprocessor;
mod device;
mod image;

pub use coprocessor::{Command, Completion, Coprocessor};
pub use device::{BusFault, Context, Device, Reply, Stream, Width};
pub use image::{Image, ImageError, Segment, Symbol, SymbolKind};

/// A point in simulated time, in cycles of the core's clock.
pub type Cycle = u64;
