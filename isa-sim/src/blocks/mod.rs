//! The block engine: the stepper's results, with decoding and timing paid once per block.

mod addresses;
mod cache;
mod chaining;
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

use self::cache::{BlockCache, VersionInfo};
use self::graph::{BlockVersion, Budget, ExitKind, Op};
use self::jit::Jit;
use crate::calls::{Linkage, SP};
use crate::machine::coverage::Code;
use crate::timing::core::Params;
use crate::{Cycle, Engine, Machine};

/// Blocks call each other for this many cycles at most. Rust does not promise to turn those
/// calls into jumps, and this bounds the stack where it does not.
const CHAIN_CYCLES: i32 = if cfg!(debug_assertions) { 256 } else { 4096 };
/// Compiled code needs no stack, and may run for longer.
const COMPILED_CYCLES: i32 = 1 << 17;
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
        std::mem::take(&mut self.cache.profile_counts).block_counts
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
        let cache = &mut self.cache;
        let mut version = cache.current_version(machine);
        loop {
            cache.latest = version;
            let VersionInfo { first, is_entry, key, .. } = cache.infos[version as usize];
            // The call has been counted already, or control has only returned here. A profile must
            // not count it before the stepper has opened its region.
            if is_entry
                && (machine.probes.entered_at == Some((key.pc, machine.instructions))
                    || machine.probes.profile.is_some())
            {
                return machine.timing.pipeline.restore(key.state);
            }
            if cache.graph.sites.have_strayed() {
                return machine.timing.pipeline.restore(key.state);
            }
            let icache = &mut machine.guest.tables.icache;
            let miss = first.map_or([false; 2], |insn| icache.misses(icache.lines(&insn)));
            if miss != [false; 2] {
                // Its fill would change which line is the newest, in the middle of the block.
                if cache.infos[version as usize].is_refilling {
                    return machine.timing.pipeline.restore(key.state);
                }
                version = cache.miss_variant(machine, version, miss);
            }
            let BlockVersion { span, first_op, .. } = cache.graph.versions[version as usize];
            let room = machine.schedule.deadline.saturating_sub(machine.now);
            let spare = room.min(i32::MAX as u64) as i32 - 1 - span;
            let Some(first) = first.filter(|_| !cache.is_full()) else {
                return machine.timing.pipeline.restore(key.state);
            };
            let mut count = cache.infos[version as usize].starves_at.map(usize::from);
            if spare < 0 {
                self.near_deadline = machine.schedule.deadline;
                count =
                    Some(cache.before_deadline(machine, version).min(count.unwrap_or(usize::MAX)));
            }
            if count.is_some_and(|count| !cache.prefix(version, count, &mut self.prefix)) {
                return machine.timing.pipeline.restore(key.state);
            }
            if let Some(path) = machine.profiled_path() {
                cache.attribute_to(version, path);
            }
            if miss != [false; 2] {
                machine.refill(&first, miss, cache.graph.versions[version as usize].starved);
            }
            let is_due = |jit: &Jit| jit.is_due(machine.instructions, cache.blocks.len());
            if cache.graph.jit.as_ref().is_some_and(is_due) {
                jit::compile_hot_blocks(cache, machine);
            }
            let is_compiled = cache.graph.versions[version as usize].code != 0;
            let cycles = spare.min(if is_compiled { COMPILED_CYCLES } else { CHAIN_CYCLES });
            cache.graph.origin =
                (machine.now.wrapping_add((cycles + span) as u64), machine.instructions);
            let graph = &cache.graph;
            let ops = if count.is_some() { &self.prefix } else { &graph.ops[first_op as usize..] };
            (ops[0].run)(
                &mut machine.guest,
                ops,
                graph,
                &graph.versions[version as usize],
                Budget::new(cycles),
            );
            let Some(exit) = graph.exit.take() else { unreachable!("every block ends in an exit") };
            let (began, instructions) =
                graph.now(&graph.versions[exit.version as usize], exit.budget);
            graph.withheld.set(0);

            cache.latest = exit.version;
            if let Some(place) = graph.wanted.take() {
                cache.build_sibling(machine, exit.version, place);
            }
            let id = cache.link(machine, exit.version, exit.kind);
            cache.count_execution(id);
            let link = &cache.links[id as usize];
            self.instructions +=
                u64::from(exit.budget.instructions()) + u64::from(link.instructions);
            machine.now = began + u64::from(link.cycles);
            machine.instructions = instructions + u64::from(link.instructions);
            machine.hart.pc = link.next_pc;
            if cache.graph.ends_call.take() {
                let sp = machine.guest.get(SP);
                machine.guest.calls.end_inline(sp, machine.now);
            }
            if link.linkage == Some(Linkage::Return) {
                machine.probes.entered_at = Some((link.next_pc, machine.instructions));
            }
            if let Some(replay) = link.replay {
                chaining::replay(&mut machine.guest, &cache.graph, replay);
            }
            let transfer = link.entry.and_then(|entry| entry.transfer);
            transfer.into_iter().for_each(|transfer| machine.follow(transfer));
            // After a chained edge, the previous instruction is not known.
            let chained = exit.budget.instructions() > 0;
            machine.hart.previous_pc =
                link.last_pc.or(machine.hart.previous_pc.filter(|_| !chained));
            let miss = cache.graph.versions[exit.version as usize].miss;
            machine.timing.missed =
                Some(miss).filter(|&miss| miss != [false; 2] && link.instructions == 0);
            if matches!(exit.kind, ExitKind::Before(_)) {
                return machine.timing.pipeline.restore(link.state);
            } else if link.is_refilling || exit.refill.is_some() {
                machine.timing.pipeline.restore(link.state);
                exit.refill.into_iter().for_each(|at| machine.timing.pipeline.refill(at));
                version = cache.version_after(machine, exit.version);
                continue;
            }
            version = cache.target(machine, id);
            if transfer.is_none() {
                cache.chain(machine, id, version);
            }
        }
    }
}
