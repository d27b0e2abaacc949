//! The operations that end a block, and follow an edge to the next.

use seq_macro::seq;

use super::chaining::{self, Next, leave, steer_jump};
use super::graph::{BlockVersion, Budget, Direct, Edge, ExitKind, Graph, Handler, Op};
use crate::calls::{CallRecord, Linkage, SP};
use crate::machine::guest_state::GuestState;
use crate::timing::Steer;

/// Runs the next version, if there is one.
#[inline(always)]
pub(super) fn go(guest: &mut GuestState, graph: &Graph, next: Next<'_>) {
    if let Some((version, budget)) = next
        && let Some(ops @ [first, ..]) = graph.ops.get(version.first_op as usize..)
    {
        (first.run)(guest, ops, graph, version, budget);
    }
}

/// Takes the edge's cost from the budget, and returns its target. `None` if the edge is not
/// chained, the budget is too small, or the target may miss the I-cache.
#[inline(always)]
fn chain<'a, const CACHED: bool>(
    guest: &GuestState,
    graph: &'a Graph,
    edge: &Edge,
    (op, is_near): (u32, bool),
    budget: Budget,
) -> Option<(Handler, &'a [Op], &'a BlockVersion, Budget)> {
    let (left, to) = (budget.spend(edge.cost)?, graph.versions.get(edge.version as usize)?);
    if CACHED && !is_near && !guest.tables.icache.surely_holds(to.lines) {
        return None;
    }
    let run = graph.ops.get(op as usize)?.run;
    edge.count.set(edge.count.get().wrapping_add(1));
    Some((run, &graph.ops[op as usize..], to, left))
}

/// Follows a direct edge, whose target begins with the operation `op`.
#[inline(always)]
fn direct<const CACHED: bool>(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    (kind, op): (Direct, u32),
    budget: Budget,
) {
    let is_near = version.near[usize::from(kind.is_taken())];
    match chain::<CACHED>(guest, graph, &version.edges[kind as usize], (op, is_near), budget) {
        Some((run, ops, version, left)) => run(guest, ops, graph, version, left),
        None if CACHED => direct_slow(guest, kind, graph, version, budget),
        None => drop(leave(graph, version, ExitKind::Direct(kind), budget)),
    }
}

#[inline(never)]
fn direct_slow(
    guest: &mut GuestState,
    kind: Direct,
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let next = chaining::direct_slow(guest, graph, version, kind, budget);
    go(guest, graph, next);
}

/// Follows the edge of a `jalr`.
#[inline(always)]
fn computed<const CACHED: bool>(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    (steer, target): (Steer, u32),
    budget: Budget,
) {
    let kind = ExitKind::jump(steer, target);
    let Some((_, entry)) = graph.find(version.id, kind) else {
        leave(graph, version, kind, budget);
        return;
    };
    match chain::<CACHED>(guest, graph, &entry.edge, (entry.op, false), budget) {
        Some((run, ops, version, left)) => run(guest, ops, graph, version, left),
        None => computed_slow(guest, steer, target, graph, version, budget),
    }
}

#[inline(never)]
fn computed_slow(
    guest: &mut GuestState,
    steer: Steer,
    target: u32,
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let next =
        chaining::computed_slow(guest, graph, version, ExitKind::jump(steer, target), budget);
    go(guest, graph, next);
}

/// The first operation on one side of the branch that `ops` begins with.
#[inline(always)]
fn successor(ops: &[Op], taken: bool) -> u32 {
    ops.get(usize::from(!taken)).map_or(u32::MAX, |op| op.imm)
}

/// Ends a block whose branch has been decided.
#[inline]
pub(super) fn branch<const TAKEN: bool, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    if CACHED {
        predicted_branch::<TAKEN>(guest, ops, graph, version, budget);
    } else {
        direct::<false>(
            guest,
            graph,
            version,
            (Direct::right(TAKEN), successor(ops, TAKEN)),
            budget,
        );
    }
}

#[inline(never)]
fn predicted_branch<const TAKEN: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    if !version.predicted || guest.tables.predictor.predict_branch::<TAKEN>(&version.fast_path) {
        let edge = (Direct::right(TAKEN), successor(ops, TAKEN));
        direct::<true>(guest, graph, version, edge, budget);
    } else {
        resolve_branch::<TAKEN>(guest, graph, version, budget);
    }
}

#[inline(never)]
fn resolve_branch<const TAKEN: bool>(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    /// Its locals would keep the call of the next operation from being a tail call.
    #[inline(never)]
    fn out_of_line<'a, const TAKEN: bool>(
        guest: &mut GuestState,
        graph: &'a Graph,
        version: &BlockVersion,
        budget: Budget,
    ) -> Next<'a> {
        chaining::branch::<TAKEN>(guest, graph, version, budget)
    }
    let next = out_of_line::<TAKEN>(guest, graph, version, budget);
    go(guest, graph, next);
}

#[inline(never)]
fn resolve_jump(
    guest: &mut GuestState,
    target: u32,
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let next = chaining::resolve_jump(guest, graph, version, target, budget);
    go(guest, graph, next);
}

#[inline(never)]
fn unusual_return(
    guest: &mut GuestState,
    target: u32,
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let next = super::regions::unusual_return(guest, graph, version, target, budget);
    go(guest, graph, next);
}

/// Updates the shadow call stack. Returns false if the jump needs the stepper.
#[inline(always)]
fn track(guest: &mut GuestState, linkage: Linkage, version: &BlockVersion, target: u32) -> bool {
    let record = CallRecord { return_pc: version.fall_through, sp: guest.get(SP) };
    guest.calls.recent.follow(linkage, record, target)
}

pub(super) fn jal<const CALLS: bool, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    if CALLS && !track(guest, Linkage::Call, version, 0) {
        return to_stepper(guest, ops, graph, version, budget);
    }
    guest.registers[usize::from(op.rd)] = version.fall_through;
    if CACHED && steer_jump(guest, version, version.target).is_none() {
        return resolve_jump(guest, version.target, graph, version, budget);
    }
    direct::<CACHED>(guest, graph, version, (Direct::Taken, op.imm), budget);
}

const LINKAGES: [Option<Linkage>; 5] = [
    None,
    Some(Linkage::Call),
    Some(Linkage::Return),
    Some(Linkage::Indirect { through_t0: true }),
    Some(Linkage::Indirect { through_t0: false }),
];

pub(super) fn jalr_handler(linkage: Option<Linkage>, cached: bool) -> Handler {
    static HANDLERS: [[Handler; 2]; 5] =
        seq!(L in 0..5 { [#([jalr::<L, false>, jalr::<L, true>],)*] });
    let index = LINKAGES.iter().position(|&it| it == linkage);
    index.map_or(to_stepper, |index| HANDLERS[index][usize::from(cached)])
}

/// The operation's `rs2` holds the address bits that make a target misaligned.
fn jalr<const LINKAGE: usize, const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    let target = guest.get(op.rs1).wrapping_add(op.imm) & !1;
    if target & u32::from(op.rs2) != 0
        || target == version.last_pc
        || const { LINKAGES[LINKAGE] }
            .is_some_and(|linkage| !track(guest, linkage, version, target))
    {
        return match const { matches!(LINKAGES[LINKAGE], Some(Linkage::Return)) } {
            true => unusual_return(guest, target, graph, version, budget),
            false => to_stepper(guest, ops, graph, version, budget),
        };
    }
    guest.registers[usize::from(op.rd)] = version.fall_through;
    match if CACHED { steer_jump(guest, version, target) } else { Some(Steer::Wrong) } {
        Some(steer) => computed::<CACHED>(guest, graph, version, (steer, target), budget),
        None => resolve_jump(guest, target, graph, version, budget),
    }
}

/// Runs a branch or jump if its wrong path cannot miss the instruction cache.
pub(super) fn guarded(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    match version.guard {
        Some((line, run)) if guest.tables.icache.hit(line, false) => {
            run(guest, ops, graph, version, budget)
        }
        _ => to_stepper(guest, ops, graph, version, budget),
    }
}

/// Ends a block at its greatest length, or at the end of a line of the instruction cache.
pub(super) fn straight<const CACHED: bool>(
    guest: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    direct::<CACHED>(guest, graph, version, (Direct::Straight, op.imm), budget);
}

/// Ends a block before an instruction that only the stepper can run.
#[inline]
pub(super) fn to_stepper(
    _: &mut GuestState,
    ops: &[Op],
    graph: &Graph,
    version: &BlockVersion,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    leave(graph, version, ExitKind::Before(op.index), budget);
}
