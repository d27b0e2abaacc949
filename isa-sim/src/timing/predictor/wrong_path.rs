//! What fetch does on a path that is then abandoned.
//!
//! It moves the return stack and can miss the instruction cache, and neither is undone. It also
//! reorders and fills the BTB; that is left out, since it costs more time than all the rest and
//! changes the error against the RTL by less than 0.01% on average.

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
    /// It can do more than fetch from the branch's own line and from `line`.
    pub eventful: bool,
    pub line: u32,
}

impl Predictor {
    /// Follows fetch for `look.words` cycles. Stops at a word that misses the instruction
    /// cache, and returns its line and when it would arrive.
    #[inline]
    pub(super) fn wander(
        &mut self,
        path: &mut Path,
        look: Lookahead,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<(u32, i8)> {
        let mut slot = u8::from(path.late);
        while slot < look.words {
            let site = *self.scanner.site(path.next, path.carry, code)?;
            let line = icache.line(path.next);
            if !icache.hit(line, false) {
                return Some((line, look.first_arrival + slot as i8));
            }
            let late = path.next & 2 != 0 || self.btb.is_vacant(site.word);
            let seen = std::mem::replace(&mut path.seen, path.history);
            (slot, path.next, path.carry) = (slot + 1, site.word.wrapping_add(4), site.carry);
            if site.is_plain() {
                continue;
            }
            let likely = *self.outcome(self.address_hash(site.word), seen);
            let (half, jumps) = site.decisive(likely);
            let kind = site.kinds[half];
            if !self.lost && (site.kinds[0] == Kind::Branch || kind == Kind::Branch) {
                path.history = path.history >> 1 | u8::from(likely) << 7;
            }
            if jumps {
                let target = self.known_target(&site, half);
                self.move_stack(kind, site.word + 2 * half as u32);
                (path.next, path.carry) = (target?, 0);
                if late {
                    (slot, path.seen) = (slot + 1, path.history);
                }
            }
        }
        None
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
        let mut reach = Reach { eventful: false, line: home };
        let mut paths = vec![(start, words)];
        while let Some(((pc, carry), words)) = paths.pop() {
            let Some(site) = self.scanner.site(pc, carry, code).filter(|_| words > 0) else {
                continue;
            };
            read.push(site.word);
            let line = icache.line(pc);
            if line != home {
                reach.eventful |= reach.line != home && reach.line != line;
                reach.line = line;
            }
            for (half, jumps) in [site.decisive(false), site.decisive(true)] {
                match site.kinds[half] {
                    _ if !jumps => paths.push(((site.word.wrapping_add(4), site.carry), words - 1)),
                    Kind::Branch | Kind::Jump => paths.push(((site.targets[half], 0), words - 1)),
                    kind => reach.eventful |= kind != Kind::IndirectJump,
                }
            }
            paths.dedup();
        }
        reach
    }
}
