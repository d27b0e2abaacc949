//! Wrong paths in strides: the result of [`Predictor::wander`] without reading every word.
//!
//! Only the block engine uses the chart, because only it learns when code is written.

use rustc_hash::FxHashMap;

use super::site::Site;
use super::wrong_path::{Path, Walk};
use super::{Lookahead, Predictor};
use crate::memory::{Banks, CODE};
use crate::timing::cache::Cache;

/// Fetch seldom runs further ahead than this many words.
const FARTHEST: u8 = 5;
const RECENT: usize = 1024;
const MAX_LEGS: usize = 1 << 16;

/// The words from some start up to the next branch or jump, within one line.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Leg {
    /// See [`key`].
    key: u64,
    /// How many words come before `last`.
    plain: u8,
    last: Site,
    /// For so many words, any path from here only fetches: from this line and from `other_line`.
    calm: u8,
    other_line: u32,
    /// Its first word is a variable, so the rest of it says nothing.
    varies: bool,
}

/// Never 0.
#[inline(always)]
fn key(pc: u32, carry: u16) -> u64 {
    u64::from(pc | 1) | u64::from(carry) << 32
}

pub(super) struct Chart {
    recent: Box<[Leg; RECENT]>,
    all: FxHashMap<u64, Leg>,
    /// The words that the chart has marked as code.
    marked: Vec<u32>,
}

impl Chart {
    pub fn new() -> Self {
        let recent = Box::new([Leg::default(); RECENT]);
        Self { recent, all: FxHashMap::default(), marked: Vec::new() }
    }
}

impl Predictor {
    /// Must follow any write to a word that is marked as code.
    pub fn forget_chart(&mut self, code: &mut Banks) {
        if !self.chart.all.is_empty() {
            for address in std::mem::replace(&mut self.chart, Chart::new()).marked {
                code.mark(address, CODE, false);
            }
        }
    }

    /// Puts the leg that begins at `pc` among the recent ones, if that word can be fetched.
    #[cold]
    fn survey(&mut self, pc: u32, carry: u16, icache: &Cache, code: &mut Banks) -> Option<()> {
        let (key, home) = (key(pc, carry), icache.line(pc));
        if !self.chart.all.contains_key(&key) {
            let last = *self.scanner.site(pc, carry, code)?;
            let varies = code.is_variable(pc);
            let mut leg = Leg { key, plain: 0, last, calm: 0, other_line: home, varies };
            let mut read = if varies { Vec::new() } else { vec![last.word] };
            while leg.plain < FARTHEST && leg.last.is_plain() && !varies {
                let next = leg.last.word.wrapping_add(4);
                match self.scanner.site(next, leg.last.carry, code) {
                    Some(&site) if icache.line(next) == home && !code.is_variable(next) => {
                        leg.last = site
                    }
                    _ => break,
                }
                leg.plain += 1;
                read.push(next);
            }
            for words in 1..=FARTHEST {
                let reach = self.reach(((pc, carry), home), words, icache, code, &mut read);
                if reach.eventful != [false; 2] {
                    break;
                }
                (leg.calm, leg.other_line) = (words, reach.line);
            }
            self.chart.marked.extend(read.into_iter().filter(|&at| !code.mark(at, CODE, true)));
            if self.chart.all.len() >= MAX_LEGS {
                self.chart.all.clear();
            }
            self.chart.all.insert(key, leg);
        }
        self.chart.recent[(pc >> 1) as usize % RECENT] = self.chart.all[&key];
        Some(())
    }

    /// Returns the line that misses the instruction cache and when it would arrive, if one does.
    #[inline(always)]
    pub(super) fn stride(
        &mut self,
        path: &Path,
        look: Lookahead,
        icache: &mut Cache,
        code: &mut Banks,
    ) -> Option<(u32, i8)> {
        let mut walk = Walk::from(path);
        while walk.slot < look.words {
            let at = (walk.next >> 1) as usize % RECENT;
            if self.chart.recent[at].key != key(walk.next, walk.carry) {
                self.survey(walk.next, walk.carry, icache, code)?;
            }
            let (leg, line) = (&self.chart.recent[at], icache.line(walk.next));
            if leg.varies {
                return self.wander(&mut { walk }, look, icache, code);
            }
            if !icache.hit(line, false) {
                return Some((line, look.first_arrival + walk.slot as i8));
            }
            let left = look.words - walk.slot;
            if left <= leg.calm && icache.surely_present(leg.other_line) || left <= leg.plain {
                break;
            }
            if leg.plain > 0 {
                (walk.slot, walk.next, walk.seen) =
                    (walk.slot + leg.plain, leg.last.word, walk.history);
            }
            let last = leg.last;
            self.pass(&last, look, &mut walk)?;
        }
        None
    }
}
