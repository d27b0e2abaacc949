//! The guest's state that running blocks work on, as do the other engines.

use super::protection::Domains;
use crate::Bus;
use crate::calls::Tracker;
use crate::csr::Csrs;
use crate::timing::tables::Tables;

/// Translated code writes to this register instead of x0.
pub(crate) const DISCARD: u8 = 32;

/// The registers come first, where compiled code reaches them with short offsets.
#[repr(C)]
pub(crate) struct GuestState {
    /// Only the first 32 are the guest's. With 256, a byte indexes them without a check.
    pub registers: [u32; 256],
    pub bus: Bus,
    pub tables: Tables,
    pub calls: Tracker,
    pub domains: Domains,
    pub csrs: Csrs,
    /// The address that `lr.w` has reserved.
    pub reservation: Option<u32>,
    pub gates: Gates,
}

/// What blocks may do by themselves for now. It is set before they run, and nothing that they do
/// changes it.
#[derive(Default)]
pub(crate) struct Gates {
    /// No co-processor is busy, so a fence waits for nothing.
    pub fences: bool,
    /// The CSRs that they may access, by [`bit_for_blocks`](crate::csr::bit_for_blocks).
    pub csrs: u32,
    /// They may open regions.
    pub regions: bool,
    /// The instructions that `minstret` leaves out.
    pub assumed_instructions: u64,
}

impl GuestState {
    #[inline(always)]
    pub fn get(&self, register: u8) -> u32 {
        self.registers[usize::from(register)]
    }

    pub fn set(&mut self, register: u8, value: u32) {
        if register != 0 {
            self.registers[usize::from(register)] = value;
        }
    }
}
