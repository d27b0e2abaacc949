//! Which bank each load and store is taken to go to.
//!
//! A block is timed and compiled for those banks. At first that is the stack's bank for an access
//! through `sp`, and else the main one. An access that keeps going elsewhere, as to a table in
//! flash, has its blocks built again. One that strays from there too stays with the stack's bank for
//! good, so none is rebuilt more than twice. Tasks whose stacks lie in different banks have
//! different blocks, and each of those learns by itself.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

/// How often an access may stray from its first bank, which is soon enough to come before the
/// compiler, and from its second.
const PATIENCE: [u32; 2] = [16, 256];

/// A load or store.
pub(super) struct Site {
    pc: u32,
    /// An index for [`Banks::get`](crate::memory::Banks::get).
    pub bank: usize,
    /// The bank of the stack that its blocks are built for.
    stack: usize,
    has_moved: bool,
    /// How often it may still go to another bank; 0 once that changes nothing.
    patience: Cell<u32>,
}

/// Empty on a platform with one bank.
#[derive(Default)]
pub(super) struct Sites {
    all: Vec<Site>,
    /// By address, and the stack's bank.
    ids: FxHashMap<(u32, usize), u32>,
    by_op: Vec<Option<u32>>,
    /// The accesses that have run out of patience, and the banks that they went to.
    strayed: RefCell<Vec<(u32, usize)>>,
}

impl Sites {
    /// The operation with this index is the access at `pc`, in a block for a stack in this bank.
    pub fn add(&mut self, op: u32, (pc, stack): (u32, usize), is_through_sp: bool) {
        let id = *self.ids.entry((pc, stack)).or_insert_with(|| {
            let (bank, patience) = (if is_through_sp { stack } else { 0 }, PATIENCE[0].into());
            self.all.push(Site { pc, bank, stack, has_moved: false, patience });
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

    /// Notes that an access goes to the bank that `find` gives.
    #[inline(always)]
    pub fn note(&self, site: &Site, find: impl FnOnce() -> Option<usize>) {
        if let Some(left) = site.patience.get().checked_sub(1)
            && let Some(bank) = find().filter(|&bank| bank != site.bank)
        {
            site.patience.set(left);
            if left == 0 {
                self.strayed.borrow_mut().push((self.ids[&(site.pc, site.stack)], bank));
            }
        }
    }

    /// Whether [`Self::reassign`] has work.
    #[inline]
    pub fn have_strayed(&mut self) -> bool {
        !self.strayed.get_mut().is_empty()
    }

    /// Changes the bank of an access that has strayed too often, and returns its address.
    #[inline]
    pub fn reassign(&mut self) -> Option<u32> {
        let (id, bank) = self.strayed.get_mut().pop()?;
        let site = &mut self.all[id as usize];
        site.bank = if std::mem::replace(&mut site.has_moved, true) { site.stack } else { bank };
        site.patience.set(if site.bank == site.stack { 0 } else { PATIENCE[1] });
        Some(site.pc)
    }
}
