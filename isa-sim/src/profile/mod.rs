//! An exact profile: the cycles of each instruction, by cause, in each chain of calls.
//!
//! The stepper charges instructions one by one. Blocks run at full speed within a function, and
//! come back to the dispatcher only where the chain of calls may change; see
//! `blocks/profile_counts.rs`.

mod paths;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::paths::FramePaths;
use self::paths::Paths;
use crate::calls::{Flow, Linkage, Tracker};
use crate::counters::CycleBreakdown;
use crate::instruction::Insn;
use crate::{Cause, CustomOpcodes, Piece};

/// Takes the place of a path while the run is outside the region in focus.
pub(crate) const OUT_OF_FOCUS: u32 = u32::MAX;

/// One chain of calls, named by its index in [`Profile::paths`]. Recursion is folded: a path has
/// every function that is on the stack, but may leave out repetitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallPath {
    /// The path that it extends, which has a lower index.
    pub caller: Option<u32>,
    /// The address of the instruction that left the caller.
    pub site: u32,
    /// Its bits, which tell overlays apart.
    pub site_word: u32,
    /// The address that it jumped to.
    pub entry: u32,
    /// How it got there.
    pub how: Entered,
}

/// How control got into a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entered {
    /// From reset, or as a new task.
    Start,
    /// By a jump that saved its return address.
    Call,
    /// By a jump that saved no return address, or by falling through. The caller stays in the path.
    Tail,
    /// By an exception or an interrupt.
    Trap,
}

/// The calls from one instruction, in one path, to one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The path that they were made in; none for a start.
    pub caller: Option<u32>,
    /// The instruction's address.
    pub site: u32,
    /// Its bits.
    pub site_word: u32,
    /// The path that they led to. Under recursion it need not extend the caller's.
    pub callee: u32,
    /// How many there were.
    pub count: u64,
}

/// Some executions of one instruction in one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// An index into [`Profile::paths`].
    pub path: u32,
    /// The instruction's address.
    pub pc: u32,
    /// Its bits: 16 of them if it is compressed.
    pub word: u32,
    /// How often it retired.
    pub executions: u64,
    breakdown: CycleBreakdown,
}

impl Cost {
    /// The `word` of the cycles that an assumed function was billed. No instruction has these bits.
    pub const ASSUMED: u32 = u32::MAX;

    /// The cycles that they were charged: for each, those since the retirement before it.
    pub fn cycles(&self) -> u64 {
        self.breakdown.total()
    }

    /// Those with one cause.
    pub fn cause(&self, cause: Cause) -> u64 {
        self.breakdown.get(cause)
    }
}

/// Some executions, in one path, of instructions that follow each other. None of them sleeps.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Stretch<'a> {
    /// An index into [`Profile::paths`].
    pub path: u32,
    /// How often all of them retired.
    pub executions: u32,
    /// Stretches with one id have the same instructions, at the same cost.
    pub id: (u32, u32),
    instructions: &'a BlockPath,
}

impl<'a> Stretch<'a> {
    /// What each instruction costs in so many executions.
    pub fn costs(self, executions: u64) -> impl Iterator<Item = Cost> + 'a {
        self.instructions.iter().map(move |&(pc, word, breakdown)| Cost {
            path: self.path,
            pc,
            word,
            executions,
            breakdown: breakdown.times(executions),
        })
    }
}

/// The instructions from a block's entry to one of its exits, each with its address, bits and
/// cycles.
pub(crate) type BlockPath = Arc<[(u32, u32, CycleBreakdown)]>;

/// How often each path through a block has run.
#[derive(Default)]
pub(crate) struct BlockCounts {
    /// By function.
    pub block_paths: Vec<Vec<BlockPath>>,
    pub rows: Vec<Row>,
}

/// How often each block path of a function was taken in one call path.
pub(crate) struct Row {
    pub path: u32,
    pub function: u32,
    pub counts: Vec<u32>,
}

/// An instruction's address and bits.
type Site = (u32, u32);

/// An instruction that may change the path.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    Call {
        site: Site,
    },
    /// A return, or any other way into another function.
    Jump {
        site: Site,
    },
}

/// Where a run's cycles went.
pub struct Profile {
    /// What names its custom instructions.
    pub custom: CustomOpcodes,
    paths: Paths,
    /// The tracker's depth after the last transfer.
    depth: u64,
    /// By path, address and bits.
    stepped: FxHashMap<(u32, u32, u32), (u64, CycleBreakdown)>,
    pub(crate) block_counts: BlockCounts,
}

impl Profile {
    pub(crate) fn new(
        mut pieces: Vec<Piece>,
        custom: CustomOpcodes,
        calls: &mut Tracker,
        pc: u32,
    ) -> Self {
        pieces.sort_by_key(|piece| piece.entry);
        pieces.dedup_by_key(|piece| piece.entry);
        let mut paths = Paths::new(Functions(pieces));
        *calls.recent.top_paths() = paths.start(pc);
        Self {
            custom,
            paths,
            depth: calls.depth(),
            stepped: FxHashMap::default(),
            block_counts: BlockCounts::default(),
        }
    }

    /// Every chain of calls that was entered.
    pub fn paths(&self) -> &[CallPath] {
        &self.paths.paths
    }

    /// Every call between them.
    pub fn calls(&self) -> &[Call] {
        &self.paths.calls
    }

    /// Whether there were too many paths, so that some callees are charged in their caller's.
    pub fn overflowed(&self) -> bool {
        self.paths.overflowed
    }

    /// Costs that add up to the run's, in no order. An instruction may have several in one path.
    pub fn costs(&self) -> impl Iterator<Item = Cost> {
        self.single_costs().chain(self.stretches().flat_map(|it| it.costs(it.executions.into())))
    }

    /// The part of [`Self::costs`] that no stretch has.
    pub fn single_costs(&self) -> impl Iterator<Item = Cost> {
        self.stepped.iter().map(|(&(path, pc, word), &(executions, breakdown))| Cost {
            path,
            pc,
            word,
            executions,
            breakdown,
        })
    }

    /// The rest of them, in far fewer items.
    pub fn stretches(&self) -> impl Iterator<Item = Stretch<'_>> {
        self.block_counts.rows.iter().flat_map(|&Row { path, function, ref counts }| {
            let all = self.block_counts.block_paths.get(function as usize).into_iter().flatten();
            let ran = all.zip(counts).zip(0..).filter(|it| *it.0.1 > 0);
            ran.map(move |((instructions, &executions), index)| Stretch {
                path,
                executions,
                id: (function, index),
                instructions,
            })
        })
    }

    pub(crate) fn functions(&self) -> &Functions {
        &self.paths.functions
    }

    /// The path that the next instruction is charged in.
    #[inline]
    pub(crate) fn path(&mut self, calls: &Tracker) -> u32 {
        let (in_focus, recent) = (calls.regions.in_focus(), &calls.recent);
        self.paths.count_call(in_focus);
        if in_focus { recent.paths[recent.index()].current } else { OUT_OF_FOCUS }
    }

    pub(crate) fn charge(
        &mut self,
        calls: &Tracker,
        insn: (u32, u32),
        breakdown: &CycleBreakdown,
        retires: bool,
    ) {
        let path = self.path(calls);
        self.charge_in(path, insn, breakdown, retires);
    }

    pub(crate) fn charge_in(
        &mut self,
        path: u32,
        (pc, word): (u32, u32),
        breakdown: &CycleBreakdown,
        retires: bool,
    ) {
        if path != OUT_OF_FOCUS {
            let (executions, total) = self.stepped.entry((path, pc, word)).or_default();
            *executions += u64::from(retires);
            total.add(breakdown);
        }
    }

    /// What an instruction that goes on at `next` may do to the path.
    pub(crate) fn transfer(&self, insn: &Insn, next: u32) -> Option<Transfer> {
        let site = (insn.pc, insn.word);
        match Linkage::of(insn) {
            Some(Linkage::Call) => Some(Transfer::Call { site }),
            Some(Linkage::Return | Linkage::Indirect { through_t0: true }) => {
                Some(Transfer::Jump { site })
            }
            _ => (self.functions().index(insn.pc) != self.functions().index(next))
                .then_some(Transfer::Jump { site }),
        }
    }

    /// Control has gone to `pc`, and the tracker's recent calls have followed it.
    #[inline]
    pub(crate) fn follow(&mut self, calls: &mut Tracker, transfer: Transfer, pc: u32) {
        let before = std::mem::replace(&mut self.depth, calls.depth());
        let recent = &mut calls.recent;
        match transfer {
            Transfer::Call { site } => {
                let caller = recent.paths[recent.index().saturating_sub(1)].current;
                *recent.top_paths() = self.paths.enter(caller, site, pc, Entered::Call);
            }
            Transfer::Jump { .. } if self.depth < before => {}
            Transfer::Jump { site } => self.paths.jump(recent.top_paths(), site, pc),
        }
    }

    /// The same after the tracker's slow path. `returns` if the instruction is one that returns.
    pub(crate) fn arrive(
        &mut self,
        calls: &mut Tracker,
        flow: Flow,
        (site, pc): (Site, u32),
        returns: bool,
    ) {
        self.paths.detach(calls.take_split());
        self.depth = calls.depth();
        let frame = calls.recent.top_paths();
        let leaves_root = returns && self.depth == 0 && self.paths.earlier_in(*frame, pc).is_none();
        match flow {
            Flow::Resumed => {}
            Flow::Jumped if !leaves_root => self.paths.jump(frame, site, pc),
            Flow::Jumped | Flow::Started => *frame = self.paths.start(pc),
        }
    }

    /// The tracker has a new frame, for a trap at `site`.
    pub(crate) fn trap(&mut self, calls: &mut Tracker, site: Site, handler: u32) {
        // A call whose first instruction is interrupted is a call all the same.
        self.paths.count_call(calls.regions.in_focus());
        self.depth = calls.depth();
        let frame = calls.recent.top_paths();
        *frame = self.paths.enter(frame.current, site, handler, Entered::Trap);
    }
}

/// The pieces of all functions, in order. Each reaches up to the next.
pub(crate) struct Functions(Vec<Piece>);

impl Functions {
    /// 0 is the code before the first.
    pub fn index(&self, pc: u32) -> u32 {
        self.0.partition_point(|piece| piece.entry <= pc) as u32
    }

    fn piece(&self, pc: u32) -> Option<&Piece> {
        self.0.get(self.index(pc).checked_sub(1)? as usize)
    }
}
