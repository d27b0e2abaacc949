//! The branch target buffer: fully associative, with tree pseudo-LRU replacement, and with the
//! upper address bits kept in a few shared pages.

use std::hint::select_unpredictable;

use super::predecode::Kind;

/// An entry keeps this many low bits of an address itself.
const PAGE_BITS: u32 = 14;
const PAGES: usize = 6;
pub(crate) const WORDS: usize = 1 << (PAGE_BITS - 2);
const MAX_ENTRIES: usize = 64;
/// Dummy entries for a slot with no entry, and with several. Touching them does nothing.
pub(crate) const VACANT: u8 = MAX_ENTRIES as u8;
pub(crate) const SEVERAL: u8 = VACANT + 1;
/// A slot that is always vacant.
pub(super) const NO_SLOT: usize = WORDS;
/// A slot that always reads as several entries, which forces the slow path.
pub(super) const BARRED_SLOT: usize = WORDS + 1;
const NO_PAGE: u32 = u32::MAX;

/// An entry's tag, kind and target, packed so that one comparison checks all three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct BtbRecord(u64);

impl BtbRecord {
    /// `end` is the address of the instruction's last halfword.
    #[inline(always)]
    pub fn new(end: u32, kind: Kind, target: u32) -> Self {
        let tag = end | u32::from(kind == Kind::Branch);
        Self(u64::from(tag) << 32 | u64::from(target | u32::from(kind == Kind::Return)))
    }

    #[inline(always)]
    pub fn word(self) -> u32 {
        (self.0 >> 32) as u32 & !3
    }

    #[inline(always)]
    pub fn half(self) -> usize {
        (self.0 >> 33 & 1) as usize
    }

    #[inline(always)]
    pub fn target(self) -> u32 {
        self.0 as u32 & !1
    }

    #[inline(always)]
    pub fn is_branch(self) -> bool {
        self.0 >> 32 & 1 != 0
    }

    #[inline(always)]
    pub fn is_return(self) -> bool {
        self.0 & 1 != 0
    }

    fn in_pages(self, tag: u32, target: u32) -> Self {
        const LOW: u64 = ((1 << PAGE_BITS) - 1) * 0x1_0000_0001;
        Self(self.0 & LOW | u64::from(tag) << (32 + PAGE_BITS) | u64::from(target) << PAGE_BITS)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub record: BtbRecord,
    /// The tree's bits that a use of this entry keeps, and those that it sets.
    pub keep: u64,
    pub set: u64,
    tag_page: u8,
    target_page: u8,
}

pub(crate) struct Btb {
    size: usize,
    /// A byte indexes it without a check.
    pub entries: [Entry; 256],
    /// For the low bits of a word's address, the valid entry that has them, or else `VACANT` or
    /// `SEVERAL`.
    pub only: [u8; 2 * WORDS],
    /// Where there are several, a bit for each.
    several: [u64; WORDS],
    /// The entries that were written since the last flush.
    written: u64,
    pages: [u32; PAGES],
    /// For the low bits of a page's number, where it was last found.
    page_hints: [u8; 256],
    next_page: usize,
    /// Node 1 is the root, and node n has the children 2n and 2n + 1. A set bit says that the
    /// older entry is below the second.
    pub tree: u64,
    /// The entry at each node, or at the nearest one above it that is a leaf.
    leaves: [u8; 2 * MAX_ENTRIES],
    /// How often an entry was given to another instruction. Only the JIT reads it, not the timing.
    pub replacements: u64,
}

pub(crate) fn slot(address: u32) -> usize {
    (address >> 2) as usize % WORDS
}

/// Builds the pseudo-LRU tree over `len` entries from `first`. A node's first child covers the
/// largest power of two below `len`.
fn grow(node: usize, first: usize, len: usize, leaves: &mut [u8], entries: &mut [Entry]) {
    let Some(leaf) = leaves.get_mut(node) else { return };
    *leaf = first as u8;
    if len <= 1 {
        return grow(2 * node, first, len, leaves, entries);
    }
    let lower = len.next_power_of_two() / 2;
    for (at, entry) in entries[first..first + len].iter_mut().enumerate() {
        entry.keep &= !(1 << node);
        entry.set |= u64::from(at < lower) << node;
    }
    grow(2 * node, first, lower, leaves, entries);
    grow(2 * node + 1, first + lower, len - lower, leaves, entries);
}

impl Btb {
    pub fn new(size: usize) -> Self {
        // No instruction has a record with all bits set.
        let mut entries =
            [Entry { record: BtbRecord(u64::MAX), keep: u64::MAX, ..Entry::default() }; 256];
        let mut leaves = [0; 2 * MAX_ENTRIES];
        grow(1, 0, size, &mut leaves, &mut entries);
        let mut only = [VACANT; 2 * WORDS];
        only[BARRED_SLOT] = SEVERAL;
        Self {
            size,
            entries,
            only,
            several: [0; WORDS],
            written: 0,
            page_hints: [0; 256],
            pages: [NO_PAGE; PAGES],
            next_page: 0,
            tree: 0,
            leaves,
            replacements: 0,
        }
    }

    #[inline(always)]
    pub fn is_vacant(&self, word: u32) -> bool {
        self.only[slot(word)] == VACANT
    }

    /// The index and the record of the entry in a slot, which may be a dummy.
    #[inline(always)]
    pub fn peek(&self, slot: u16) -> (u8, BtbRecord) {
        let index = self.only[usize::from(slot) % (2 * WORDS)];
        (index, self.entries[usize::from(index)].record)
    }

    #[inline]
    fn set_slot(&mut self, slot: usize, mask: u64) {
        self.several[slot] = mask;
        let single = mask & mask.wrapping_sub(1) == 0;
        self.only[slot] = select_unpredictable(single, mask.trailing_zeros() as u8, SEVERAL);
    }

    /// The index of the entry that hits, and its record if the full tag matches. If several entries
    /// hit, their bits are ORed, as in the RTL, and all are invalidated.
    #[inline(always)]
    pub fn look_up(&mut self, word: u32) -> (u8, Option<BtbRecord>) {
        let (index, record) = match self.peek(slot(word) as u16) {
            (VACANT, _) => return (0, None),
            (SEVERAL, _) => self.merge(slot(word)),
            only => only,
        };
        (index, Some(record).filter(|record| record.word() == word))
    }

    #[cold]
    fn merge(&mut self, slot: usize) -> (u8, BtbRecord) {
        let (mut left, mut sum) = (self.several[slot], (0, BtbRecord(0)));
        while left != 0 {
            let index = left.trailing_zeros() as u8;
            sum = (sum.0 | index, BtbRecord(sum.1.0 | self.entries[usize::from(index)].record.0));
            left &= left - 1;
        }
        self.only[slot] = VACANT;
        sum
    }

    /// A look-up whose answer is not used. It still invalidates multiple hits.
    #[inline(always)]
    pub fn probe(&mut self, word: u32) {
        if self.only[slot(word)] == SEVERAL {
            self.only[slot(word)] = VACANT;
        }
    }

    #[inline(always)]
    pub fn touch(&mut self, index: u8) {
        let entry = &self.entries[usize::from(index)];
        self.tree = self.tree & entry.keep | entry.set;
    }

    #[inline(always)]
    pub fn invalidate(&mut self, index: u8) {
        let slot = slot(self.entries[usize::from(index)].record.word());
        match self.only[slot] {
            SEVERAL => self.set_slot(slot, self.several[slot] & !(1 << index)),
            only => self.only[slot] = select_unpredictable(only == index, VACANT, only),
        }
        self.touch(index);
    }

    pub fn flush(&mut self) {
        while self.written != 0 {
            let index = self.written.trailing_zeros() as usize;
            self.written &= self.written - 1;
            self.only[slot(self.entries[index].record.word())] = VACANT;
        }
    }

    #[inline]
    fn oldest(&self) -> u8 {
        let down = |node: u64, _| 2 * node + (self.tree >> node & 1);
        let node = (0..MAX_ENTRIES.ilog2() - 1).fold(1, down);
        self.leaves[if self.size > MAX_ENTRIES / 2 { down(node, 0) } else { node } as usize]
    }

    /// Overwrites an entry, or else the least recently used one.
    #[inline(always)]
    pub fn write(&mut self, index: Option<u8>, record: BtbRecord) {
        match index.filter(|&index| usize::from(index) < self.size) {
            // Only the target changes, as it does all the time for jump tables and returns.
            Some(index)
                if (self.entries[usize::from(index)].record.0 ^ record.0) >> PAGE_BITS == 0
                    && self.only[slot(record.word())] == index =>
            {
                self.entries[usize::from(index)].record = record;
                self.touch(index);
            }
            Some(index) => self.replace(index, record),
            None => self.replace(self.oldest(), record),
        }
    }

    #[inline(never)]
    fn replace(&mut self, index: u8, record: BtbRecord) {
        (self.replacements, self.written) = (self.replacements + 1, self.written | 1 << index);
        self.invalidate(index);
        let pages = [record.word(), record.target()].map(|address| address >> PAGE_BITS);
        let mut places = pages.map(|page| self.page_hints[usize::from(page as u8)]);
        if (0..2).any(|at| self.pages.get(usize::from(places[at])) != Some(&pages[at])) {
            places = self.pages_for(pages).map(|place| place as u8);
            (0..2).for_each(|at| self.page_hints[usize::from(pages[at] as u8)] = places[at]);
        }
        let entry = &mut self.entries[usize::from(index)];
        (entry.record, [entry.tag_page, entry.target_page]) = (record, places);
        let slot = slot(record.word());
        match self.only[slot] {
            VACANT => self.only[slot] = index,
            SEVERAL => self.several[slot] |= 1 << index,
            other => self.set_slot(slot, 1 << other | 1 << index),
        }
    }

    /// Finds pages for both addresses. One that is missing replaces the neighbour of the other.
    #[inline(never)]
    fn pages_for(&mut self, [tag, target]: [u32; 2]) -> [usize; 2] {
        let find = |page| self.pages.iter().position(|&known| known == page);
        let after = |index: usize| (index + 1) % PAGES;
        let (tag_index, target_index) = match (find(tag), find(target)) {
            (Some(tag), Some(target)) => return [tag, target],
            (Some(tag), None) => (tag, after(tag)),
            (None, Some(target)) => (after(target), target),
            (None, None) if tag == target => (self.next_page, self.next_page),
            (None, None) => {
                self.next_page = after(self.next_page);
                ((self.next_page + PAGES - 1) % PAGES, self.next_page)
            }
        };
        self.next_page = after(self.next_page);
        (self.pages[tag_index], self.pages[target_index]) = (tag, target);
        // Entries stay valid when their page is replaced, and then alias other addresses.
        for entry in &mut self.entries[..self.size] {
            let page = |index: u8| self.pages[usize::from(index)] & u32::MAX >> PAGE_BITS;
            entry.record = entry.record.in_pages(page(entry.tag_page), page(entry.target_page));
        }
        [tag_index, target_index]
    }
}
