//! The wrong-path cache, which gives the result of [`Predictor::fetch_wrong_path`] without
//! predecoding every word.
//!
//! Only the block engine uses it, because only that is told of writes to code.

use rustc_hash::FxHashMap;

use super::predecode::FetchPacket;
use super::wrong_path::Walk;
use super::{FetchState, Predictor};
use crate::memory::{Banks, CODE};
use crate::timing::cache::Cache;

/// Fetch seldom runs further ahead than this many words.
const MAX_WORDS: u8 = 5;
const RECENT: usize = 2048;
const MAX_SEGMENTS: usize = 1 << 16;

/// The words from some start up to the next branch or jump, within one line.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Segment {
    /// See [`key`].
    key: u64,
    /// How many words come before `last`.
    plain: u8,
    last: FetchPacket,
    /// For this many words, no path from here does more than fetch from this line and from
    /// `other_line`.
    harmless_words: u8,
    other_line: u32,
    /// Its first word is data that the guest writes, so the other fields do not hold.
    varies: bool,
}

/// A segment's key. It is never 0, which marks an empty slot.
#[inline(always)]
fn key(pc: u32, carry: u16) -> u64 {
    u64::from(pc | 1) | u64::from(carry) << 32
}

pub(super) struct WrongPathCache {
    recent: Box<[Segment; RECENT]>,
    all: FxHashMap<u64, Segment>,
    /// The words that the cache has tagged as code.
    tagged: Vec<u32>,
}

impl WrongPathCache {
    pub fn new() -> Self {
        let recent = Box::new([Segment::default(); RECENT]);
        Self { recent, all: FxHashMap::default(), tagged: Vec::new() }
    }
}

impl Predictor {
    /// Call it after the first write to a word that is tagged as code.
    pub fn forget_wrong_paths(&mut self) {
        let cache = &mut self.wrong_path_cache;
        if !cache.all.is_empty() {
            cache.all.clear();
            cache.recent.fill(Segment::default());
        }
    }

    /// The same, if no block needs the tags any more.
    pub fn clear_wrong_path_cache(&mut self, code: &mut Banks) {
        self.forget_wrong_paths();
        self.wrong_path_cache
            .tagged
            .drain(..)
            .for_each(|address| _ = code.set_tag(address, CODE, false));
    }

    /// Puts the segment that begins at `pc` among the recent ones, if that word can be fetched.
    #[cold]
    fn load_segment(
        &mut self,
        pc: u32,
        carry: u16,
        icache: &Cache,
        code: &mut Banks,
    ) -> Option<()> {
        let (key, own_line) = (key(pc, carry), icache.line(pc));
        if !self.wrong_path_cache.all.contains_key(&key) {
            let last = *self.predecoder.packet(pc, carry, code)?;
            let varies = code.is_written_data(pc);
            let mut segment =
                Segment { key, plain: 0, last, harmless_words: 0, other_line: own_line, varies };
            let mut read = if varies { Vec::new() } else { vec![last.word] };
            while segment.plain < MAX_WORDS && segment.last.is_plain() && !varies {
                let next = segment.last.word.wrapping_add(4);
                match self.predecoder.packet(next, segment.last.carry, code) {
                    Some(&packet)
                        if icache.line(next) == own_line && !code.is_written_data(next) =>
                    {
                        segment.last = packet
                    }
                    _ => break,
                }
                segment.plain += 1;
                read.push(next);
            }
            for words in 1..=MAX_WORDS {
                let summary =
                    self.summarize(((pc, carry), own_line), words, icache, code, &mut read);
                if summary.has_effects != [false; 2] {
                    break;
                }
                (segment.harmless_words, segment.other_line) = (words, summary.line);
            }
            self.wrong_path_cache
                .tagged
                .extend(read.into_iter().filter(|&at| !code.set_tag(at, CODE, true)));
            if self.wrong_path_cache.all.len() >= MAX_SEGMENTS {
                self.wrong_path_cache.all.clear();
            }
            self.wrong_path_cache.all.insert(key, segment);
        }
        self.wrong_path_cache.recent[(pc >> 1) as usize % RECENT] = self.wrong_path_cache.all[&key];
        Some(())
    }

    /// Returns the line that misses the instruction cache and when it would arrive, if one does.
    /// Only with `HISTORY` does it go on for the sake of the walk's history alone.
    #[inline(never)]
    pub(super) fn fetch_wrong_path_cached<const HISTORY: bool>(
        &mut self,
        walk: &mut Walk,
        fetch_state: FetchState,
        icache: &mut Cache,
        code: &mut Banks,
    ) -> Option<(u32, i8)> {
        while walk.slot < fetch_state.words {
            let at = (walk.next >> 1) as usize % RECENT;
            if self.wrong_path_cache.recent[at].key != key(walk.next, walk.carry) {
                self.load_segment(walk.next, walk.carry, icache, code)?;
            }
            let (segment, line) = (&self.wrong_path_cache.recent[at], icache.line(walk.next));
            if segment.varies {
                return self.fetch_wrong_path(walk, fetch_state, icache, code);
            }
            if !icache.hit(line, false) {
                return Some((line, fetch_state.first_arrival + walk.slot as i8));
            }
            let left = fetch_state.words - walk.slot;
            if !HISTORY
                && left <= segment.harmless_words
                && icache.surely_present(segment.other_line)
                || left <= segment.plain
            {
                break;
            }
            if segment.plain > 0 {
                (walk.slot, walk.next, walk.seen) =
                    (walk.slot + segment.plain, segment.last.word, walk.history);
            }
            let last = segment.last;
            self.fetch_word(&last, fetch_state, walk)?;
        }
        None
    }
}
