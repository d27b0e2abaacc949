//! One instruction at a time on one memory port, with the next fetched meanwhile, as in PicoRV32.
//!
//! An instruction retires when its successor is launched, so it pays for its successor's fetch.
//! Cycles count from its own launch.

use super::core::Params;
use super::{Effects, Facts, Lookahead, Model, PeekedInsn, Trap, units};
use crate::Cause;
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn, length};

/// Launching an instruction and reading its registers.
const OVERHEAD: u8 = 2;
/// A CSR's value takes a cycle more than the ALU's to release the fetch.
const CSR: u8 = 1;
/// A target that comes from a register is fetched only once the instruction is done.
const INDIRECT: u8 = 3;
/// An access to a further word.
const ACCESS: u8 = 2;
/// The cycles that an instruction which traps takes, as `jalr` does.
const TRAP: u8 = 6;

pub(super) struct MultiCycle(pub Params);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    /// The next instruction begins a trap handler, and nothing has paid for its fetch.
    trapped: bool,
    /// The register that the last instruction loaded, or 0.
    loaded: u8,
}

/// The cycles beyond one that it takes to fetch an instruction with nothing buffered.
fn fresh_fetch(straddles: bool, wait: u8) -> u32 {
    if straddles { 1 + 2 * u32::from(wait) } else { wait.into() }
}

/// The same for the fall-through instruction, when the fetch has a head start.
fn prefetch(next: &PeekedInsn, head_start: u32) -> u32 {
    let wait = u32::from(next.fetch_wait);
    match (next.pc & 2, next.len) {
        (0, _) => wait.saturating_sub(head_start),
        // The upper half of the last word is buffered, but is not looked at until it is needed.
        (_, 2) => 0,
        _ => 1 + wait,
    }
}

/// Whether a taken branch fetches its target twice. A fall-through word that comes late is
/// taken for the target's, and if its upper half looks like the start of a 32-bit instruction,
/// the branch waits for a whole fetch of the target before it begins the real one.
fn fetches_twice(fall_through: &PeekedInsn, target: &PeekedInsn) -> bool {
    let is_late = fall_through.pc & 2 == 0 && fall_through.fetch_wait > 0;
    is_late && target.pc & 2 != 0 && length(fall_through.word >> 16) == 4
}

impl Model for MultiCycle {
    type State = State;

    const LOOKAHEAD: Lookahead = Lookahead::Successor;

    fn retire(
        &self,
        state: &mut State,
        insn: &Insn,
        facts: &Facts,
        breakdown: &mut CycleBreakdown,
    ) -> Effects {
        let (core, [fall_through, next]) = (&self.0, &facts.peeked);
        if state.trapped {
            breakdown.charge(Cause::Branch, TRAP);
            breakdown.charge(Cause::Fetch, fresh_fetch(insn.straddles(), facts.fetch_wait));
        }
        if insn.reads(state.loaded) {
            breakdown.charge(Cause::LoadUse, core.load.use_penalty);
        }
        *state = State::default();

        let csr = if insn.class == Class::Csr { CSR } else { 0 };
        let busy = u32::from(facts.latency - 1) + u32::from(csr);
        breakdown.charge(Cause::Execution, OVERHEAD + 1);
        breakdown.charge(units::cause(insn.class), busy);
        breakdown.charge(Cause::Accelerator, facts.hold.saturating_sub((OVERHEAD + 1).into()));

        let jump = u32::from(core.jump.latency.0 - 1) + u32::from(core.jump.penalty);
        let (prefetches, redirect) = match insn.class {
            Class::Jal => (false, Some(jump)),
            Class::Jalr | Class::Mret | Class::FenceI => (false, Some(jump + u32::from(INDIRECT))),
            Class::Branch if facts.taken => {
                let branch = core.branch;
                (true, Some(u32::from(branch.taken_latency.0 - 1) + u32::from(branch.penalty)))
            }
            _ => (true, None),
        };
        if prefetches && !facts.continues {
            breakdown.charge(Cause::Fetch, prefetch(fall_through, busy));
        }
        if let Some(cycles) = redirect {
            breakdown.charge(Cause::Branch, cycles);
            breakdown.charge(Cause::Fetch, fresh_fetch(next.straddles(), next.fetch_wait));
            if prefetches && fetches_twice(fall_through, next) {
                let fetch = fresh_fetch(next.straddles(), next.fetch_wait);
                breakdown.charge(Cause::Fetch, u32::from(ACCESS) + fetch);
            }
        }

        // The port is free for data only when the prefetch is over.
        breakdown.charge(Cause::BusWait, facts.data_wait);
        breakdown.charge(Cause::Execution, ACCESS * u8::from(facts.split));
        if matches!(insn.class, Class::Load | Class::LoadReserved | Class::Amo) {
            breakdown.charge(Cause::Execution, core.load.latency.0 - 1);
            state.loaded = if core.load.use_penalty > 0 { insn.rd } else { 0 };
        }
        if matches!(insn.class, Class::Store | Class::StoreConditional | Class::Amo) {
            breakdown.charge(Cause::Execution, core.store.latency.0 - 1);
        }
        Effects::default()
    }

    fn trap(&self, state: &mut State, _: &Trap) {
        *state = State { trapped: true, loaded: 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Core;
    use crate::instruction::decode;

    /// The costs are the RTL's, with five wait states.
    #[test]
    fn a_slow_taken_branch_may_fetch_its_target_twice() {
        let model = MultiCycle(Core::builtin("picorv32").unwrap().0);
        let branch = decode(0x00a2_9563, 0, "rv32imc".parse().unwrap()).unwrap();
        for (word, len, cycles) in [(0x0003_0013, 2, 22), (0x0003_0013, 4, 34), (0x13, 4, 21)] {
            let slow = PeekedInsn { fetch_wait: 5, len: 4, ..PeekedInsn::default() };
            let peeked = [PeekedInsn { pc: 4, word, ..slow }, PeekedInsn { pc: 10, len, ..slow }];
            let facts = Facts { taken: true, peeked, ..Facts::PLAIN };
            let mut breakdown = CycleBreakdown::default();
            model.retire(&mut State::default(), &branch, &facts, &mut breakdown);
            assert_eq!(breakdown.total(), cycles);
        }
    }
}
