//! The code that each region has run.
//!
//! The counters are brought up to date before any region opens or ends. So all that has run since
//! they last were belongs to the regions that are open then, and to those that blocks opened around it.

use rustc_hash::FxHashSet;

use super::Machine;

/// The first address of some instructions, and their bytes.
pub(crate) type Code = (u32, u32);

#[derive(Default)]
pub(crate) struct Coverage {
    /// What the stepper has run since the counters were brought up to date.
    pub stepped: FxHashSet<Code>,
    by_region: Vec<FxHashSet<Code>>,
}

impl Coverage {
    /// The bytes of the instructions that a region has run, each counted once.
    pub fn bytes(&self, region: usize) -> u64 {
        let mut all = Vec::from_iter(self.by_region.get(region).into_iter().flatten().copied());
        all.sort_unstable();
        let spans = all.into_iter().map(|(start, bytes)| (u64::from(start), u64::from(bytes)));
        let (sum, _) = spans.fold((0, 0), |(sum, covered): (u64, u64), (start, bytes)| {
            let end = covered.max(start + bytes);
            (sum + end - covered.max(start), end)
        });
        sum
    }
}

impl Machine {
    /// Makes [`Self::regions`] tell how much code each has run. Call it before the first instruction.
    pub fn measure_code(&mut self) {
        self.probes.coverage = Some(Box::default());
        self.blocks.iter_mut().for_each(|blocks| blocks.note_code());
        self.guest.bus.banks.code_is_stale = true;
    }

    pub(super) fn sync_coverage(&mut self) {
        let Some(Coverage { stepped, by_region }) = self.probes.coverage.as_deref_mut() else {
            return;
        };
        let mut add = |region: usize, code: &[Code]| {
            by_region.resize_with(by_region.len().max(region + 1), FxHashSet::default);
            by_region[region].extend(code);
        };
        let mut ran = Vec::from_iter(std::mem::take(stepped));
        for (inline, code) in self.blocks.iter_mut().flat_map(|blocks| blocks.take_code()) {
            match inline {
                Some(region) => add(region, &[code]),
                None => ran.push(code),
            }
        }
        self.guest.calls.open_regions().for_each(|region| add(region, &ran));
    }
}
