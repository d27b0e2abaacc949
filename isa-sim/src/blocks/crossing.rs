//! The ways out of a block in full, for the cases that running code has no quick answer to.
//! Operations and compiled code both come here.

use super::graph::{Budget, Direct, Edge, Exit, Graph, Node, Way};
use crate::machine::board::Board;
use crate::timing::Steer;
use crate::timing::predictor::Verdict;

/// The node to go on in, and what is left to spend. `None` once the graph has its exit.
pub(super) type Next<'a> = Option<(&'a Node, Budget)>;

/// Returns to the dispatcher.
#[inline(always)]
pub(super) fn leave<'a>(graph: &Graph, node: &Node, way: Way, budget: Budget) -> Next<'a> {
    leave_refilling(graph, node, way, budget, None)
}

#[inline(always)]
fn leave_refilling<'a>(
    graph: &Graph,
    node: &Node,
    way: Way,
    budget: Budget,
    refill: Option<i8>,
) -> Next<'a> {
    graph.exit.set(Some(Exit { node: node.id, way, budget, refill }));
    None
}

/// The node that stands in for `to`, given what the instruction cache lacks, if it is at hand.
#[inline(always)]
fn refill<'a>(board: &mut Board, graph: &'a Graph, from: &Node, to: &'a Node) -> Option<&'a Node> {
    let tables = &mut board.tables;
    let miss = tables.icache.misses(to.lines);
    if miss == [false; 2] {
        return Some(to);
    }
    let twin = graph.nodes.get(to.twin as usize).filter(|twin| twin.miss == miss)?;
    tables.icache.fill_missed(to.lines, miss);
    if let Some(how) = twin.starved {
        tables.predictor.starve(how, &from.control, to.pc);
    }
    Some(twin)
}

/// Pays for an edge and finds its end, if nothing is in the way. Only with `REFILL` does it deal
/// with a miss of the instruction cache.
#[inline(always)]
fn cross<'a, const REFILL: bool>(
    board: &mut Board,
    graph: &'a Graph,
    from: &Node,
    edge: &Edge,
    budget: Budget,
) -> Next<'a> {
    let (left, mut to) = (budget.spend(edge.cost)?, graph.nodes.get(edge.node as usize)?);
    if REFILL && graph.cached {
        to = refill(board, graph, from, to)?;
    } else if graph.cached && !board.tables.icache.surely_holds(to.lines) {
        return None;
    }
    edge.count.set(edge.count.get().wrapping_add(1));
    Some((to, left))
}

#[inline(always)]
pub(super) fn direct<'a>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    way: Direct,
    budget: Budget,
) -> Next<'a> {
    #[inline(never)]
    fn apart<'a>(
        board: &mut Board,
        graph: &'a Graph,
        node: &Node,
        way: Direct,
        budget: Budget,
    ) -> Next<'a> {
        direct_in_full(board, graph, node, way, budget)
    }
    cross::<false>(board, graph, node, &node.edges[way as usize], budget)
        .or_else(|| apart(board, graph, node, way, budget))
}

/// The same, where a miss is likely.
#[inline(always)]
pub(super) fn direct_in_full<'a>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    way: Direct,
    budget: Budget,
) -> Next<'a> {
    let next = cross::<true>(board, graph, node, &node.edges[way as usize], budget);
    if let (Some((to, _)), Some(ahead)) = (next, node.twins_ahead.get(way as usize))
        && to.miss != [false; 2]
    {
        ahead.set(to.twin);
    }
    next.or_else(|| leave(graph, node, Way::Direct(way), budget))
}

#[inline(always)]
pub(super) fn computed<'a>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    way: Way,
    budget: Budget,
) -> Next<'a> {
    #[cold]
    fn in_full<'a>(
        board: &mut Board,
        graph: &'a Graph,
        node: &Node,
        way: Way,
        budget: Budget,
    ) -> Next<'a> {
        (graph.find(node, way))
            .and_then(|entry| cross::<true>(board, graph, node, &entry.edge, budget))
            .or_else(|| leave(graph, node, way, budget))
    }
    (graph.find(node, way))
        .and_then(|entry| cross::<false>(board, graph, node, &entry.edge, budget))
        .or_else(|| in_full(board, graph, node, way, budget))
}

/// Does to the predictor what one of the graph's replays does.
pub(super) fn replay(board: &mut Board, graph: &Graph, replay: u32) {
    let (tables, (insn, look)) = (&mut board.tables, &graph.replays[replay as usize]);
    tables.predictor.replay(insn, *look, &mut tables.icache, &board.bus.banks);
}

/// For [`Way::Replayed`]. If this leaves, the dispatcher sees to the predictor.
#[inline(never)]
pub(super) fn replayed<'a>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    way: Way,
    budget: Budget,
) -> Next<'a> {
    let crossed = graph.find(node, way).and_then(|entry| {
        let next = cross::<false>(board, graph, node, &entry.edge, budget)?;
        replay(board, graph, entry.replay);
        Some(next)
    });
    crossed.or_else(|| leave(graph, node, way, budget))
}

/// Runs the whole predictor for a branch or jump that went to `next`.
#[inline(never)]
pub(super) fn resolve<'a, const FIXED: bool>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    (taken, next): (bool, u32),
    budget: Budget,
) -> Next<'a> {
    let (tables, code) = (&mut board.tables, &mut board.bus.banks);
    let (steer, refill) = tables.predictor.resolve::<true>(
        &node.control,
        node.look,
        (taken, next),
        &mut tables.icache,
        code,
    );
    let other = Way::Computed { steer, taken, next };
    let way = match (steer, taken) {
        _ if refill.is_some() => return leave_refilling(graph, node, other, budget, refill),
        (Steer::Through, false) | (Steer::Hit, true) if FIXED => Direct::right(taken),
        (Steer::Late, true) if FIXED => Direct::TakenLate,
        (Steer::Wrong, _) if FIXED => Direct::wrong(taken),
        _ => return computed(board, graph, node, other, budget),
    };
    direct(board, graph, node, way, budget)
}

/// For a branch that was mispredicted, where the wrong path may matter.
#[inline(never)]
pub(super) fn stray<'a, const TAKEN: bool, const LATE: bool>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    budget: Budget,
) -> Next<'a> {
    let (tables, code, way) = (&mut board.tables, &mut board.bus.banks, Direct::wrong(TAKEN));
    match tables.predictor.stray(&node.control, node.look, (TAKEN, LATE), &mut tables.icache, code)
    {
        None => direct(board, graph, node, way, budget),
        refill => leave_refilling(graph, node, Way::Direct(way), budget, refill),
    }
}

/// For a branch that the BTB does not describe.
#[inline(always)]
pub(super) fn unlisted_branch<'a, const TAKEN: bool>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    budget: Budget,
) -> Next<'a> {
    let tables = &mut board.tables;
    match tables.predictor.quick_branch::<TAKEN, true>(&node.shortcut, &node.look, &tables.icache) {
        Some(Verdict::Right) => {
            let way = if TAKEN { Direct::TakenLate } else { Direct::Straight };
            direct(board, graph, node, way, budget)
        }
        Some(Verdict::Wrong) => direct(board, graph, node, Direct::wrong(TAKEN), budget),
        Some(Verdict::Strays) => stray::<TAKEN, true>(board, graph, node, budget),
        None => {
            let next = if TAKEN { node.target } else { node.fall_through };
            resolve::<true>(board, graph, node, (TAKEN, next), budget)
        }
    }
}

#[inline(always)]
pub(super) fn quick_jump(board: &mut Board, node: &Node, target: u32) -> Option<Steer> {
    board.tables.predictor.quick_jump(&node.shortcut, &node.control, &node.look, target)
}

/// For a `jalr` that [`quick_jump`] does not cover.
#[inline(never)]
pub(super) fn missed_jump<'a>(
    board: &mut Board,
    graph: &'a Graph,
    node: &Node,
    next: u32,
    budget: Budget,
) -> Next<'a> {
    let (tables, code) = (&mut board.tables, &mut board.bus.banks);
    let (jump, way) = ((&node.shortcut, &node.control), Way::jump(Steer::Wrong, next));
    match tables.predictor.quick_miss(jump, node.look, next, &mut tables.icache, code) {
        None => resolve::<false>(board, graph, node, (true, next), budget),
        Some(None) => computed(board, graph, node, way, budget),
        Some(refill) => leave_refilling(graph, node, way, budget, refill),
    }
}
