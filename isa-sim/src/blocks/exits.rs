//! The operations that end a block, and follow an edge to the next.

use super::graph::{Budget, Direct, Edge, Exit, Graph, Node, Op, Way};
use crate::machine::board::Board;
use crate::timing::Steer;
use crate::timing::predictor::Verdict;

/// Returns to the dispatcher.
#[inline(always)]
pub(super) fn leave(graph: &Graph, node: &Node, way: Way, budget: Budget) {
    graph.exit.set(Some(Exit { node: node.id, way, budget, refill: None }));
}

/// Pays for an edge and finds its end, unless the dispatcher has to.
#[inline(always)]
fn cross<'a, const CACHED: bool>(
    board: &Board,
    graph: &'a Graph,
    edge: &Edge,
    budget: Budget,
) -> Option<(&'a Op, &'a [Op], &'a Node, Budget)> {
    let left = budget.spend(edge.cost)?;
    if CACHED && !board.tables.icache.surely_present(edge.line) {
        return None;
    }
    let first = graph.ops.get(edge.op as usize)?;
    let node = graph.nodes.get(edge.node as usize)?;
    edge.count.set(edge.count.get().wrapping_add(1));
    Some((first, &graph.ops[edge.op as usize..], node, left))
}

#[inline(always)]
fn direct<const CACHED: bool>(
    board: &mut Board,
    graph: &Graph,
    node: &Node,
    way: Direct,
    budget: Budget,
) {
    match cross::<CACHED>(board, graph, &node.edges[way as usize], budget) {
        Some((first, ops, node, left)) => (first.run)(board, ops, graph, node, left),
        None => leave(graph, node, Way::Direct(way), budget),
    }
}

#[inline(always)]
fn computed<const CACHED: bool>(
    board: &mut Board,
    graph: &Graph,
    node: &Node,
    (steer, taken, next): (Steer, bool, u32),
    budget: Budget,
) {
    let (key, index) = Graph::computed_key(node.id, steer, taken, next);
    let entry = Some(&graph.computed[index]).filter(|entry| entry.key == key);
    match entry.and_then(|entry| cross::<CACHED>(board, graph, &entry.edge, budget)) {
        Some((first, ops, node, left)) => (first.run)(board, ops, graph, node, left),
        None => leave(graph, node, Way::Computed { steer, taken, next }, budget),
    }
}

/// Runs the whole predictor. Kept apart, so that its locals do not outlive the call to the
/// next block, which could then not be a jump.
#[inline(never)]
fn resolve(board: &mut Board, node: &Node, taken: bool, next: u32) -> (Steer, Option<i8>) {
    let (tables, code) = (&mut board.tables, &board.bus.banks);
    tables.predictor.resolve(&node.control, node.look, (taken, next), &mut tables.icache, code)
}

/// Ends a block where the predictor's shortcuts do not apply.
#[inline(never)]
fn surprise<const FIXED: bool>(
    board: &mut Board,
    taken: bool,
    next: u32,
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let (steer, refill) = resolve(board, node, taken, next);
    if refill.is_some() {
        let way = Way::Computed { steer, taken, next };
        return graph.exit.set(Some(Exit { node: node.id, way, budget, refill }));
    }
    let way = match (steer, taken) {
        (Steer::Through, false) if FIXED => Direct::Straight,
        (Steer::Hit, true) if FIXED => Direct::Taken,
        (Steer::Late, true) if FIXED => Direct::TakenLate,
        (Steer::Wrong, true) if FIXED => Direct::TakenWrong,
        (Steer::Wrong, false) if FIXED => Direct::StraightWrong,
        _ => return computed::<true>(board, graph, node, (steer, taken, next), budget),
    };
    direct::<true>(board, graph, node, way, budget);
}

/// Ends a block whose branch has been decided.
#[inline]
pub(super) fn branch<const TAKEN: bool, const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    match CACHED {
        true => predicted_branch::<TAKEN>(board, ops, graph, node, budget),
        false => direct::<false>(board, graph, node, way(TAKEN), budget),
    }
}

const fn way(taken: bool) -> Direct {
    if taken { Direct::Taken } else { Direct::Straight }
}

const fn wrong_way(taken: bool) -> Direct {
    if taken { Direct::TakenWrong } else { Direct::StraightWrong }
}

#[inline(never)]
fn predicted_branch<const TAKEN: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let tables = &mut board.tables;
    let verdict = node.shortcut.as_ref().and_then(|shortcut| {
        tables.predictor.quick_branch::<TAKEN>(shortcut, &node.look, &tables.icache)
    });
    match verdict {
        Some(Verdict { strays: true, late: true, .. }) => {
            strayed::<TAKEN, true>(board, ops, graph, node, budget)
        }
        Some(Verdict { strays: true, .. }) => {
            strayed::<TAKEN, false>(board, ops, graph, node, budget)
        }
        Some(Verdict { wrong, late, .. }) => {
            let right = if late && TAKEN { Direct::TakenLate } else { way(TAKEN) };
            let way = std::hint::select_unpredictable(wrong, wrong_way(TAKEN), right);
            direct::<true>(board, graph, node, way, budget);
        }
        None if node.predicted => {
            let next = if TAKEN { node.target } else { node.fall_through };
            surprise::<true>(board, TAKEN, next, graph, node, budget);
        }
        None => direct::<true>(board, graph, node, way(TAKEN), budget),
    }
}

#[inline(never)]
fn stray(board: &mut Board, node: &Node, taken: bool, late: bool) -> Option<i8> {
    let (tables, code) = (&mut board.tables, &board.bus.banks);
    tables.predictor.stray(&node.control, node.look, (taken, late), &mut tables.icache, code)
}

/// Ends a block whose branch was mispredicted, where the wrong path may matter.
#[inline(never)]
fn strayed<const TAKEN: bool, const LATE: bool>(
    board: &mut Board,
    _: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let way = wrong_way(TAKEN);
    match stray(board, node, TAKEN, LATE) {
        None => direct::<true>(board, graph, node, way, budget),
        refill => {
            graph.exit.set(Some(Exit { node: node.id, way: Way::Direct(way), budget, refill }))
        }
    }
}

#[inline(always)]
fn quick_jump(board: &mut Board, node: &Node, target: u32) -> Option<Steer> {
    board.tables.predictor.quick_jump(node.shortcut.as_ref()?, &node.control, &node.look, target)
}

pub(super) fn jal<const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    board.registers[usize::from(op.rd)] = node.fall_through;
    if !CACHED || !node.predicted {
        return direct::<CACHED>(board, graph, node, Direct::Taken, budget);
    }
    match quick_jump(board, node, node.target) {
        Some(Steer::Late) => direct::<true>(board, graph, node, Direct::TakenLate, budget),
        Some(_) => direct::<true>(board, graph, node, Direct::Taken, budget),
        None => surprise::<true>(board, true, node.target, graph, node, budget),
    }
}

/// The operation's `rs2` holds the bits that a target must not have.
pub(super) fn jalr<const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    let target = board.get(op.rs1).wrapping_add(op.imm) & !1;
    if target & u32::from(op.rs2) != 0 || target == node.last_pc {
        return leave(graph, node, Way::Before(op.index), budget);
    }
    board.registers[usize::from(op.rd)] = node.fall_through;
    if !CACHED || !node.predicted {
        computed::<CACHED>(board, graph, node, (Steer::Wrong, true, target), budget);
    } else if let Some(steer) = quick_jump(board, node, target) {
        computed::<true>(board, graph, node, (steer, true, target), budget);
    } else {
        surprise::<false>(board, true, target, graph, node, budget);
    }
}

/// Ends a block that has reached its greatest length.
pub(super) fn straight<const CACHED: bool>(
    board: &mut Board,
    _: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    direct::<CACHED>(board, graph, node, Direct::Straight, budget);
}

/// Ends a block before an instruction that only the stepper can run.
pub(super) fn to_stepper(_: &mut Board, ops: &[Op], graph: &Graph, node: &Node, budget: Budget) {
    let [op, ..] = ops else { return };
    leave(graph, node, Way::Before(op.index), budget);
}

/// Goes on only if the line in the operation's `imm` is in the instruction cache.
pub(super) fn line_guard(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, next, ..] = ops else { return };
    match board.tables.icache.surely_present(op.imm) {
        true => (next.run)(board, &ops[1..], graph, node, budget),
        false => leave(graph, node, Way::Unfetched(op.index), budget),
    }
}
