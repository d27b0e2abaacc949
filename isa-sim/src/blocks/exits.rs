//! The operations that end a block, and follow an edge to the next.

use super::graph::{Budget, Direct, Edge, Exit, Graph, Handler, Node, Op, Way};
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
    op: u32,
    budget: Budget,
) -> Option<(Handler, &'a [Op], &'a Node, Budget)> {
    let left = budget.spend(edge.cost)?;
    let icache = &board.tables.icache;
    let [first, last] = edge.lines;
    if CACHED && !(icache.surely_present(first) && (last == first || icache.surely_present(last))) {
        return None;
    }
    let run = graph.ops.get(op as usize)?.run;
    let end = (run, &graph.ops[op as usize..], graph.nodes.get(edge.node as usize)?, left);
    edge.count.set(edge.count.get().wrapping_add(1));
    Some(end)
}

/// Follows one of the node's own edges, to the operation `op`.
#[inline(always)]
fn direct<const CACHED: bool>(
    board: &mut Board,
    graph: &Graph,
    node: &Node,
    (way, op): (Direct, u32),
    budget: Budget,
) {
    match cross::<CACHED>(board, graph, &node.edges[way as usize], op, budget) {
        Some((run, ops, node, left)) => run(board, ops, graph, node, left),
        None if CACHED => direct_with_miss(board, way, op, graph, node, budget),
        None => leave(graph, node, Way::Direct(way), budget),
    }
}

/// Refills the instruction cache for the end of an edge, if the node for that is at hand.
#[inline(never)]
fn refill<'a>(board: &mut Board, graph: &'a Graph, from: &Node, edge: &Edge) -> Option<&'a Node> {
    let (to, tables) = (graph.nodes.get(edge.node as usize)?, &mut board.tables);
    let miss = tables.icache.misses(edge.lines);
    let twin = graph.nodes.get(to.twin as usize).filter(|twin| twin.miss == miss)?;
    tables.icache.fill_missed(edge.lines, miss);
    if let Some(how) = twin.starved {
        tables.predictor.starve(how, &from.control, from.target);
    }
    Some(twin)
}

#[inline(never)]
fn direct_with_miss(
    board: &mut Board,
    way: Direct,
    op: u32,
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let edge = &node.edges[way as usize];
    if let Some(left) = budget.spend(edge.cost)
        && let Some(ops @ [first, ..]) = graph.ops.get(op as usize..)
        && let Some(to) = refill(board, graph, node, edge)
    {
        edge.count.set(edge.count.get().wrapping_add(1));
        return (first.run)(board, ops, graph, to, left);
    }
    leave(graph, node, Way::Direct(way), budget);
}

#[inline(always)]
pub(super) fn computed<const CACHED: bool>(
    board: &mut Board,
    graph: &Graph,
    node: &Node,
    way: Way,
    budget: Budget,
) {
    let entry = way
        .key(node.id)
        .and_then(|(key, index)| Some(&graph.computed[index]).filter(|entry| entry.key == key));
    match entry.and_then(|entry| cross::<CACHED>(board, graph, &entry.edge, entry.op, budget)) {
        Some((run, ops, node, left)) => run(board, ops, graph, node, left),
        None => leave(graph, node, way, budget),
    }
}

/// The first operation on one side of the branch or `jal` that `ops` begins with.
#[inline(always)]
fn successor(ops: &[Op], taken: bool) -> u32 {
    ops.get(usize::from(!taken)).map_or(u32::MAX, |op| op.imm)
}

/// Runs the whole predictor. Kept apart, so that its locals do not outlive the call to the
/// next block, which could then not be a jump.
#[inline(never)]
fn resolve(board: &mut Board, node: &Node, taken: bool, next: u32) -> (Steer, Option<i8>) {
    let (tables, code) = (&mut board.tables, &board.bus.banks);
    tables.predictor.resolve(&node.control, node.look, (taken, next), &mut tables.icache, code)
}

/// Ends a block with the whole predictor. `op` is the first operation at a fixed `next`.
#[inline(always)]
fn surprise(
    board: &mut Board,
    graph: &Graph,
    node: &Node,
    (taken, next, op): (bool, u32, Option<u32>),
    budget: Budget,
) {
    let (steer, refill) = resolve(board, node, taken, next);
    if refill.is_some() {
        let way = Way::Computed { steer, taken, next };
        return graph.exit.set(Some(Exit { node: node.id, way, budget, refill }));
    }
    let way = match (steer, taken, op) {
        (Steer::Through, false, Some(op)) | (Steer::Hit, true, Some(op)) => (right_way(taken), op),
        (Steer::Late, true, Some(op)) => (Direct::TakenLate, op),
        (Steer::Wrong, _, Some(op)) => (wrong_way(taken), op),
        _ => {
            return computed::<true>(
                board,
                graph,
                node,
                Way::Computed { steer, taken, next },
                budget,
            );
        }
    };
    direct::<true>(board, graph, node, way, budget);
}

#[inline(never)]
fn fixed_surprise<const TAKEN: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let next = if TAKEN { node.target } else { node.fall_through };
    surprise(board, graph, node, (TAKEN, next, Some(successor(ops, TAKEN))), budget);
}

#[inline(never)]
fn computed_surprise(board: &mut Board, next: u32, graph: &Graph, node: &Node, budget: Budget) {
    let way = Way::Computed { steer: Steer::Wrong, taken: true, next };
    match quick_miss(board, node, next) {
        None => surprise(board, graph, node, (true, next, None), budget),
        Some(None) => computed::<true>(board, graph, node, way, budget),
        Some(refill) => graph.exit.set(Some(Exit { node: node.id, way, budget, refill })),
    }
}

#[inline(never)]
fn quick_miss(board: &mut Board, node: &Node, next: u32) -> Option<Option<i8>> {
    let (tables, code) = (&mut board.tables, &board.bus.banks);
    tables.predictor.quick_miss(
        (&node.shortcut, &node.control),
        node.look,
        next,
        &mut tables.icache,
        code,
    )
}

const fn right_way(taken: bool) -> Direct {
    if taken { Direct::Taken } else { Direct::Straight }
}

const fn wrong_way(taken: bool) -> Direct {
    if taken { Direct::TakenWrong } else { Direct::StraightWrong }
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
    if CACHED {
        predicted_branch::<TAKEN, false>(board, ops, graph, node, budget);
    } else {
        direct::<false>(board, graph, node, (right_way(TAKEN), successor(ops, TAKEN)), budget);
    }
}

/// Tries the predictor's shortcuts: first that for a branch in the BTB, then the `LATE` one.
#[inline(never)]
fn predicted_branch<const TAKEN: bool, const LATE: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    if LATE && !node.predicted {
        return direct::<true>(
            board,
            graph,
            node,
            (right_way(TAKEN), successor(ops, TAKEN)),
            budget,
        );
    }
    let tables = &mut board.tables;
    let verdict =
        tables.predictor.quick_branch::<TAKEN, LATE>(&node.shortcut, &node.look, &tables.icache);
    let op = successor(ops, TAKEN);
    match verdict {
        Some(Verdict { strays: true, .. }) => {
            strayed::<TAKEN, LATE>(board, op, graph, node, budget)
        }
        Some(Verdict { wrong, .. }) => {
            let right = if LATE && TAKEN { Direct::TakenLate } else { right_way(TAKEN) };
            let way = std::hint::select_unpredictable(wrong, wrong_way(TAKEN), right);
            direct::<true>(board, graph, node, (way, op), budget);
        }
        None if !LATE => predicted_branch::<TAKEN, true>(board, ops, graph, node, budget),
        None => fixed_surprise::<TAKEN>(board, ops, graph, node, budget),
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
    op: u32,
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let way = wrong_way(TAKEN);
    match stray(board, node, TAKEN, LATE) {
        None => direct::<true>(board, graph, node, (way, op), budget),
        refill => {
            graph.exit.set(Some(Exit { node: node.id, way: Way::Direct(way), budget, refill }))
        }
    }
}

#[inline(always)]
fn quick_jump(board: &mut Board, node: &Node, target: u32) -> Option<Steer> {
    board.tables.predictor.quick_jump(&node.shortcut, &node.control, &node.look, target)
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
    let way = match (CACHED && node.predicted).then(|| quick_jump(board, node, node.target)) {
        Some(None) => return fixed_surprise::<true>(board, ops, graph, node, budget),
        Some(Some(Steer::Late)) => Direct::TakenLate,
        _ => Direct::Taken,
    };
    direct::<CACHED>(board, graph, node, (way, op.imm), budget);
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
    let way = |steer| Way::Computed { steer, taken: true, next: target };
    if !CACHED || !node.predicted {
        computed::<CACHED>(board, graph, node, way(Steer::Wrong), budget);
    } else if let Some(steer) = quick_jump(board, node, target) {
        computed::<true>(board, graph, node, way(steer), budget);
    } else {
        computed_surprise(board, target, graph, node, budget);
    }
}

/// Ends a block at its greatest length, or at the end of a line of the instruction cache.
pub(super) fn straight<const CACHED: bool>(
    board: &mut Board,
    ops: &[Op],
    graph: &Graph,
    node: &Node,
    budget: Budget,
) {
    let [op, ..] = ops else { return };
    direct::<CACHED>(board, graph, node, (Direct::Straight, op.imm), budget);
}

/// Ends a block before an instruction that only the stepper can run.
pub(super) fn to_stepper(_: &mut Board, ops: &[Op], graph: &Graph, node: &Node, budget: Budget) {
    let [op, ..] = ops else { return };
    leave(graph, node, Way::Before(op.index), budget);
}
