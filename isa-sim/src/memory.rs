//! Guest memory, with a byte of tags for each word. The tags send an access to the slow path.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::allocation::try_zeroed_vec;

use crate::{MapError, Width, headroom};

/// A memory of the platform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// The name in messages.
    pub name: String,
    /// The first address, a multiple of 4.
    pub base: u32,
    /// The size in bytes, a multiple of 4.
    pub size: u32,
    /// Whether the guest may store to it.
    pub writable: bool,
    /// Whether the guest may execute from it.
    pub executable: bool,
    /// The cycles that each access takes beyond the fastest that the core's bus allows.
    pub wait_states: u8,
}

impl Memory {
    /// Memory that allows everything and has no wait states.
    pub fn ram(name: &str, base: u32, size: u32) -> Self {
        Self { name: name.into(), base, size, writable: true, executable: true, wait_states: 0 }
    }

    /// Whether the address lies in it.
    pub fn contains(&self, address: u32) -> bool {
        address.wrapping_sub(self.base) < self.size
    }
}

/// The block engine has translated this word.
pub(crate) const CODE: u8 = 1;
/// A device is told of stores to this word.
pub(crate) const WATCHED: u8 = 2;
/// This word is known to be in the data cache, and to be dirty there. An access
/// that hits changes nothing, so it need not look at the cache.
pub(crate) const PRESENT: u8 = 4;
pub(crate) const DIRTY: u8 = 8;

/// This word was written while it was tagged [`CODE`], so it is probably data.
const REWRITTEN: u8 = 16;

/// The guest or a device has written this word.
const WRITTEN: u8 = 32;
/// The stepper must see every access to this word.
pub(crate) const GUARDED: u8 = 64;
/// A `fence.i` has come since this word was last [`WRITTEN`].
const FENCED: u8 = 128;

/// So many words share a flag that says whether any is [`WRITTEN`].
const PAGE_WORDS: usize = 1024;

/// The tags of a word that a store may change on the fast path.
pub(crate) const fn plain_tags(cached: bool) -> u8 {
    if cached { WRITTEN | PRESENT | DIRTY } else { WRITTEN }
}

fn is_unfenced(tags: u8) -> bool {
    tags & (WRITTEN | FENCED) == WRITTEN
}

/// A memory's contents. The host backs only the pages that are touched.
pub(crate) struct Bank {
    pub memory: Memory,
    /// In little-endian byte order on every host.
    words: Vec<u32>,
    /// The tags of each word.
    tags: Vec<u8>,
    /// The pages that the guest, a device or the host has written.
    written_pages: Vec<bool>,
    /// The pages with words that are written and not [`FENCED`], and for each page whether it is one.
    unfenced_pages: Vec<usize>,
    is_unfenced_page: Vec<bool>,
}

impl Bank {
    /// Fails if the host has no address space for it.
    pub fn new(memory: Memory) -> Result<Self, MapError> {
        let count = memory.size as usize / 4;
        let tables = (
            try_zeroed_vec(count),
            try_zeroed_vec(count),
            try_zeroed_vec(count.div_ceil(PAGE_WORDS)),
            try_zeroed_vec(count.div_ceil(PAGE_WORDS)),
        );
        match tables {
            (Ok(words), Ok(tags), Ok(written_pages), Ok(is_unfenced_page))
                if headroom::is_available(headroom::FOR_MACHINE) =>
            {
                let unfenced_pages = Vec::new();
                Ok(Self { memory, words, tags, written_pages, unfenced_pages, is_unfenced_page })
            }
            _ => Err(MapError::OutOfMemory { name: memory.name, size: memory.size }),
        }
    }

    /// Its first address, and how many bytes it holds.
    #[inline(always)]
    pub fn extent(&self) -> (u32, u32) {
        (self.memory.base, 4 * self.words.len() as u32)
    }

    /// The host's addresses of its words, and of as many tags.
    pub fn addresses(&mut self) -> [usize; 2] {
        [self.words.as_mut_ptr().expose_provenance(), self.tags.as_ptr().expose_provenance()]
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words)
    }

    /// The tags of the words that these bytes lie in.
    pub fn tags_mut(&mut self, bytes: Range<usize>) -> &mut [u8] {
        &mut self.tags[bytes.start / 4..bytes.end.div_ceil(4)]
    }

    /// The index of an access among those of its size. A misaligned address turns into a huge
    /// index, so the bounds check refuses it too.
    #[inline(always)]
    fn index(&self, address: u32, width: Width) -> usize {
        address.wrapping_sub(self.memory.base).rotate_right(width.bytes() / 2) as usize
    }

    /// An aligned load that lies inside.
    #[inline(always)]
    pub fn load(&self, address: u32, width: Width) -> Option<u32> {
        let at = self.index(address, width);
        Some(match width {
            Width::Byte => (*self.bytes().get(at)?).into(),
            Width::Half => u16::from_le(*bytemuck::cast_slice(&self.words).get(at)?).into(),
            Width::Word => u32::from_le(*self.words.get(at)?),
        })
    }

    /// The tags of an aligned access that lies inside.
    #[inline(always)]
    pub fn tags(&self, address: u32, width: Width) -> Option<u8> {
        self.tags.get(self.index(address, width) >> (2 - width.bytes() / 2)).copied()
    }

    /// Changes the tags of `bytes` bytes from `address`, as far as they lie in this bank.
    #[inline]
    pub fn change_tags(&mut self, address: u32, bytes: u32, change: impl Fn(u8) -> u8) {
        if !self.change_line(address, bytes, &change) {
            self.change_any_tags(address, bytes, change);
        }
    }

    /// The usual line of a cache is one vector of tags. Tells whether it is such a line, and inside.
    #[inline(always)]
    fn change_line(&mut self, address: u32, bytes: u32, change: impl Fn(u8) -> u8) -> bool {
        let tags = self.index(address, Width::Word);
        let line = self.tags.get_mut(tags..).and_then(<[u8]>::first_chunk_mut::<16>);
        line.filter(|_| bytes == 64).map(|line| *line = line.map(change)).is_some()
    }

    #[inline(never)]
    fn change_any_tags(&mut self, address: u32, bytes: u32, change: impl Fn(u8) -> u8) {
        let range = self.within(address, bytes);
        self.tags_mut(range).iter_mut().for_each(|tags| *tags = change(*tags));
    }

    /// The offsets of `bytes` bytes from `address`, as far as they lie in this bank.
    #[inline]
    fn within(&self, address: u32, bytes: u32) -> Range<usize> {
        let start = i64::from(address) - i64::from(self.memory.base);
        let [start, end] = [start, start + i64::from(bytes)]
            .map(|at| at.clamp(0, self.memory.size.into()) as usize);
        start..end
    }

    /// Notes that the guest has written the word that holds `address`, which lies inside.
    #[inline]
    pub fn note_written(&mut self, address: u32) {
        let word = address.wrapping_sub(self.memory.base) as usize / 4;
        self.written_pages[word / PAGE_WORDS] = true;
        self.tag_written(word);
    }

    #[inline]
    fn tag_written(&mut self, word: usize) {
        if !is_unfenced(self.tags[word]) {
            self.tags[word] = self.tags[word] & !FENCED | WRITTEN;
            if !std::mem::replace(&mut self.is_unfenced_page[word / PAGE_WORDS], true) {
                self.unfenced_pages.push(word / PAGE_WORDS);
            }
        }
    }

    /// The address and the bytes of each page that anyone has written.
    pub fn pages(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let pages = self.bytes().chunks(4 * PAGE_WORDS).enumerate().zip(&self.written_pages);
        let address = |page: usize| self.memory.base + (4 * PAGE_WORDS * page) as u32;
        pages.filter(|it| *it.1).map(move |((page, bytes), _)| (address(page), bytes))
    }

    /// The words that the guest or a device has written, as stretches of addresses.
    pub fn written(&self) -> Vec<Range<u64>> {
        let mut stretches: Vec<Range<u64>> = Vec::new();
        let pages = self.tags.chunks(PAGE_WORDS).enumerate().zip(&self.written_pages);
        for ((page, tags), _) in pages.filter(|it| *it.1) {
            let mut at = u64::from(self.memory.base) + (4 * PAGE_WORDS * page) as u64;
            for alike in tags.chunk_by(|a, b| (a ^ b) & WRITTEN == 0) {
                let end = at + 4 * alike.len() as u64;
                match stretches.last_mut() {
                    _ if alike[0] & WRITTEN == 0 => {}
                    Some(last) if last.end == at => last.end = end,
                    _ => stretches.push(at..end),
                }
                at = end;
            }
        }
        stretches
    }

    /// An aligned store that lies inside, whatever its tags. Otherwise nothing changes.
    #[inline(always)]
    pub fn store(&mut self, address: u32, width: Width, value: u32) -> Option<()> {
        let at = self.index(address, width);
        match width {
            Width::Byte => *self.bytes_mut().get_mut(at)? = value as u8,
            Width::Half => {
                *bytemuck::cast_slice_mut(&mut self.words).get_mut(at)? = (value as u16).to_le();
            }
            Width::Word => *self.words.get_mut(at)? = value.to_le(),
        }
        Some(())
    }
}

/// All memories of a platform.
pub(crate) struct Banks {
    /// The first writable one, which the block engine tries first.
    pub main: Bank,
    pub others: Vec<Bank>,
    /// Those of the slowest.
    pub most_wait_states: u64,
    /// Set when something makes all translations stale.
    pub code_is_stale: bool,
    /// The words that have been written since they were tagged [`CODE`], each with whether that is
    /// the first time. They have lost the tag.
    pub rewritten: Vec<(u32, bool)>,
    /// A unique number, by which blocks and compiled code recognise their memories. Banks never move or change
    /// in size.
    pub id: u64,
}

impl Banks {
    pub fn new(mut memories: Vec<Memory>) -> Result<Self, MapError> {
        let most_wait_states = memories.iter().map(|it| it.wait_states.into()).max().unwrap_or(0);
        let main = match memories.iter().position(|memory| memory.writable) {
            Some(first) => memories.remove(first),
            None => Memory::ram("", 0, 0),
        };
        let others = memories.into_iter().map(Bank::new).collect::<Result<_, _>>()?;
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            main: Bank::new(main)?,
            others,
            most_wait_states,
            code_is_stale: false,
            rewritten: Vec::new(),
            id,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Bank> {
        std::iter::once(&self.main).chain(&self.others).filter(|bank| bank.memory.size > 0)
    }

    /// The main bank has index 0.
    #[inline]
    pub fn get(&self, index: usize) -> &Bank {
        index.checked_sub(1).map_or(&self.main, |at| &self.others[at])
    }

    #[inline]
    pub fn index_of(&self, address: u32) -> Option<usize> {
        std::iter::once(&self.main).chain(&self.others).position(|it| it.memory.contains(address))
    }

    #[inline]
    pub fn find(&self, address: u32) -> Option<&Bank> {
        if self.main.memory.contains(address) {
            return Some(&self.main);
        }
        self.others.iter().find(|bank| bank.memory.contains(address))
    }

    #[inline]
    pub fn find_mut(&mut self, address: u32) -> Option<&mut Bank> {
        if self.main.memory.contains(address) {
            return Some(&mut self.main);
        }
        self.others.iter_mut().find(|bank| bank.memory.contains(address))
    }

    /// Whether every one of these bytes is in a memory that `allowed` accepts.
    pub fn cover(&self, address: u32, len: usize, allowed: impl Fn(&Memory) -> bool) -> bool {
        let (mut at, end) = (u64::from(address), u64::from(address) + len as u64);
        while at < end {
            match u32::try_from(at).ok().and_then(|at| self.find(at)) {
                Some(Bank { memory, .. }) if allowed(memory) => {
                    at = u64::from(memory.base) + u64::from(memory.size);
                }
                _ => return false,
            }
        }
        true
    }

    pub fn read(&self, mut address: u32, mut into: &mut [u8]) -> Option<()> {
        self.cover(address, into.len(), |_| true).then_some(())?;
        while !into.is_empty() {
            let bank = self.find(address)?;
            let from = &bank.bytes()[(address - bank.memory.base) as usize..];
            let (part, rest) = into.split_at_mut(into.len().min(from.len()));
            part.copy_from_slice(&from[..part.len()]);
            (address, into) = (address.wrapping_add(part.len() as u32), rest);
        }
        Some(())
    }

    /// Writes all of `bytes` or nothing, and returns the union of their words' tags.
    pub fn write(&mut self, mut address: u32, mut bytes: &[u8], as_guest: bool) -> Option<u8> {
        self.cover(address, bytes.len(), |memory| memory.writable || !as_guest).then_some(())?;
        let (mut seen, mut rewritten) = (0, Vec::new());
        while !bytes.is_empty() {
            let bank = self.find_mut(address)?;
            let start = (address - bank.memory.base) as usize;
            let (part, rest) = bytes.split_at(bytes.len().min(bank.bytes().len() - start));
            let range = start..start + part.len();
            bank.bytes_mut()[range.clone()].copy_from_slice(part);
            let pages = [range.start, range.end - 1].map(|at| at / 4 / PAGE_WORDS);
            bank.written_pages[pages[0]..=pages[1]].fill(true);
            if as_guest {
                (range.start / 4..range.end.div_ceil(4)).for_each(|word| bank.tag_written(word));
            }
            for (tags, at) in bank.tags_mut(range).iter_mut().zip(0..) {
                if *tags & CODE != 0 {
                    rewritten.push(((address & !3) + 4 * at, *tags & REWRITTEN == 0));
                    *tags = *tags & !CODE | REWRITTEN;
                }
                seen |= *tags;
            }
            (address, bytes) = (address.wrapping_add(part.len() as u32), rest);
        }
        self.rewritten.append(&mut rewritten);
        Some(seen)
    }

    /// Sets or clears a tag on the word that holds `address`, and tells whether it was set.
    pub fn set_tag(&mut self, address: u32, tag: u8, on: bool) -> bool {
        let Some(bank) = self.find_mut(address) else { return false };
        let tags = &mut bank.tags[(address - bank.memory.base) as usize / 4];
        let was = *tags & tag != 0;
        *tags = if on { *tags | tag } else { *tags & !tag };
        was
    }

    /// Changes the tags of `bytes` bytes from `address`, as far as they lie in memory.
    #[inline]
    pub fn change_tags(&mut self, address: u32, bytes: u32, change: impl Fn(u8) -> u8 + Copy) {
        if !self.main.change_line(address, bytes, change) {
            self.main.change_any_tags(address, bytes, change);
            self.others.iter_mut().for_each(|bank| bank.change_tags(address, bytes, change));
        }
    }

    /// Spares the first store to each whole word among these bytes the slow path.
    pub fn presume_written(&mut self, address: u32, bytes: u32) {
        for bank in self.others.iter_mut().chain([&mut self.main]) {
            let range = bank.within(address, bytes);
            (range.start.div_ceil(4)..range.end / 4).for_each(|word| bank.tag_written(word));
        }
    }

    /// Notes a `fence.i`.
    pub fn fence(&mut self) {
        for bank in self.others.iter_mut().chain([&mut self.main]) {
            for page in bank.unfenced_pages.drain(..) {
                bank.is_unfenced_page[page] = false;
                for tags in bank.tags[page * PAGE_WORDS..].iter_mut().take(PAGE_WORDS) {
                    *tags |= if *tags & WRITTEN != 0 { FENCED } else { 0 };
                }
            }
        }
    }

    /// Whether the word that holds `address` was written since the last `fence.i`.
    #[inline]
    pub fn is_unfenced(&self, address: u32) -> bool {
        self.find(address).and_then(|bank| bank.tags(address, Width::Byte)).is_some_and(is_unfenced)
    }

    /// Whether the guest has written this word after it was translated. A block that depended on it
    /// would be dropped again and again.
    pub fn is_written_data(&self, address: u32) -> bool {
        let tags = self.find(address).and_then(|bank| bank.tags(address, Width::Byte));
        tags.is_some_and(|tags| tags & REWRITTEN != 0)
    }

    /// An aligned read of code.
    #[inline(always)]
    pub fn code(&self, address: u32, width: Width) -> Option<u32> {
        self.main
            .load(address, width)
            .filter(|_| self.main.memory.executable)
            .or_else(|| self.other_code(address, width))
    }

    fn other_code(&self, address: u32, width: Width) -> Option<u32> {
        self.find(address).filter(|bank| bank.memory.executable)?.load(address, width)
    }

    /// The instruction at `pc`, or the address of the half that cannot be fetched.
    #[inline]
    pub fn fetch(&self, pc: u32) -> Result<u32, u32> {
        let main = &self.main;
        let bytes = main.bytes().get(pc.wrapping_sub(main.memory.base) as usize..);
        match bytes.and_then(<[u8]>::first_chunk).map(|&bytes| u32::from_le_bytes(bytes)) {
            Some(word) if main.memory.executable && pc & 1 == 0 => {
                Ok(if crate::instruction::length(word) == 2 { word & 0xffff } else { word })
            }
            _ => self.fetch_halves(pc),
        }
    }

    #[inline(never)]
    fn fetch_halves(&self, pc: u32) -> Result<u32, u32> {
        let half = |address| self.code(address, Width::Half).ok_or(address);
        let first = half(pc)?;
        match crate::instruction::length(first) {
            2 => Ok(first),
            _ => Ok(first | half(pc.wrapping_add(2))? << 16),
        }
    }

    pub fn wait_states(&self, address: u32) -> u8 {
        self.find(address).map_or(0, |bank| bank.memory.wait_states)
    }
}
