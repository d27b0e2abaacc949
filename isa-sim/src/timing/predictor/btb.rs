//! The branch target buffer: fully associative, with the upper address bits kept in a few
//! shared pages, and a tree of bits that approximates least-recent use.

use super::site::Kind;

/// An entry keeps this many low bits of an address itself.
const PAGE_BITS: u32 = 14;
const PAGES: usize = 6;
const WORDS: usize = 1 << (PAGE_BITS - 2);
const MAX_ENTRIES: usize = 64;

/// What an entry says of a word, packed so that one comparison checks all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claim(u64);

impl Claim {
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

    /// Whether both say the same, apart from where a return last went.
    #[inline(always)]
    pub fn same_return(self, other: Self) -> bool {
        (self.0 ^ other.0) >> 32 == 0 && self.is_return()
    }

    fn in_pages(self, tag: u32, target: u32) -> Self {
        const LOW: u64 = ((1 << PAGE_BITS) - 1) * 0x1_0000_0001;
        Self(self.0 & LOW | u64::from(tag) << (32 + PAGE_BITS) | u64::from(target) << PAGE_BITS)
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    claim: Claim,
    /// The tree's bits that a use of this entry keeps, and those that it sets.
    keep: u64,
    set: u64,
    tag_page: u8,
    target_page: u8,
}

pub(super) struct Btb {
    size: usize,
    entries: [Entry; MAX_ENTRIES],
    /// For the low bits of a word's address, the valid entries that have them.
    by_word: [u64; WORDS],
    pages: [Option<u32>; PAGES],
    next_page: usize,
    /// A set bit says that the older entry is among the higher-numbered ones below that node.
    tree: u64,
}

fn slot(address: u32) -> usize {
    (address >> 2) as usize % WORDS
}

/// Walks the tree to an entry. `higher` is given each node and the first entry of its upper part.
fn descend(size: usize, mut higher: impl FnMut(usize, usize) -> bool) -> usize {
    let (mut first, mut len) = (0, size);
    while len > 1 {
        let lower = len.next_power_of_two() / 2;
        let split = first + lower;
        (first, len) = if higher(split - 1, split) { (split, len - lower) } else { (first, lower) };
    }
    first
}

impl Btb {
    pub fn new(size: usize) -> Self {
        let mut entries = [Entry::default(); MAX_ENTRIES];
        for (index, entry) in entries.iter_mut().enumerate().take(size) {
            entry.keep = u64::MAX;
            descend(size, |node, split| {
                entry.keep &= !(1 << node);
                entry.set |= u64::from(index < split) << node;
                index >= split
            });
        }
        Self { size, entries, by_word: [0; WORDS], pages: [None; PAGES], next_page: 0, tree: 0 }
    }

    /// The entries whose low bits match the word, as a mask.
    #[inline(always)]
    pub fn candidates(&self, word: u32) -> u64 {
        self.by_word[slot(word)]
    }

    /// The entry in a mask of exactly one, and what it says.
    #[inline(always)]
    pub fn only(&self, mask: u64) -> Option<(usize, Claim)> {
        let index = mask.trailing_zeros() as usize % MAX_ENTRIES;
        (mask == 1 << index).then_some((index, self.entries[index].claim))
    }

    /// The entry that fetch is told of, and what it says if it is about this word. Several
    /// entries for one word answer together, once, and are dropped.
    #[inline]
    pub fn look_up(&mut self, word: u32) -> (usize, Option<Claim>) {
        let mask = self.candidates(word);
        if mask == 0 {
            return (0, None);
        }
        let (index, claim) = self.only(mask).unwrap_or_else(|| {
            self.by_word[slot(word)] = 0;
            let all = (0..self.size).filter(|index| mask >> index & 1 != 0);
            all.fold((0, Claim(0)), |(sum, claim), index| {
                (sum | index, Claim(claim.0 | self.entries[index].claim.0))
            })
        });
        (index, Some(claim).filter(|claim| claim.word() == word))
    }

    #[inline(always)]
    pub fn touch(&mut self, index: usize) {
        let entry = &self.entries[index % MAX_ENTRIES];
        self.tree = self.tree & entry.keep | entry.set;
    }

    fn or_oldest(&self, index: Option<usize>) -> usize {
        let oldest = || descend(self.size, |node, _| self.tree >> node & 1 != 0);
        index.filter(|&index| index < self.size).unwrap_or_else(oldest)
    }

    pub fn invalidate(&mut self, index: usize) {
        self.by_word[slot(self.entries[index].claim.word())] &= !(1 << index);
        self.touch(index);
    }

    /// Overwrites an entry, or else the least recently used one.
    pub fn write(&mut self, index: Option<usize>, claim: Claim) {
        let index = self.or_oldest(index);
        self.invalidate(index);
        let (tag_page, target_page) = self.pages_for(claim);
        let entry = &mut self.entries[index];
        (entry.claim, entry.tag_page, entry.target_page) =
            (claim, tag_page as u8, target_page as u8);
        self.by_word[slot(claim.word())] |= 1 << index;
    }

    /// Finds pages for both addresses. One that is missing replaces the neighbour of the other.
    fn pages_for(&mut self, claim: Claim) -> (usize, usize) {
        let [tag, target] = [claim.word(), claim.target()].map(|address| address >> PAGE_BITS);
        let find = |page| self.pages.iter().position(|&known| known == Some(page));
        let after = |index: usize| (index + 1) % PAGES;
        let (tag_index, target_index) = match (find(tag), find(target)) {
            (Some(tag), Some(target)) => return (tag, target),
            (Some(tag), None) => (tag, after(tag)),
            (None, Some(target)) => (after(target), target),
            (None, None) if tag == target => (self.next_page, self.next_page),
            (None, None) => {
                self.next_page = after(self.next_page);
                ((self.next_page + PAGES - 1) % PAGES, self.next_page)
            }
        };
        self.next_page = after(self.next_page);
        (self.pages[tag_index], self.pages[target_index]) = (Some(tag), Some(target));
        // Entries stay valid when their page is replaced, and then speak of other addresses.
        for entry in &mut self.entries[..self.size] {
            let page = |index: u8| self.pages[usize::from(index)].unwrap_or(0);
            entry.claim = entry.claim.in_pages(page(entry.tag_page), page(entry.target_page));
        }
        (tag_index, target_index)
    }
}
