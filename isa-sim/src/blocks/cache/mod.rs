//! The block cache: blocks, their versions and their links, each built when it is first needed.

mod build;
mod contexts;
mod costs;
mod counts;
mod prefixes;
mod rewrites;

use rustc_hash::{FxHashMap, FxHashSet};

use self::contexts::{Contexts, OUTSIDE};
use self::costs::Costs;
pub(super) use self::counts::Chained;
use self::prefixes::Prefixes;
use self::rewrites::Dependencies;
use super::graph::{Budget, ExitKind, FIRST_SLOTS, Graph};
use super::jit::Jit;
use super::profile_counts::{LinkProfile, ProfileCounts};
use super::translate::{Block, Scope};
use crate::calls::Linkage;
use crate::instruction::Insn;
use crate::machine::coverage::Code;
use crate::timing::StateId;
use crate::timing::core::Params;
use crate::{Machine, headroom};

/// Past any of these, the cache is flushed, which bounds its memory. Each lies just below a size at
/// which its table would double.
const MAX_OPS: usize = 520_000;
const MAX_VERSIONS: usize = 65_000;
const MAX_LINKS: usize = 130_000;

/// How many versions and links are added between two checks of the host's free address space.
const HEADROOM_INTERVAL: usize = 256;

const ENTRIES: usize = 1024;

/// What tells versions apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct VersionKey {
    pub pc: u32,
    scope: Scope,
    pub state: StateId,
    /// Which halves of the first instruction miss the I-cache.
    miss: [bool; 2],
    /// The line that is being refilled, if the block may lie in it.
    newest: Option<u32>,
    /// The context that its edges count for, and that of the versions that they lead to.
    contexts: [u32; 2],
}

/// What the dispatcher knows of a [`BlockVersion`].
#[derive(Clone, Copy)]
pub(super) struct VersionInfo {
    block: u32,
    pub key: VersionKey,
    pub first: Option<Insn>,
    /// A measured function begins with it.
    pub is_entry: bool,
    /// A wrong path's refill is under way at its entry.
    pub is_refilling: bool,
    /// The first instruction that a refill starves although it does not miss. The stepper runs it,
    /// since that changes the predictor.
    pub starves_at: Option<u8>,
    /// The index of its function in a profile.
    function: u32,
    /// The links of its direct exits, which are looked up too often for a hash table.
    direct: [Option<u32>; 5],
}

/// One exit of a block version, with its cost and the state after it. Chaining copies what running
/// code needs into an edge.
pub(super) struct Link {
    from: u32,
    kind: ExitKind,
    /// An id among the [`Costs`], unless it has no instructions.
    cost: Option<u32>,
    pub cycles: u32,
    pub instructions: u8,
    /// What its last instruction does to the stack of calls.
    pub linkage: Option<Linkage>,
    pub last_pc: Option<u32>,
    pub next_pc: u32,
    pub state: StateId,
    /// A refill is under way in that state, so only the dispatcher can tell the next version.
    pub is_refilling: bool,
    /// For a replayed load, an index into the graph's replays.
    pub replay: Option<u32>,
    /// The version that it leads to, once that is known.
    to: Option<u32>,
    /// When its wrong path last began a refill, if it did, and the version that followed.
    refilled: Option<(Option<i8>, u32)>,
    /// The link that the dispatcher came to next, the last time. Trying it first mostly saves a
    /// look-up in a large hash table.
    successor: u32,
    /// Its edge can be followed without the dispatcher.
    chained: bool,
    /// It is in [`BlockCache::chained`].
    listed: bool,
    /// How often it was taken, without the count that is still in its edge.
    executions: u64,
    /// `None` without a profile.
    pub entry: Option<LinkProfile>,
}

pub(super) struct BlockCache {
    pub graph: Graph,
    pub blocks: Vec<Block>,
    /// By address and scope.
    block_ids: FxHashMap<(u32, Scope), u32>,
    dependencies: Dependencies,
    pub infos: Vec<VersionInfo>,
    version_ids: FxHashMap<VersionKey, u32>,
    contexts: Contexts,
    costs: Costs,
    pub links: Vec<Link>,
    link_ids: FxHashMap<(u32, ExitKind), u32>,
    /// The links that may have counts to collect: computed ones, and direct ones.
    chained: [Vec<Chained>; 2],
    /// The link whose edge is in each slot of the graph's computed edges.
    slot_owners: Vec<Option<u32>>,
    taken_slots: usize,
    /// By version.
    prefixes: FxHashMap<u32, Prefixes>,
    pub profile_counts: ProfileCounts,
    /// The code of the links whose executions were counted, if anyone asks: once alone, and once
    /// with each inline region that was open.
    pub ran: Option<FxHashSet<(Option<usize>, Code)>>,
    /// The link that the dispatcher came to last.
    latest: u32,
    /// By the low bits of its address, the version that last followed the stepper there.
    entries: Box<[u32; ENTRIES]>,
    /// Room for [`Self::collect_all`].
    found: Vec<(u32, u32)>,
    /// The host is short of address space, so the cache must not grow.
    pub lacks_headroom: bool,
}

fn emptied<T>(mut table: Vec<T>) -> Vec<T> {
    table.clear();
    table
}

/// The line of the instruction cache that was filled last, if the next instruction may lie in it.
fn newest_line(machine: &Machine) -> Option<u32> {
    let (pc, icache) = (machine.hart.pc, &machine.guest.tables.icache);
    let lines = [pc, pc.wrapping_add(2)].map(|at| icache.line(at));
    Some(icache.newest).filter(|it| lines.contains(it))
}

impl BlockCache {
    pub fn new(core: &Params, jit: Option<Jit>) -> Self {
        Self {
            graph: Graph::new(core.clone(), jit),
            blocks: Vec::new(),
            block_ids: FxHashMap::default(),
            dependencies: Dependencies::default(),
            contexts: Contexts::default(),
            costs: Costs::default(),
            infos: Vec::new(),
            version_ids: FxHashMap::default(),
            links: Vec::new(),
            link_ids: FxHashMap::default(),
            chained: Default::default(),
            prefixes: FxHashMap::default(),
            slot_owners: vec![None; FIRST_SLOTS],
            taken_slots: 0,
            profile_counts: ProfileCounts::default(),
            ran: None,
            latest: 0,
            entries: Box::new([0; ENTRIES]),
            found: Vec::new(),
            lacks_headroom: false,
        }
    }

    pub fn is_full(&self) -> bool {
        self.graph.ops.len() > MAX_OPS
            || self.infos.len() > MAX_VERSIONS
            || self.links.len() > MAX_LINKS
            || self.lacks_headroom
    }

    /// Call it before adding a version or a link.
    fn check_headroom(&mut self) {
        if (self.infos.len() + self.links.len()).is_multiple_of(HEADROOM_INTERVAL) {
            self.lacks_headroom |= !headroom::is_available(headroom::FOR_CACHES);
        }
    }

    pub fn block_at(&self, pc: u32, scope: Scope) -> Option<&Block> {
        self.block_ids.get(&(pc, scope)).map(|&id| &self.blocks[id as usize])
    }

    /// Flushes the cache.
    pub fn clear(&mut self, machine: &mut Machine) {
        self.sync_counters(machine);
        self.dependencies.untag(&mut machine.guest.bus.banks);
        machine.guest.bus.banks.rewritten.clear();
        machine.guest.tables.predictor.clear_wrong_path_cache(&mut machine.guest.bus.banks);
        machine.timing.pipeline.forget();
        machine.guest.bus.banks.code_is_stale = false;
        let mut profile_counts = std::mem::take(&mut self.profile_counts);
        profile_counts.forget_links();
        let mut jit = self.graph.jit.take();
        jit.iter_mut().for_each(|jit| jit.restart(machine.instructions));
        let fresh =
            Self { profile_counts, ran: self.ran.take(), ..Self::new(&machine.timing.core, jit) };
        let old = std::mem::replace(self, fresh);
        // The large tables keep their allocations, since growing them again would fragment the
        // heap.
        (self.graph.ops, self.graph.versions) =
            (emptied(old.graph.ops), emptied(old.graph.versions));
        (self.infos, self.links) = (emptied(old.infos), emptied(old.links));
    }

    /// The version that a link leads to. Clobbers the pipeline's state.
    #[inline]
    pub fn target(&mut self, machine: &mut Machine, id: u32) -> u32 {
        let Link { from, to, next_pc: pc, state, .. } = self.links[id as usize];
        to.unwrap_or_else(|| {
            let from = self.infos[from as usize].key;
            let (miss, contexts) = ([false; 2], [from.contexts[1]; 2]);
            let key = VersionKey { pc, state, miss, newest: None, contexts, ..from };
            let to = self.version_for(machine, key);
            self.links[id as usize].to = Some(to);
            self.blocks[self.infos[to as usize].block as usize].incoming.push(id);
            to
        })
    }

    /// The version for the pc and the pipeline state that the stepper has left.
    #[inline]
    pub fn current_version(&mut self, machine: &mut Machine) -> u32 {
        let (pc, scope) = (machine.hart.pc, Scope::of(machine));
        let slot = (pc >> 1) as usize % ENTRIES;
        let fits = |it: &VersionInfo| {
            (it.key.pc, it.key.scope) == (pc, scope)
                && !it.is_refilling
                && machine.timing.pipeline.is_in(it.key.state)
        };
        if !self.infos.get(self.entries[slot] as usize).is_some_and(fits) {
            self.entries[slot] = self.version_here(machine, OUTSIDE);
        }
        self.entries[slot]
    }

    /// The version after a link during a refill, which its wrong path may have begun `at` some
    /// time. Clobbers the pipeline's state.
    pub fn version_in_refill(&mut self, machine: &mut Machine, id: u32, at: Option<i8>) -> u32 {
        let Link { from, state, refilled, .. } = self.links[id as usize];
        let fits = |&(last, to): &(Option<i8>, u32)| {
            let VersionInfo { key, is_refilling, .. } = &self.infos[to as usize];
            last == at
                && key.scope == Scope::of(machine)
                && key.newest == newest_line(machine).filter(|_| *is_refilling)
        };
        refilled.filter(fits).map(|it| it.1).unwrap_or_else(|| {
            machine.timing.pipeline.restore(state);
            at.into_iter().for_each(|at| machine.timing.pipeline.refill(at));
            let to = self.version_here(machine, self.infos[from as usize].key.contexts[1]);
            self.links[id as usize].refilled = Some((at, to));
            to
        })
    }

    fn version_here(&mut self, machine: &mut Machine, context: u32) -> u32 {
        let (pc, scope) = (machine.hart.pc, Scope::of(machine));
        let newest = newest_line(machine).filter(|_| machine.timing.pipeline.is_refilling());
        let (state, miss, contexts) = (machine.timing.pipeline.save(), [false; 2], [context; 2]);
        self.version_for(machine, VersionKey { pc, scope, state, miss, newest, contexts })
    }

    /// The I-cache-miss variant of a version: the same, but its first instruction misses in these
    /// halves.
    pub fn miss_variant(&mut self, machine: &mut Machine, id: u32, miss: [bool; 2]) -> u32 {
        let miss_variant =
            self.version_for(machine, VersionKey { miss, ..self.infos[id as usize].key });
        let versions = &mut self.graph.versions;
        versions[id as usize].miss_variant = miss_variant;
        let longer = versions[miss_variant as usize].span - versions[id as usize].span;
        versions[miss_variant as usize].surcharge = Budget::cost(longer, 0);
        miss_variant
    }

    /// Clobbers the pipeline's state.
    fn version_for(&mut self, machine: &mut Machine, key: VersionKey) -> u32 {
        self.version_ids.get(&key).copied().unwrap_or_else(|| self.new_version(machine, key))
    }

    /// The link for the exit that the dispatcher has come to. Clobbers the pipeline's state.
    #[inline(always)]
    pub fn next_link(&mut self, machine: &mut Machine, from: u32, kind: ExitKind) -> u32 {
        let guess = self.links.get(self.latest as usize).map_or(0, |it| it.successor);
        let id = match self.links.get(guess as usize) {
            Some(link) if link.from == from && link.kind == kind => guess,
            _ => {
                let id = self.link(machine, from, kind);
                self.links[self.latest as usize].successor = id;
                id
            }
        };
        self.latest = id;
        id
    }

    /// The link for an exit of a version. Clobbers the pipeline's state.
    #[inline(never)]
    fn link(&mut self, machine: &mut Machine, from: u32, kind: ExitKind) -> u32 {
        let known = match kind {
            ExitKind::Direct(kind) => self.infos[from as usize].direct[kind as usize],
            _ => self.link_ids.get(&(from, kind)).copied(),
        };
        known.unwrap_or_else(|| self.new_link(machine, from, kind))
    }
}
