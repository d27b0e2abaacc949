//! Chains links, so that running code follows them without the dispatcher, and collects their
//! counts.

use std::hint::select_unpredictable;

use super::{BlockCache, Costs, Link, ProfileCounts};
use crate::Machine;
use crate::blocks::graph::{
    BlockVersion, Budget, Computed, Direct, Edge, ExitKind, Graph, SLOT_BITS,
};
use crate::calls::Linkage;

/// Looking at a link's count this often costs as much as chaining it again.
const MAX_IDLE: u32 = 32;

/// A link that has been chained. It has all that is needed to find its count, since most are 0.
#[derive(Clone, Copy)]
pub(in crate::blocks) struct Chained {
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
            _ => self.find(from, kind).map(|(_, it)| &it.edge),
        }
    }

    /// Takes the count off a computed edge.
    #[inline(never)]
    fn take_computed(&self, it: &Chained) -> u32 {
        self.find(it.from, it.kind).map_or(0, |(_, it)| it.edge.count.take())
    }

    /// Takes the counts off the edges of these links, and puts those that are not 0 in `found`.
    /// Returns how many they are, and the longest that any link has been idle.
    #[inline(never)]
    fn take_counts(&self, list: &mut [Chained], found: &mut [(u32, u32)]) -> (usize, u32) {
        let (versions, mut end, mut longest) = (&self.versions[..], 0, 0);
        // No branch depends on a count here, so the host can wait for many at once.
        for it in list {
            let count = match it.kind {
                ExitKind::Direct(kind) => {
                    versions[it.from as usize].edges[kind as usize].count.take()
                }
                _ => self.take_computed(it),
            };
            it.idle = select_unpredictable(count > 0, 0, it.idle + 1);
            found[end] = (it.link, count);
            (end, longest) = (end + usize::from(count > 0), longest.max(it.idle));
        }
        (end, longest)
    }

    fn edge_mut(&mut self, from: u32, kind: ExitKind) -> Option<&mut Edge> {
        match kind {
            ExitKind::Direct(kind) => Some(&mut self.versions[from as usize].edges[kind as usize]),
            _ => self.find(from, kind).map(|(at, _)| at).map(|at| &mut self.computed[at].edge),
        }
    }
}

impl Link {
    #[inline(always)]
    fn add_executions(&mut self, count: u32, costs: &mut Costs, profile: &mut ProfileCounts) {
        self.executions += u64::from(count);
        self.cost.into_iter().for_each(|cost| costs.add(cost, count));
        if let Some(entry) = &self.entry {
            profile.add_executions(entry, count);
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
                    link.executions + u64::from(lately);
            }
        }
        runs
    }

    /// Moves the count on a link's edge to the link.
    pub(super) fn collect(&mut self, id: u32) {
        let Link { from, kind, .. } = self.links[id as usize];
        let count = self.graph.edge(from, kind).map_or(0, |edge| edge.count.take());
        if count > 0 {
            self.links[id as usize].add_executions(
                count,
                &mut self.costs,
                &mut self.profile_counts,
            );
        }
    }

    /// From here on, a profile attributes what runs in the version's function to `path`.
    #[inline(always)]
    pub fn attribute_to(&mut self, version: u32, path: u32) {
        let function = self.infos[version as usize].function;
        if !self.profile_counts.is_in(function, path) {
            self.change_path(function, path);
        }
    }

    #[inline(never)]
    fn change_path(&mut self, function: u32, path: u32) {
        let mut links = self.profile_counts.close(function);
        self.collect_all(&mut links, |link| link.entry.iter_mut().for_each(|it| it.listed = false));
        self.profile_counts.reopen(function, path, links);
    }

    /// Counts one execution of a link.
    #[inline]
    pub fn count_execution(&mut self, id: u32) {
        let link = &mut self.links[id as usize];
        match link.chained.then(|| self.graph.edge(link.from, link.kind)).flatten() {
            Some(edge) => edge.count.set(edge.count.get() + 1),
            None => link.add_executions(1, &mut self.costs, &mut self.profile_counts),
        }
    }

    /// Chains a link to the version `to`, so that running code follows it without the dispatcher.
    #[inline(never)]
    pub fn chain(&mut self, machine: &mut Machine, id: u32, to: u32) {
        let Link { from, kind, cycles, instructions, chained, replay, .. } =
            self.links[id as usize];
        // An empty block begins with an instruction that may fault. The dispatcher must see the
        // jump to it, so that the fault can name its source.
        if chained && self.graph.edge(from, kind).is_some()
            || self.infos[to as usize].first.is_none()
            || self.hides_source(machine, id, to)
        {
            return;
        }
        let BlockVersion { first_op, span, .. } = self.graph.versions[to as usize];
        if let Some((key, hash)) = kind.key(from) {
            let slot = self.take_slot(id, hash);
            let entry = &mut self.graph.computed[slot];
            (entry.key, entry.op, entry.replay) = (key, first_op, replay.unwrap_or(0));
        } else {
            let straight = matches!(kind, ExitKind::Direct(kind) if !kind.is_taken());
            let source = &mut self.graph.versions[from as usize];
            let close = source.first_op + u32::from(instructions);
            self.graph.ops[(close - u32::from(!straight)) as usize].imm = first_op;
            if kind == ExitKind::Direct(Direct::Taken) {
                source.loops = to == from;
            }
        }
        let cycles = cycles as i32 + span - self.graph.versions[from as usize].span;
        if let Some(edge) = self.graph.edge_mut(from, kind) {
            (edge.cost, edge.version) = (Budget::cost(cycles, instructions), to);
        }
        let link = &mut self.links[id as usize];
        link.chained = true;
        let chained = Chained { link: id, from, kind, idle: 0 };
        if !std::mem::replace(&mut link.listed, true) {
            self.chained[usize::from(matches!(kind, ExitKind::Direct(_)))].push(chained);
        }
        if let Some(entry) = &mut link.entry {
            self.profile_counts.list(entry, chained);
        }
    }

    /// A slot for a link's computed edge. The table is kept sparse, and begins anew when it grows.
    fn take_slot(&mut self, id: u32, hash: u32) -> usize {
        let slots = self.graph.computed.len();
        if self.taken_slots > slots / 4 && slots < 1 << SLOT_BITS {
            let owners = std::mem::replace(&mut self.slot_owners, vec![None; 4 * slots]);
            owners.into_iter().flatten().for_each(|owner| self.collect(owner));
            (self.graph.computed, self.taken_slots) = (vec![Computed::default(); 4 * slots], 0);
        }
        // Its own slot, or a vacant one, or that of the link that was taken less often.
        let worth = |&slot: &usize| match self.slot_owners[slot] {
            Some(owner) if owner == id => None,
            Some(owner) => Some(1 + self.links[owner as usize].executions),
            None => Some(0),
        };
        let slot = std::cmp::min_by_key(self.graph.slot(hash), self.graph.slot(hash) ^ 1, worth);
        match self.slot_owners[slot].replace(id) {
            Some(owner) => self.collect(owner),
            None => self.taken_slots += 1,
        }
        slot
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
        let link = &mut self.links[id as usize];
        link.chained = false;
        self.graph.edge_mut(link.from, link.kind).map(std::mem::take);
    }

    /// Collects the counts of these links. One that has long been idle is unchained and taken off
    /// the list, so that the work stays in proportion to the code that runs.
    #[inline(never)]
    fn collect_all(&mut self, list: &mut Vec<Chained>, unlist: impl Fn(&mut Link)) {
        if self.found.len() < list.len() {
            self.found.resize(list.len(), (0, 0));
        }
        let (end, longest) = self.graph.take_counts(list, &mut self.found);
        let (links, costs, profile) =
            (&mut self.links[..], &mut self.costs, &mut self.profile_counts);
        for &(link, count) in &self.found[..end] {
            links[link as usize].add_executions(count, costs, profile);
        }
        if longest == MAX_IDLE {
            for Chained { link, .. } in list.extract_if(.., |it| it.idle == MAX_IDLE) {
                self.unchain(link);
                unlist(&mut self.links[link as usize]);
            }
        }
    }

    /// Adds the counts of all edges to the counters.
    pub fn sync_counters(&mut self, machine: &mut Machine) {
        let mut chained = std::mem::take(&mut self.chained);
        chained.iter_mut().for_each(|list| self.collect_all(list, |link| link.listed = false));
        self.chained = chained;
        let mut features = [0; 4];
        for (cost, count) in self.costs.drain() {
            cost.counters.add_to(&mut machine.counters, count);
            if let Some(own) = self.contexts.counters(cost.context) {
                cost.counters.add_to(own, count);
            }
            for (total, cycles) in features.iter_mut().zip(cost.features) {
                *total += u64::from(cycles) * u64::from(count);
            }
            if let (Some(ran), Some(code)) = (&mut self.ran, cost.code) {
                let regions = self.contexts.regions(cost.context).map(Some).chain([None]);
                ran.extend(regions.map(|region| (region, code)));
            }
        }
        self.contexts.hand_over(&mut machine.guest.calls.regions);
        machine.timing.usage.add(features);
    }
}
