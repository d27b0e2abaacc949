//! The stepper's part in Zcmp and Zkr.

use super::Machine;
use super::execute::Abort;
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn, Sequence};
use crate::timing::Facts;
use crate::{Cause, Cycle, Exception, InputKind};

/// The value of `seed` with no source.
const DEAD: u32 = 3 << 30;

impl Machine {
    /// Executes and times all steps of a sequence but the last, and leaves `facts` for that one.
    /// A fault leaves sp as it was, so the sequence can be run again.
    #[cold]
    pub(super) fn run_leading_steps(
        &mut self,
        insn: &Insn,
        facts: &mut Facts,
    ) -> Result<(), Abort> {
        let Some(sequence) = Sequence::find(insn.word) else { return Ok(()) };
        let Facts { fetch_wait, fetch_newest, peeked, .. } = *facts;
        let mut steps = sequence.steps(insn.pc).peekable();
        while let Some(step) = steps.next().filter(|_| steps.peek().is_some()) {
            // Since it may be run again, it must not touch a device.
            let address = self.guest.get(step.rs1).wrapping_add(step.imm);
            match (step.class, self.guest.bus.banks.find(address)) {
                (Class::Load, None) => Err(Exception::LoadFault { address })?,
                (Class::Store, None) => Err(Exception::StoreFault { address })?,
                _ => {}
            }
            self.execute_observed(&step, facts)?;
            if self.is_in_assumed_call() {
                continue;
            }
            let mut breakdown = CycleBreakdown::default();
            let mut effects = self.timing.pipeline.retire(&step, facts, &mut breakdown);
            effects.starved.take_if(|_| facts.fetch_miss != [false; 2]);
            self.predict(&step, false, insn.pc, effects);
            if !self.starts_the_clock() {
                self.spend((insn.pc, insn.word), &breakdown, false);
            }
            *facts = Facts { fetch_wait, fetch_newest, peeked, continues: true, ..Facts::PLAIN };
        }
        Ok(())
    }

    /// The value of `seed`. The hart stands still for as long as the source says.
    pub(super) fn read_seed(&mut self, at: Cycle) -> u32 {
        let recorded = self.replayed(|kind| match kind {
            InputKind::Seed(reply) => Some(reply),
            _ => None,
        });
        let mut slots = self.guest.bus.slots.iter_mut();
        let reply = recorded.or_else(|| slots.find_map(|slot| slot.device.entropy(at)));
        let Some(reply) = reply else { return DEAD };
        self.note_input(InputKind::Seed(reply), 0);
        if self.is_in_assumed_call() {
            self.spend_in_call(reply.wait_cycles.into());
        } else if reply.wait_cycles > 0 && !self.starts_the_clock() {
            self.idle(Cause::BusWait, reply.wait_cycles.into());
            self.timing.usage.device_waits += u64::from(reply.wait_cycles);
        }
        reply.value
    }
}
