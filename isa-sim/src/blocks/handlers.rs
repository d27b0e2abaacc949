//! The operations that compute, load and store, specialised from the instruction table.
//!
//! `CACHED` handlers serve cores with caches and a store buffer. No handler does anything
//! unusual: it leaves the block before the instruction, and the stepper takes over.

use seq_macro::seq;

use super::chaining::Next;
use super::graph::{BlockVersion, Budget, Graph, Handler, Op};
use super::{exits, regions};
use crate::Permission;
use crate::instruction::{Action, TABLE, row};
use crate::machine::guest_state::GuestState;
use crate::memory::{GUARDED, PRESENT, plain_tags};

/// Pairs of these rows run as one superinstruction, which halves the number of indirect jumps. Only
/// the first `LEADING` rows can begin a pair.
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
fn apply<const ROW: usize, const CACHED: bool>(
    guest: &mut GuestState,
    op: &Op,
    version: &BlockVersion,
) -> Option<()> {
    let a = guest.get(op.rs1);
    match const { TABLE[ROW].action } {
        Action::Compute(eval) => {
            let immediate = const { TABLE[ROW].format.has_immediate() };
            let b = if immediate { op.imm } else { guest.get(op.rs2) };
            guest.registers[usize::from(op.rd)] = eval(a, b);
        }
        Action::Load(width, extend) => {
            let (address, main) = (a.wrapping_add(op.imm), &guest.bus.banks.main);
            if CACHED
                && (main.tags(address, width)? & PRESENT == 0
                    || version.exposed >> (op.index & 63) & 1 != 0
                        && guest.tables.stores.may_overlap(address))
            {
                return None;
            }
            guest.registers[usize::from(op.rd)] = extend(main.load(address, width)?);
        }
        Action::Store(width) => {
            let (address, value) = (a.wrapping_add(op.imm), guest.get(op.rs2));
            if guest.bus.banks.main.tags(address, width)? != plain_tags(CACHED) {
                return None;
            }
            guest.bus.banks.main.store(address, width, value)?;
            if CACHED {
                guest.tables.stores.record(address, width);
            }
        }
        _ => return None,
    }
    Some(())
}

#[inline]
fn is_taken<const ROW: usize>(guest: &GuestState, op: &Op) -> bool {
    matches!(const { TABLE[ROW].action }, Action::Branch(taken) if taken(guest.get(op.rs1), guest.get(op.rs2)))
}

/// Runs the first operation as row `ROW`, and goes on.
#[inline]
fn one<const ROW: usize, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, next, ..] = ops else { return };
    if const { matches!(TABLE[ROW].action, Action::Branch(_)) } {
        return match is_taken::<ROW>(guest, op) {
            true => exits::branch::<true, CACHED>(guest, ops, graph, version, budget),
            false => exits::branch::<false, CACHED>(guest, ops, graph, version, budget),
        };
    }
    match apply::<ROW, CACHED>(guest, op, version) {
        Some(()) => (next.run)(guest, &ops[1..], graph, version, budget),
        None if const { is_cached(ROW) } => {
            slow_path::<ROW, CACHED>(guest, ops, graph, version, budget)
        }
        None => {}
    }
}

/// Runs the first two operations, and goes on.
fn two<const A: usize, const B: usize, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, _, _, ..] = ops else { return };
    match apply::<A, CACHED>(guest, op, version) {
        Some(()) => one::<B, CACHED>(guest, &ops[1..], graph, version, budget),
        None if const { is_cached(A) } => {
            slow_path::<A, CACHED>(guest, ops, graph, version, budget)
        }
        None => {}
    }
}

/// Continues after the slow path: in the same block, or in the version that it has returned.
#[inline(always)]
fn resume(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    next: Next<'_>,
) {
    match (next, ops) {
        (Some((same, budget)), [_, op, ..]) if std::ptr::eq(same, version) => {
            (op.run)(guest, &ops[1..], graph, version, budget)
        }
        _ => exits::go(guest, graph, next),
    }
}

#[inline(never)]
fn slow_path<const ROW: usize, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    let next = slow_access::<ROW, CACHED>(guest, op, graph, version, budget);
    resume(guest, ops, graph, version, next);
}

/// Not inlined, since its locals would keep the caller's call of the next operation from being a
/// tail call.
#[inline(never)]
fn slow_access<'a, const ROW: usize, const CACHED: bool>(
    guest: &mut GuestState,
    op: &Op,
    graph: &'a Graph,
    version: &'a BlockVersion,
    budget: Budget,
) -> Next<'a> {
    super::slow_path::access::<CACHED>(
        guest,
        graph,
        version,
        (op, const { TABLE[ROW].action }),
        budget,
    )
}

/// Runs an `addi` that lowers `sp`.
pub(super) fn allocate(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, _, ..] = ops else { return };
    let sp = guest.get(op.rs1).wrapping_add(op.imm);
    match guest.calls.recent.allocate(sp) {
        true => one::<{ row("addi") }, false>(guest, ops, graph, version, budget),
        false => exits::to_stepper(guest, ops, graph, version, budget),
    }
}

const ACCESSES: [usize; 8] =
    [row("lb"), row("lh"), row("lw"), row("lbu"), row("lhu"), row("sb"), row("sh"), row("sw")];

/// The handler of a load or store that has no fast path: it is taken to go to another bank than the
/// main one, or the host waits for a variable to be read.
pub(super) fn slow_handler(row: usize, cached: bool) -> Option<Handler> {
    static SLOW: [[Handler; 2]; 8] = seq!(A in 0..8 {
        [#([slow_path::<{ ACCESSES[A] }, false>, slow_path::<{ ACCESSES[A] }, true>],)*]
    });
    Some(SLOW[ACCESSES.iter().position(|&access| access == row)?][usize::from(cached)])
}

/// The handler of a load or store in a domain that does not allow all of them.
pub(super) fn confined_access(row: usize, cached: bool) -> Option<Handler> {
    static CONFINED: [[Handler; 2]; 8] = seq!(A in 0..8 {
        [#([confined::<{ ACCESSES[A] }, false>, confined::<{ ACCESSES[A] }, true>],)*]
    });
    Some(CONFINED[ACCESSES.iter().position(|&access| access == row)?][usize::from(cached)])
}

fn confined<const ROW: usize, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    let address = guest.get(op.rs1).wrapping_add(op.imm);
    let (what, width) = match const { TABLE[ROW].action } {
        Action::Load(width, _) => (Permission::Read, width),
        Action::Store(width) => (Permission::Write, width),
        _ => return,
    };
    let is_guarded = |tags| tags & GUARDED != 0;
    if !guest.domains.allows(address, what) {
        exits::to_stepper(guest, ops, graph, version, budget)
    } else if guest.bus.banks.main.tags(address, width).is_some_and(is_guarded)
        || graph.sites.bank(version.first_op + u32::from(op.index)) != 0
    {
        slow_path::<ROW, CACHED>(guest, ops, graph, version, budget)
    } else {
        one::<ROW, CACHED>(guest, ops, graph, version, budget)
    }
}

/// Runs an operation that needs its whole instruction. One that `RETURNS` ends its block.
pub(super) fn whole<const RETURNS: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    let next = super::slow_path::whole(guest, graph, version, op, budget);
    if RETURNS { exits::go(guest, graph, next) } else { resume(guest, ops, graph, version, next) }
}

pub(super) fn fence(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [_, next, ..] = ops else { return };
    match guest.gates.fences {
        true => (next.run)(guest, &ops[1..], graph, version, budget),
        false => exits::to_stepper(guest, ops, graph, version, budget),
    }
}

pub(super) fn csr_or_atomic<const CSR: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    /// Its locals would keep the call of the next operation from being a tail call.
    #[inline(never)]
    fn out_of_line<'a, const CSR: bool>(
        guest: &mut GuestState,
        op: &Op,
        graph: &'a Graph,
        version: &'a BlockVersion,
        budget: Budget,
    ) -> Next<'a> {
        super::slow_path::csr_or_atomic::<CSR>(guest, graph, version, op, budget)
    }
    let [op, ..] = ops else { return };
    let next = out_of_line::<CSR>(guest, op, graph, version, budget);
    resume(guest, ops, graph, version, next);
}

/// Takes the place of the first operation of a block that begins with a region's event.
pub(super) fn region_at_start(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    if let Some((version, budget)) = regions::at_start(guest, graph, version, budget)
        && let Some(run) = graph.events[version.id as usize].first
    {
        run(guest, ops, graph, version, budget);
    }
}

/// Runs the hint that begins a marked region.
pub(super) fn begin_mark(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [_, close, ..] = ops else { return };
    if let Some((version, budget)) = regions::begin_mark(guest, graph, version, budget) {
        (close.run)(guest, &ops[1..], graph, version, budget);
    }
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

/// The handler of a row that computes, loads, stores or branches, given the row after it.
pub(super) fn handler(row: usize, next: Option<usize>, cached: bool) -> Handler {
    let place = |row| FUSED.iter().position(|&fused| fused == row);
    let handlers = match (place(row).filter(|&at| at < LEADING), next.and_then(place)) {
        (Some(first), Some(second)) => &TWO[first][second],
        _ => &ONE[row],
    };
    handlers[usize::from(cached)]
}
