//! The operations that compute, load and store, specialised from the instruction table.
//!
//! `CACHED` handlers serve cores with caches and a store buffer. No handler does anything
//! unusual: it leaves the block before the instruction, and the stepper takes over.

use seq_macro::seq;

use super::exits::{self, leave};
use super::graph::{Budget, Graph, Handler, Node, Op, Way};
use crate::Width;
use crate::instruction::{Action, TABLE, row};
use crate::machine::board::Board;

/// One of the first `LEADING` of these rows is fused with any of them that comes behind it,
/// which halves the number of jumps.
const FUSED: [usize; 26] = [
    row("add"),
    row("sub"),
    row("and"),
    row("or"),
    row("xor"),
    row("sltu"),
    row("sll"),
    row("srl"),
    row("addi"),
    row("andi"),
    row("xori"),
    row("sltiu"),
    row("slli"),
    row("srli"),
    row("srai"),
    row("mul"),
    row("mulhu"),
    row("lw"),
    row("lbu"),
    row("sw"),
    row("beq"),
    row("bne"),
    row("blt"),
    row("bge"),
    row("bltu"),
    row("bgeu"),
];
const LEADING: usize = 20;

/// Applies a row that does not end the block, or returns `None` with nothing changed.
#[inline]
fn apply<const ROW: usize, const CACHED: bool>(board: &mut Board, op: &Op) -> Option<()> {
    let a = board.get(op.rs1);
    match const { TABLE[ROW].action } {
        Action::Compute(eval) => {
            let immediate = const { TABLE[ROW].format.has_immediate() };
            let b = if immediate { op.imm } else { board.get(op.rs2) };
            board.registers[usize::from(op.rd)] = eval(a, b);
        }
        Action::Load(width, extend) => {
            let (address, tables) = (a.wrapping_add(op.imm), &board.tables);
            if CACHED
                && (!tables.dcache.surely_present(tables.dcache.line(address))
                    || tables.stores.may_overlap(address))
            {
                return None;
            }
            board.registers[usize::from(op.rd)] =
                extend(board.bus.banks.main.load(address, width)?);
        }
        Action::Store(width) => {
            let (address, value) = (a.wrapping_add(op.imm), board.get(op.rs2));
            if CACHED && !board.tables.dcache.surely_dirty(board.tables.dcache.line(address)) {
                return None;
            }
            board.bus.banks.main.store(address, width, value)?;
            if CACHED {
                board.tables.stores.record(address, width);
            }
        }
        _ => return None,
    }
    Some(())
}

#[inline]
fn is_taken<const ROW: usize>(board: &Board, op: &Op) -> bool {
    matches!(const { TABLE[ROW].action }, Action::Branch(taken) if taken(board.get(op.rs1), board.get(op.rs2)))
}

/// Runs the first operation as row `ROW`, and goes on.
#[inline]
fn one<const ROW: usize, const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, next, ..] = ops else { return };
    if const { matches!(TABLE[ROW].action, Action::Branch(_)) } {
        return match is_taken::<ROW>(board, op) {
            true => exits::branch::<true, CACHED>(board, ops, graph, node, budget),
            false => exits::branch::<false, CACHED>(board, ops, graph, node, budget),
        };
    }
    match apply::<ROW, CACHED>(board, op) {
        Some(()) => (next.run)(board, &ops[1..], graph, node, budget),
        None if const { is_cached(ROW) } => careful::<ROW, CACHED>(board, ops, graph, node, budget),
        None => {}
    }
}

/// Runs the first two operations, and goes on.
fn two<const A: usize, const B: usize, const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, _, _, ..] = ops else { return };
    match apply::<A, CACHED>(board, op) {
        Some(()) => one::<B, CACHED>(board, &ops[1..], graph, node, budget),
        None if const { is_cached(A) } => careful::<A, CACHED>(board, ops, graph, node, budget),
        None => {}
    }
}

/// The second try at a load or store: in any memory, and with the full cache.
#[inline(never)]
fn careful<const ROW: usize, const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, next, ..] = ops else { return };
    let address = board.get(op.rs1).wrapping_add(op.imm);
    let done = match const { TABLE[ROW].action } {
        Action::Load(width, extend) => {
            careful_load::<CACHED>(board, op, node, address, width).map(|(value, wait)| {
                board.registers[usize::from(op.rd)] = extend(value);
                wait
            })
        }
        Action::Store(width) => careful_store::<CACHED>(board, op, address, width),
        _ => None,
    };
    match done {
        Some(wait) if wait == board.bus.banks.main.memory.wait_states => {
            (next.run)(board, &ops[1..], graph, node, budget)
        }
        Some(data_wait) => {
            let way = Way::After { index: op.index, latency: 1, data_wait };
            exits::computed::<CACHED>(board, graph, node, way, budget);
        }
        None => leave(graph, node, Way::Before(op.index), budget),
    }
}

/// Runs an `addi` that lowers `sp`. The stepper notes it if the stack has never been so deep.
pub(super) fn allocate(board: &mut Board, ops: &[Op], graph: &Graph, node: &Node, budget: Budget) {
    let [op, _, ..] = ops else { return };
    let sp = board.get(op.rs1);
    match board.stacks.covers(sp, sp.wrapping_add(op.imm)) {
        true => one::<{ row("addi") }, false>(board, ops, graph, node, budget),
        false => leave(graph, node, Way::Before(op.index), budget),
    }
}

/// Applies a computation whose latency depends on its operands, and returns that.
#[inline(never)]
fn compute(board: &mut Board, op: &Op, graph: &Graph) -> Option<u8> {
    let insn = graph.varying.get(op.imm as usize >> 8)?;
    let Action::Compute(eval) = insn.spec().action else { return None };
    let (a, b) = (board.get(op.rs1), insn.second_operand(board.get(op.rs2)));
    board.registers[usize::from(op.rd)] = eval(a, b);
    Some(graph.core.latency(insn, a, b))
}

/// Runs such a computation. The operation's `imm` has its index among the graph's varying
/// instructions, above the latency that the block assumes.
pub(super) fn varying<const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, next, ..] = ops else { return };
    match compute(board, op, graph) {
        Some(latency) if latency == op.imm as u8 => {
            (next.run)(board, &ops[1..], graph, node, budget)
        }
        Some(latency) => {
            let way = Way::After { index: op.index, latency, data_wait: 0 };
            exits::computed::<CACHED>(board, graph, node, way, budget);
        }
        None => leave(graph, node, Way::Before(op.index), budget),
    }
}

/// Returns the value, and the memory's wait states.
#[inline(always)]
fn careful_load<const CACHED: bool>(
    board: &mut Board,
    op: &Op,
    node: &Node,
    address: u32,
    width: Width,
) -> Option<(u32, u8)> {
    let bank = board.bus.banks.find(address)?;
    let loaded = (bank.load(address, width)?, bank.memory.wait_states);
    if CACHED {
        let tables = &mut board.tables;
        let [last, before] = node.unwritten.map(|loads| (loads >> (op.index & 63)) as u8 & 1);
        let replays = tables.stores.overlaps(address, width) & (last | before << 1) != 0;
        if replays || !tables.dcache.hit(tables.dcache.line(address), false) {
            return None;
        }
    }
    Some(loaded)
}

/// Returns the memory's wait states.
#[inline(always)]
fn careful_store<const CACHED: bool>(
    board: &mut Board,
    op: &Op,
    address: u32,
    width: Width,
) -> Option<u8> {
    let (line, value) = (board.tables.dcache.line(address), board.get(op.rs2));
    if CACHED && !board.tables.dcache.hit(line, false) {
        return None;
    }
    let bank = board.bus.banks.find_mut(address).filter(|bank| bank.memory.writable)?;
    bank.store(address, width, value)?;
    let wait = bank.memory.wait_states;
    if CACHED {
        board.tables.dcache.hit(line, true);
        board.tables.stores.record(address, width);
    }
    Some(wait)
}

/// Whether the row's handler differs on a core with caches.
const fn is_cached(row: usize) -> bool {
    !matches!(TABLE[row].action, Action::Compute(_))
}

/// Rows past the end of the table repeat its first.
const fn clamped(row: usize) -> usize {
    if row < TABLE.len() { row } else { 0 }
}

const ROWS: usize = 160;
const _: () = assert!(TABLE.len() <= ROWS);

static ONE: [[Handler; 2]; ROWS] = seq!(R in 0..160 {
    [#([one::<{ clamped(R) }, false>, one::<{ clamped(R) }, { is_cached(clamped(R)) }>],)*]
});

const fn fused_with<const A: usize, const CACHED: bool>() -> [[Handler; 2]; FUSED.len()] {
    seq!(B in 0..26 {
        [#([
            two::<A, { FUSED[B] }, false>,
            match is_cached(FUSED[B]) {
                true => two::<A, { FUSED[B] }, { is_cached(FUSED[B]) }>,
                false => two::<A, { FUSED[B] }, CACHED>,
            },
        ],)*]
    })
}

static TWO: [[[Handler; 2]; FUSED.len()]; LEADING] = seq!(A in 0..20 {
    [#(fused_with::<{ FUSED[A] }, { is_cached(FUSED[A]) }>(),)*]
});

/// The handler of a row that computes, loads, stores or branches, given the row behind it.
pub(super) fn handler(row: usize, next: Option<usize>, cached: bool) -> Handler {
    let place = |row| FUSED.iter().position(|&fused| fused == row);
    let handlers = match (place(row).filter(|&at| at < LEADING), next.and_then(place)) {
        (Some(first), Some(second)) => &TWO[first][second],
        _ => &ONE[row],
    };
    handlers[usize::from(cached)]
}
