//! CSRs, atomics and Zcmp inside blocks. Each function covers the usual case, and changes
//! nothing if it returns `None`: the stepper then runs the instruction.

use super::chaining::{self, Next};
use super::graph::{BlockVersion, Budget, Graph, Op};
use super::regions;
use super::slow_path::note_hit;
use crate::Width;
use crate::calls::{self, CallRecord, Linkage, RA, SP};
use crate::csr;
use crate::instruction::{Action, Class, Format, Insn};
use crate::machine::guest_state::GuestState;
use crate::memory::{DIRTY, GUARDED, PRESENT, plain_tags};

/// The instruction of an operation whose `imm` is an index into [`Graph::whole`], above a byte.
#[inline(always)]
fn instruction<'a>(graph: &'a Graph, op: &Op) -> &'a Insn {
    &graph.whole[op.imm as usize >> 8]
}

/// Runs a CSR access. The low byte of `imm` is the number of its bit in the gates.
#[inline(always)]
pub(super) fn csr(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    op: &Op,
    budget: Budget,
) -> Option<()> {
    let insn = instruction(graph, op);
    let Action::Csr(eval) = insn.spec().action else { return None };
    let bit = 1 << (op.imm & 31);
    (guest.gates.csrs & bit != 0).then_some(())?;
    guest.registers[usize::from(op.rd)] = if bit & csr::COUNTERS_FOR_BLOCKS != 0 {
        // Such a read is the first instruction of its block.
        let (cycle, instructions) = graph.now(version, budget);
        let cycle = cycle + u64::from(graph.events[version.id as usize].first_cycles);
        guest.csrs.count(insn.imm, cycle, instructions - guest.gates.assumed_instructions)
    } else {
        let is_immediate = insn.spec().format == Format::CsrImmediate;
        let operand = if is_immediate { insn.csr_immediate() } else { guest.get(op.rs1) };
        let old = guest.csrs.change_quietly(insn, |old| eval(old, operand))?;
        if graph.cached && insn.imm == csr::MSTATUS && insn.writes_csr() {
            guest.tables.predictor.redirect();
        }
        old
    };
    Some(())
}

/// Whether an access to a word of the main bank hits the cache, is not replayed, and is seen by
/// nobody. `unwritten` has the stores that would have it replayed.
#[inline(always)]
fn is_plain(
    guest: &mut GuestState,
    cached: bool,
    address: u32,
    stores: bool,
    unwritten: u8,
) -> bool {
    let tables = &mut guest.tables;
    let Some(tags) = guest.bus.banks.main.tags(address, Width::Word) else { return false };
    let is_unseen = match stores {
        true => tags & !(PRESENT | DIRTY) == plain_tags(false),
        false => tags & GUARDED == 0,
    };
    is_unseen
        && (!cached
            || (tags & PRESENT != 0 || tables.dcache.hit(tables.dcache.line(address), false))
                && (unwritten == 0
                    || tables.stores.overlaps(address, Width::Word) & unwritten == 0))
}

/// Makes a store that [`is_plain`].
#[inline(always)]
fn store(guest: &mut GuestState, cached: bool, address: u32, value: u32) {
    if cached {
        if guest.bus.banks.main.tags(address, Width::Word) != Some(plain_tags(true)) {
            let dcache = &mut guest.tables.dcache;
            dcache.hit(dcache.line(address), true);
            note_hit(guest, address, PRESENT | DIRTY);
        }
        guest.tables.stores.record(address, Width::Word);
    }
    guest.bus.banks.main.store(address, Width::Word, value);
}

#[inline(always)]
pub(super) fn atomic(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    op: &Op,
) -> Option<()> {
    let (address, operand) = (guest.get(op.rs1), guest.get(op.rs2));
    is_plain(guest, graph.cached, address, true, version.unwritten.at(op.index)).then_some(())?;
    let old = guest.bus.banks.main.load(address, Width::Word)?;
    let (new, result) = match instruction(graph, op).spec().action {
        Action::Amo(eval) => (Some(eval(old, operand)), old),
        Action::StoreConditional => {
            guest.reservation.take_if(|reserved| *reserved == address)?;
            (Some(operand), 0)
        }
        _ => {
            guest.reservation = Some(address);
            (None, old)
        }
    };
    if let Some(new) = new {
        store(guest, graph.cached, address, new);
    }
    guest.registers[usize::from(op.rd)] = result;
    Some(())
}

/// Runs all steps of a Zcmp instruction, if none misses the cache or is replayed. Returns what
/// follows: the same version, or where its return leads.
#[inline(always)]
pub(super) fn sequence<'a>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    (steps, index): (&[Insn], u8),
    budget: Budget,
) -> Option<Next<'a>> {
    let (last, sp, mut target) = (steps.last()?, guest.get(SP), guest.get(RA));
    let (cached, unwritten) = (graph.cached, version.unwritten.at(index));
    for step in steps.iter().filter(|it| matches!(it.class, Class::Load | Class::Store)) {
        let (address, stores) = (sp.wrapping_add(step.imm), step.class == Class::Store);
        is_plain(guest, cached, address, stores, if stores { 0 } else { unwritten })
            .then_some(())?;
        if step.rd == RA {
            target = guest.bus.banks.main.load(address, Width::Word)? & !1;
        }
    }
    let mut ending = None;
    if last.is_control() {
        (target != last.pc).then_some(())?;
        if !guest.calls.recent.follow(Linkage::Return, CallRecord::default(), target) {
            ending = Some(regions::returning(guest, graph, version, target)?);
        }
    } else if calls::allocates(last) {
        guest.calls.recent.allocate(sp.wrapping_add(last.imm)).then_some(())?;
    }
    for step in steps {
        let (sum, main) = (guest.get(step.rs1).wrapping_add(step.imm), &guest.bus.banks.main);
        match step.class {
            Class::Store => store(guest, cached, sum, guest.get(step.rs2)),
            Class::Load => guest.set(step.rd, main.load(sum, Width::Word).unwrap_or(0)),
            _ => guest.set(step.rd, sum),
        }
    }
    Some(match ending {
        Some(sibling) => regions::end_call(guest, graph, sibling, target, budget),
        None if last.is_control() => chaining::jalr(guest, graph, version, target, budget),
        None => Some((version, budget)),
    })
}
