//! The accelerator's hardware, and the cycles that it takes for a given amount of work.

use serde::Deserialize;

use super::Curve;
use super::field::Counts;
use crate::config::{ConfigError, check_range};

/// The parameters of an [`EcAccelerator`](super::EcAccelerator). The default is `medium`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EcConfig {
    /// The curve that it is built for.
    pub curve: Curve,
    /// The width of the multiplier's operands, and of the adder.
    pub multiplier_bits: u32,
    /// What the memory port moves in a cycle.
    pub port_bits: u32,
    /// Cycles from a request on the memory port to its answer.
    pub port_latency_cycles: u32,
}

const MEDIUM: EcConfig = EcConfig {
    curve: Curve::Secp256k1,
    multiplier_bits: 64,
    port_bits: 32,
    port_latency_cycles: 2,
};

const PRESETS: &[(&str, EcConfig)] = &[("medium", MEDIUM)];

impl Default for EcConfig {
    fn default() -> Self {
        MEDIUM
    }
}

/// What one command costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EcCost {
    /// Field multiplications, with squarings and changes of form.
    pub multiplications: u64,
    /// Field additions and subtractions.
    pub additions: u64,
    /// Comparisons, in the checks of the operands.
    pub comparisons: u64,
    /// Cycles spent on the memory port.
    pub memory_cycles: u64,
    /// All cycles, from taking the command to the response.
    pub cycles: u64,
}

impl EcConfig {
    /// The preset of this name.
    pub fn preset(name: &str) -> Option<Self> {
        PRESETS.iter().find(|(preset, _)| *preset == name).map(|(_, config)| config.clone())
    }

    /// The names of the presets.
    pub fn preset_names() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|&(name, _)| name)
    }

    /// Within these ranges, a command's cycles fit in 32 bits.
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        check_range("multiplier_bits", self.multiplier_bits, 8..=1024)?;
        check_range("port_bits", self.port_bits, 8..=1024)?;
        check_range("port_latency_cycles", self.port_latency_cycles, 0..=10_000)
    }

    /// The cycles to move one operand or result: a beat a cycle, then the last one's latency.
    pub(super) fn transfer_cycles(&self, bytes: usize) -> u64 {
        (bytes as u64 * 8).div_ceil(self.port_bits.into()) + u64::from(self.port_latency_cycles)
    }

    /// Nothing overlaps: decoding, transfers and field operations follow one another.
    pub(super) fn cost(&self, field_bits: u64, counts: Counts, memory_cycles: u64) -> EcCost {
        let Counts { multiplications, additions, comparisons } = counts;
        let limbs = field_bits.div_ceil(self.multiplier_bits.into());
        // A product of limbs a cycle: limbs² for x·y, limbs for the quotient's digits and limbs²
        // for its product with p. Then a pass of the adder, to subtract p or nothing.
        let multiplication = 2 * limbs * limbs + limbs + limbs;
        // A pass of the adder for the sum, and one to correct it.
        let addition = 2 * limbs;
        let field = multiplications * multiplication + additions * addition + comparisons * limbs;
        let cycles = 1 + memory_cycles + field;
        EcCost { multiplications, additions, comparisons, memory_cycles, cycles }
    }
}
