//! Timing: pure functions over a small pipeline state, and the large tables beside them.
//!
//! A [`Model`] sees one retiring instruction and its [`Facts`], and nothing else. So the block
//! engine may run it once for each state that a block is entered in, and reuse the answer.
//! Whatever has too many states for that (caches, predictors, the co-processor queue) lives
//! outside the model and reaches it as facts.

mod blocking_cache;
pub(crate) mod cache;
pub(crate) mod core;
mod four_stage;
mod ideal;
mod interlocked;
mod multi_cycle;
pub(crate) mod port;
pub(crate) mod predictor;
mod prefetch;
mod prefetch_cache;
mod scoreboard;
pub(crate) mod tables;
mod three_stage;
mod timeline;
mod two_stage;
mod units;

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) use self::blocking_cache::is_predicted_taken;
use self::cache::Access;
use self::core::{Kind, Params};
pub(crate) use self::interlocked::is_legal;
use self::predictor::FetchState;
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn, length};

/// What timing needs to know of one execution of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Facts {
    /// The cycles that its functional unit needs for these operands.
    pub latency: u8,
    /// It is a jump or a taken branch.
    pub taken: bool,
    /// It is a later step of a sequence, and came with the first, so it is not fetched.
    pub continues: bool,
    /// The wait states of the memory that it was fetched from.
    pub fetch_wait: u8,
    /// Whether its first and its last halfword missed the instruction cache.
    pub fetch_miss: [bool; 2],
    /// Whether they are in the line that the cache began to refill last. This matters only while
    /// that refill is under way.
    pub fetch_newest: [bool; 2],
    /// The wait states of its data access.
    pub data_wait: u32,
    /// Its data access crosses a word boundary.
    pub split: bool,
    /// How its data access fared in the cache.
    pub access: Access,
    /// Bit k is set if it reads a byte of the store that came k stores before the last.
    pub overlaps: u8,
    /// If it overlaps a store: whether loads issue in each of the next two cycles.
    pub next_loads: [bool; 2],
    /// The cycles from the last retirement until the co-processor port lets it go on.
    pub hold: u64,
    /// The later instructions that the model's [`Lookahead`] asks for.
    pub peeked: [PeekedInsn; 2],
    /// One more, behind a load that may be replayed.
    pub third_peeked: PeekedInsn,
}

impl Facts {
    /// Nothing misses or waits.
    pub const PLAIN: Self = Self {
        latency: 1,
        taken: false,
        continues: false,
        fetch_wait: 0,
        fetch_miss: [false; 2],
        fetch_newest: [false; 2],
        data_wait: 0,
        split: false,
        access: Access::Hit,
        overlaps: 0,
        next_loads: [false; 2],
        hold: 0,
        peeked: [PeekedInsn::NONE; 2],
        third_peeked: PeekedInsn::NONE,
    };
}

/// How far a model must see past the retiring instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookahead {
    Nothing,
    /// The first word, length and wait states of the instruction after it, and of the next to run.
    Successor,
    /// All about the two instructions after a jump or taken branch, but the second's latency.
    WrongPath,
    /// The path that static prediction takes after a branch, a jump or a load that may be replayed.
    PredictedPath,
}

/// An instruction that has been fetched, and that may never execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PeekedInsn {
    pub pc: u32,
    /// 0 if nothing was looked at.
    pub len: u8,
    pub fetch_wait: u8,
    pub word: u32,
    /// `None` if it is no instruction.
    pub class: Option<Class>,
    pub rd: u8,
    pub sources: [u8; 3],
    /// The cycles that its unit would need for what the registers hold now.
    pub latency: u8,
    /// Static prediction takes it.
    pub predicted: bool,
    /// It misses the instruction cache.
    pub misses: bool,
}

impl Default for PeekedInsn {
    fn default() -> Self {
        Self::NONE
    }
}

impl PeekedInsn {
    pub const NONE: Self = Self {
        pc: 0,
        len: 0,
        fetch_wait: 0,
        word: 0,
        class: None,
        rd: 0,
        sources: [0; 3],
        latency: 0,
        predicted: false,
        misses: false,
    };

    /// Whether VexRiscv's decoder, which tests only these bits, takes it for `fence.i`. One that was
    /// built for a custom instruction would know better.
    pub fn is_fence_i(&self) -> bool {
        self.len == 4 && self.word & 0x5048 == 0x1008 && self.class != Some(Class::Defined)
    }

    /// Whether it lies in two words.
    pub fn straddles(&self) -> bool {
        self.len == 4 && self.pc & 2 != 0
    }

    /// The addresses of its halfwords.
    pub fn halves(self) -> impl Iterator<Item = u32> {
        (0..self.len).step_by(2).map(move |offset| self.pc.wrapping_add(offset.into()))
    }
}

/// The instruction that trapped, or in whose place an interrupt is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trap {
    pub kind: TrapKind,
    pub pc: u32,
    /// As fetched, or 0 if it cannot be.
    pub word: u32,
    /// The wait states of the memory that it is in.
    pub fetch_wait: u8,
    /// Nothing with [`Lookahead::Nothing`].
    pub code: PeekedInsn,
    /// The instruction itself, if it can be decoded.
    pub insn: Option<Insn>,
    /// With [`Lookahead::PredictedPath`], the word after it, if that reaches decode. For a refused
    /// access, the instruction after it.
    pub next: PeekedInsn,
}

impl Trap {
    pub fn bytes(&self) -> u8 {
        length(self.word) as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TrapKind {
    Interrupt,
    /// An illegal instruction.
    Illegal,
    /// A load or store that the PMP refuses. If it is misaligned, these are the wait states of its
    /// two parts.
    Access {
        parts: Option<[u8; 2]>,
    },
    Other,
}

/// What a retirement means for the tables outside the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effects {
    /// The state of fetch when the instruction first issued.
    pub fetch_state: FetchState,
    /// It was issued twice, so what fetch did after it happened twice.
    pub replayed: bool,
    /// It restarts fetch after itself.
    pub flushes: bool,
    pub starved: Option<Starved>,
    /// The bits of [`Facts::overlaps`] that would have made a difference.
    pub unwritten_stores: u8,
    /// With [`Lookahead::PredictedPath`]: the instruction cache is invalidated, and after that the
    /// lines of these addresses are refilled: the instruction's own, and one on the wrong path.
    pub invalidates: bool,
    pub refills: [Option<u32>; 2],
}

/// Fetch starved decode for so long that the previous instruction counted as mispredicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Starved {
    /// The previous one was not a branch or jump.
    AfterPlain,
    /// The previous one was taken without a BTB hit.
    AfterLate,
}

/// How fetch went on after a branch or jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Steer {
    /// It fell through, correctly.
    Through,
    /// A BTB hit took it to the right target.
    Hit,
    /// Predecode redirected it to the right target, a cycle later.
    Late,
    /// It was mispredicted.
    Wrong,
}

/// The timing function of a kind of pipeline.
pub(crate) trait Model: Send + 'static {
    /// Times in it count from the last retirement, and are clamped once they cannot matter,
    /// so that a loop comes back to the same few states.
    type State: Copy + Default + Eq + Hash + Send;

    const LOOKAHEAD: Lookahead = Lookahead::Nothing;

    /// Charges the cycles from the last retirement to this one, which are at least 1.
    fn retire(
        &self,
        state: &mut Self::State,
        insn: &Insn,
        facts: &Facts,
        breakdown: &mut CycleBreakdown,
    ) -> Effects;

    /// Follows `retire` for every branch and jump.
    fn steer(&self, _state: &mut Self::State, _steer: Steer) {}

    /// The wrong path began to refill the instruction cache, `at` cycles from now.
    fn refill(&self, _state: &mut Self::State, _at: i8) {}

    /// The next instruction is the first of a trap handler.
    fn trap(&self, state: &mut Self::State, trap: &Trap);

    /// The last cycle, counted from the last retirement, in which a line can rise and still be
    /// taken in the place of the next instruction.
    fn interrupt_window(&self, _state: &Self::State, _next: &Trap) -> i64 {
        0
    }

    /// How far a device that is still to answer may stretch such a window. `None` if the window
    /// always ends with the last retirement.
    fn interrupt_reach(&self, _state: &Self::State) -> Option<u64> {
        None
    }

    /// An enabled line rose in cycle `at`, counted from the last retirement. `trap` follows,
    /// unless that instruction has `masked` it.
    fn raise(&self, _state: &mut Self::State, _at: i64, _masked: bool) {}

    /// The co-processor answers the command that has just retired `after` cycles from now.
    /// Returns for how many of them the whole core stands still.
    fn await_response(&self, _state: &mut Self::State, _rd: u8, after: u64) -> u64 {
        after
    }

    /// Time passes in which nothing issues.
    fn idle(&self, _state: &mut Self::State, _cycles: u64) {}

    /// Whether blocks should not be timed for this state: it will not recur, or it changes the
    /// caches or the predictor in the middle of a block.
    fn is_transient(&self, _state: &Self::State) -> bool {
        false
    }

    /// Whether a wrong path's refill is under way. It may starve any instruction.
    fn is_refilling(&self, _state: &Self::State) -> bool {
        false
    }
}

/// Names a state of a [`Pipeline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StateId(u32);

/// A [`Model`] with its current state, whatever their types.
pub(crate) trait Pipeline: Send {
    fn retire(&mut self, insn: &Insn, facts: &Facts, breakdown: &mut CycleBreakdown) -> Effects;
    /// The cycles that `retire` would charge, and what it would return. The state does not change.
    fn preview(&self, insn: &Insn, facts: &Facts) -> (u64, Effects);
    fn steer(&mut self, steer: Steer);
    fn refill(&mut self, at: i8);
    fn lookahead(&self) -> Lookahead;
    fn trap(&mut self, trap: &Trap);
    fn interrupt_window(&self, next: &Trap) -> i64;
    fn interrupt_reach(&self) -> Option<u64>;
    fn raise(&mut self, at: i64, masked: bool);
    fn await_response(&mut self, rd: u8, after: u64) -> u64;
    fn idle(&mut self, cycles: u64);
    fn is_transient(&self) -> bool;
    fn is_refilling(&self) -> bool;
    /// Equal states get equal ids.
    fn save(&mut self) -> StateId;
    /// Whether `save` would give this id, which is quicker to tell.
    fn is_in(&self, id: StateId) -> bool;
    fn restore(&mut self, id: StateId);
    /// Makes all ids invalid.
    fn forget(&mut self);
}

struct Running<M: Model> {
    model: M,
    state: M::State,
    saved: Vec<M::State>,
    ids: FxHashMap<M::State, StateId>,
}

impl<M: Model> Pipeline for Running<M> {
    fn retire(&mut self, insn: &Insn, facts: &Facts, breakdown: &mut CycleBreakdown) -> Effects {
        self.model.retire(&mut self.state, insn, facts, breakdown)
    }

    fn preview(&self, insn: &Insn, facts: &Facts) -> (u64, Effects) {
        let (mut state, mut breakdown) = (self.state, CycleBreakdown::default());
        let effects = self.model.retire(&mut state, insn, facts, &mut breakdown);
        (breakdown.total(), effects)
    }

    fn steer(&mut self, steer: Steer) {
        self.model.steer(&mut self.state, steer);
    }

    fn refill(&mut self, at: i8) {
        self.model.refill(&mut self.state, at);
    }

    fn lookahead(&self) -> Lookahead {
        M::LOOKAHEAD
    }

    fn trap(&mut self, trap: &Trap) {
        self.model.trap(&mut self.state, trap);
    }

    fn interrupt_window(&self, next: &Trap) -> i64 {
        self.model.interrupt_window(&self.state, next)
    }

    fn interrupt_reach(&self) -> Option<u64> {
        self.model.interrupt_reach(&self.state)
    }

    fn raise(&mut self, at: i64, masked: bool) {
        self.model.raise(&mut self.state, at, masked);
    }

    fn await_response(&mut self, rd: u8, after: u64) -> u64 {
        self.model.await_response(&mut self.state, rd, after)
    }

    fn idle(&mut self, cycles: u64) {
        self.model.idle(&mut self.state, cycles);
    }

    fn is_transient(&self) -> bool {
        self.model.is_transient(&self.state)
    }

    fn is_refilling(&self) -> bool {
        self.model.is_refilling(&self.state)
    }

    fn save(&mut self) -> StateId {
        *self.ids.entry(self.state).or_insert_with(|| {
            self.saved.push(self.state);
            StateId(self.saved.len() as u32 - 1)
        })
    }

    fn is_in(&self, id: StateId) -> bool {
        self.state == self.saved[id.0 as usize]
    }

    fn restore(&mut self, id: StateId) {
        self.state = self.saved[id.0 as usize];
    }

    fn forget(&mut self) {
        self.saved.clear();
        self.ids.clear();
    }
}

/// The pipeline that a core file describes, just out of reset.
pub(crate) fn pipeline(params: &Params) -> Box<dyn Pipeline> {
    fn start<M: Model>(model: M) -> Box<dyn Pipeline> {
        let (state, saved, ids) = Default::default();
        Box::new(Running { model, state, saved, ids })
    }
    match params.pipeline {
        Kind::Ideal => start(ideal::Ideal),
        Kind::TwoStage if params.icache.is_some() => {
            start(two_stage::TwoStage::<prefetch_cache::PrefetchCache>::new(params))
        }
        Kind::TwoStage => start(two_stage::TwoStage::<two_stage::Buffer>::new(params)),
        Kind::ThreeStage => start(three_stage::ThreeStage(params.clone())),
        Kind::FourStage => start(four_stage::FourStage(params.clone())),
        Kind::MultiCycle => start(multi_cycle::MultiCycle(params.clone())),
        Kind::Interlocked => start(interlocked::Interlocked(params.clone())),
        Kind::BlockingCache => start(blocking_cache::BlockingCache(params.clone())),
        Kind::Scoreboard => start(scoreboard::Scoreboard::new(params)),
    }
}
