//! Block chaining: the slow paths from the end of one block to the next. The handlers and compiled
//! code both come here when their inline checks fail.

use super::graph::{BlockVersion, Budget, Direct, Edge, Exit, ExitKind, Graph};
use crate::machine::guest_state::GuestState;
use crate::timing::Steer;
use crate::timing::predictor::{Alone, Kind, Known};

/// The block version to run next, and the remaining budget. `None` returns to the dispatcher, with
/// the reason in [`Graph::exit`].
pub(super) type Next<'a> = Option<(&'a BlockVersion, Budget)>;

/// Returns to the dispatcher.
#[inline(always)]
pub(super) fn leave<'a>(
    graph: &Graph,
    version: &BlockVersion,
    kind: ExitKind,
    budget: Budget,
) -> Next<'a> {
    leave_refilling(graph, version, kind, budget, None)
}

#[inline(always)]
fn leave_refilling<'a>(
    graph: &Graph,
    version: &BlockVersion,
    kind: ExitKind,
    budget: Budget,
    refill: Option<i8>,
) -> Next<'a> {
    graph.exit.set(Some(Exit { version: version.id, kind, budget, refill }));
    None
}

/// Looks `to` up in the instruction cache. On a miss, fills the lines and returns its I-cache-miss
/// variant, or `None` if the dispatcher must build that first or it does not fit the budget.
#[inline(always)]
fn refill<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    from: &BlockVersion,
    (to, budget): (&'a BlockVersion, Budget),
) -> Next<'a> {
    let tables = &mut guest.tables;
    let miss = tables.icache.misses(to.lines);
    if miss == [false; 2] {
        return Some((to, budget));
    }
    let miss_variant = graph
        .versions
        .get(to.miss_variant as usize)
        .filter(|miss_variant| miss_variant.miss == miss)?;
    let budget = budget.spend(miss_variant.surcharge)?;
    tables.icache.fill_missed(to.lines, miss);
    if let Some(how) = miss_variant.starved {
        tables.predictor.starve(how, &from.control, to.pc);
    }
    Some((miss_variant, budget))
}

/// Takes the edge's cost from the budget, and returns its target. `None` if the edge is not
/// chained, or the budget is too small. An I-cache miss is handled only with `REFILL`.
#[inline(always)]
fn chain<'a, const REFILL: bool>(
    guest: &mut GuestState,
    graph: &'a Graph,
    from: &BlockVersion,
    edge: &Edge,
    budget: Budget,
) -> Next<'a> {
    let (mut left, mut to) = (budget.spend(edge.cost)?, graph.versions.get(edge.version as usize)?);
    if REFILL && graph.cached {
        (to, left) = refill(guest, graph, from, (to, left))?;
    } else if graph.cached && !guest.tables.icache.surely_holds(to.lines) {
        return None;
    }
    edge.count.set(edge.count.get().wrapping_add(1));
    Some((to, left))
}

#[inline(always)]
pub(super) fn direct<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    kind: Direct,
    budget: Budget,
) -> Next<'a> {
    #[inline(never)]
    fn out_of_line<'a>(
        guest: &mut GuestState,
        graph: &'a Graph,
        version: &BlockVersion,
        kind: Direct,
        budget: Budget,
    ) -> Next<'a> {
        direct_slow(guest, graph, version, kind, budget)
    }
    chain::<false>(guest, graph, version, &version.edges[kind as usize], budget)
        .or_else(|| out_of_line(guest, graph, version, kind, budget))
}

/// As [`direct`], for callers that expect an I-cache miss.
#[inline(always)]
pub(super) fn direct_slow<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    kind: Direct,
    budget: Budget,
) -> Next<'a> {
    let next = chain::<true>(guest, graph, version, &version.edges[kind as usize], budget);
    if let (Some((to, _)), Some(next_variant)) =
        (next, version.next_miss_variants.get(kind as usize))
        && to.miss != [false; 2]
    {
        next_variant.set(to.miss_variant);
    }
    next.or_else(|| leave(graph, version, ExitKind::Direct(kind), budget))
}

#[inline(always)]
pub(super) fn computed<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    kind: ExitKind,
    budget: Budget,
) -> Next<'a> {
    let Some((_, entry)) = graph.find(version.id, kind) else {
        return leave(graph, version, kind, budget);
    };
    match chain::<false>(guest, graph, version, &entry.edge, budget) {
        None => computed_slow(guest, graph, version, kind, budget),
        next => next,
    }
}

/// As [`computed`], for callers that expect an I-cache miss.
#[inline(never)]
pub(super) fn computed_slow<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    kind: ExitKind,
    budget: Budget,
) -> Next<'a> {
    (graph.find(version.id, kind))
        .and_then(|(_, entry)| chain::<true>(guest, graph, version, &entry.edge, budget))
        .or_else(|| leave(graph, version, kind, budget))
}

/// Applies the wrong-path fetch of a replayed load to the predictor. `replay` is an index into
/// [`Graph::replays`].
pub(super) fn replay(guest: &mut GuestState, graph: &Graph, replay: u32) {
    let (tables, it) = (&mut guest.tables, &graph.replays[replay as usize]);
    let replay = (&it.control, it.fetch_state);
    match it.is_plain {
        true => tables.predictor.redirect(),
        false => tables.predictor.replay::<true>(replay, &mut tables.icache, &mut guest.bus.banks),
    }
}

/// Takes the exit of a replayed load. If this returns to the dispatcher, that updates the
/// predictor.
#[inline(never)]
pub(super) fn replayed<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    kind: ExitKind,
    budget: Budget,
) -> Next<'a> {
    let chained = graph.find(version.id, kind).and_then(|(_, entry)| {
        let next = chain::<false>(guest, graph, version, &entry.edge, budget)?;
        replay(guest, graph, entry.replay);
        Some(next)
    });
    chained.or_else(|| leave(graph, version, kind, budget))
}

/// Runs the predictor for a branch or jump that went to `next`, and takes its exit. Each caller
/// names a `kind`, and so gets a copy of the predictor that is specialised for that.
#[inline(always)]
pub(super) fn resolve<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    (kind, taken, next): (Kind, bool, u32),
    budget: Budget,
) -> Next<'a> {
    #[inline(never)]
    fn in_general<'a>(
        guest: &mut GuestState,
        graph: &'a Graph,
        version: &BlockVersion,
        (taken, next): (bool, u32),
        budget: Budget,
    ) -> Next<'a> {
        resolve_as(guest, graph, version, (None, taken, next), budget)
    }
    let BlockVersion { fast_path, control, fetch_state, .. } = version;
    match guest.tables.predictor.alone(fast_path, (control, fetch_state), kind) {
        Some(Alone { found: None, .. }) => {
            let alone = Alone { kind, found: None };
            resolve_as(guest, graph, version, (Some(alone), taken, next), budget)
        }
        Some(alone) => resolve_as(guest, graph, version, (Some(alone), taken, next), budget),
        None => in_general(guest, graph, version, (taken, next), budget),
    }
}

#[inline(always)]
fn resolve_as<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    (alone, taken, next): (Option<Alone>, bool, u32),
    budget: Budget,
) -> Next<'a> {
    let (tables, code) = (&mut guest.tables, &mut guest.bus.banks);
    let (steer, refill) = tables.predictor.resolve(
        (&version.control, Known { alone, wrong_paths: Some(&version.wrong_paths) }),
        version.fetch_state,
        (taken, next),
        &mut tables.icache,
        code,
    );
    let is_fixed = matches!(
        alone.map_or(version.control.kind, |it| it.kind),
        Kind::Branch | Kind::Jump | Kind::Call
    );
    let other = ExitKind::Computed { steer, taken, next };
    let kind = match (steer, taken) {
        _ if refill.is_some() => return leave_refilling(graph, version, other, budget, refill),
        (Steer::Through, false) | (Steer::Hit, true) if is_fixed => Direct::right(taken),
        (Steer::Late, true) if is_fixed => Direct::TakenLate,
        (Steer::Wrong, _) if is_fixed => Direct::wrong(taken),
        _ => return computed(guest, graph, version, other, budget),
    };
    direct(guest, graph, version, kind, budget)
}

/// Takes the exit of a branch, on a core with a predictor.
#[inline(always)]
pub(super) fn branch<'a, const TAKEN: bool>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    budget: Budget,
) -> Next<'a> {
    let next = if TAKEN { version.control.target() } else { version.control.fall_through() };
    resolve(guest, graph, version, (Kind::Branch, TAKEN, next), budget)
}

/// Takes the exit of a `jalr` to `target`.
#[inline(always)]
pub(super) fn jalr<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    target: u32,
    budget: Budget,
) -> Next<'a> {
    match steer_jump(guest, version, target) {
        Some(steer) => computed(guest, graph, version, ExitKind::jump(steer, target), budget),
        None => resolve_jump(guest, graph, version, target, budget),
    }
}

/// How fetch follows a jump, if there is no predictor or that has done its part.
#[inline(always)]
pub(super) fn steer_jump(guest: &mut GuestState, version: &BlockVersion, to: u32) -> Option<Steer> {
    let BlockVersion { fast_path, control, fetch_state, predicted, .. } = version;
    match predicted {
        true => (guest.tables.predictor.predict_jump(fast_path, (control, fetch_state), to))
            .then_some(Steer::Hit),
        false => Some(Steer::Wrong),
    }
}

/// As [`resolve`], for any jump.
#[inline(never)]
pub(super) fn resolve_jump<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    target: u32,
    budget: Budget,
) -> Next<'a> {
    macro_rules! resolve {
        ($kind:expr) => {
            resolve(guest, graph, version, ($kind, true, target), budget)
        };
    }
    match version.control.kind {
        Kind::Return => resolve!(Kind::Return),
        Kind::Call => resolve!(Kind::Call),
        Kind::Jump => resolve!(Kind::Jump),
        Kind::IndirectCall => resolve!(Kind::IndirectCall),
        _ => resolve!(Kind::IndirectJump),
    }
}
