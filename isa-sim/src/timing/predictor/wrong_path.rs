//! What fetch does on a path that is then abandoned.
//!
//! It moves the return stack, gives calls and returns BTB entries, and can miss the instruction
//! cache. None of that is undone. It also reorders the BTB and gives other jumps entries. That
//! is left out: it would rule out skipping most wrong paths, and changes the mean error against
//! the RTL by less than 0.01%.

use super::btb::Claim;
use super::site::{Kind, Site};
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

/// A path that is being followed.
pub(super) struct Walk {
    pub next: u32,
    pub carry: u16,
    /// The cycles so far.
    pub slot: u8,
    pub history: u8,
    pub seen: u8,
}

impl From<&Path> for Walk {
    #[inline(always)]
    fn from(&Path { next, carry, late, history, seen }: &Path) -> Self {
        Self { next, carry, slot: late.into(), history, seen }
    }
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
    /// Does what fetch does with the next word. `None` if it cannot tell where to go on.
    #[inline(always)]
    pub(super) fn pass(&mut self, site: &Site, look: Lookahead, walk: &mut Walk) -> Option<()> {
        let (odd_start, before) =
            (walk.next & 2 != 0, std::mem::replace(&mut walk.seen, walk.history));
        (walk.slot, walk.next, walk.carry) = (walk.slot + 1, site.word.wrapping_add(4), site.carry);
        if site.is_plain() {
            return Some(());
        }
        let likely = *self.outcome(self.address_hash(site.word), before);
        let (half, jumps) = site.decisive(likely);
        let kind = site.kinds[half];
        if !self.lost && (site.kinds[0] == Kind::Branch || kind == Kind::Branch) {
            walk.history = walk.history >> 1 | u8::from(likely) << 7;
        }
        if jumps {
            let target = self.known_target(site, half);
            let end = site.word + 2 * half as u32;
            self.move_stack(kind, end);
            (walk.next, walk.carry) = (target?, 0);
            if odd_start || self.btb.is_vacant(site.word) {
                // In the last cycle, the redirect has the BTB's write port.
                let allocates = look.allocate && !self.lost && walk.slot < look.words;
                if allocates && matches!(kind, Kind::Call | Kind::Return) {
                    self.btb.write(None, Claim::new(end, kind, walk.next));
                }
                (walk.slot, walk.seen) = (walk.slot + 1, walk.history);
            }
        }
        Some(())
    }

    /// Follows fetch for `look.words` cycles. Stops at a word that misses the instruction
    /// cache, and returns its line and when it would arrive.
    pub(super) fn wander(
        &mut self,
        walk: &mut Walk,
        look: Lookahead,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<(u32, i8)> {
        while walk.slot < look.words {
            let (site, line) =
                (*self.scanner.site(walk.next, walk.carry, code)?, icache.line(walk.next));
            if !icache.hit(line, false) {
                return Some((line, look.first_arrival + walk.slot as i8));
            }
            self.pass(&site, look, walk)?;
        }
        None
    }

    /// Follows a mispredicted path. Returns when it began to refill the instruction cache, if
    /// it did.
    #[inline(always)]
    pub(super) fn go_astray<const CHARTED: bool>(
        &mut self,
        path: &Path,
        look: Lookahead,
        icache: &mut Cache,
        code: &mut Banks,
    ) -> Option<i8> {
        let (line, at) = match CHARTED {
            true => self.stride(path, look, icache, code),
            false => self.wander(&mut path.into(), look, icache, code),
        }?;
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
            if code.is_variable(site.word) {
                reach.eventful = [true; 2];
                continue;
            }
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
