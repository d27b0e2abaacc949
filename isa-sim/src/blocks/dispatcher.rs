//! The dispatcher: starts a block version, and brings the machine up to date with the exit at which
//! the blocks stop.

use super::graph::{Budget, Exit, ExitKind};
use super::{Blocks, CHAIN_CYCLES, chaining, jit};
use crate::Machine;
use crate::calls::{Linkage, SP};

/// Compiled code needs no stack, and may run for longer than [`CHAIN_CYCLES`].
const COMPILED_CYCLES: i32 = 1 << 17;

impl Blocks {
    /// Runs from a version on. `None` if the stepper must run its first instruction. Clobbers the
    /// pipeline's state.
    #[inline(always)]
    pub(super) fn dispatch(&mut self, machine: &mut Machine, mut id: u32) -> Option<Exit> {
        let cache = &mut self.cache;
        let info = &cache.infos[id as usize];
        // The call has been counted already, or control has only returned here. A profile must
        // not count it before the stepper has opened its region.
        let is_counted = info.is_entry
            && (machine.probes.entered_at == Some((info.key.pc, machine.instructions))
                || machine.probes.profile.is_some());
        if is_counted || info.first.is_none() || cache.graph.sites.have_strayed() {
            return None;
        }
        let miss = match cache.graph.cached {
            true => machine.guest.tables.icache.misses(cache.graph.versions[id as usize].lines),
            false => [false; 2],
        };
        if miss != [false; 2] {
            // Its fill would change which line is the newest, in the middle of the block.
            if info.is_refilling {
                return None;
            }
            id = cache.miss_variant(machine, id, miss);
        }
        if cache.is_full() {
            return None;
        }
        let span = cache.graph.versions[id as usize].span;
        let room = machine.schedule.deadline.saturating_sub(machine.now);
        let spare = room.min(i32::MAX as u64) as i32 - 1 - span;
        let mut count = cache.infos[id as usize].starves_at.map(usize::from);
        if spare < 0 {
            self.near_deadline = machine.schedule.deadline;
            count = Some(cache.before_deadline(machine, id).min(count.unwrap_or(usize::MAX)));
        }
        if count.is_some_and(|count| !cache.prefix(id, count, &mut self.prefix)) {
            return None;
        }
        if let Some(path) = machine.profiled_path() {
            cache.attribute_to(id, path);
        }
        if miss != [false; 2] {
            let first = cache.infos[id as usize].first.as_ref()?;
            machine.refill(first, miss, cache.graph.versions[id as usize].starved);
        }
        let is_due = |jit: &jit::Jit| jit.is_due(machine.instructions, cache.blocks.len());
        if cache.graph.jit.as_ref().is_some_and(is_due) {
            jit::compile_hot_blocks(cache, machine);
        }
        let is_compiled = cache.graph.versions[id as usize].code != 0;
        let cycles = spare.min(if is_compiled { COMPILED_CYCLES } else { CHAIN_CYCLES });
        cache.graph.origin =
            (machine.now.wrapping_add((cycles + span) as u64), machine.instructions);
        let (graph, version) = (&cache.graph, &cache.graph.versions[id as usize]);
        let ops = match count {
            Some(_) => &self.prefix,
            None => &graph.ops[version.first_op as usize..],
        };
        (ops[0].run)(&mut machine.guest, ops, graph, version, Budget::new(cycles));
        let Some(exit) = graph.exit.take() else { unreachable!("every block ends in an exit") };
        Some(exit)
    }

    /// Returns the version that follows, unless the stepper does.
    #[inline(always)]
    pub(super) fn take_exit(&mut self, machine: &mut Machine, exit: Exit) -> Option<u32> {
        let cache = &mut self.cache;
        let version = &cache.graph.versions[exit.version as usize];
        let ((began, instructions), miss) = (cache.graph.now(version, exit.budget), version.miss);
        cache.graph.withheld.set(0);
        if let Some(place) = cache.graph.wanted.take() {
            cache.build_sibling(machine, exit.version, place);
        }
        let id = cache.next_link(machine, exit.version, exit.kind);
        cache.count_execution(id);
        let link = &cache.links[id as usize];
        self.instructions += u64::from(exit.budget.instructions()) + u64::from(link.instructions);
        machine.now = began + u64::from(link.cycles);
        machine.instructions = instructions + u64::from(link.instructions);
        machine.hart.pc = link.next_pc;
        if cache.graph.ends_call.take() {
            let sp = machine.guest.get(SP);
            machine.guest.calls.end_inline(sp, machine.now);
        }
        if link.linkage == Some(Linkage::Return) {
            machine.probes.entered_at = Some((link.next_pc, machine.instructions));
        }
        if let Some(replay) = link.replay {
            chaining::replay(&mut machine.guest, &cache.graph, replay);
        }
        let transfer = link.entry.as_ref().and_then(|entry| entry.transfer);
        transfer.into_iter().for_each(|transfer| machine.follow(transfer));
        // After a chained edge, the previous instruction is not known.
        let chained = exit.budget.instructions() > 0;
        machine.hart.previous_pc = link.last_pc.or(machine.hart.previous_pc.filter(|_| !chained));
        machine.timing.missed =
            Some(miss).filter(|&miss| miss != [false; 2] && link.instructions == 0);
        if matches!(exit.kind, ExitKind::Before(_)) {
            machine.timing.pipeline.restore(link.state);
            return None;
        } else if link.is_refilling || exit.refill.is_some() {
            return Some(cache.version_in_refill(machine, id, exit.refill));
        }
        let next = cache.target(machine, id);
        if transfer.is_none() {
            cache.chain(machine, id, next);
        }
        Some(next)
    }
}
