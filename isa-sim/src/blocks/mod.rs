//! The block engine: the stepper's results, with decoding and timing paid once per block.

mod addresses;
mod cache;
mod chaining;
mod dispatcher;
mod exits;
mod graph;
mod handlers;
#[cfg_attr(not(all(feature = "jit", target_arch = "x86_64", unix)), path = "no_jit.rs")]
mod jit;
mod profile_counts;
mod regions;
mod sites;
mod slow_path;
mod system;
mod translate;

use self::cache::BlockCache;
use self::graph::Op;
use self::jit::Jit;
use crate::machine::coverage::Code;
use crate::timing::core::Params;
use crate::{Cycle, Engine, Machine};

/// Blocks call each other for this many cycles at most. Rust does not promise to turn those
/// calls into jumps, and this bounds the stack where it does not.
const CHAIN_CYCLES: i32 = if cfg!(debug_assertions) { 256 } else { 4096 };
/// Translations that last fewer instructions than this were not worth making.
const MIN_LIFETIME: u64 = 1 << 16;
/// A cache that has filled up was worth it only if its operations ran this often on average, since
/// translating costs several times as much as stepping.
const PAYBACK: u64 = 5;

/// The instructions that the stepper runs before the host is asked for address space again.
const PAUSE_WITHOUT_HEADROOM: u64 = 1 << 22;

/// What the block engine has spent its effort on, which no result shows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Effort {
    /// How often it has thrown all translations away.
    pub flushes: u64,
    /// How many of the present ones are compiled.
    pub compiled_blocks: usize,
    /// How many instructions have run in blocks, and not on the stepper.
    pub instructions: u64,
}

pub(crate) struct Blocks {
    cache: BlockCache,
    /// The id of the memories that it was filled from.
    banks: u64,
    flushes: u64,
    instructions: u64,
    /// The instruction count from which blocks are used again, and how long the last pause was.
    /// Code that keeps making the cache stale, or overflows it, runs faster on the stepper.
    resume_at: u64,
    pause: u64,
    /// The deadline that the last block would have overrun. The stepper runs up to it, since blocks
    /// that begin at each instruction on the way would seldom be used again.
    near_deadline: Cycle,
    /// The operations of the last block that was cut short.
    prefix: Vec<Op>,
}

impl Blocks {
    pub fn new(core: &Params, engine: Engine, banks: u64) -> Self {
        Self {
            cache: BlockCache::new(core, Jit::new(engine)),
            banks,
            flushes: 0,
            instructions: 0,
            resume_at: 0,
            pause: 0,
            near_deadline: 0,
            prefix: Vec::new(),
        }
    }

    pub fn effort(&self) -> Effort {
        let compiled_blocks = self.cache.blocks.iter().filter(|block| block.code != 0).count();
        Effort { flushes: self.flushes, compiled_blocks, instructions: self.instructions }
    }

    pub fn sync_counters(&mut self, machine: &mut Machine) {
        self.cache.sync_counters(machine);
    }

    /// From now on, keeps the code that has run for [`Self::take_code`].
    pub fn note_code(&mut self) {
        self.cache.ran = Some(Default::default());
    }

    /// The code that has run since the last call: alone, and with each region that blocks had
    /// opened around it. Call [`Self::sync_counters`] first.
    pub fn take_code(&mut self) -> impl Iterator<Item = (Option<usize>, Code)> {
        self.cache.ran.as_mut().map(std::mem::take).into_iter().flatten()
    }

    /// The blocks' counts for a profile. Call [`Self::sync_counters`] first.
    pub fn take_counts(&mut self) -> crate::profile::BlockCounts {
        std::mem::take(&mut self.cache.profile_counts).finish()
    }

    pub fn clear(&mut self, machine: &mut Machine) {
        let lasted = machine.instructions.saturating_sub(self.resume_at);
        let cost = PAYBACK * self.cache.graph.ops.len() as u64;
        self.pause = match self.cache.is_full() {
            true if self.cache.lacks_headroom => PAUSE_WITHOUT_HEADROOM,
            true if lasted < cost => (2 * self.pause).clamp(cost / 2, 8 * cost),
            false if lasted < MIN_LIFETIME => (self.pause + self.pause / 8 + 1).min(MIN_LIFETIME),
            _ => 0,
        };
        self.cache.clear(machine);
        (self.banks, self.flushes) = (machine.guest.bus.banks.id, self.flushes + 1);
        self.resume_at = machine.instructions + self.pause;
    }

    /// Runs until the deadline is near, or the next instruction needs the stepper.
    pub fn run(&mut self, machine: &mut Machine) {
        let banks = &machine.guest.bus.banks;
        if banks.code_is_stale || banks.id != self.banks || self.cache.is_full() {
            self.clear(machine);
        } else if !banks.rewritten.is_empty() {
            self.cache.drop_rewritten(machine);
        }
        while let Some(pc) = self.cache.graph.sites.reassign() {
            self.cache.drop_dependents(pc, machine.instructions);
        }
        let paused = machine.instructions < self.resume_at
            || machine.schedule.deadline == self.near_deadline;
        if paused
            || machine.timing.missed.is_some()
            || machine.starts_the_clock()
            || machine.timing.pipeline.is_transient()
        {
            return;
        }
        let mut next = Some(self.cache.current_version(machine));
        while let Some(version) = next {
            next = match self.dispatch(machine, version) {
                Some(exit) => self.take_exit(machine, exit),
                None => {
                    machine.timing.pipeline.restore(self.cache.infos[version as usize].key.state);
                    None
                }
            };
        }
    }
}
