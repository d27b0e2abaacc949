//! Compiles the blocks that run often to x86-64.
//!
//! A block is compiled once, for all its versions. Its code reads costs and successors from the
//! version, as the operations do, so it holds no timing and is never changed.
#![allow(clippy::useless_conversion, reason = "`dynasm!` converts every register")]

mod access;
mod arithmetic;
mod calls;
mod derived;
mod division;
mod edges;
mod emitter;
mod expression;
mod helpers;
mod layout;
mod native;
mod plan;
mod predicted;
mod refill;
mod routines;
mod segment;

use self::emitter::{Compiled, Emitter};
use self::native::Arena;
use self::routines::Routines;
use super::cache::BlockCache;
use super::chaining::Next;
use super::graph::{BlockVersion, Budget, Graph, Op};
use super::translate::Block;
use super::{CHAIN_CYCLES, exits};
use crate::machine::guest_state::GuestState;
use crate::memory::{Bank, Banks};
use crate::{Engine, Machine};

/// Compiling a block costs about as much as it saves in 100 runs. Once any block has run `HOT`
/// times, all that have run `WARM` times are compiled with it, so that they can jump straight to
/// each other.
const HOT: u64 = 256;
const WARM: u64 = 32;
/// More instructions than this overflow the host's caches and predictors, and run faster as
/// operations. The end of a block has as much code as `END_WEIGHT` of them.
const MAX_COMPILED: usize = 3 << 16;
const END_WEIGHT: usize = 12;
/// A branch that misses the guest's BTB calls a helper, which takes more room in the host's
/// predictors. So the limit is lower while the BTB replaces an entry every `THRASHING`
/// instructions.
const MAX_COMPILED_IF_THRASHING: usize = 1 << 13;
const THRASHING: u64 = 24;
/// The instructions between two scans for hot blocks: enough to pay for the scan, times a backoff
/// that grows while scans find nothing.
const SHORTEST_WAIT: u64 = 1 << 16;
const WAIT_PER_LINK: u64 = 256;
const MAX_BACKOFF: u64 = 32;

/// What to compile, and when.
pub(super) struct Jit {
    /// For tests: compiles a block once it has run this often.
    forced: Option<u8>,
    next_scan: u64,
    backoff: u64,
    /// How many blocks there were at the last scan.
    scanned: usize,
    /// How often each had run by then.
    runs: Vec<u64>,
    /// The instructions and the BTB's replacements by then.
    counts: (u64, u64),
    code: Option<(Arena, Routines)>,
}

impl Jit {
    pub fn new(engine: Engine) -> Option<Self> {
        let forced = match engine {
            Engine::Step | Engine::Blocks => return None,
            Engine::Jit => None,
            Engine::JitAfter(runs) => Some(runs),
        };
        let (next_scan, scanned, runs, counts, code) = Default::default();
        let mut jit = Self { forced, next_scan, backoff: 1, scanned, runs, counts, code };
        jit.restart(0);
        Some(jit)
    }

    /// The cache has been flushed.
    pub fn restart(&mut self, instructions: u64) {
        // What has flushed hot code will probably do so again.
        if self.code.is_some() {
            self.backoff = MAX_BACKOFF;
        }
        self.runs = Vec::new();
        self.drop_code(instructions);
    }

    /// No block has code any more.
    pub fn drop_code(&mut self, instructions: u64) {
        (self.code, self.scanned) = (None, 0);
        self.schedule(instructions, self.runs.len());
    }

    fn schedule(&mut self, instructions: u64, cache: usize) {
        let usual = self.backoff * SHORTEST_WAIT.max(WAIT_PER_LINK * cache as u64);
        self.next_scan = instructions + if self.forced.is_some() { 400 } else { usual };
    }

    #[inline]
    pub fn is_due(&self, instructions: u64, blocks: usize) -> bool {
        instructions >= self.next_scan || self.forced == Some(0) && blocks > self.scanned
    }

    /// Compiles nothing more until it is restarted.
    fn give_up(&mut self) {
        (self.next_scan, self.scanned) = (u64::MAX, usize::MAX);
    }

    /// Whether the guest has lately had too many branches for its BTB.
    fn overflows_btb(&mut self, machine: &Machine) -> bool {
        let now = (machine.instructions, machine.guest.tables.predictor.btb.replacements);
        let before = std::mem::replace(&mut self.counts, now);
        (now.1 - before.1) * THRASHING > now.0.saturating_sub(before.0)
    }

    /// The blocks to compile now.
    fn choose(&mut self, cache: &BlockCache, machine: &Machine) -> Vec<u32> {
        let block = |id: u32| &cache.blocks[id as usize];
        let first = if self.forced == Some(0) { self.scanned } else { 0 };
        let open = (first as u32..cache.blocks.len() as u32).filter(|&id| {
            block(id).code == 0 && !block(id).is_dropped && !block(id).insns.is_empty()
        });
        if self.forced == Some(0) {
            return open.collect();
        }
        let earlier = std::mem::replace(&mut self.runs, cache.runs());
        let is_thrashing = self.overflows_btb(machine);
        let runs = |id: u32| self.runs[id as usize];
        if let Some(least) = self.forced {
            return open.filter(|&id| runs(id) >= least.into()).collect();
        }

        let before = |id: u32| earlier.get(id as usize).copied().unwrap_or(0);
        let mut chosen: Vec<_> =
            open.filter(|&id| runs(id) >= WARM && runs(id) > before(id)).collect();
        let weight = |block: &Block| block.insns.len() + END_WEIGHT;
        let length = |ids: &[u32]| ids.iter().map(|&id| weight(block(id))).sum::<usize>();
        let compiled = cache.blocks.iter().filter(|it| it.code != 0).map(weight);
        let most = if is_thrashing { MAX_COMPILED_IF_THRASHING } else { MAX_COMPILED };
        let (room, mut least) = (most.saturating_sub(compiled.sum()), WARM);
        while length(&chosen) > room {
            least *= 8;
            chosen.retain(|&id| runs(id) >= least);
        }
        let is_eager = chosen.iter().any(|&id| runs(id) >= HOT);
        let backoff = if is_eager { self.backoff / 4 } else { 2 * self.backoff };
        self.backoff = backoff.clamp(1, MAX_BACKOFF);
        // A block that had not run by the last scan may belong to a short phase, so it waits for
        // the next.
        chosen.retain(|&id| before(id) > 0);
        if !chosen.iter().any(|&id| runs(id) >= HOT) {
            chosen.clear();
        }
        chosen
    }
}

/// Compiles what has become hot since the last time.
#[inline(never)]
pub(super) fn compile_hot_blocks(cache: &mut BlockCache, machine: &mut Machine) {
    let Some(mut jit) = cache.graph.jit.take() else { return };
    let mut chosen = jit.choose(cache, machine);
    let place = |id: u32| (cache.blocks[id as usize].scope, cache.blocks[id as usize].pc);
    chosen.sort_unstable_by_key(|&id| place(id));
    let scopes: Vec<_> = chosen.chunk_by(|&a, &b| place(a).0 == place(b).0).collect();
    jit.scanned = cache.blocks.len();
    jit.schedule(machine.instructions, cache.links.len());
    // In parts, which bounds the assembler's memory and lets the arena fill up.
    for part in scopes.into_iter().flat_map(|ids| ids.chunks(1024)) {
        if compile(&mut jit.code, part, cache, machine).is_none() {
            jit.give_up();
            break;
        }
    }
    cache.graph.jit = Some(jit);
}

/// Changes nothing if the arena is full, or the system refuses executable memory.
fn compile(
    code: &mut Option<(Arena, Routines)>,
    ids: &[u32],
    cache: &mut BlockCache,
    machine: &mut Machine,
) -> Option<()> {
    let Banks { main, others, .. } = &mut machine.guest.bus.banks;
    let addresses: Vec<_> = [main].into_iter().chain(others).map(Bank::addresses).collect();
    let guest = (&*machine, &addresses[..]);
    if code.is_none() {
        let mut arena = Arena::new(&machine.guest)?;
        let (bytes, routines) = Emitter::new(cache, guest, 0, None).assemble_routines()?;
        arena.append(&bytes)?;
        *code = Some((arena, routines));
    }
    let (arena, routines) = code.as_mut().filter(|(arena, _)| arena.fits(&machine.guest))?;
    let (bytes, compiled) =
        Emitter::new(cache, guest, arena.end(), Some(routines)).assemble(ids)?;
    arena.append(&bytes)?;
    for (&id, Compiled { start, unchecked }) in ids.iter().zip(compiled) {
        let block = &mut cache.blocks[id as usize];
        (block.code, block.unchecked) = (start, unchecked);
        cache.graph.ops[block.first_op as usize].run = enter;
        for &version in &block.versions {
            let version = &mut cache.graph.versions[version as usize];
            (version.code, version.needs_checks) = (start, version.unwritten.meets(unchecked));
        }
    }
    Some(())
}

/// Takes the place of a compiled block's first operation.
fn enter(guest: &mut GuestState, _: &[Op], graph: &Graph, version: &BlockVersion, budget: Budget) {
    let Some((arena, _)) = graph.jit.as_ref().and_then(|jit| jit.code.as_ref()) else {
        unreachable!("operations and code are thrown away together")
    };
    let next =
        Next::from(arena.run(guest, graph, version, budget)).and_then(|(version, budget)| {
            let excess = (budget.cycles() - CHAIN_CYCLES).max(0);
            graph.withheld.set(graph.withheld.get() + excess);
            Some((version, budget.spend(Budget::cost(excess, 0))?))
        });
    exits::go(guest, graph, next);
}
