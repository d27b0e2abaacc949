//! What running code reads: operations, and the graph of timed blocks that they move through.
//!
//! A block's operations exist once. A [`BlockVersion`] is that block, timed for one pipeline state
//! at its entry. So each [`Edge`] out of it has a constant cost, and leads straight to the next
//! version.

use std::cell::Cell;

use super::addresses::ByStore;
use super::jit::Jit;
use super::sites::Sites;
use crate::Cycle;
use crate::instruction::Insn;
use crate::machine::guest_state::GuestState;
use crate::timing::cache::Access;
use crate::timing::core::{Kind, Params};
use crate::timing::predictor::{Control, FastPath, FetchState, WrongPathSummary};
use crate::timing::{Starved, Steer};

/// Runs the first operation of the slice, and all that follow, until something needs the
/// dispatcher. All arguments fit in registers, so that each call to the next is a jump.
pub(super) type Handler = fn(&mut GuestState, &[Op], &Graph, &BlockVersion, Budget);

#[derive(Clone, Copy)]
pub(super) struct Op {
    pub run: Handler,
    /// The immediate. A branch or `jal` holds the index of the first operation at its target here,
    /// and the operation that closes a block holds that of the fall-through block. Both are set
    /// when the edge is chained, and save a dependent load through the edge.
    pub imm: u32,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    /// How many of the block's instructions come before it.
    pub index: u8,
}

/// In the upper half, the cycles that are left once the current block's last instruction has begun;
/// in the lower, the instructions before the block. One addition and a test of the sign thus account
/// for a block, and tell whether the next one fits.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(super) struct Budget(i64);

impl Budget {
    /// The cost of an edge that must go through the dispatcher.
    const PROHIBITIVE: Self = Self(i64::MIN / 2);

    pub const fn new(cycles: i32) -> Self {
        Self((cycles as i64) << 32)
    }

    pub fn cost(cycles: i32, instructions: u8) -> Self {
        Self(i64::from(instructions) - Self::new(cycles).0)
    }

    #[inline(always)]
    pub fn spend(self, cost: Self) -> Option<Self> {
        Some(Self(self.0.wrapping_add(cost.0))).filter(|left| left.0 >= 0)
    }

    pub fn cycles(self) -> i32 {
        (self.0 >> 32) as i32
    }

    pub fn instructions(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone)]
pub(super) struct Edge {
    /// Its cycles, and what the span of its target has beyond that of its source.
    pub cost: Budget,
    /// How often it was followed since this count was last added to the machine's counters.
    pub count: Cell<u32>,
    pub version: u32,
}

impl Default for Edge {
    fn default() -> Self {
        Self { cost: Budget::PROHIBITIVE, count: Cell::new(0), version: 0 }
    }
}

/// How a block exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ExitKind {
    /// Before the instruction with this index, which the stepper must run.
    Before(u8),
    /// After its last instruction, to a fixed successor.
    Direct(Direct),
    /// After its last instruction, by an edge in the hash table, as for an indirect jump.
    Computed { steer: Steer, taken: bool, next: u32 },
    /// After the instruction with this index, whose latency was not the one that the block assumes.
    After { index: u8, latency: u8, data_wait: u8 },
    /// After the access with this index, which was issued twice: because it missed the data cache,
    /// or else because of the stores that it overlaps.
    Replayed { index: u8, overlaps: u8, access: Access },
}

impl ExitKind {
    /// The low bits of a key's upper half, which hold the kind of exit. The version's id is above
    /// them.
    const KIND_BITS: u32 = 4;

    #[inline(always)]
    fn kind(steer: Steer, taken: bool) -> u32 {
        (steer as u32) << 1 | u32::from(taken)
    }

    #[inline(always)]
    pub fn jump(steer: Steer, next: u32) -> Self {
        Self::Computed { steer, taken: true, next }
    }

    /// A version's usual `jalr` exit, without the target. With a predictor, that is a BTB hit.
    pub fn usual_jump(is_predicted: bool) -> Self {
        Self::jump(if is_predicted { Steer::Hit } else { Steer::Wrong }, 0)
    }

    /// The exit's key and hash in the table of computed edges, unless it is not kept there. Both
    /// are sums of a term for the version, one for the kind, and one for the key's lower half.
    #[inline(always)]
    pub fn key(self, version: u32) -> Option<(u64, u32)> {
        let (kind, detail) = match self {
            ExitKind::Before(_) | ExitKind::Direct(_) => return None,
            ExitKind::Computed { steer, taken, next } => (Self::kind(steer, taken), next),
            ExitKind::After { index, latency, data_wait } => {
                (8, u32::from_le_bytes([latency, data_wait, index, 0]))
            }
            ExitKind::Replayed { index, overlaps, access } => {
                (9, u32::from(index) << 4 | (access as u32) << 2 | u32::from(overlaps))
            }
        };
        let source = version << Self::KIND_BITS | kind;
        let hash = source.wrapping_mul(SPREAD[0]).wrapping_add(detail.wrapping_mul(SPREAD[1]));
        Some((u64::from(source) << 32 | u64::from(detail), hash))
    }
}

/// The common outcomes of a block whose successors are fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Direct {
    Straight,
    /// Taken, as the BTB predicted; or any taken branch on a core without a predictor.
    Taken,
    StraightWrong,
    TakenWrong,
    TakenLate,
}

impl Direct {
    pub const ALL: [Self; 5] =
        [Self::Straight, Self::Taken, Self::StraightWrong, Self::TakenWrong, Self::TakenLate];

    pub const fn is_taken(self) -> bool {
        !matches!(self, Self::Straight | Self::StraightWrong)
    }

    pub const fn right(taken: bool) -> Self {
        if taken { Self::Taken } else { Self::Straight }
    }

    pub const fn wrong(taken: bool) -> Self {
        if taken { Self::TakenWrong } else { Self::StraightWrong }
    }
}

/// A block, timed for one pipeline state at its entry. The fields that every run needs come first,
/// in one line of the host's cache. The size is an odd number of those lines, so that versions
/// spread over all sets of that cache.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct BlockVersion {
    pub fast_path: FastPath,
    /// The lines of the instruction cache that its first instruction lies in.
    pub lines: [u32; 2],
    /// Where its block's compiled code begins; 0 if it has none.
    pub code: u32,
    /// Whether the fall-through instruction, and the target, lie wholly in the block's last I-cache
    /// line, and so cannot miss.
    pub near: [bool; 2],
    /// One of its loads is exposed to a store that the compiled fast path does not compare it with.
    pub needs_checks: bool,
    /// Its taken edge leads to itself.
    pub loops: bool,
    pub edges: [Edge; 5],
    pub fetch_state: FetchState,
    /// Which halves of the first instruction miss the I-cache, and how that starves decode.
    pub miss: [bool; 2],
    pub starved: Option<Starved>,
    /// `starved` as a number, for compiled code.
    pub starvation: u8,
    /// The I-cache-miss variant that was last used in place of this version, or else its own id.
    pub miss_variant: u32,
    /// The I-cache-miss variant that each of the first two edges last led to, or 0 for none.
    pub next_miss_variants: [Cell<u32>; 2],
    pub id: u32,
    /// What the wrong path can do if the last instruction is not taken, and if it is.
    pub wrong_paths: [WrongPathSummary; 2],
    pub control: Control,
    /// The key and the hash of [`ExitKind::usual_jump`].
    pub jump_key: u64,
    pub jump_hash: u32,
    /// The cycles from entry until its last instruction begins.
    pub span: i32,
    /// For an I-cache-miss variant, what its span has beyond that of the usual version.
    pub surcharge: Budget,
    pub first_op: u32,
    pub pc: u32,
    /// The last instruction's address, the one after it, and where it branches to.
    pub last_pc: u32,
    pub fall_through: u32,
    pub target: u32,
    /// The core has a predictor.
    pub predicted: bool,
    /// The stepper must run a replayed load, since its cost is not constant: it depends on the
    /// instruction cache, or on words after this block that are data which the guest writes.
    pub steps_replays: bool,
    /// A bit for each load that issues while one of the last two stores is still in the store
    /// buffer.
    pub exposed: u64,
    /// Those that are always replayed, which the edges' costs include. Each only redirects fetch.
    pub replayed: u64,
    /// The others, by the store that would have them replayed.
    pub unwritten: ByStore,
    /// See [`Block::guard`](super::translate::Block::guard).
    pub guard: Option<(u32, Handler)>,
}

const _: () = assert!(size_of::<BlockVersion>() == 5 * 64);

impl BlockVersion {
    pub const fn starvation(starved: Option<Starved>) -> u8 {
        match starved {
            None => 0,
            Some(Starved::AfterPlain) => 1,
            Some(Starved::AfterLate) => 2,
        }
    }
}

/// An end of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Start,
    End,
}

/// What a version needs for [regions](super::regions), and to read a counter.
#[derive(Default)]
pub(super) struct Events {
    /// By [`Place`].
    pub siblings: [Option<u32>; 2],
    /// The region of the function that begins with it, and that of its last instruction's hint.
    pub entered: Option<u32>,
    pub marked: Option<u32>,
    /// The first operation's own handler, which runs after an event at the start.
    pub first: Option<Handler>,
    /// The cycles of its first instruction, and of all if it does not jump.
    pub first_cycles: u32,
    pub cycles: u32,
    /// The index of its last instruction.
    pub last: u8,
}

/// Where and why the operations stopped.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub version: u32,
    pub kind: ExitKind,
    /// The budget before the cost of this exit.
    pub budget: Budget,
    /// When the wrong path began to refill the instruction cache, if it did.
    pub refill: Option<i8>,
}

/// The table of computed edges has this many slots at first, and grows up to a slot for each value
/// of a hash's upper bits.
pub(super) const FIRST_SLOTS: usize = 1 << 10;
pub(super) const SLOT_BITS: u32 = 16;
/// The odd multipliers that hash the two halves of a key.
pub(super) const SPREAD: [u32; 2] = [0x85eb_ca6b, 0x9e37_79b1];

/// An edge that is found by its [`ExitKind::key`].
#[derive(Clone, Default)]
#[repr(align(32))]
pub(super) struct Computed {
    pub key: u64,
    /// The first operation of its target.
    pub op: u32,
    /// For [`ExitKind::Replayed`], an index into the graph's replays.
    pub replay: u32,
    pub edge: Edge,
}

/// An access that is replayed.
pub(super) struct Replay {
    pub control: Control,
    /// At its first issue.
    pub fetch_state: FetchState,
    /// See [`Predictor::is_plain_replay`](crate::timing::predictor::Predictor::is_plain_replay).
    pub is_plain: bool,
}

pub(super) struct Graph {
    pub ops: Vec<Op>,
    pub versions: Vec<BlockVersion>,
    /// One for each version.
    pub events: Vec<Events>,
    /// The core has caches and a store buffer.
    pub cached: bool,
    pub core: Params,
    /// The instructions whose operations need all of their fields, and the steps of sequences.
    pub whole: Vec<Insn>,
    pub replays: Vec<Replay>,
    pub sites: Sites,
    /// The computed edges, in a hash table whose size is a power of two. Each is in its slot or in
    /// the other of that pair.
    pub computed: Vec<Computed>,
    pub exit: Cell<Option<Exit>>,
    /// Cycles that were removed from the budget without being spent, to bound the host's stack when
    /// compiled code goes on in handlers.
    pub withheld: Cell<i32>,
    /// The cycle in which the budget runs out, and the instructions before it was given.
    pub origin: (Cycle, u64),
    /// The version of the exit lacks this sibling.
    pub wanted: Cell<Option<Place>>,
    /// The exit is a return that ends an inline region.
    pub ends_call: Cell<bool>,
    pub jit: Option<Jit>,
}

impl Graph {
    pub fn new(core: Params, jit: Option<Jit>) -> Self {
        Self {
            ops: Vec::new(),
            versions: Vec::new(),
            cached: matches!(core.pipeline, Kind::Scoreboard | Kind::BlockingCache),
            core,
            whole: Vec::new(),
            events: Vec::new(),
            origin: (0, 0),
            wanted: Cell::new(None),
            ends_call: Cell::new(false),
            replays: Vec::new(),
            sites: Sites::default(),
            computed: vec![Computed::default(); FIRST_SLOTS],
            exit: Cell::new(None),
            withheld: Cell::new(0),
            jit,
        }
    }

    /// The cycle and the count of instructions at the start of a version that has this budget.
    #[inline(always)]
    pub fn now(&self, version: &BlockVersion, budget: Budget) -> (Cycle, u64) {
        let left = self.withheld.get() + budget.cycles() + version.span;
        (self.origin.0.wrapping_sub(left as u64), self.origin.1 + u64::from(budget.instructions()))
    }

    #[inline(always)]
    pub fn slot(&self, hash: u32) -> usize {
        (hash >> (32 - SLOT_BITS)) as usize & self.computed.len().wrapping_sub(1)
    }

    /// The computed edge for an exit of a version, and its slot, unless another has taken that.
    #[inline(always)]
    pub fn find(&self, version: u32, kind: ExitKind) -> Option<(usize, &Computed)> {
        let (key, hash) = kind.key(version)?;
        let (slot, entry) = (self.slot(hash), self.computed.get(self.slot(hash))?);
        if entry.key == key {
            return Some((slot, entry));
        }
        Some((slot ^ 1, self.computed.get(slot ^ 1).filter(|it| it.key == key)?))
    }
}
