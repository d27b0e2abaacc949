//! The parts of a core that have too many states to be part of its pipeline state.

use super::cache::{Access, Cache};
use super::core::{Kind, Params};
use super::predictor::Predictor;
use crate::Width;
use crate::memory::{Banks, DIRTY, PRESENT};

pub(crate) struct Tables {
    pub icache: Cache,
    pub dcache: Cache,
    pub predictor: Predictor,
    pub stores: RecentStores,
    /// A store that misses the data cache leaves it as it is.
    pub writes_around: bool,
}

impl Tables {
    pub fn new(params: &Params) -> Self {
        // Ibex's cache is part of its pipeline's state.
        let mut icache = Cache::new(params.icache.filter(|_| params.pipeline != Kind::TwoStage));
        // The instruction cache steps its LFSR before it picks a victim, and the boot code has
        // had one refill.
        icache.step_lfsr();
        icache.step_lfsr();
        Self {
            icache,
            dcache: Cache::new(params.dcache),
            predictor: Predictor::new(params.predictor),
            stores: RecentStores::default(),
            writes_around: params.pipeline == Kind::BlockingCache,
        }
    }

    /// Brings a line into the data cache. Accesses to the one that it replaces lose their fast path.
    #[inline]
    pub fn fill_data(&mut self, line: u32, write: bool, banks: &mut Banks) -> Access {
        let (victim, access) = self.dcache.fill(line, write);
        if let Some(victim) = victim {
            let bytes = self.dcache.geometry().line_bytes;
            banks.change_tags(victim, bytes, |tags| tags & !(PRESENT | DIRTY));
        }
        access
    }
}

/// The last two stores, which may still wait in the store buffer.
#[derive(Default)]
pub(crate) struct RecentStores {
    /// The newer first: eight times the address, plus the size. The hardware compares only the
    /// offset in a 4 KiB page.
    pub footprints: [u32; 2],
}

/// The bits of a footprint that name a word of a page.
pub(crate) const PAGE_WORD: u32 = 0xffc << 3;

impl RecentStores {
    #[inline(always)]
    pub fn record(&mut self, address: u32, width: Width) {
        self.footprints = [address << 3 | width.bytes(), self.footprints[0]];
    }

    /// Notes a store that went past the cache, and so overlaps no load.
    #[inline(always)]
    pub fn record_miss(&mut self) {
        self.footprints = [0, self.footprints[0]];
    }

    /// False only if [`Self::overlaps`] is 0.
    #[inline(always)]
    pub fn may_overlap(&self, address: u32) -> bool {
        self.footprints.iter().any(|store| (store ^ address << 3) & PAGE_WORD == 0)
    }

    /// Bit k is set if the access shares a byte with the store that came k before the last.
    #[inline]
    pub fn overlaps(&self, address: u32, width: Width) -> u8 {
        let lanes = |address: u32, bytes: u32| ((1 << bytes) - 1) << (address & 3);
        let overlaps = |store: u32| {
            (store ^ address << 3) & PAGE_WORD == 0
                && lanes(store >> 3, store & 7) & lanes(address, width.bytes()) != 0u32
        };
        u8::from(overlaps(self.footprints[0])) | u8::from(overlaps(self.footprints[1])) << 1
    }
}
