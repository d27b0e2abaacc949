//! Wrong-path fetch: what the front end does between a misprediction and the redirect.
//!
//! It moves the return stack, gives calls and returns BTB entries, and can miss the instruction
//! cache. None of that is undone. It also reorders the BTB and gives other jumps entries. That
//! is left out: it would rule out skipping most wrong paths, and changes the mean error against
//! the RTL by less than 0.01%.

use super::btb::BtbRecord;
use super::predecode::{FetchPacket, Kind};
use super::{Control, FetchState, Predictor};
use crate::memory::Banks;
use crate::timing::cache::Cache;

/// The state of fetch at the start of a path.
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

/// The state of fetch along a wrong path.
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
pub(crate) struct WrongPathSummary {
    /// Where it begins, as in [`Path`].
    next: u32,
    carry: u16,
    /// Whether it can do more than fetch from the branch's own line and from `line`: if its first
    /// branch is predicted not taken, and if taken.
    pub has_effects: [bool; 2],
    pub line: u32,
    /// The hash of that branch's address, and whether the branch is far enough on to see the latest
    /// history.
    pub fork: u16,
    pub fork_is_fresh: bool,
}

impl Predictor {
    /// Does what fetch does with the next word. `None` if it cannot tell where to go on.
    #[inline(always)]
    pub(super) fn fetch_word(
        &mut self,
        packet: &FetchPacket,
        fetch_state: FetchState,
        walk: &mut Walk,
    ) -> Option<()> {
        let (odd_start, before) =
            (walk.next & 2 != 0, std::mem::replace(&mut walk.seen, walk.history));
        (walk.slot, walk.next, walk.carry) =
            (walk.slot + 1, packet.word.wrapping_add(4), packet.carry);
        if packet.is_plain() {
            return Some(());
        }
        let likely = *self.outcome(self.address_hash(packet.word), before);
        let (half, kind) = packet.decisive(likely);
        if !self.on_wrong_path && (packet.kinds[0] == Kind::Branch || kind == Kind::Branch) {
            walk.history = walk.history >> 1 | u8::from(likely) << 7;
        }
        if kind.jumps(likely) {
            let target = self.known_target(kind, packet.targets[half]);
            let end = packet.word + 2 * half as u32;
            self.move_stack(kind, end);
            (walk.next, walk.carry) = (target?, 0);
            if odd_start || self.btb.is_vacant(packet.word) {
                // In the last cycle, the redirect has the BTB's write port.
                let allocates =
                    fetch_state.allocate && !self.on_wrong_path && walk.slot < fetch_state.words;
                if allocates && matches!(kind, Kind::Call | Kind::Return) {
                    self.btb.write(None, BtbRecord::new(end, kind, walk.next));
                }
                (walk.slot, walk.seen) = (walk.slot + 1, walk.history);
            }
        }
        Some(())
    }

    /// Follows fetch for `fetch_state.words` cycles. Stops at a word that misses the instruction
    /// cache, and returns its line and when it would arrive.
    pub(super) fn fetch_wrong_path(
        &mut self,
        walk: &mut Walk,
        fetch_state: FetchState,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<(u32, i8)> {
        while walk.slot < fetch_state.words {
            let (packet, line) =
                (*self.predecoder.packet(walk.next, walk.carry, code)?, icache.line(walk.next));
            if !icache.hit(line, false) {
                return Some((line, fetch_state.first_arrival + walk.slot as i8));
            }
            self.fetch_word(&packet, fetch_state, walk)?;
        }
        None
    }

    /// Follows a mispredicted path. Returns when it began to refill the instruction cache, if
    /// it did.
    #[inline(always)]
    pub(super) fn run_wrong_path(
        &mut self,
        (path, summary): (&Path, Option<&WrongPathSummary>),
        fetch_state: FetchState,
        icache: &mut Cache,
        code: &mut Banks,
    ) -> Option<i8> {
        let walk = &mut Walk::from(path);
        let (line, at) = match summary {
            Some(summary) if self.is_harmless(path, summary, icache) => None,
            Some(_) => self.fetch_wrong_path_cached::<false>(walk, fetch_state, icache, code),
            None => self.fetch_wrong_path(walk, fetch_state, icache, code),
        }?;
        icache.fill(line, false);
        Some(at)
    }

    /// Whether the summary shows that fetch would change nothing on this path.
    #[inline(always)]
    fn is_harmless(&mut self, path: &Path, summary: &WrongPathSummary, icache: &Cache) -> bool {
        let seen = if summary.fork_is_fresh { path.history } else { path.seen };
        (summary.next == path.next)
            & (summary.carry == path.carry)
            & icache.surely_present(summary.line)
            & !summary.has_effects[usize::from(*self.outcome(summary.fork, seen))]
    }

    /// The usual wrong paths of a branch or jump: if it is not taken, and if it is. Adds the
    /// addresses of the words that they depend on to `read`.
    pub fn wrong_paths(
        &mut self,
        (control, fetch_state): (&Control, FetchState),
        icache: &Cache,
        code: &Banks,
        read: &mut Vec<u32>,
    ) -> [WrongPathSummary; 2] {
        let Control { packet, kind, .. } = *control;
        let after = |bytes| packet.word.wrapping_add(bytes);
        let starts = match kind {
            Kind::Branch => [Some((control.target(), 0)), Some((after(4), packet.carry))],
            Kind::Jump | Kind::Call | Kind::Plain => [None; 2],
            Kind::Return | Kind::IndirectJump | Kind::IndirectCall => [None, Some((after(8), 0))],
        };
        let unknown = WrongPathSummary { has_effects: [true; 2], ..WrongPathSummary::default() };
        starts.map(|start| {
            start.map_or(unknown, |start| {
                let own_line = icache.line(packet.word);
                self.summarize((start, own_line), fetch_state.words, icache, code, read)
            })
        })
    }

    /// Explores `words` words from `start` along both sides of every branch, and tells `read`
    /// of each. `own_line` is a line that is sure to be in the cache.
    pub(super) fn summarize(
        &mut self,
        (start, own_line): ((u32, u16), u32),
        words: u8,
        icache: &Cache,
        code: &Banks,
        read: &mut Vec<u32>,
    ) -> WrongPathSummary {
        let mut summary = WrongPathSummary {
            next: start.0,
            carry: start.1,
            line: own_line,
            ..WrongPathSummary::default()
        };
        // Each path with the words left to it, and its side of the first fork.
        let mut paths: Vec<(_, _, Option<bool>)> = vec![(start, words, None)];
        while let Some(((pc, carry), left, side)) = paths.pop() {
            let Some(&packet) = self.predecoder.packet(pc, carry, code).filter(|_| left > 0) else {
                continue;
            };
            if code.is_written_data(packet.word) {
                summary.has_effects = [true; 2];
                continue;
            }
            read.push(packet.word);
            let line = icache.line(pc);
            if line != own_line {
                if summary.line != own_line && summary.line != line {
                    summary.has_effects = [true; 2];
                }
                summary.line = line;
            }
            let way = |likely| Some(packet.decisive(likely)).filter(|it| it.1.jumps(likely));
            let forks = side.is_none() && way(false) != way(true);
            if forks {
                (summary.fork, summary.fork_is_fresh) =
                    (self.address_hash(packet.word), left < words);
            }
            for likely in [false, true] {
                let ((half, kind), side) =
                    (packet.decisive(likely), side.or(forks.then_some(likely)));
                match kind {
                    _ if !kind.jumps(likely) => {
                        paths.push(((packet.word.wrapping_add(4), packet.carry), left - 1, side))
                    }
                    Kind::Branch | Kind::Jump => {
                        paths.push(((packet.targets[half], 0), left - 1, side))
                    }
                    Kind::IndirectJump => {}
                    _ => match side {
                        Some(side) => summary.has_effects[usize::from(side)] = true,
                        None => summary.has_effects = [true; 2],
                    },
                }
            }
            paths.dedup();
        }
        summary
    }
}
