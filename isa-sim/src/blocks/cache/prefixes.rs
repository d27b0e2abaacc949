//! Runs the first part of a block: up to a deadline, or to an instruction that needs the stepper.

use super::BlockCache;
use crate::Machine;
use crate::blocks::exits;
use crate::blocks::graph::{ExitKind, Op};
use crate::instruction::Class;

/// Timing every part of a version costs as much as stepping through it this often.
const PAYBACK: u32 = 16;

/// When an instruction begins and when its interrupt window ends, from the start of its block.
struct Boundary {
    begins: u64,
    /// `None` for a CSR access, since the gates hold only up to the deadline.
    window_ends: Option<i64>,
}

#[derive(Default)]
pub(super) struct Prefixes {
    /// How many deadlines have fallen in the version.
    deadlines: u32,
    /// Empty until that is [`PAYBACK`].
    boundaries: Vec<Boundary>,
}

impl BlockCache {
    /// Puts so many of a version's operations into `ops`, with an exit after them. Tells whether
    /// that is worth running.
    #[inline(never)]
    pub fn prefix(&self, id: u32, count: usize, ops: &mut Vec<Op>) -> bool {
        let block = &self.blocks[self.infos[id as usize].block as usize];
        let own = self.graph.ops[block.first_op as usize..].iter().zip(&block.unfused);
        ops.clear();
        ops.extend(own.take(count + 1).map(|(&op, &run)| Op { run, ..op }));
        if count < block.insns.len() {
            ops[count].run = exits::to_stepper;
        }
        count > 0 && block.after_event.is_none()
    }

    /// How many of a version's instructions are known to come before the deadline. Clobbers the
    /// pipeline's state.
    #[inline(never)]
    pub fn before_deadline(&mut self, machine: &mut Machine, id: u32) -> usize {
        let mut known = self.prefixes.entry(id).or_default();
        known.deadlines = known.deadlines.saturating_add(1);
        if known.deadlines == PAYBACK {
            let boundaries = self.boundaries(machine, id);
            known = self.prefixes.entry(id).or_default();
            known.boundaries = boundaries;
        }
        let (now, schedule) = (machine.now, &machine.schedule);
        let may_run = |it: &&Boundary| {
            let is_early = |end| now.saturating_add_signed(end) < schedule.next_rise;
            now + it.begins < schedule.firm_deadline && it.window_ends.is_some_and(is_early)
        };
        let sure = known.boundaries.partition_point(|it| now + it.begins < schedule.deadline);
        sure + known.boundaries[sure..].iter().take_while(may_run).count()
    }

    #[cold]
    fn boundaries(&mut self, machine: &mut Machine, id: u32) -> Vec<Boundary> {
        let insns = self.blocks[self.infos[id as usize].block as usize].insns.clone();
        let boundaries = insns.iter().zip(0..).map(|(insn, index)| {
            let link = self.link(machine, id, ExitKind::Before(index));
            let link = &self.links[link as usize];
            machine.timing.pipeline.restore(link.state);
            let end = i64::from(link.cycles) + machine.window_before(insn.pc);
            let window_ends = Some(end).filter(|_| insn.class != Class::Csr);
            Boundary { begins: link.cycles.into(), window_ends }
        });
        boundaries.collect()
    }
}
