//! Fences, CSRs, atomics and Zcmp inside blocks. Each function covers the usual case, and changes
//! nothing if it returns `None`: the stepper then runs the instruction.

use super::chaining::{self, Next};
use super::graph::{BlockVersion, Budget, Graph};
use super::regions;
use super::slow_path::note_hit;
use crate::Width;
use crate::calls::{self, CallRecord, Linkage, RA, SP};
use crate::csr;
use crate::instruction::{Action, Class, Format, Insn};
use crate::machine::guest_state::GuestState;
use crate::memory::{DIRTY, GUARDED, PRESENT, plain_tags};

/// Runs a fence, a CSR access or an atomic, which is the instruction with this index in its block.
#[inline(always)]
pub(super) fn run(
    guest: &mut GuestState,
    graph: &Graph,
    version: &BlockVersion,
    (insn, index): (&Insn, u8),
    budget: Budget,
) -> Option<()> {
    let (a, b) = (guest.get(insn.rs1), guest.get(insn.rs2));
    let value = match insn.spec().action {
        Action::Csr(eval) => {
            let is_immediate = insn.spec().format == Format::CsrImmediate;
            let operand = if is_immediate { insn.csr_immediate() } else { a };
            let bit = csr::bit_for_blocks(insn);
            (guest.gates.csrs & bit != 0).then_some(())?;
            if csr::is_counting(insn.imm) {
                // Such a read is the first instruction of its block.
                let (cycle, instructions) = graph.now(version, budget);
                let cycle = cycle + u64::from(graph.events[version.id as usize].first_cycles);
                guest.csrs.count(insn.imm, cycle, instructions - guest.gates.assumed_instructions)
            } else {
                let old = guest.csrs.change_quietly(insn, |old| eval(old, operand))?;
                if insn.writes_csr() && insn.imm == csr::MSTATUS && graph.cached {
                    guest.tables.predictor.redirect();
                }
                old
            }
        }
        Action::Fence => return guest.gates.fences.then_some(()),
        _ => atomic(guest, graph.cached, version, (insn, index), (a, b))?,
    };
    guest.set(insn.rd, value);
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
    guest.bus.banks.main.tags(address, Width::Word).is_some_and(|tags| {
        let is_unseen = match stores {
            true => tags & !(PRESENT | DIRTY) == plain_tags(false),
            false => tags & GUARDED == 0,
        };
        is_unseen
            && (!cached
                || (tags & PRESENT != 0 || tables.dcache.hit(tables.dcache.line(address), false))
                    && (unwritten == 0
                        || tables.stores.overlaps(address, Width::Word) & unwritten == 0))
    })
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
fn atomic(
    guest: &mut GuestState,
    cached: bool,
    version: &BlockVersion,
    (insn, index): (&Insn, u8),
    (address, operand): (u32, u32),
) -> Option<u32> {
    is_plain(guest, cached, address, true, version.unwritten.at(index)).then_some(())?;
    let old = guest.bus.banks.main.load(address, Width::Word)?;
    let (new, result) = match insn.spec().action {
        Action::Amo(eval) => (eval(old, operand), old),
        Action::StoreConditional => {
            guest.reservation.take_if(|reserved| *reserved == address)?;
            (operand, 0)
        }
        _ => {
            guest.reservation = Some(address);
            return Some(old);
        }
    };
    store(guest, cached, address, new);
    Some(result)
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
