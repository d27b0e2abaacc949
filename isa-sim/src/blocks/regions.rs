//! Opens and ends regions inside blocks, for the handlers and compiled code alike.
//!
//! A version belongs to a *context*: the inline regions that its edges count for. An event that
//! changes the context goes on in a *sibling*, the same version in the new one. Each function
//! returns the version to go on in, or hands the instruction to the stepper with nothing changed.

use super::chaining::{self, Next, leave};
use super::graph::{BlockVersion, Budget, ExitKind, Graph, Place};
use crate::calls::{OpenedBy, RA, SP};
use crate::machine::guest_state::GuestState;

/// The sibling for the event at one end of a block. The dispatcher builds one that is missing.
#[inline(always)]
fn sibling<'a>(
    graph: &'a Graph,
    version: &'a BlockVersion,
    place: Place,
    changes_context: bool,
) -> Option<&'a BlockVersion> {
    if !changes_context {
        return Some(version);
    }
    let id = graph.events[version.id as usize].siblings[place as usize];
    if id.is_none() {
        graph.wanted.set(Some(place));
    }
    graph.versions.get(id? as usize)
}

#[inline(always)]
fn open<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    (place, region, how): (Place, usize, OpenedBy),
    now: (u64, u64),
) -> Option<&'a BlockVersion> {
    guest.gates.regions.then_some(())?;
    let is_outermost = guest.calls.may_open_inline(region, how)?;
    let next = sibling(graph, version, place, is_outermost)?;
    guest.calls.open_inline((region, how), is_outermost, guest.get(SP), now);
    Some(next)
}

/// Before a block's first instruction: a measured function is entered, or a marked region ends.
#[inline(never)]
pub(super) fn at_start<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    budget: Budget,
) -> Next<'a> {
    let now = graph.now(version, budget);
    let next = match graph.events[version.id as usize].entered {
        Some(region) => {
            let how = OpenedBy::Call { ra: guest.get(RA) & !1 };
            open(guest, graph, version, (Place::Start, region as usize, how), now)
        }
        None => (guest.calls.ends_with_mark())
            .and_then(|is_outermost| sibling(graph, version, Place::Start, is_outermost))
            .inspect(|_| guest.calls.end_inline(guest.get(SP), now.0)),
    };
    next.map(|next| (next, budget)).or_else(|| leave(graph, version, ExitKind::Before(0), budget))
}

/// After the hint that begins a marked region, which is the last instruction of its block.
#[inline(never)]
pub(super) fn begin_mark<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    budget: Budget,
) -> Next<'a> {
    let (events, (cycle, instructions)) =
        (&graph.events[version.id as usize], graph.now(version, budget));
    let (how, now) =
        (OpenedBy::Mark { pc: version.last_pc }, (cycle + u64::from(events.cycles), instructions));
    if events.marked.is_none() {
        graph.wanted.set(Some(Place::End));
    }
    let next = events
        .marked
        .and_then(|region| open(guest, graph, version, (Place::End, region as usize, how), now));
    next.map(|next| (next, budget))
        .or_else(|| leave(graph, version, ExitKind::Before(events.last), budget))
}

/// The version in which a return to `target` ends a measured call, if blocks can do that.
#[inline(always)]
pub(super) fn returning<'a>(
    guest: &GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    target: u32,
) -> Option<&'a BlockVersion> {
    let is_outermost =
        guest.calls.ends_with_return(target).filter(|_| target != version.last_pc)?;
    sibling(graph, version, Place::End, is_outermost)
}

/// Takes that return, in the version that [`returning`] gave.
#[inline(always)]
pub(super) fn end_call<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &BlockVersion,
    target: u32,
    budget: Budget,
) -> Next<'a> {
    let next = chaining::jalr(guest, graph, version, target, budget);
    match next {
        Some((to, left)) => guest.calls.end_inline(guest.get(SP), graph.now(to, left).0),
        // Only the dispatcher knows what this edge costs.
        None => graph.ends_call.set(true),
    }
    next
}

/// For a return that the recent calls could not follow.
#[inline(never)]
pub(super) fn unusual_return<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    target: u32,
    budget: Budget,
) -> Next<'a> {
    match returning(guest, graph, version, target) {
        Some(sibling) => end_call(guest, graph, sibling, target, budget),
        None => {
            let last = graph.events[version.id as usize].last;
            leave(graph, version, ExitKind::Before(last), budget)
        }
    }
}
