//! Lets running code follow links by itself, and collects how often it did.

use super::{Link, Links, Version};
use crate::blocks::graph::{Budget, Edge, Node, Way};
use crate::{Machine, Tally};

impl Links {
    /// How often each of a node's own edges was followed.
    pub fn direct_passes(&self, node: &Node) -> [u64; 5] {
        let links = self.versions[node.id as usize].direct;
        std::array::from_fn(|way| {
            let earlier = links[way].map_or(0, |id| self.links[id as usize].passes);
            earlier + u64::from(node.edges[way].count.get())
        })
    }

    /// How often each block has run, leaving out the runs that soon needed the stepper or the
    /// dispatcher, which compiling would not speed up.
    pub fn runs(&self) -> Vec<u64> {
        let mut runs = vec![0; self.blocks.len()];
        for link in &self.links {
            let edge = match (link.way, link.way.key(link.from)) {
                (Way::Direct(way), _) => {
                    Some(&self.graph.nodes[link.from as usize].edges[way as usize])
                }
                (_, Some((key, index))) => {
                    Some(&self.graph.computed[index]).filter(|it| it.key == key).map(|it| &it.edge)
                }
                _ => None,
            };
            let entry = link.entry.as_ref();
            let returns = matches!(link.way, Way::Before(_))
                || entry.is_some_and(|entry| entry.transfer.is_some());
            if !returns || link.instructions >= 12 {
                let lately = edge.map_or(0, |edge| edge.count.get());
                runs[self.versions[link.from as usize].block as usize] +=
                    link.passes + u64::from(lately + entry.map_or(0, |entry| entry.unsettled));
            }
        }
        runs
    }

    fn edge(&mut self, id: u32) -> Option<&mut Edge> {
        let Link { from, way, .. } = self.links[id as usize];
        match way {
            Way::Direct(way) => Some(&mut self.graph.nodes[from as usize].edges[way as usize]),
            _ => {
                let (key, index) = way.key(from)?;
                let entry = &mut self.graph.computed[index];
                (entry.key == key).then_some(&mut entry.edge)
            }
        }
    }

    /// Adds what went over a link's edge to the tally, and tells whether anything did.
    fn collect(&mut self, id: u32, tally: &mut Tally) -> bool {
        let count = self.edge(id).map_or(0, |edge| edge.count.take());
        if count > 0 {
            self.book(id, count, tally);
        }
        let link = &mut self.links[id as usize];
        let unsettled = link.entry.as_mut().map_or(0, |it| std::mem::take(&mut it.unsettled));
        if unsettled > 0 {
            link.receipt.add_to(tally, unsettled);
        }
        count > 0 || unsettled > 0
    }

    #[inline]
    fn book(&mut self, id: u32, count: u32, tally: &mut Tally) {
        let link = &mut self.links[id as usize];
        link.passes += u64::from(count);
        link.receipt.add_to(tally, count);
        if let Some(entry) = &link.entry {
            self.ledger.book(entry, count);
        }
    }

    /// Has a profile bill what runs from here on, in the node's function, to `path`.
    #[inline]
    pub fn bill_to(&mut self, node: u32, path: u32) {
        let function = self.versions[node as usize].function;
        if let Some(links) = self.ledger.close(function, path) {
            for &id in &links {
                let count = self.edge(id).map_or(0, |edge| edge.count.take());
                if let Some(entry) = self.links[id as usize].entry.as_mut().filter(|_| count > 0) {
                    entry.unsettled += count;
                    self.ledger.book(entry, count);
                }
            }
            self.ledger.reopen(function, path, links);
        }
    }

    /// Books one pass over a link.
    #[inline]
    pub fn pass(&mut self, id: u32, tally: &mut Tally) {
        let link = &self.links[id as usize];
        match link.way {
            Way::Direct(way) if link.armed => {
                *self.graph.nodes[link.from as usize].edges[way as usize].count.get_mut() += 1;
            }
            _ => self.book(id, 1, tally),
        }
    }

    /// Lets running code follow a link to the node `to` by itself.
    pub fn arm(&mut self, machine: &mut Machine, id: u32, to: u32) {
        let Link { from, way, cycles, instructions, armed, replay, .. } = self.links[id as usize];
        if armed && matches!(way, Way::Direct(_)) {
            return;
        }
        let Version { first, first_op, .. } = self.versions[to as usize];
        // The dispatcher must see the way into an instruction that may fault, to say who jumped.
        if first.is_none() {
            return;
        }
        if let Some((key, index)) = way.key(from) {
            if let Some(tenant) = self.tenants.insert(index, id) {
                self.collect(tenant, &mut machine.tally);
            }
            let entry = &mut self.graph.computed[index];
            (entry.key, entry.op, entry.replay) = (key, first_op, replay.unwrap_or(0));
        } else {
            let straight = matches!(way, Way::Direct(way) if !way.is_taken());
            let close = self.blocks[self.versions[from as usize].block as usize].first_op
                + u32::from(instructions);
            self.graph.ops[(close - u32::from(!straight)) as usize].imm = first_op;
        }
        if let Some(edge) = self.edge(id) {
            (edge.cost, edge.node) = (Budget::cost(cycles, instructions), to);
        }
        if !std::mem::replace(&mut self.links[id as usize].armed, true) {
            self.armed.push(id);
            if let Some(entry) = &mut self.links[id as usize].entry {
                self.ledger.list(entry, id);
            }
        }
    }

    /// Adds all that went over edges to the tally. Edges that lay idle are disarmed, so that
    /// the work stays in proportion to the code that has run since the last call.
    pub fn settle(&mut self, tally: &mut Tally) {
        let mut armed = std::mem::take(&mut self.armed);
        armed.retain(|&id| {
            let used = self.collect(id, tally);
            if !used {
                self.links[id as usize].armed = false;
                self.edge(id).map(std::mem::take);
            }
            used
        });
        self.armed = armed;
    }
}
