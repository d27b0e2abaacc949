//! Fetch, then one stage that keeps an instruction until it is done, as in Ibex.

use super::core::Params;
use super::{Effects, Facts, Model, units};
use crate::instruction::{Class, Insn};
use crate::tally::Bill;
use crate::{Cause, csr};

/// The cycles lost when the pipeline is flushed by `mret` or a write to an interrupt enable.
const FLUSH: u8 = 2;
/// The cycles lost before the first instruction of a trap handler.
const TRAP: u8 = 3;

pub(super) struct TwoStage(pub Params);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    /// The cycles that the next instruction waits for fetch.
    refill: u8,
    /// The prefetch buffer was emptied, so an instruction in two words needs two fetches.
    redirected: bool,
    /// The register that the last instruction loaded, or 0.
    loaded: u8,
}

impl Model for TwoStage {
    type State = State;

    fn retire(&self, state: &mut State, insn: &Insn, facts: &Facts, bill: &mut Bill) -> Effects {
        let core = &self.0;
        bill.charge(Cause::Execution, 1u8);
        bill.charge(Cause::Branch, state.refill);
        bill.charge(Cause::Fetch, state.redirected && insn.straddles());
        bill.charge(Cause::Fetch, facts.fetch_wait);
        if insn.reads(state.loaded) {
            bill.charge(Cause::LoadUse, core.load.use_penalty);
        }
        bill.charge(units::cause(insn.class), facts.latency - 1);
        bill.charge(Cause::BusWait, facts.data_wait);
        bill.charge(Cause::Execution, facts.split);
        bill.charge(Cause::Accelerator, facts.hold.saturating_sub(1));

        *state = State::default();
        let mut redirect = |latency: u8, refill| {
            bill.charge(Cause::Branch, latency - 1);
            *state = State { refill, redirected: true, loaded: 0 };
        };
        match insn.class {
            Class::Branch if facts.taken => {
                redirect(core.branch.taken_latency.0, core.branch.penalty);
            }
            Class::Jal | Class::Jalr | Class::FenceI => {
                redirect(core.jump.latency.0, core.jump.penalty);
            }
            Class::Mret => redirect(1, FLUSH),
            Class::Csr if insn.writes_csr() && matches!(insn.imm, csr::MSTATUS | csr::MIE) => {
                state.refill = FLUSH;
            }
            Class::Load | Class::LoadReserved | Class::Amo => {
                bill.charge(Cause::Execution, core.load.latency.0 - 1);
                if insn.class == Class::Amo {
                    bill.charge(Cause::Execution, core.store.latency.0);
                }
                state.loaded = if core.load.use_penalty > 0 { insn.rd } else { 0 };
            }
            Class::Store | Class::StoreConditional => {
                bill.charge(Cause::Execution, core.store.latency.0 - 1);
            }
            _ => {}
        }
        Effects::default()
    }

    fn trap(&self, state: &mut State) {
        *state = State { refill: state.refill.saturating_add(TRAP), redirected: true, loaded: 0 };
    }
}
