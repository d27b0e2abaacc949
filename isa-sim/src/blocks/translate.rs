//! From guest code to a block of operations.

use super::addresses::{ByStore, Overlaps};
use super::exits;
use super::graph::{Graph, Handler, Op};
use super::handlers::{
    allocate, begin_mark, confined_access, csr_or_atomic, fence, handler, region_at_start,
    slow_handler, whole,
};
use crate::calls::{self, Linkage, SP};
use crate::instruction::{Action, Class, Insn, row};
use crate::machine::guest_state::DISCARD;
use crate::taint::Mark;
use crate::timing::Lookahead;
use crate::timing::core::Params;
use crate::{Ext, Machine, Permission, csr, region};

/// Keeps a block's loads within a 64-bit mask.
const MAX_LENGTH: usize = 64;
/// No block crosses a multiple of this many bytes.
const BOUNDARY: u32 = 256;

/// What a block is built for besides its address. Each part holds until the stepper runs, except
/// that the stack may grow into another bank, which costs only speed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Scope {
    /// The index of the protection domain.
    pub domain: u32,
    /// The index of the bank that holds the stack.
    stack: u32,
}

impl Scope {
    /// That of a block version which has been dropped.
    pub const NONE: Self = Self { domain: u32::MAX, stack: 0 };

    #[inline]
    pub fn of(machine: &Machine) -> Self {
        // An empty stack's `sp` lies just past it.
        let stack = machine.guest.bus.banks.index_of(machine.guest.get(SP).wrapping_sub(1));
        Self { domain: machine.guest.domains.current, stack: stack.unwrap_or(0) as u32 }
    }
}

/// Straight code up to and including a branch or jump. It may be empty.
pub(super) struct Block {
    pub pc: u32,
    pub scope: Scope,
    pub insns: Vec<Insn>,
    /// The instruction after it needs the stepper.
    pub stops: bool,
    /// Each instruction has one operation, and one more closes the block.
    pub first_op: u32,
    /// For each operation, a handler that runs it alone.
    pub unfused: Box<[Handler]>,
    pub versions: Vec<u32>,
    /// A line that the last instruction's wrong path would refill, and that instruction's handler.
    /// The stepper runs it unless the line is cached.
    pub guard: Option<(u32, Handler)>,
    /// If a region's event comes before its first instruction, that instruction's handler.
    pub after_event: Option<Handler>,
    /// The links that lead to it.
    pub incoming: Vec<u32>,
    /// The guest has rewritten it or the code behind it before.
    pub is_volatile: bool,
    /// Nothing leads to it any more.
    pub is_dropped: bool,
    /// Its first operation's handler while it has no compiled code.
    pub uncompiled: Handler,
    /// Where its compiled code begins; 0 if it has none.
    pub code: u32,
    pub overlaps: Overlaps,
    /// The loads that the compiled fast path does not compare with a store that they may overlap.
    pub unchecked: ByStore,
}

/// Whether a handler can run the instruction, and the block can know its timing.
fn is_translatable(machine: &mut Machine, insn: &Insn) -> bool {
    let (domain, hooks) = (machine.guest.domains.current(), &machine.probes.pc_hooks);
    let is_free =
        [Permission::Read, Permission::Write].iter().all(|&it| domain.windows(it).is_none());
    // Under static prediction, these may change the instruction cache.
    let allows_system = machine.timing.lookahead != Lookahead::PredictedPath;
    let has_plain_hook = !hooks.contains(insn.pc)
        || hooks.plain_entry(insn.pc).is_some() && insn.word != region::END;
    let plain = match insn.spec().action {
        _ if insn.is_sequence() => is_free && allows_system,
        Action::Compute(_) => Mark::of(insn).is_none(),
        Action::Fence => allows_system,
        Action::Csr(_) => allows_system && csr::bit_for_blocks(insn) != 0,
        Action::Amo(_) | Action::LoadReserved | Action::StoreConditional => {
            allows_system && is_free
        }
        Action::Auipc | Action::Load(..) | Action::Store(_) | Action::Jalr | Action::Defined => {
            true
        }
        Action::Branch(_) | Action::Jal => insn.imm != 0 && machine.can_jump_to(insn.target()),
        _ => false,
    };
    plain
        && [insn.pc, insn.last_half()].iter().all(|&at| domain.may_fetch(at))
        && (insn.rd != SP || calls::is_addi_sp(insn))
        && !machine.is_first_unfenced(insn)
        && has_plain_hook
        && !machine.lookahead_varies(insn)
        && !machine.wrong_path_invalidates(insn)
        && !machine.breakpoints.addresses.contains(&insn.pc)
        && !machine.debugger.breakpoints.contains(&insn.pc)
}

/// Whether a region may open or end just before the instruction.
fn has_event(machine: &Machine, insn: &Insn) -> bool {
    insn.word == region::END || machine.probes.pc_hooks.contains(insn.pc)
}

/// The addresses of the halfwords that the next two instructions may occupy.
pub(super) fn following(insn: &Insn) -> [u32; 4] {
    [0, 2, 4, 6].map(|at| insn.fall_through().wrapping_add(at))
}

/// The latency that a block is timed for: that with large operands, if it depends on them.
pub(super) fn assumed_latency(core: &Params, insn: &Insn) -> u8 {
    core.latency(insn, u32::MAX >> 1, insn.second_operand(u32::MAX >> 1))
}

/// What a load or store needs of the PMP.
pub(super) fn permission(insn: &Insn) -> Option<Permission> {
    match insn.spec().action {
        Action::Load(..) => Some(Permission::Read),
        Action::Store(_) => Some(Permission::Write),
        _ => None,
    }
}

/// The operation of an instruction, and its row if the handler is chosen by that.
fn operation(
    insn: &Insn,
    index: usize,
    (machine, scope): (&Machine, Scope),
    graph: &mut Graph,
) -> (Op, Option<usize>) {
    let rd = if insn.rd == 0 { DISCARD } else { insn.rd };
    let (rs1, rs2, imm, index) = (insn.rs1, insn.rs2, insn.imm, index as u8);
    let op = Op { run: exits::to_stepper, imm, rd, rs1, rs2, index };
    let cached = graph.cached;
    let pick = |plain: Handler, with_caches: Handler| if cached { with_caches } else { plain };
    let id = graph.ops.len() as u32 + u32::from(index);
    if permission(insn).is_some() && !machine.guest.bus.banks.others.is_empty() {
        graph.sites.add(id, (insn.pc, scope.stack as usize), rs1 == SP);
    }
    let is_guarded = insn.class == Class::Load && machine.io.requests.guards_loads();
    let domain = machine.guest.domains.current();
    let is_confined = permission(insn).is_some_and(|what| domain.windows(what).is_some());
    let place = (graph.whole.len() as u32) << 8;
    match insn.spec().action {
        _ if insn.is_sequence() => {
            graph.whole.extend(insn.sequence().into_iter().flat_map(|it| it.steps(insn.pc)));
            let run = if insn.is_control() { whole::<true> } else { whole::<false> };
            (Op { run, imm: place | (graph.whole.len() as u32 - (place >> 8)), ..op }, None)
        }
        _ if insn.word == region::BEGIN => (Op { run: begin_mark, ..op }, None),
        _ if is_confined => {
            (Op { run: confined_access(insn.row.into(), cached).unwrap_or(op.run), ..op }, None)
        }
        Action::Jal if Linkage::of(insn).is_some() => {
            (Op { run: pick(exits::jal::<true, false>, exits::jal::<true, true>), ..op }, None)
        }
        Action::Jal => {
            (Op { run: pick(exits::jal::<false, false>, exits::jal::<false, true>), ..op }, None)
        }
        Action::Jalr => {
            let run =
                exits::jalr_handler(Linkage::in_context(insn, &machine.guest.bus.banks), cached);
            (Op { run, rs2: if machine.isa.has(Ext::C) { 0 } else { 2 }, ..op }, None)
        }
        _ if calls::allocates(insn) => (Op { run: allocate, ..op }, None),
        _ if is_guarded || graph.sites.bank(id) != 0 => {
            (Op { run: slow_handler(insn.row.into(), cached).unwrap_or(op.run), ..op }, None)
        }
        Action::Fence => (Op { run: fence, ..op }, None),
        Action::Csr(_) => {
            graph.whole.push(*insn);
            let imm = place | csr::bit_for_blocks(insn).trailing_zeros();
            (Op { run: csr_or_atomic::<true>, imm, ..op }, None)
        }
        Action::Amo(_) | Action::LoadReserved | Action::StoreConditional => {
            graph.whole.push(*insn);
            (Op { run: csr_or_atomic::<false>, imm: place, ..op }, None)
        }
        action if matches!(action, Action::Defined) || graph.core.latency_varies(insn) => {
            graph.whole.push(*insn);
            let imm = place | u32::from(assumed_latency(&graph.core, insn));
            (Op { run: whole::<false>, imm, ..op }, None)
        }
        // These two have no rs1, so they add their constant to x0.
        Action::Auipc => (Op { imm: insn.target(), ..op }, Some(const { row("addi") })),
        _ if usize::from(insn.row) == const { row("lui") } => (op, Some(const { row("addi") })),
        _ => (op, Some(insn.row.into())),
    }
}

/// Decodes the block at `pc`, and appends its operations.
pub(super) fn translate(
    machine: &mut Machine,
    (pc, scope): (u32, Scope),
    graph: &mut Graph,
) -> Block {
    let mut insns: Vec<Insn> = Vec::new();
    let (mut next, mut stops, cached) = (pc, false, graph.cached);
    let is_last =
        |it: &Insn| it.is_control() || it.word == region::BEGIN || graph.core.is_timed_division(it);
    while insns.len() < MAX_LENGTH && !insns.last().is_some_and(is_last) {
        let Some(insn) = machine.fetch(next).ok().filter(|insn| is_translatable(machine, insn))
        else {
            stops = true;
            break;
        };
        // A block ends with its I-cache line, so that only its first instruction can miss. It also
        // ends at fixed addresses, so that different entries into long straight code soon share
        // blocks.
        let line = |insn: &Insn| {
            (machine.guest.tables.icache.line(insn.last_half()), insn.last_half() / BOUNDARY)
        };
        if insns.first().is_some_and(|first| line(first) != line(&insn)) {
            break;
        }
        // Only at its start does a block know the time.
        let reads_counter = insn.class == Class::Csr && csr::is_counting(insn.imm);
        if !insns.is_empty() && (reads_counter || has_event(machine, &insn)) {
            break;
        }
        let functions = machine.probes.profile.as_ref().map(|profile| profile.functions());
        if !insns.is_empty() && functions.is_some_and(|it| it.index(pc) != it.index(insn.pc)) {
            break;
        }
        next = insn.fall_through();
        insns.push(insn);
    }

    let mut planned: Vec<_> = insns
        .iter()
        .enumerate()
        .map(|(at, insn)| operation(insn, at, (machine, scope), graph))
        .collect();
    let line = insns.last().and_then(|last| machine.wrong_path_line(last));
    let guard = line.zip(planned.last_mut()).map(|(line, (op, row))| {
        let run = row.take().map_or(op.run, |row| handler(row, None, cached));
        op.run = exits::guarded;
        (line, run)
    });
    let first_op = graph.ops.len() as u32;
    graph.ops.extend(planned.iter().enumerate().map(|(at, &(op, row))| {
        let next_row = planned.get(at + 1).and_then(|(_, row)| *row);
        Op { run: row.map_or(op.run, |row| handler(row, next_row, cached)), ..op }
    }));
    let after_event = insns.first().filter(|first| has_event(machine, first)).map(|_| {
        std::mem::replace(&mut graph.ops[first_op as usize].run, region_at_start as Handler)
    });
    // After a branch or jump the last operation never runs.
    let close: Handler = match (stops, cached) {
        (true, _) => exits::to_stepper,
        (_, true) => exits::straight::<true>,
        (_, false) => exits::straight::<false>,
    };
    graph.ops.push(Op { run: close, imm: 0, rd: 0, rs1: 0, rs2: 0, index: insns.len() as u8 });
    let alone =
        |(op, row): &(Op, Option<usize>)| row.map_or(op.run, |row| handler(row, None, cached));
    let unfused = planned.iter().map(alone).chain([close]).collect();
    insns.shrink_to_fit();
    let mut halves = insns
        .iter()
        .flat_map(|it| [it.pc, it.last_half()])
        .chain(insns.last().into_iter().flat_map(following));
    let is_volatile = halves.any(|at| machine.guest.bus.banks.is_written_data(at));
    Block {
        pc,
        scope,
        overlaps: if cached { Overlaps::of(&insns) } else { Overlaps::default() },
        unchecked: ByStore::default(),
        insns,
        stops,
        first_op,
        unfused,
        versions: Vec::new(),
        guard,
        after_event,
        incoming: Vec::new(),
        is_volatile,
        is_dropped: false,
        uncompiled: graph.ops[first_op as usize].run,
        code: 0,
    }
}
