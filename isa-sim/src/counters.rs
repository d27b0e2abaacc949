//! Where cycles and instructions went.

use crate::instruction::{Class, Insn};
use crate::{CustomOpcodes, Ext};

/// What a cycle was spent on. Every cycle has exactly one cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The instruction's own work.
    #[default]
    Execution,
    /// Waiting for an earlier result, mostly that of a load.
    LoadUse,
    /// The multiplier, beyond the first cycle.
    Multiply,
    /// The divider, beyond the first cycle.
    Divide,
    /// Refilling the pipeline after a branch, jump, trap or flush.
    Branch,
    /// Instructions that lie in two words, or come from slow memory.
    Fetch,
    /// Refilling a cache.
    CacheMiss,
    /// Slow memory and devices.
    BusWait,
    /// Waiting for a co-processor.
    Accelerator,
    /// Asleep in `wfi`.
    Sleep,
}

impl Cause {
    /// Every cause.
    pub const ALL: &[Cause] = &[
        Cause::Execution,
        Cause::LoadUse,
        Cause::Multiply,
        Cause::Divide,
        Cause::Branch,
        Cause::Fetch,
        Cause::CacheMiss,
        Cause::BusWait,
        Cause::Accelerator,
        Cause::Sleep,
    ];

    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Cause::Execution => "execution",
            Cause::LoadUse => "load_use",
            Cause::Multiply => "multiply",
            Cause::Divide => "divide",
            Cause::Branch => "branch",
            Cause::Fetch => "fetch",
            Cause::CacheMiss => "cache_miss",
            Cause::BusWait => "bus_wait",
            Cause::Accelerator => "accelerator",
            Cause::Sleep => "sleep",
        }
    }
}

const CAUSES: usize = Cause::ALL.len();
/// The counts of the standard extensions are followed by those of the custom ones, and by that of
/// the instructions in assumed calls.
const CUSTOM: usize = Ext::ALL.len();
const ASSUMED: usize = CUSTOM + CustomOpcodes::MAX_EXTENSIONS;
const EXTS: usize = ASSUMED + 1;

/// Cycles by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CycleBreakdown([u64; CAUSES]);

impl CycleBreakdown {
    pub fn of(cause: Cause, cycles: u64) -> Self {
        let mut breakdown = Self::default();
        breakdown.charge(cause, cycles);
        breakdown
    }

    pub fn get(&self, cause: Cause) -> u64 {
        self.0[cause as usize]
    }

    pub fn times(&self, count: u64) -> Self {
        Self(self.0.map(|cycles| cycles * count))
    }

    /// What was added since `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|cause| self.0[cause] - earlier.0[cause]))
    }

    pub fn charge(&mut self, cause: Cause, cycles: impl Into<u64>) {
        self.0[cause as usize] += cycles.into();
    }

    pub fn add(&mut self, other: &Self) {
        for (own, theirs) in self.0.iter_mut().zip(other.0) {
            *own += theirs;
        }
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

/// The cycles and instructions of a run, or of a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counters {
    pub(crate) breakdown: CycleBreakdown,
    instructions: u64,
    executed: [u64; EXTS],
}

impl Default for Counters {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Counters {
    pub(crate) const ZERO: Self =
        Self { breakdown: CycleBreakdown([0; CAUSES]), instructions: 0, executed: [0; EXTS] };

    /// All cycles, sleep included.
    pub fn cycles(&self) -> u64 {
        self.breakdown.total()
    }

    /// The cycles in which the core was awake.
    pub fn active_cycles(&self) -> u64 {
        self.cycles() - self.cause(Cause::Sleep)
    }

    /// The instructions that retired, but for those in assumed calls.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// The cycles spent on one cause.
    pub fn cause(&self, cause: Cause) -> u64 {
        self.breakdown.0[cause as usize]
    }

    /// How many instructions of an extension retired. A compressed instruction counts for its
    /// own extension and for that of the instruction that it stands for.
    pub fn executed(&self, ext: Ext) -> u64 {
        self.executed[ext as usize]
    }

    /// The same for the custom extension with this index.
    pub fn executed_custom(&self, index: usize) -> u64 {
        self.executed[CUSTOM..ASSUMED].get(index).copied().unwrap_or(0)
    }

    /// The instructions that ran in calls of [assumed](crate::Machine::assume) functions.
    pub fn assumed_instructions(&self) -> u64 {
        self.executed[ASSUMED]
    }

    pub(crate) fn count_assumed(&mut self) {
        self.executed[ASSUMED] += 1;
    }

    pub(crate) fn count(&mut self, insn: &Insn) {
        self.instructions += 1;
        self.executed[match insn.class {
            Class::Defined => CUSTOM + usize::from(insn.definition[0]),
            _ => insn.ext as usize,
        }] += 1;
        if let Some(ext) = insn.compressed_by {
            self.executed[ext as usize] += 1;
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.combine(other, |own, theirs| own + theirs);
    }

    /// What was added since `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let mut difference = self.clone();
        difference.combine(earlier, |own, theirs| own - theirs);
        difference
    }

    fn combine(&mut self, other: &Self, join: impl Fn(u64, u64) -> u64) {
        self.instructions = join(self.instructions, other.instructions);
        for (own, &theirs) in self.breakdown.0.iter_mut().zip(&other.breakdown.0) {
            *own = join(*own, theirs);
        }
        for (own, &theirs) in self.executed.iter_mut().zip(&other.executed) {
            *own = join(*own, theirs);
        }
    }
}

/// The counters of one execution of a block, packed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PackedCounters {
    breakdown: [u32; CAUSES],
    instructions: u8,
    executed: [u8; EXTS],
    /// A bit for each of those that is not 0. Most blocks use only a few extensions.
    used: u64,
}

const _: () = assert!(EXTS <= u64::BITS as usize);

impl PackedCounters {
    /// A block has too few instructions to overflow the fields.
    pub fn new(counters: &Counters) -> Self {
        Self {
            breakdown: counters.breakdown.0.map(|cycles| cycles as u32),
            instructions: counters.instructions as u8,
            executed: counters.executed.map(|count| count as u8),
            used: (0..EXTS).map(|at| u64::from(counters.executed[at] > 0) << at).sum(),
        }
    }

    pub fn add_to(&self, counters: &mut Counters, times: u32) {
        let times = u64::from(times);
        counters.instructions += u64::from(self.instructions) * times;
        for (total, &cycles) in counters.breakdown.0.iter_mut().zip(&self.breakdown) {
            *total += u64::from(cycles) * times;
        }
        let mut left = self.used;
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            counters.executed[at] += u64::from(self.executed[at]) * times;
            left &= left - 1;
        }
    }
}
