//! What fetch does on a path that is then abandoned.
//!
//! It moves the return stack, gives calls and returns BTB entries, and can miss the instruction
//! cache. None of that is undone. It also reorders the BTB and gives other jumps entries. That
//! is left out: it would rule out skipping most wrong paths, and changes the mean error against
//! the RTL by less than 0.01%.

use super::btb::Claim;
use super::site::Kind;
use super::{Lookahead, Predictor};
use crate::memory::Banks;
use crate::timing::cache::Cache;

/// Where fetch stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Path {
    pub next: u32,
    /// The first half of an instruction that ends in the next word, or 0.
    pub carry: u16,
    /// A cycle is lost before that word.
    pub late: bool,
    /// The history, and what the next word sees of it.
    pub history: u8,
    pub seen: u8,
}

/// What a wrong path can do, whatever the predictor holds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    /// Whether it can do more than fetch from the branch's own line and from `line`, if its
    /// first branch is predicted not taken, and if taken.
    pub eventful: [bool; 2],
    pub line: u32,
    /// That branch's share of the index into the outcomes, and whether it is far enough on to
    /// see the latest history.
    pub fork: u16,
    pub fork_is_fresh: bool,
}

impl Predictor {
    /// Follows fetch for `look.words` cycles. Stops at a word that misses the instruction
    /// cache, and returns its line and when it would arrive.
    #[inline(always)]
    pub(super) fn wander(
        &mut self,
        path: &mut Path,
        look: Lookahead,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<(u32, i8)> {
        let Path { mut next, mut carry, late, mut history, mut seen } = *path;
        let (mut slot, mut present) = (u8::from(late), u32::MAX);
        while slot < look.words {
            let site = self.scanner.site(next, carry, code)?;
            let line = icache.line(next);
            if line != std::mem::replace(&mut present, line) && !icache.hit(line, false) {
                return Some((line, look.first_arrival + slot as i8));
            }
            let (odd_start, before) = (next & 2 != 0, std::mem::replace(&mut seen, history));
            (slot, next, carry) = (slot + 1, site.word.wrapping_add(4), site.carry);
            if site.is_plain() {
                continue;
            }
            let site = *site;
            let likely = *self.outcome(self.address_hash(site.word), before);
            let (half, jumps) = site.decisive(likely);
            let kind = site.kinds[half];
            if !self.lost && (site.kinds[0] == Kind::Branch || kind == Kind::Branch) {
                history = history >> 1 | u8::from(likely) << 7;
                path.history = history;
            }
            if jumps {
                let target = self.known_target(&site, half);
                let end = site.word + 2 * half as u32;
                self.move_stack(kind, end);
                (next, carry) = (target?, 0);
                if odd_start || self.btb.is_vacant(site.word) {
                    // In the last cycle, the redirect has the BTB's write port.
                    let allocates = look.allocate && !self.lost && slot < look.words;
                    if allocates && matches!(kind, Kind::Call | Kind::Return) {
                        self.btb.write(None, Claim::new(end, kind, next));
                    }
                    (slot, seen) = (slot + 1, history);
                }
            }
        }
        None
    }

    /// Follows a mispredicted path. Returns when it began to refill the instruction cache, if
    /// it did.
    #[inline]
    pub(super) fn go_astray(
        &mut self,
        path: &mut Path,
        look: Lookahead,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<i8> {
        let (line, at) = self.wander(path, look, icache, code)?;
        icache.fill(line, false);
        Some(at)
    }

    /// Explores `words` words from `start` along both sides of every branch, and tells `read`
    /// of each. `home` is a line that is sure to be in the cache.
    pub(super) fn reach(
        &mut self,
        (start, home): ((u32, u16), u32),
        words: u8,
        icache: &Cache,
        code: &Banks,
        read: &mut Vec<u32>,
    ) -> Reach {
        let mut reach = Reach { line: home, ..Reach::default() };
        // Each path with the words left to it, and its side of the first fork.
        let mut paths: Vec<(_, _, Option<bool>)> = vec![(start, words, None)];
        while let Some(((pc, carry), left, side)) = paths.pop() {
            let Some(&site) = self.scanner.site(pc, carry, code).filter(|_| left > 0) else {
                continue;
            };
            read.push(site.word);
            let line = icache.line(pc);
            if line != home {
                if reach.line != home && reach.line != line {
                    reach.eventful = [true; 2];
                }
                reach.line = line;
            }
            let forks = side.is_none() && site.decisive(false) != site.decisive(true);
            if forks {
                (reach.fork, reach.fork_is_fresh) = (self.address_hash(site.word), left < words);
            }
            for likely in [false, true] {
                let ((half, jumps), side) =
                    (site.decisive(likely), side.or(forks.then_some(likely)));
                match site.kinds[half] {
                    _ if !jumps => {
                        paths.push(((site.word.wrapping_add(4), site.carry), left - 1, side))
                    }
                    Kind::Branch | Kind::Jump => {
                        paths.push(((site.targets[half], 0), left - 1, side))
                    }
                    Kind::IndirectJump => {}
                    _ => match side {
                        Some(side) => reach.eventful[usize::from(side)] = true,
                        None => reach.eventful = [true; 2],
                    },
                }
            }
            paths.dedup();
        }
        reach
    }
}
