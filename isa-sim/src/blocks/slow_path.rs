//! The slow path of an instruction inside a block, shared by the handlers and compiled code.
//!
//! Each function returns the same version if the block goes on. Otherwise it takes an exit, and
//! returns the version that follows it.

use super::chaining::{Next, computed, leave, replayed};
use super::graph::{BlockVersion, Budget, ExitKind, Graph, Op};
use super::system;
use crate::Width;
use crate::instruction::Action;
use crate::machine::guest_state::GuestState;
use crate::memory::{CODE, DIRTY, GUARDED, PRESENT, WATCHED};
use crate::timing::cache::Access;

/// A load or store in any memory, with a full look-up in the data cache.
#[inline(always)]
pub(super) fn access<'a, const CACHED: bool>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    (op, action): (&Op, Action),
    budget: Budget,
) -> Next<'a> {
    let address = guest.get(op.rs1).wrapping_add(op.imm);
    let banks = &guest.bus.banks;
    let site = graph.sites.of(version.first_op + u32::from(op.index));
    site.into_iter().for_each(|site| graph.sites.note(site, || banks.index_of(address)));
    let assumed_wait = banks.get(site.map_or(0, |site| site.bank)).memory.wait_states;
    // The exit of a replay is timed for the assumed bank.
    let can_replay = |wait| wait == assumed_wait && !version.steps_replays;
    let done = match action {
        Action::Load(width, extend) => {
            load::<CACHED>(guest, (op, version), (address, width), can_replay).map(
                |(value, done)| {
                    guest.registers[usize::from(op.rd)] = extend(value);
                    done
                },
            )
        }
        Action::Store(width) => store::<CACHED>(guest, op, (address, width), can_replay),
        _ => None,
    };
    match done {
        Some((_, Some((overlaps, access)))) => {
            let kind = ExitKind::Replayed { index: op.index, overlaps, access };
            replayed(guest, graph, version, kind, budget)
        }
        Some((wait, _)) if wait == assumed_wait => Some((version, budget)),
        Some((data_wait, _)) => {
            let kind = ExitKind::After { index: op.index, latency: 1, data_wait };
            computed(guest, graph, version, kind, budget)
        }
        None => leave(graph, version, ExitKind::Before(op.index), budget),
    }
}

/// An operation that needs its whole instruction: a custom instruction, a sequence, or
/// a computation whose latency depends on its operands. The upper bytes of `imm` are an index into
/// [`Graph::whole`]. The low one is the latency that the block assumes, or a sequence's length.
#[inline(never)]
pub(super) fn whole<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    op: &Op,
    budget: Budget,
) -> Next<'a> {
    let insn = &graph.whole[op.imm as usize >> 8];
    let to_stepper = || leave(graph, version, ExitKind::Before(op.index), budget);
    let eval = match insn.spec().action {
        _ if insn.is_sequence() => {
            let steps = &graph.whole[op.imm as usize >> 8..][..op.imm as usize & 0xff];
            return system::sequence(guest, graph, version, (steps, op.index), budget)
                .unwrap_or_else(to_stepper);
        }
        Action::Compute(eval) => eval,
        Action::Defined => {
            guest.registers[usize::from(op.rd)] =
                graph.core.custom.result(insn, |it| guest.get(it));
            return Some((version, budget));
        }
        _ => return to_stepper(),
    };
    let (a, b) = (guest.get(op.rs1), insn.second_operand(guest.get(op.rs2)));
    guest.registers[usize::from(op.rd)] = eval(a, b);
    let latency = graph.core.latency(insn, a, b);
    if latency == op.imm as u8 {
        return Some((version, budget));
    }
    let kind = ExitKind::After { index: op.index, latency, data_wait: 0 };
    computed(guest, graph, version, kind, budget)
}

/// A CSR access, or else an atomic.
#[inline(always)]
pub(super) fn csr_or_atomic<'a, const CSR: bool>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    op: &Op,
    budget: Budget,
) -> Next<'a> {
    let done = match CSR {
        true => system::csr(guest, graph, version, op, budget),
        false => system::atomic(guest, graph, version, op),
    };
    match done {
        Some(()) => Some((version, budget)),
        None => leave(graph, version, ExitKind::Before(op.index), budget),
    }
}

/// The wait states of an access's memory. If it is replayed, also the stores that it overlaps and
/// how it fared in the cache.
type Done = (u8, Option<(u8, Access)>);

#[inline(always)]
fn load<const CACHED: bool>(
    guest: &mut GuestState,
    (op, version): (&Op, &BlockVersion),
    (address, width): (u32, Width),
    can_replay: impl Fn(u8) -> bool,
) -> Option<(u32, Done)> {
    let bank = guest.bus.banks.find(address)?;
    bank.tags(address, width).filter(|tags| tags & GUARDED == 0)?;
    let (value, wait) = (bank.load(address, width)?, bank.memory.wait_states);
    if !CACHED {
        return Some((value, (wait, None)));
    }
    let (line, overlaps) =
        (guest.tables.dcache.line(address), guest.tables.stores.overlaps(address, width));
    let hits = guest.tables.dcache.hit(line, false);
    if hits && overlaps & version.unwritten.at(op.index) == 0 {
        note_hit(guest, address, PRESENT);
        if version.replayed >> op.index & 1 != 0 {
            guest.tables.predictor.redirect();
        }
        return Some((value, (wait, None)));
    }
    can_replay(wait).then_some(())?;
    let access = match hits {
        true => Access::Hit,
        false => guest.tables.fill_data(line, false, &mut guest.bus.banks),
    };
    note_hit(guest, address, PRESENT);
    Some((value, (wait, Some((overlaps, access)))))
}

#[inline(always)]
fn store<const CACHED: bool>(
    guest: &mut GuestState,
    op: &Op,
    (address, width): (u32, Width),
    can_replay: impl Fn(u8) -> bool,
) -> Option<Done> {
    let (line, value) = (guest.tables.dcache.line(address), guest.get(op.rs2));
    let misses = CACHED && !guest.tables.dcache.hit(line, false);
    let fills = misses && !guest.tables.writes_around;
    if fills && !can_replay(guest.bus.banks.wait_states(address)) {
        return None;
    }
    let bank = guest.bus.banks.find_mut(address).filter(|bank| bank.memory.writable)?;
    bank.tags(address, width).filter(|tags| tags & (CODE | WATCHED | GUARDED) == 0)?;
    bank.store(address, width, value)?;
    bank.note_written(address);
    let wait = bank.memory.wait_states;
    let access = fills.then(|| guest.tables.fill_data(line, true, &mut guest.bus.banks));
    if misses && !fills {
        guest.tables.stores.record_miss();
    } else if CACHED {
        guest.tables.dcache.hit(line, true);
        guest.tables.stores.record(address, width);
        note_hit(guest, address, PRESENT | DIRTY);
    }
    Some((wait, access.map(|access| (0, access))))
}

/// Tags the line's words as cached, so that later accesses to them take the fast path.
#[inline(always)]
pub(super) fn note_hit(guest: &mut GuestState, address: u32, known: u8) {
    if let Some(bank) = guest.bus.banks.find_mut(address)
        && bank.tags(address, Width::Byte).is_some_and(|tags| tags & known != known)
    {
        let bytes = guest.tables.dcache.geometry().line_bytes.min(256);
        bank.change_tags(address & !(bytes - 1), bytes, |tags| tags | known);
    }
}
