//! What running code reads: operations, and the graph of timed blocks that they move through.
//!
//! A block's operations exist once. A [`Node`] is that block entered in one pipeline state, and
//! each [`Edge`] out of it has a constant cost and leads straight to the next node.

use std::cell::Cell;

use crate::instruction::Insn;
use crate::machine::board::Board;
use crate::timing::core::Params;
use crate::timing::predictor::{Control, Lookahead, Shortcut};
use crate::timing::{Starved, Steer};

/// Runs the first operation of the slice, and all that follow, until something needs the
/// dispatcher. All arguments fit in registers, so that each call to the next is a jump.
pub(super) type Handler = fn(&mut Board, &[Op], &Graph, &Node, Budget);

#[derive(Clone, Copy)]
pub(super) struct Op {
    pub run: Handler,
    /// For a branch or `jal`, the first operation at its target; for the operation that closes
    /// a block, the first one behind it. Those are set when an edge that way is armed, and are
    /// kept here so that running code need not wait for the edge.
    pub imm: u32,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    /// How many of the block's instructions come before it.
    pub index: u8,
}

/// The cycles that may still be spent, above the instructions that have run, so that one
/// addition and its sign do the bookkeeping of a block.
#[derive(Clone, Copy)]
pub(super) struct Budget(i64);

impl Budget {
    /// The cost of an edge that must go through the dispatcher.
    const PROHIBITIVE: Self = Self(i64::MIN / 2);

    pub const fn new(cycles: u32) -> Self {
        Self((cycles as i64) << 32)
    }

    pub fn cost(cycles: u32, instructions: u8) -> Self {
        Self(i64::from(instructions) - Self::new(cycles).0)
    }

    #[inline(always)]
    pub fn spend(self, cost: Self) -> Option<Self> {
        Some(Self(self.0.wrapping_add(cost.0))).filter(|left| left.0 >= 0)
    }

    pub fn cycles(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn instructions(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone)]
pub(super) struct Edge {
    pub cost: Budget,
    /// How often it was followed since its receipt was last added to the tally.
    pub count: Cell<u32>,
    pub node: u32,
    /// The lines of the instruction cache that the first instruction there lies in.
    pub lines: [u32; 2],
}

impl Default for Edge {
    fn default() -> Self {
        Self { cost: Budget::PROHIBITIVE, count: Cell::new(0), node: 0, lines: [0; 2] }
    }
}

/// How a block is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Way {
    /// Before the instruction with this index, which the stepper must run.
    Before(u8),
    /// Behind its last instruction, by one of the node's own edges.
    Direct(Direct),
    /// Behind its last instruction, in any other way.
    Computed { steer: Steer, taken: bool, next: u32 },
    /// Behind the instruction with this index, which took another time than the block assumes.
    After { index: u8, latency: u8, data_wait: u8 },
}

impl Way {
    /// The key and index of the way's edge among the computed ones, if it is one of those.
    #[inline(always)]
    pub fn key(self, node: u32) -> Option<(u64, usize)> {
        let (kind, detail) = match self {
            Way::Before(_) | Way::Direct(_) => return None,
            Way::Computed { steer, taken, next } => ((steer as u32) << 1 | u32::from(taken), next),
            Way::After { index, latency, data_wait } => {
                (8, u32::from(latency) << 1 | u32::from(data_wait) << 9 | u32::from(index) << 19)
            }
        };
        let source = node << 4 | kind;
        let index = (detail >> 1 ^ detail >> 13 ^ source.wrapping_mul(0x9e37)) as usize % COMPUTED;
        Some((u64::from(source) << 32 | u64::from(detail), index))
    }
}

/// The common outcomes of a block whose successors are fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Direct {
    Straight,
    /// As the BTB said; or, without a predictor, as nothing foresaw.
    Taken,
    StraightWrong,
    TakenWrong,
    TakenLate,
}

/// Its size is a power of two, to be quick to index.
#[derive(Default)]
#[repr(C, align(256))]
pub(super) struct Node {
    pub edges: [Edge; 5],
    pub id: u32,
    /// The last instruction's address, the one behind it, and where it branches to.
    pub last_pc: u32,
    pub fall_through: u32,
    pub target: u32,
    /// The core has a predictor.
    pub predicted: bool,
    pub shortcut: Shortcut,
    pub look: Lookahead,
    pub control: Control,
    /// For each of the last two stores, the loads that come while it is unwritten.
    pub unwritten: [u64; 2],
    /// The halves of the first instruction that miss the cache, and what comes of that.
    pub miss: [bool; 2],
    pub starved: Option<Starved>,
    /// The node with a miss that was last needed in the place of this one; else this one.
    pub twin: u32,
}

/// Where and why the operations stopped.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub node: u32,
    pub way: Way,
    /// Without the cost of `way`.
    pub budget: Budget,
    /// When the wrong path began to refill the instruction cache, if it did.
    pub refill: Option<i8>,
}

const _: () = assert!(size_of::<Node>() == 256);

const COMPUTED: usize = 4096;

/// An edge that is found by its [`Way::key`].
#[derive(Clone, Default)]
pub(super) struct Computed {
    pub key: u64,
    /// The first operation at its end.
    pub op: u32,
    pub edge: Edge,
}

pub(super) struct Graph {
    pub ops: Vec<Op>,
    pub nodes: Vec<Node>,
    /// The core, and the instructions whose latency on it depends on their operands.
    pub core: Params,
    pub varying: Vec<Insn>,
    /// Direct-mapped.
    pub computed: Box<[Computed; COMPUTED]>,
    pub exit: Cell<Option<Exit>>,
}

impl Graph {
    pub fn new(core: Params) -> Self {
        let computed = vec![Computed::default(); COMPUTED].try_into();
        let computed = computed.unwrap_or_else(|_| unreachable!("the length is that of the type"));
        Self {
            ops: Vec::new(),
            nodes: Vec::new(),
            core,
            varying: Vec::new(),
            computed,
            exit: Cell::new(None),
        }
    }
}
