//! Parts of a run that are measured on their own.

use rustc_hash::FxHashMap;

use crate::Tally;

/// `slti x0, x0, 0x5b0`, a HINT for custom use, begins a region.
pub(crate) const BEGIN: u32 = 0x5b00_2013;
/// `slti x0, x0, 0x5b1` ends the innermost open one.
pub(crate) const END: u32 = 0x5b10_2013;

/// Begins that are never ended must not fill the host's memory.
const MAX_DEPTH: usize = 4096;

/// What a region cost. The two hints themselves are not in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// Its name, or the address of its first hint if it has none.
    pub name: String,
    /// How often it ran to its end.
    pub calls: u64,
    /// All calls together. A call inside another call of the same region is not counted twice.
    pub total: Tally,
    /// The cycles of the shortest call.
    pub min_cycles: u64,
    /// The cycles of the longest call.
    pub max_cycles: u64,
}

struct Open {
    region: usize,
    start: Tally,
    outermost: bool,
}

/// The regions seen so far, and those that are open.
#[derive(Default)]
pub(crate) struct Regions {
    names: FxHashMap<u32, String>,
    by_address: FxHashMap<u32, usize>,
    by_name: FxHashMap<String, usize>,
    seen: Vec<Region>,
    open: Vec<Open>,
    /// Open regions beyond [`MAX_DEPTH`], which are not measured.
    too_deep: u64,
}

impl Regions {
    pub fn name(&mut self, names: impl IntoIterator<Item = (u32, String)>) {
        self.names.extend(names);
    }

    pub fn begin(&mut self, pc: u32, now: &Tally) {
        if self.open.len() == MAX_DEPTH {
            self.too_deep += 1;
            return;
        }
        let region = *self.by_address.entry(pc).or_insert_with(|| {
            let name = self.names.get(&pc).cloned().unwrap_or_else(|| format!("{pc:#010x}"));
            *self.by_name.entry(name.clone()).or_insert_with(|| {
                let total = Tally::default();
                self.seen.push(Region { name, calls: 0, total, min_cycles: 0, max_cycles: 0 });
                self.seen.len() - 1
            })
        });
        let outermost = self.open.iter().rev().all(|open| open.region != region);
        self.open.push(Open { region, start: now.clone(), outermost });
    }

    pub fn end(&mut self, now: &Tally) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return;
        }
        let Some(open) = self.open.pop() else { return };
        let spent = now.since(&open.start);
        let region = &mut self.seen[open.region];
        let cycles = spent.cycles();
        region.min_cycles = if region.calls == 0 { cycles } else { region.min_cycles.min(cycles) };
        region.max_cycles = region.max_cycles.max(cycles);
        region.calls += 1;
        if open.outermost {
            region.total.add(&spent);
        }
    }

    /// The regions in order of first entry. One that is still open has its cycles so far.
    pub fn report(&self, now: &Tally) -> Vec<Region> {
        let mut regions = self.seen.clone();
        for open in self.open.iter().filter(|open| open.outermost) {
            regions[open.region].total.add(&now.since(&open.start));
        }
        regions
    }
}
