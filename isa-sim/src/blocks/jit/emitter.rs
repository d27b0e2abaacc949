//! Turns blocks into code, and keeps track of where the guest's registers are.
//!
//! | Host | Holds |
//! |---|---|
//! | `rbx`, `rbp` | the guest state, and where the guest's address 0 would be if the main bank began there |
//! | `r14`, `r15` | the budget, and the version |
//! | `rsi`, `rdi`, `r8` to `r13` | `a0` to `a7`, which compilers use first |
//! | `rax` | often a copy of the last other guest register that was written |
//! | `rdx` | often a copy of the last other guest register that was an address |
//! | `rcx` | nothing from one instruction to the next |
//!
//! The upper half of a host register that holds one of the guest's is 0.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{AssemblyOffset, DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use rustc_hash::FxHashMap;

use super::arithmetic::is_common;
use super::helpers::Helper;
use super::layout::{FENCES, REGISTERS};
use super::plan::Outcome;
use super::routines::{Routine, Routines};
use crate::blocks::addresses::ByStore;
use crate::blocks::cache::BlockCache;
use crate::blocks::graph::BlockVersion;
use crate::blocks::translate::{Block, Scope, permission};
use crate::instruction::{Action, Class, Insn};
use crate::timing::core::feature_in_blocks;
use crate::timing::tables::Tables;
use crate::{Machine, calls, region};

macro_rules! asm {
    ($emitter:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($emitter.out; .arch x64; $($code)*)
    };
}

/// An instruction on a host register and an [`Operand`].
macro_rules! apply {
    ($emitter:expr; $name:ident $to:expr, $from:expr) => {{
        let to: u8 = $to;
        match $from {
            Operand::Host(from) => asm!($emitter; $name Rd(to), Rd(from)),
            Operand::GuestState(at) => asm!($emitter; $name Rd(to), DWORD [BYTE rbx + at]),
            Operand::Constant(value) => match i8::try_from(value) {
                Ok(small) => asm!($emitter; $name Rd(to), BYTE small as _),
                Err(_) => asm!($emitter; $name Rd(to), DWORD value),
            },
        }
    }};
}

/// An instruction with a memory operand, whose displacement is a byte if it can be.
macro_rules! near {
    ($emitter:expr; $name:ident $size:ident [$base:ident $(+ Rq($index:expr))?; $by:expr], $($from:tt)*) => {
        match i8::try_from($by) {
            Ok(by) => asm!($emitter; $name $size [BYTE $base $(+ Rq($index))? + by], $($from)*),
            Err(_) => asm!($emitter; $name $size [$base $(+ Rq($index))? + $by], $($from)*),
        }
    };
    ($emitter:expr; $name:ident Rd($to:expr), $size:ident [$base:ident + Rq($index:expr); $by:expr]) => {
        match i8::try_from($by) {
            Ok(by) => asm!($emitter; $name Rd($to), $size [BYTE $base + Rq($index) + by]),
            Err(_) => asm!($emitter; $name Rd($to), $size [$base + Rq($index) + $by]),
        }
    };
}

pub(super) use {apply, asm, near};

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
/// The guest registers that stay in host registers. Each host register's number is `PIN_DISTANCE`
/// lower.
pub(super) const PINNED: std::ops::Range<u8> = 10..18;
const PIN_DISTANCE: u8 = 4;

pub(super) fn pinned(register: u8) -> Option<u8> {
    PINNED.contains(&register).then(|| register - PIN_DISTANCE)
}

pub(super) fn register_offset(register: u8) -> i8 {
    REGISTERS + 4 * (register & 31) as i8
}

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Host(u8),
    GuestState(i8),
    Constant(i32),
}

/// Whether it can be part of a segment: it is a load or store, or nothing but the stack's depth can
/// make it leave its block.
fn is_plain(machine: &Machine, insn: &Insn) -> bool {
    use Action::{Auipc, Compute, Defined, Load, Store};
    matches!(insn.spec().action, Auipc | Compute(_) | Defined | Load(..) | Store(_))
        && !insn.is_sequence()
        && insn.word != region::BEGIN
        && insn.class != Class::Div
        && feature_in_blocks(insn).is_none()
        && !machine.timing.core.latency_varies(insn)
}

/// What a block must know of its code.
pub(super) struct Compiled {
    /// Its offset in the arena.
    pub start: u32,
    /// See [`Block::unchecked`].
    pub unchecked: ByStore,
}

type Cold<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

pub(super) struct Emitter<'a> {
    pub out: VecAssembler<X64Relocation>,
    pub cache: &'a BlockCache,
    pub machine: &'a Machine,
    pub tables: &'a Tables,
    /// For each bank, where the host has its words and its tags.
    pub addresses: &'a [[usize; 2]],
    /// Where in the arena this code will lie.
    origin: usize,
    pub routines: Vec<DynamicLabel>,
    /// The blocks that are being compiled together, by address.
    pub batch: FxHashMap<u32, DynamicLabel>,
    /// The scope of them all.
    pub scope: Scope,
    /// The address of the block whose code comes next.
    pub following: Option<u32>,
    /// The line of the instruction cache that the current block ends in.
    pub line: u32,
    /// The current block's most frequent version. The code is laid out for it, and is correct for
    /// all.
    pub hottest: &'a BlockVersion,
    /// The loads that its versions often expose to a store.
    pub exposed: ByStore,
    /// See [`Block::unchecked`].
    pub unchecked: ByStore,
    /// The guest registers that `rax` and `rdx` hold.
    pub copied: Option<u8>,
    pub based: Option<u8>,
    /// That of the current instruction.
    pub outcome: Outcome,
    /// The tables of latencies that divisions have asked for, by their rows.
    pub latencies: FxHashMap<u8, DynamicLabel>,
    cold: Vec<(DynamicLabel, Cold<'a>)>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        cache: &'a BlockCache,
        (machine, addresses): (&'a Machine, &'a [[usize; 2]]),
        origin: usize,
        routines: Option<&Routines>,
    ) -> Self {
        let mut emitter = Self {
            out: VecAssembler::new(0),
            cache,
            machine,
            tables: &machine.guest.tables,
            addresses,
            origin,
            routines: Vec::new(),
            batch: FxHashMap::default(),
            scope: Scope::default(),
            following: None,
            line: 0,
            hottest: &cache.graph.versions[0],
            exposed: ByStore::default(),
            unchecked: ByStore::default(),
            copied: None,
            based: None,
            outcome: Outcome::Both,
            latencies: FxHashMap::default(),
            cold: Vec::new(),
        };
        emitter.routines = match routines {
            Some(Routines(offsets)) => offsets.iter().map(|&at| emitter.earlier(at)).collect(),
            None => (0..Routine::COUNT).map(|_| emitter.label()).collect(),
        };
        emitter
    }

    pub fn label(&mut self) -> DynamicLabel {
        self.out.new_dynamic_label()
    }

    /// A label for code that is in the arena.
    pub fn earlier(&mut self, offset: u32) -> DynamicLabel {
        let (label, from_here) = (self.label(), (offset as usize).wrapping_sub(self.origin));
        let defined = self.out.labels_mut().define_dynamic(label, AssemblyOffset(from_here));
        defined.map_or_else(|_| unreachable!("the label is new"), |()| label)
    }

    pub fn routine(&self, routine: impl Into<Routine>) -> DynamicLabel {
        self.routines[routine.into().index()]
    }

    /// A label for code that seldom runs, which is put after all the rest.
    pub fn cold(&mut self, emit: impl FnOnce(&mut Self) + 'a) -> DynamicLabel {
        let label = self.label();
        self.cold.push((label, Box::new(emit)));
        label
    }

    /// The code, and where each routine begins.
    pub fn finish(mut self) -> Option<(Vec<u8>, Routines)> {
        while !self.cold.is_empty() {
            for (label, emit) in std::mem::take(&mut self.cold) {
                asm!(self; =>label);
                emit(&mut self);
            }
        }
        let offset = |&label| Some(self.out.labels().resolve_dynamic(label).ok()?.0 as u32);
        let routines = self.routines.iter().map(offset).collect::<Option<_>>()?;
        let code = self.out.finalize();
        debug_assert!(code.is_ok(), "{code:?}");
        Some((code.ok()?, Routines(routines)))
    }

    /// The code of these blocks.
    pub fn assemble(mut self, ids: &[u32]) -> Option<(Vec<u8>, Vec<Compiled>)> {
        let blocks: Vec<_> = ids.iter().map(|&id| &self.cache.blocks[id as usize]).collect();
        self.scope = blocks.first()?.scope;
        // No code jumps straight to a block that the guest rewrites.
        let is_lasting = |block: &&&Block| !block.is_volatile;
        let lasting = blocks.iter().filter(is_lasting);
        self.batch = lasting.map(|block| (block.pc, self.out.new_dynamic_label())).collect();
        let mut compiled = Vec::new();
        for (at, block) in blocks.iter().enumerate() {
            self.following = blocks.get(at + 1).filter(is_lasting).map(|next| next.pc);
            let start = (self.origin + self.out.offset().0) as u32;
            if let Some(&label) = self.batch.get(&block.pc).filter(|_| is_lasting(&block)) {
                asm!(self; =>label);
            }
            self.block(block);
            compiled.push(Compiled { start, unchecked: std::mem::take(&mut self.unchecked) });
        }
        self.following = None;
        Some((self.finish()?.0, compiled))
    }

    fn block(&mut self, block: &'a Block) {
        let Some(last) = block.insns.last() else { return };
        (self.copied, self.based) = (None, None);
        self.line = self.tables.icache.line(last.last_half());
        self.weigh_versions(block);
        if block.after_event.is_some() {
            self.region_event(Helper::RegionAtStart);
        }
        let (machine, mut index) = (self.machine, 0);
        let is_plain = |insn: &Insn| is_plain(machine, insn);
        for part in block.insns.chunk_by(|a, b| is_plain(a) && is_plain(b)) {
            match is_plain(&part[0]) {
                true => self.segment(block, index..index + part.len()),
                false => self.instruction(block, index),
            }
            index += part.len();
        }
        if block.stops {
            self.leave_before(block.insns.len() as u8);
        } else if !last.is_control() {
            self.straight(last);
        }
    }

    fn weigh_versions(&mut self, block: &Block) {
        let cache = self.cache;
        let versions = block.versions.iter().map(|&id| &cache.graph.versions[id as usize]);
        let executions = |it: &BlockVersion| cache.direct_executions(it).into_iter().sum::<u64>();
        let all: u64 = versions.clone().map(executions).sum();
        self.hottest = versions.clone().max_by_key(|it| executions(it)).unwrap_or(self.hottest);
        self.exposed = ByStore::default();
        let frequent = versions.filter(|it| 32 * executions(it) >= all);
        frequent.chain([self.hottest]).for_each(|it| self.exposed.merge(it.unwritten));
    }

    /// Emits one instruction, with all checks of its own.
    pub fn instruction(&mut self, block: &Block, index: usize) {
        let (insn, op, index) = (&block.insns[index], block.first_op + index as u32, index as u8);
        if !is_common(insn) {
            self.based = None;
        }
        if let Some(what) = permission(insn) {
            let address = (self.source(insn.rs1), insn.imm as i32, 0);
            self.confine(what, address, |this| this.cold(move |this| this.leave_before(index)));
        }
        if let Some((line, _)) = block.guard.filter(|_| insn.is_control()) {
            self.guard(line, index);
        }
        match insn.spec().action {
            _ if insn.is_sequence() => {
                self.delegate(Helper::Whole, insn, op);
                if insn.is_control() {
                    self.go(None);
                }
            }
            _ if insn.word == region::BEGIN => self.region_event(Helper::BeginMark),
            Action::Fence => {
                let busy = self.cold(move |this| this.leave_before(index));
                asm!(self; cmp BYTE [rbx + FENCES], 0; je =>busy);
            }
            Action::Csr(_) => self.delegate(Helper::Csr, insn, op),
            Action::Amo(_) | Action::LoadReserved | Action::StoreConditional => {
                self.delegate(Helper::Atomic, insn, op);
            }
            _ if insn.class == Class::Div && self.divide(insn, (op, index)) => {}
            Action::Jal => self.jal(insn, index),
            Action::Jalr => self.jalr(insn, index),
            Action::Branch(_) => self.branch(insn),
            Action::Load(width, extend) => self.load(insn, (op, index), width, extend),
            Action::Store(width) => self.store(insn, op, width),
            Action::Auipc => self.set(insn.rd, insn.target()),
            Action::Defined if self.defined(insn) => {}
            Action::Defined => self.delegate(Helper::Whole, insn, op),
            _ if calls::allocates(insn) => self.allocate(insn, index),
            _ if self.machine.timing.core.latency_varies(insn) => {
                self.delegate(Helper::Whole, insn, op);
            }
            _ if insn.rd == 0 || self.compute(insn) => {}
            _ => self.delegate(Helper::Instruction, insn, op),
        }
    }

    /// Has a helper run an instruction, after which the block may have been left.
    pub fn delegate(&mut self, helper: Helper, insn: &Insn, op: u32) {
        let (helper, resume) = (self.routine(helper), self.routine(Routine::Continue));
        let arg = (op << 8 | u32::from(insn.row)) as i32;
        asm!(self; mov ecx, arg; call =>helper; jne =>resume);
        (self.copied, self.based) = (None, None);
    }

    /// Has a helper open or end a region. The block goes on in the version that it returns.
    fn region_event(&mut self, helper: Helper) {
        let (helper, exit) = (self.routine(helper), self.routine(Routine::Exit));
        asm!(self; call =>helper; test r15, r15; jz =>exit);
        (self.copied, self.based) = (None, None);
    }

    /// Hands the block's instruction with this index to the stepper.
    pub fn leave_before(&mut self, index: u8) {
        let (helper, exit) = (self.routine(Helper::Before), self.routine(Routine::Exit));
        asm!(self; mov ecx, i32::from(index); call =>helper; jmp =>exit);
    }

    pub fn source(&self, register: u8) -> Operand {
        match pinned(register) {
            Some(host) => Operand::Host(host),
            None if register == 0 => Operand::Constant(0),
            None if self.copied == Some(register) => Operand::Host(RAX),
            None if self.based == Some(register) => Operand::Host(RDX),
            None => Operand::GuestState(register_offset(register)),
        }
    }

    /// Leaves the flags as they are.
    pub fn copy(&mut self, to: u8, from: Operand) {
        match from {
            Operand::Host(from) if from == to => {}
            Operand::Host(from) => asm!(self; mov Rd(to), Rd(from)),
            Operand::GuestState(at) => asm!(self; mov Rd(to), [BYTE rbx + at]),
            Operand::Constant(value) => asm!(self; mov Rd(to), value),
        }
    }

    /// The host register that a value is in, which is `spare` if it was in none.
    pub fn in_host(&mut self, value: Operand, spare: u8) -> u8 {
        let host = if let Operand::Host(host) = value { host } else { spare };
        self.copy(host, value);
        host
    }

    /// Sets a host register to a sum.
    pub fn sum(&mut self, to: u8, value: Operand, addend: i32) {
        match (value, i8::try_from(addend)) {
            (Operand::Constant(value), _) => {
                self.copy(to, Operand::Constant(value.wrapping_add(addend)));
            }
            (_, Ok(0)) => self.copy(to, value),
            (Operand::Host(from), Ok(small)) if from != to => {
                asm!(self; lea Rd(to), [BYTE Rq(from) + small]);
            }
            (Operand::Host(from), _) if from != to => asm!(self; lea Rd(to), [Rq(from) + addend]),
            _ => {
                self.copy(to, value);
                apply!(self; add to, Operand::Constant(addend));
            }
        }
    }

    /// Gives `emit` the host register in which to leave the new value of `rd`.
    pub fn write(&mut self, rd: u8, emit: impl FnOnce(&mut Self, u8)) {
        emit(self, pinned(rd).unwrap_or(RAX));
        if pinned(rd).is_none() {
            self.copied = Some(rd).filter(|&rd| rd != 0);
            self.based.take_if(|it| *it == rd);
            if rd != 0 && self.outcome != Outcome::Transient {
                asm!(self; mov [BYTE rbx + register_offset(rd)], eax);
            }
        }
    }

    pub fn set(&mut self, rd: u8, value: u32) {
        if rd != 0 {
            self.write(rd, |this, to| this.copy(to, Operand::Constant(value as i32)));
        }
    }

    /// Sets the flags. May change `spare`.
    pub fn compare(&mut self, a: Operand, b: Operand, spare: u8) {
        match (a, b) {
            (Operand::GuestState(at), Operand::Host(b)) => asm!(self; cmp [BYTE rbx + at], Rd(b)),
            (_, Operand::Constant(0)) => {
                let a = self.in_host(a, spare);
                asm!(self; test Rd(a), Rd(a));
            }
            _ => {
                let a = self.in_host(a, spare);
                apply!(self; cmp a, b);
            }
        }
    }
}
