//! No pipeline at all: an instruction takes its unit's latency, plus what it must wait for.

use super::{Effects, Facts, Model, units};
use crate::Cause;
use crate::instruction::Insn;
use crate::tally::Bill;

pub(super) struct Ideal;

impl Model for Ideal {
    type State = ();

    fn retire(&self, (): &mut (), insn: &Insn, facts: &Facts, bill: &mut Bill) -> Effects {
        bill.charge(Cause::Execution, 1u8);
        bill.charge(units::cause(insn.class), facts.latency - 1);
        bill.charge(Cause::Fetch, if facts.continues { 0 } else { facts.fetch_wait });
        bill.charge(Cause::BusWait, facts.data_wait);
        bill.charge(Cause::Accelerator, facts.hold.saturating_sub(1));
        Effects::default()
    }

    fn trap(&self, (): &mut (), _: &super::Trap) {}
}
