//! Builds block versions and their links, by running the timing model over a block.

use super::costs::Cost;
use super::rewrites::Dependencies;
use super::{BlockCache, Link, VersionInfo, VersionKey};
use crate::blocks::graph::{BlockVersion, Direct, Events, ExitKind, Replay};
use crate::blocks::profile_counts::LinkProfile;
use crate::blocks::translate::{Scope, assumed_latency, following, translate};
use crate::calls::Linkage;
use crate::counters::PackedCounters;
use crate::instruction::{Class, Insn};
use crate::timing::core::feature_in_blocks;
use crate::timing::predictor::FetchState;
use crate::timing::{Effects, Facts, Lookahead, PeekedInsn, Steer};
use crate::{Counters, Machine};

/// The facts that a block assumes for an instruction: no miss, and data in this bank.
fn usual(machine: &Machine, insn: &Insn, bank: usize) -> Facts {
    let banks = &machine.guest.bus.banks;
    let accesses = matches!(
        insn.class,
        Class::Load | Class::Store | Class::Amo | Class::LoadReserved | Class::StoreConditional
    );
    Facts {
        latency: assumed_latency(&machine.timing.core, insn),
        fetch_wait: banks.wait_states(insn.pc),
        data_wait: if accesses { banks.get(bank).memory.wait_states.into() } else { 0 },
        ..Facts::PLAIN
    }
}

/// The same for the instruction with this index in a version, with what its key says of fetch.
fn in_version(
    machine: &Machine,
    key: &VersionKey,
    (insn, index): (&Insn, u8),
    bank: usize,
) -> Facts {
    Facts {
        fetch_miss: key.miss.map(|half| half && index == 0),
        fetch_newest: machine.guest.tables.icache.lines(insn).map(|it| Some(it) == key.newest),
        ..usual(machine, insn, bank)
    }
}

/// Times an instruction that goes on at `next`, and tags the later code that its timing depends on.
fn time(
    machine: &mut Machine,
    insn: &Insn,
    mut facts: Facts,
    next: u32,
    counters: &mut Counters,
    (dependencies, block): (&mut Dependencies, u32),
) -> Effects {
    let mut depend = |machine: &mut Machine, peeked: [PeekedInsn; 2]| {
        let halves = peeked.into_iter().flat_map(PeekedInsn::halves);
        dependencies.add(&mut machine.guest.bus.banks, block, halves);
        peeked
    };
    let mut leading = Effects::default();
    if let Some(sequence) = insn.sequence() {
        let peeked = match machine.timing.lookahead {
            Lookahead::Successor => machine.fetch_lookahead(insn, false, insn.fall_through()),
            _ => Default::default(),
        };
        let (peeked, mut steps) = (depend(machine, peeked), sequence.steps(insn.pc).peekable());
        while let Some(step) = steps.next().filter(|_| steps.peek().is_some()) {
            let (continues, fetch_miss) = (facts.continues, std::mem::take(&mut facts.fetch_miss));
            let fetch_newest = facts.fetch_newest;
            let own =
                Facts { peeked, continues, fetch_miss, fetch_newest, ..usual(machine, &step, 0) };
            let effects = machine.timing.pipeline.retire(&step, &own, &mut counters.breakdown);
            leading.starved = leading.starved.or(effects.starved);
            leading.unwritten_stores |= effects.unwritten_stores;
            facts.continues = true;
        }
    }
    let peeked = machine.fetch_lookahead(insn, facts.taken, next);
    facts.peeked = depend(machine, peeked);
    counters.count(insn);
    let mut effects = machine.timing.pipeline.retire(insn, &facts, &mut counters.breakdown);
    effects.starved = leading.starved.or(effects.starved);
    effects.unwritten_stores |= leading.unwritten_stores;
    effects
}

/// Adds the fact that a load overlaps these stores.
fn overlapping(
    machine: &mut Machine,
    (insn, facts): (&Insn, Facts),
    overlaps: u8,
    (dependencies, block): (&mut Dependencies, u32),
) -> Facts {
    dependencies.add(&mut machine.guest.bus.banks, block, following(insn));
    Facts { overlaps, next_loads: machine.next_loads(insn), ..facts }
}

/// Whether the replay of an access does no more than redirect fetch.
fn is_plain_replay(
    machine: &mut Machine,
    replay: (&Insn, FetchState),
    (dependencies, block): (&mut Dependencies, u32),
) -> bool {
    let (guest, mut read) = (&mut *machine.guest, Vec::new());
    let is_plain = guest.tables.predictor.is_plain_replay(replay, &guest.bus.banks, &mut read);
    dependencies.add(&mut guest.bus.banks, block, read.into_iter().filter(|_| is_plain));
    is_plain
}

impl BlockCache {
    fn block_for(&mut self, machine: &mut Machine, pc: u32, scope: Scope) -> u32 {
        *self.block_ids.entry((pc, scope)).or_insert_with(|| {
            let (block, id) =
                (translate(machine, (pc, scope), &mut self.graph), self.blocks.len() as u32);
            let halves = block.insns.iter().flat_map(|insn| [insn.pc, insn.last_half()]);
            self.dependencies.add(&mut machine.guest.bus.banks, id, halves);
            // The word after a branch or jump decides whether that can be translated.
            if let Some(last) = block.insns.last().filter(|last| last.is_control()) {
                let peeked = machine.fetch_lookahead(last, true, last.fall_through());
                self.dependencies.add(&mut machine.guest.bus.banks, id, peeked[0].halves());
            }
            self.blocks.push(block);
            id
        })
    }

    pub(super) fn new_version(&mut self, machine: &mut Machine, key: VersionKey) -> u32 {
        self.check_headroom();
        let VersionKey { pc, scope, state, miss, .. } = key;
        let (id, block_id) = (self.infos.len() as u32, self.block_for(machine, pc, scope));
        let block = &mut self.blocks[block_id as usize];
        block.versions.push(id);
        let (first_op, code, first) = (block.first_op, block.code, block.insns.first().copied());
        let (tables, banks) = (&machine.guest.tables, &machine.guest.bus.banks);
        let usual_jump = ExitKind::usual_jump(tables.predictor.is_present());
        let (jump_key, jump_hash) = usual_jump.key(id).unwrap_or_default();
        let mut version = BlockVersion {
            id,
            miss_variant: id,
            miss,
            pc,
            first_op,
            code,
            lines: first.map_or([0; 2], |it| tables.icache.lines(&it)),
            guard: block.guard,
            jump_key,
            jump_hash,
            ..BlockVersion::default()
        };
        if let Some(last) = block.insns.last() {
            (version.last_pc, version.fall_through, version.target) =
                (last.pc, last.fall_through(), last.target());
            let is_in_last_line =
                |at| tables.icache.line(at) == tables.icache.line(last.last_half());
            version.near = [version.fall_through, version.target]
                .map(|pc| is_in_last_line(pc) && is_in_last_line(pc.wrapping_add(2)));
            version.steps_replays = machine.timing.lookahead == Lookahead::PredictedPath
                || following(last).into_iter().any(|at| banks.is_written_data(at));
        }
        let entered = machine.probes.pc_hooks.plain_entry(pc).filter(|_| first.is_some());
        let mut events = Events {
            entered: entered.map(|region| region as u32),
            first: block.after_event,
            last: block.insns.len().saturating_sub(1) as u8,
            ..Events::default()
        };
        // This may not change while the block lasts, since a region's event can end it in another
        // version than it began in.
        let assumes_replays =
            machine.timing.lookahead != Lookahead::PredictedPath && !block.is_volatile;
        let (mut counters, mut starves_at) = (Counters::default(), None);
        machine.timing.pipeline.restore(state);
        let is_refilling = machine.timing.pipeline.is_refilling();
        for (insn, index) in block.insns.iter().zip(0..) {
            version.span = counters.cycles() as i32;
            let bank = self.graph.sites.bank(first_op + u32::from(index));
            let mut facts = in_version(machine, &key, (insn, index), bank);
            let (overlaps, dependencies) =
                (block.overlaps.always.at(index), &mut self.dependencies);
            if overlaps != 0 && assumes_replays {
                let sure = overlapping(machine, (insn, facts), overlaps, (dependencies, block_id));
                let effects = machine.timing.pipeline.preview(insn, &sure).1;
                let replay = (insn, effects.fetch_state);
                if effects.replayed && is_plain_replay(machine, replay, (dependencies, block_id)) {
                    (facts, version.replayed) = (sure, version.replayed | 1 << index);
                }
            }
            let next = insn.fall_through();
            let effects = time(machine, insn, facts, next, &mut counters, (dependencies, block_id));
            events.cycles = counters.cycles() as u32;
            if index == 0 {
                events.first_cycles = events.cycles;
            }
            match facts.fetch_miss {
                [false, false] => starves_at = starves_at.or(effects.starved.map(|_| index)),
                _ => version.starved = effects.starved,
            }
            version.fetch_state = effects.fetch_state;
            version.exposed |= u64::from(effects.unwritten_stores != 0) << index;
            if !effects.replayed {
                version.unwritten.add(index, effects.unwritten_stores);
            }
        }
        let (tables, banks) = (&mut machine.guest.tables, &mut machine.guest.bus.banks);
        let (predictor, icache) = (&mut tables.predictor, &tables.icache);
        if let Some(last) =
            block.insns.last().filter(|it| it.is_control() && predictor.is_present())
        {
            let (control, mut read) = (predictor.control(last, banks), Vec::new());
            (version.predicted, version.control) = (true, control);
            version.fast_path = predictor.fast_path(&control, version.fetch_state);
            version.wrong_paths =
                predictor.wrong_paths((&control, version.fetch_state), icache, banks, &mut read);
            self.dependencies.add(banks, block_id, read);
        }
        version.starvation = BlockVersion::starvation(version.starved);
        version.needs_checks = version.unwritten.meets(block.unchecked);
        self.infos.push(VersionInfo {
            block: block_id,
            key,
            is_entry: entered.is_some(),
            is_refilling,
            starves_at,
            first,
            function: machine.probes.profile.as_ref().map_or(0, |it| it.functions().index(pc)),
            direct: [None; 5],
        });
        self.graph.versions.push(version);
        self.graph.events.push(events);
        self.version_ids.insert(key, id);
        id
    }

    pub(super) fn new_link(&mut self, machine: &mut Machine, from: u32, kind: ExitKind) -> u32 {
        self.check_headroom();
        let (info, version) = (self.infos[from as usize], &self.graph.versions[from as usize]);
        let block = &self.blocks[info.block as usize];
        let (count, steer, taken, next) = match kind {
            ExitKind::Before(index) => (index.into(), Steer::Through, false, None),
            ExitKind::After { index, .. } | ExitKind::Replayed { index, .. } => {
                (usize::from(index) + 1, Steer::Through, false, None)
            }
            ExitKind::Computed { steer, taken, next } => {
                (block.insns.len(), steer, taken, Some(next))
            }
            ExitKind::Direct(direct) => {
                let (steer, taken) = match direct {
                    Direct::Straight => (Steer::Through, false),
                    Direct::Taken if version.predicted => (Steer::Hit, true),
                    Direct::TakenLate => (Steer::Late, true),
                    Direct::Taken | Direct::TakenWrong => (Steer::Wrong, true),
                    Direct::StraightWrong => (Steer::Wrong, false),
                };
                (block.insns.len(), steer, taken, taken.then_some(version.target))
            }
        };
        let (insns, mut counters) = (&block.insns[..count], Counters::default());
        let (mut block_path, mut replay, mut features) = (Vec::new(), None, [0; 4]);
        machine.timing.pipeline.restore(info.key.state);
        for (index, insn) in insns.iter().enumerate() {
            let before = counters.breakdown;
            let bank = self.graph.sites.bank(block.first_op + index as u32);
            let mut facts = in_version(machine, &info.key, (insn, index as u8), bank);
            facts.taken = taken && insn.is_control();
            let is_replayed = version.replayed >> index & 1 != 0;
            let mut overlaps = if is_replayed { block.overlaps.always.at(index as u8) } else { 0 };
            let mut exits_by_replay = false;
            match kind {
                _ if index + 1 < count => {}
                ExitKind::After { latency, data_wait, .. } => {
                    (facts.latency, facts.data_wait) = (latency, data_wait.into());
                }
                ExitKind::Replayed { overlaps: found, access, .. } => {
                    (overlaps, facts.access, exits_by_replay) = (found, access, true);
                }
                _ => {}
            }
            if overlaps != 0 {
                let dependent = (&mut self.dependencies, info.block);
                facts = overlapping(machine, (insn, facts), overlaps, dependent);
            }
            let next = next.filter(|_| facts.taken).unwrap_or(insn.fall_through());
            let dependent = (&mut self.dependencies, info.block);
            let effects = time(machine, insn, facts, next, &mut counters, dependent);
            if let Some(feature) = feature_in_blocks(insn) {
                features[feature] += (counters.cycles() - before.total()) as u32;
            }
            if effects.replayed && exits_by_replay {
                replay = Some(self.graph.replays.len() as u32);
                let (fetch_state, dependent) =
                    (effects.fetch_state, (&mut self.dependencies, info.block));
                let is_plain = is_plain_replay(machine, (insn, fetch_state), dependent);
                let guest = &mut *machine.guest;
                let control = guest.tables.predictor.control(insn, &guest.bus.banks);
                self.graph.replays.push(Replay { control, fetch_state, is_plain });
            }
            if insn.is_control() {
                machine.timing.pipeline.steer(steer);
            }
            if machine.probes.profile.is_some() {
                block_path.push((insn.pc, insn.word, counters.breakdown.since(&before)));
            }
        }
        let next_pc = next.unwrap_or(insns.last().map_or(block.pc, Insn::fall_through));
        let entry = machine.probes.profile.as_ref().map(|profile| LinkProfile {
            function: info.function,
            block_path: self.profile_counts.block_path(info.function, block_path.into()),
            transfer: insns.last().and_then(|last| profile.transfer(last, next_pc)),
            listed: false,
        });
        let cost = insns.last().map(|last| {
            let code = (block.pc, last.fall_through().wrapping_sub(block.pc));
            let (counters, context) = (PackedCounters::new(&counters), info.key.contexts[0]);
            self.costs.id(Cost {
                counters,
                features,
                context,
                code: self.ran.as_ref().map(|_| code),
            })
        });
        self.links.push(Link {
            from,
            kind,
            cost,
            linkage: insns.last().and_then(Linkage::of),
            cycles: counters.cycles() as u32,
            instructions: count as u8,
            last_pc: insns.last().map(|insn| insn.pc),
            next_pc,
            entry,
            state: machine.timing.pipeline.save(),
            is_refilling: machine.timing.pipeline.is_refilling(),
            replay,
            to: None,
            refilled: None,
            successor: 0,
            chained: false,
            listed: false,
            executions: 0,
        });
        let id = self.links.len() as u32 - 1;
        match kind {
            ExitKind::Direct(kind) => self.infos[from as usize].direct[kind as usize] = Some(id),
            _ => drop(self.link_ids.insert((from, kind), id)),
        }
        id
    }
}
