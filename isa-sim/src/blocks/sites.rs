//! Which bank each load and store is taken to go to.
//!
//! A block is timed and compiled for those banks. At first that is the main one. An access that
//! keeps going elsewhere, as to a table in flash, has its blocks built again.

use std::cell::Cell;

use rustc_hash::FxHashMap;

/// How often an access may stray at first, which is soon enough to come before the compiler.
const FIRST_PATIENCE: u32 = 16;
/// After that its patience doubles from this, so that one which uses several banks costs few
/// rebuilds, and is mostly built for its usual one.
const PATIENCE: u32 = 1 << 10;

/// A load or store.
pub(super) struct Site {
    pc: u32,
    /// An index for [`Banks::get`](crate::memory::Banks::get).
    pub bank: usize,
    changes: u32,
    /// How often it may still go to another bank.
    patience: Cell<u32>,
}

impl Site {
    pub fn keeps_changing(&self) -> bool {
        self.changes > 1
    }
}

/// Empty on a platform with one bank.
#[derive(Default)]
pub(super) struct Sites {
    all: Vec<Site>,
    by_pc: FxHashMap<u32, u32>,
    by_op: Vec<Option<u32>>,
    /// The address of an access that has run out of patience, and the bank that it went to.
    strayed: Cell<Option<(u32, usize)>>,
}

impl Sites {
    /// The operation with this index is the access at `pc`.
    pub fn add(&mut self, op: u32, pc: u32) {
        let id = *self.by_pc.entry(pc).or_insert_with(|| {
            self.all.push(Site { pc, bank: 0, changes: 0, patience: FIRST_PATIENCE.into() });
            self.all.len() as u32 - 1
        });
        self.by_op.resize(op as usize, None);
        self.by_op.push(Some(id));
    }

    #[inline(always)]
    pub fn of(&self, op: u32) -> Option<&Site> {
        self.all.get((*self.by_op.get(op as usize)?)? as usize)
    }

    #[inline(always)]
    pub fn bank(&self, op: u32) -> usize {
        self.of(op).map_or(0, |site| site.bank)
    }

    /// Notes the bank of an access. Tells whether its block should be left for [`Self::reassign`].
    #[inline]
    pub fn strays(&self, site: &Site, bank: usize) -> bool {
        let patience = site.patience.get().checked_sub(u32::from(bank != site.bank));
        match patience {
            Some(left) => site.patience.set(left),
            None => self.strayed.set(Some((site.pc, bank))),
        }
        patience.is_none()
    }

    /// If an access has strayed too often, changes its bank and returns its address.
    #[inline]
    pub fn reassign(&mut self) -> Option<u32> {
        let (pc, bank) = self.strayed.take()?;
        let site = &mut self.all[self.by_pc[&pc] as usize];
        site.patience.set(PATIENCE << site.changes.min(20));
        (site.bank, site.changes) = (bank, site.changes + 1);
        Some(pc)
    }
}
