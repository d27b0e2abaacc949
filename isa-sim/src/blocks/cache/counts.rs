//! Chains links, so that running code follows them without the dispatcher, and collects their
//! counts.

use std::hint::select_unpredictable;

use super::{BlockCache, Link, VersionInfo};
use crate::blocks::graph::{BlockVersion, Budget, Computed, Direct, Edge, ExitKind, Graph, SLOT_BITS};
use crate::blocks::profile_counts::Listed;
use crate::calls::Linkage;
use crate::{Counters, Machine};

/// Looking at a link's count this often costs as much as chaining it again.
const MAX_IDLE: u32 = 32;

/// A link that has been chained. It has all that is needed to find its count, since most are 0.
pub(super) struct Chained {
    link: u32,
    from: u32,
    kind: ExitKind,
    /// How many collections in a row have found no count on it.
    idle: u32,
}

impl Graph {
    #[inline(always)]
    fn edge(&self, from: u32, kind: ExitKind) -> Option<&Edge> {
        match kind {
            ExitKind::Direct(kind) => Some(&self.versions[from as usize].edges[kind as usize]),
            _ => self.find(from, kind).map(|it| &it.edge),
        }
    }
}

impl BlockCache {
    /// How often each direct edge of a version was followed.
    pub fn direct_executions(&self, version: &BlockVersion) -> [u64; 5] {
        let links = self.infos[version.id as usize].direct;
        std::array::from_fn(|kind| {
            let earlier = links[kind].map_or(0, |id| self.links[id as usize].executions);
            earlier + u64::from(version.edges[kind].count.get())
        })
    }

    /// How often each block has run, leaving out the runs that soon needed the stepper or the
    /// dispatcher, which compiling would not speed up.
    pub fn runs(&self) -> Vec<u64> {
        let mut runs = vec![0; self.blocks.len()];
        for link in &self.links {
            let edge = self.graph.edge(link.from, link.kind);
            let entry = link.entry.as_ref();
            let returns = matches!(link.kind, ExitKind::Before(_))
                || entry.is_some_and(|entry| entry.transfer.is_some());
            if !returns || link.instructions >= 12 {
                let lately = edge.map_or(0, |edge| edge.count.get());
                runs[self.infos[link.from as usize].block as usize] +=
                    link.executions + u64::from(lately + entry.map_or(0, |entry| entry.unsynced));
            }
        }
        runs
    }

    fn edge(&mut self, id: u32) -> Option<&mut Edge> {
        let Link { from, kind, .. } = self.links[id as usize];
        match kind {
            ExitKind::Direct(kind) => {
                Some(&mut self.graph.versions[from as usize].edges[kind as usize])
            }
            _ => {
                let (key, hash) = kind.key(from)?;
                let index = self.graph.slot(hash);
                let entry = &mut self.graph.computed[index];
                (entry.key == key).then_some(&mut entry.edge)
            }
        }
    }

    /// Adds the executions of a link to the counters, and returns whether there were any.
    pub(super) fn collect(&mut self, id: u32, counters: &mut Counters) -> bool {
        let count = self.edge(id).map_or(0, |edge| edge.count.take());
        if count > 0 {
            self.add_executions(id, count, counters);
        }
        let link = &mut self.links[id as usize];
        let unsynced = link.entry.as_mut().map_or(0, |it| std::mem::take(&mut it.unsynced));
        if unsynced > 0 {
            self.add_to_counters(id, unsynced, counters);
        }
        count > 0 || unsynced > 0
    }

    #[inline]
    fn add_executions(&mut self, id: u32, count: u32, counters: &mut Counters) {
        let link = &mut self.links[id as usize];
        link.executions += u64::from(count);
        if let Some(entry) = &link.entry {
            self.profile_counts.add_executions(entry, count);
        }
        self.add_to_counters(id, count, counters);
    }

    #[inline]
    fn add_to_counters(&mut self, id: u32, count: u32, counters: &mut Counters) {
        let link = &self.links[id as usize];
        if link.instructions == 0 {
            return;
        }
        link.counters.add_to(counters, count);
        if let Some(own) = self.contexts.counters(link.context) {
            link.counters.add_to(own, count);
        }
        for (total, cycles) in self.feature_cycles.iter_mut().zip(link.features) {
            *total += u64::from(cycles) * u64::from(count);
        }
        if let Some(ran) = &mut self.ran {
            let block = &self.blocks[self.infos[link.from as usize].block as usize];
            let end = block.insns[usize::from(link.instructions) - 1].fall_through();
            let regions = self.contexts.regions(link.context).map(Some).chain([None]);
            ran.extend(regions.map(|region| (region, (block.pc, end.wrapping_sub(block.pc)))));
        }
    }

    /// From here on, a profile attributes what runs in the version's function to `path`.
    #[inline]
    pub fn attribute_to(&mut self, version: u32, path: u32) {
        let function = self.infos[version as usize].function;
        if let Some(mut links) = self.profile_counts.close(function, path) {
            links.retain_mut(|Listed { link: id, idle }| {
                let count = self.edge(*id).map_or(0, |edge| edge.count.take());
                *idle = if count == 0 { *idle + 1 } else { 0 };
                if (1..MAX_IDLE).contains(idle) {
                    return true;
                }
                if let Some(entry) = &mut self.links[*id as usize].entry {
                    (entry.unsynced, entry.listed) = (entry.unsynced + count, count > 0);
                    self.profile_counts.add_executions(entry, count);
                }
                if count == 0 {
                    self.unchain(*id);
                }
                count > 0
            });
            self.profile_counts.reopen(function, path, links);
        }
    }

    /// Counts one execution of a link.
    #[inline]
    pub fn count_execution(&mut self, id: u32, counters: &mut Counters) {
        let link = &self.links[id as usize];
        match link.kind {
            ExitKind::Direct(kind) if link.chained => {
                *self.graph.versions[link.from as usize].edges[kind as usize].count.get_mut() += 1;
            }
            _ => self.add_executions(id, 1, counters),
        }
    }

    /// Chains a link to the version `to`, so that running code follows it without the dispatcher.
    pub fn chain(&mut self, machine: &mut Machine, id: u32, to: u32) {
        let Link { from, kind, cycles, instructions, chained, replay, .. } =
            self.links[id as usize];
        if chained && matches!(kind, ExitKind::Direct(_)) {
            return;
        }
        let VersionInfo { first, first_op, .. } = self.infos[to as usize];
        // An empty block begins with an instruction that may fault. The dispatcher must see the
        // jump to it, so that the fault can name its source.
        if first.is_none() || self.hides_source(machine, id, to) {
            return;
        }
        if let Some((key, hash)) = kind.key(from) {
            self.make_room(&mut machine.counters);
            let index = self.graph.slot(hash);
            if let Some(owner) = self.slot_owners.insert(index, id) {
                self.collect(owner, &mut machine.counters);
            }
            let entry = &mut self.graph.computed[index];
            (entry.key, entry.op, entry.replay) = (key, first_op, replay.unwrap_or(0));
        } else {
            let straight = matches!(kind, ExitKind::Direct(kind) if !kind.is_taken());
            let close = self.blocks[self.infos[from as usize].block as usize].first_op
                + u32::from(instructions);
            self.graph.ops[(close - u32::from(!straight)) as usize].imm = first_op;
            if kind == ExitKind::Direct(Direct::Taken) {
                self.graph.versions[from as usize].loops = to == from;
            }
        }
        if let Some(edge) = self.edge(id) {
            (edge.cost, edge.version) = (Budget::cost(cycles, instructions), to);
        }
        let link = &mut self.links[id as usize];
        link.chained = true;
        if !std::mem::replace(&mut link.listed, true) {
            let list = &mut self.chained[usize::from(matches!(kind, ExitKind::Direct(_)))];
            list.push(Chained { link: id, from, kind, idle: 0 });
        }
        if let Some(entry) = &mut link.entry {
            self.profile_counts.list(entry, id);
        }
    }

    /// Keeps the table of computed edges sparse, so that few share a slot. It begins anew when it
    /// grows.
    fn make_room(&mut self, counters: &mut Counters) {
        let slots = self.graph.computed.len();
        if self.slot_owners.len() > slots / 8 && slots < 1 << SLOT_BITS {
            for owner in std::mem::take(&mut self.slot_owners).into_values() {
                self.collect(owner, counters);
            }
            self.graph.computed = vec![Computed::default(); 4 * slots];
        }
    }

    /// Whether the link leads to the entry of a measured function, and is no call of it, or may not
    /// be one. The stepper tells that by the instruction before, which a chained edge would hide.
    fn hides_source(&self, machine: &Machine, id: u32, to: u32) -> bool {
        let Some(region) = self.graph.events[to as usize].entered else { return false };
        let Link { linkage, last_pc, .. } = self.links[id as usize];
        let is_within = |pc| machine.probes.pc_hooks.is_within(region as usize, pc);
        linkage != Some(Linkage::Call)
            && (linkage == Some(Linkage::Return) || last_pc.is_none_or(is_within))
    }

    pub(super) fn unchain(&mut self, id: u32) {
        self.links[id as usize].chained = false;
        self.edge(id).map(std::mem::take);
    }

    /// Adds the counts of all edges to the counters. Edges that have long been idle are unchained,
    /// so that the work stays in proportion to the code that runs.
    pub fn sync_counters(&mut self, machine: &mut Machine) {
        let (mut chained, is_profiled) =
            (std::mem::take(&mut self.chained), machine.probes.profile.is_some());
        for list in &mut chained {
            // No branch depends on a count here, so the host can wait for many at once.
            for it in list.iter_mut() {
                let count = self.graph.edge(it.from, it.kind).map_or(0, |edge| edge.count.get());
                it.idle = select_unpredictable(count > 0, 0, it.idle + 1);
            }
            list.retain_mut(|Chained { link, idle, .. }| {
                if (*idle == 0 || is_profiled) && self.collect(*link, &mut machine.counters) {
                    *idle = 0;
                } else if *idle == MAX_IDLE {
                    self.unchain(*link);
                    self.links[*link as usize].listed = false;
                }
                *idle < MAX_IDLE
            });
        }
        self.chained = chained;
        self.contexts.hand_over(&mut machine.guest.calls.regions);
        machine.timing.usage.add(std::mem::take(&mut self.feature_cycles));
    }
}
