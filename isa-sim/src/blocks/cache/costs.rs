//! What links add to the counters. Many have the same cost, and share it, so that bringing the
//! counters up to date reads little memory.

use rustc_hash::FxHashMap;

use crate::counters::PackedCounters;
use crate::machine::coverage::Code;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Cost {
    pub counters: PackedCounters,
    /// The part of its cycles that each of the features in blocks has.
    pub features: [u32; 4],
    /// The context that it counts for.
    pub context: u32,
    /// The link's code, if anyone asks what has run.
    pub code: Option<Code>,
}

#[derive(Default)]
pub(super) struct Costs {
    all: Vec<Cost>,
    ids: FxHashMap<Cost, u32>,
    /// For each, the executions that the counters lack.
    unsynced: Vec<u32>,
    /// Those that have any.
    pending: Vec<u32>,
}

impl Costs {
    pub fn id(&mut self, cost: Cost) -> u32 {
        *self.ids.entry(cost).or_insert_with_key(|cost| {
            self.all.push(cost.clone());
            self.unsynced.push(0);
            self.all.len() as u32 - 1
        })
    }

    #[inline]
    pub fn add(&mut self, id: u32, executions: u32) {
        let unsynced = &mut self.unsynced[id as usize];
        if *unsynced == 0 {
            self.pending.push(id);
        }
        *unsynced += executions;
    }

    /// Takes out what has been added.
    pub fn drain(&mut self) -> impl Iterator<Item = (&Cost, u32)> {
        let (all, unsynced) = (&self.all, &mut self.unsynced);
        self.pending
            .drain(..)
            .map(|id| (&all[id as usize], std::mem::take(&mut unsynced[id as usize])))
    }
}
