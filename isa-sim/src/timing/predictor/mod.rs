//! Rocket's branch predictor: a BTB, a table of last outcomes, and a return stack.
//!
//! The hardware predicts while it fetches, several words ahead of execution. Here a word is
//! predicted when its first branch or jump retires, and [`Lookahead`] says how fetch stood
//! then. After a misprediction or a replay, fetch's way down the abandoned path is followed.

pub(crate) mod btb;
mod chart;
mod shortcut;
mod site;
mod wrong_path;

use self::btb::{Btb, Claim};
use self::chart::Chart;
pub(crate) use self::shortcut::{Shortcut, Verdict};
pub(crate) use self::site::{Kind, touches_return_stack};
use self::site::{Scanner, Site};
pub(crate) use self::wrong_path::Reach;
use self::wrong_path::{Path, Walk};
use super::cache::Cache;
use super::{Starved, Steer, core};
use crate::instruction::Insn;
use crate::memory::Banks;

pub(crate) const MAX_OUTCOMES: usize = 4096;
pub(crate) const MAX_RETURNS: usize = 32;

/// How fetch stood when it read the word that an instruction ends in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lookahead {
    /// It entered the word at its upper half, which never hits the BTB.
    pub odd_start: bool,
    /// The last change to the history, or to the return stack, came too late for this word.
    pub stale_history: bool,
    pub stale_stack: bool,
    /// Its queue was low, so a taken prediction without the BTB earns an entry.
    pub allocate: bool,
    /// An earlier branch ends in the same word, which has thus been predicted.
    pub predicted: bool,
    /// Its queue was full, so for a cycle it took the word before for this one. Bit k is set if
    /// a 32-bit instruction then seemed to begin at half k. A BTB entry for that half looks
    /// corrupt, and all entries are dropped.
    pub misread: u8,
    /// How many more words it reads before the instruction can redirect it.
    pub words: u8,
    /// When the first of those arrives, from the instruction's issue.
    pub first_arrival: i8,
}

/// What is fixed about a branch or jump.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Control {
    site: Site,
    half: u8,
    kind: Kind,
}

impl Control {
    /// Whether another branch or jump follows in its word.
    pub fn shares_word(&self) -> bool {
        self.half == 0 && self.site.kinds[1] != Kind::Plain
    }

    #[inline(always)]
    fn end(&self) -> u32 {
        self.site.word + 2 * u32::from(self.half)
    }

    #[inline(always)]
    fn fall_through(&self) -> u32 {
        self.end().wrapping_add(2)
    }
}

/// The prediction for one word.
#[derive(Clone, Copy, Default)]
struct Guess {
    /// Where fetch goes next.
    path: Path,
    /// The half behind which it cuts the word off.
    cut: Option<u8>,
    /// The BTB entry that a misprediction overwrites; `None` for a new one.
    entry: Option<u8>,
    /// The history that the word saw.
    history: u8,
}

/// An empty place on the return stack. No instruction has this address.
pub(crate) const NO_RETURN: u32 = 1;

/// A stack of return addresses that wraps.
pub(crate) struct Returns {
    pub addresses: [u32; MAX_RETURNS],
    pub size: u8,
    pub top: u8,
    /// The top before the last change.
    pub stale: u32,
}

impl Returns {
    #[inline(always)]
    fn place(&mut self) -> &mut u32 {
        &mut self.addresses[usize::from(self.top) % MAX_RETURNS]
    }

    #[inline(always)]
    fn peek(&self) -> Option<u32> {
        Some(self.addresses[usize::from(self.top) % MAX_RETURNS]).filter(|&it| it != NO_RETURN)
    }

    #[inline(always)]
    fn push(&mut self, address: u32) {
        if self.size > 0 {
            self.stale = *self.place();
            self.top = if self.top + 1 < self.size { self.top + 1 } else { 0 };
            *self.place() = address;
        }
    }

    #[inline(always)]
    fn pop(&mut self) {
        if self.size > 0 {
            self.stale = std::mem::replace(self.place(), NO_RETURN);
            self.top = if self.top > 0 { self.top } else { self.size } - 1;
        }
    }
}

pub(crate) struct Predictor {
    present: bool,
    pub btb: Btb,
    pub outcomes: [bool; MAX_OUTCOMES],
    /// With two-bit counters, whether each outcome was wrong the last time. Else empty.
    doubted: Vec<bool>,
    index_bits: u32,
    /// Each history's share of the index into the outcomes.
    pub hashes: [u16; 256],
    /// The last eight predictions, the newest on top; and the same before the last change.
    pub history: [u8; 2],
    pub returns: Returns,
    /// Fetch believes that it is on a wrong path, and learns nothing until it is redirected.
    pub lost: bool,
    guess: Guess,
    scanner: Scanner,
    chart: Chart,
}

impl Predictor {
    /// Without sizes, one that always guesses straight on.
    pub fn new(sizes: Option<core::Predictor>) -> Self {
        let (btb_entries, bht_entries, ras_entries) =
            sizes.map_or((0, 8, 0), |size| (size.btb_entries, size.bht_entries, size.ras_entries));
        let two_bits = sizes.is_some_and(|size| size.counter_bits == 2);
        let index_bits = bht_entries.ilog2();
        let addresses = [NO_RETURN; MAX_RETURNS];
        Self {
            present: sizes.is_some(),
            btb: Btb::new(btb_entries.into()),
            outcomes: [false; MAX_OUTCOMES],
            doubted: vec![false; if two_bits { MAX_OUTCOMES } else { 0 }],
            index_bits,
            hashes: std::array::from_fn(|h| (((221 * h as u16) & 255) >> 5) << (index_bits - 3)),
            history: [0; 2],
            returns: Returns { addresses, size: ras_entries, top: 0, stale: NO_RETURN },
            lost: false,
            guess: Guess::default(),
            scanner: Scanner::new(),
            chart: Chart::new(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.present
    }

    pub fn control(&mut self, insn: &Insn, code: &Banks) -> Control {
        let site = self.scanner.site_of(insn, code);
        Control { site, half: (insn.last_half() >> 1 & 1) as u8, kind: Kind::of(insn) }
    }

    #[inline(always)]
    pub fn address_hash(&self, address: u32) -> u16 {
        let word = address >> 2;
        ((word & ((1 << self.index_bits) - 1)) ^ (word >> self.index_bits & 3)) as u16
    }

    #[inline(always)]
    fn index(&self, address_hash: u16, history: u8) -> usize {
        usize::from(address_hash ^ self.hashes[usize::from(history)]) % MAX_OUTCOMES
    }

    #[inline(always)]
    fn outcome(&mut self, address_hash: u16, history: u8) -> &mut bool {
        &mut self.outcomes[self.index(address_hash, history)]
    }

    /// A two-bit counter changes its mind only when it is wrong twice in a row.
    #[inline(always)]
    fn learn(&mut self, word: u32, history: u8, taken: bool) {
        let index = self.index(self.address_hash(word), history);
        let wrong = self.outcomes[index] != taken;
        if self.doubted.get_mut(index).is_none_or(|doubted| std::mem::replace(doubted, wrong)) {
            self.outcomes[index] = taken;
        }
    }

    #[inline(always)]
    fn shift_history(&mut self, from: u8, taken: bool) {
        self.history = [from >> 1 | u8::from(taken) << 7, self.history[0]];
    }

    /// Where a jump in this half goes, as far as fetch can tell without the BTB.
    #[inline(always)]
    fn known_target(&self, site: &Site, half: usize) -> Option<u32> {
        match site.kinds[half] {
            Kind::Return => self.returns.peek(),
            Kind::IndirectJump | Kind::IndirectCall => None,
            _ => Some(site.targets[half]),
        }
    }

    /// Pushes or pops for an instruction whose last halfword is at `end`.
    #[inline(always)]
    fn move_stack(&mut self, kind: Kind, end: u32) {
        match kind {
            _ if self.lost => {}
            Kind::Call | Kind::IndirectCall => self.returns.push(end.wrapping_add(2)),
            Kind::Return => self.returns.pop(),
            _ => {}
        }
    }

    /// Does what fetch does with a word that holds a branch or jump.
    #[inline(always)]
    fn read(&mut self, site: &Site, look: Lookahead) -> Guess {
        let (before, history) = (self.history[0], self.history[usize::from(look.stale_history)]);
        let likely = *self.outcome(self.address_hash(site.word), history);
        let (mut entry, mut claim) =
            if look.odd_start { (0, None) } else { self.btb.look_up(site.word) };
        if claim.is_some_and(|claim| look.misread >> claim.half() & 1 != 0) {
            self.btb.flush();
            (entry, claim, self.lost) = (0, None, true);
        }
        let mut path =
            Path { next: site.word.wrapping_add(4), carry: site.carry, ..Path::default() };
        let (mut cut, mut overwrite) = (None, Some(entry));
        if let Some(claim) = claim.filter(|claim| likely || !claim.is_branch()) {
            let stale = Some(self.returns.stale).filter(|&it| it != NO_RETURN);
            let top = if look.stale_stack { stale } else { self.returns.peek() };
            path.next = top.filter(|_| claim.is_return()).unwrap_or(claim.target());
            (cut, path.carry) = (Some(claim.half() as u8), 0);
            self.btb.touch(entry);
        }
        let (half, jumps) = site.decisive(likely);
        let (kind, end) = (site.kinds[half], site.word + 2 * half as u32);
        let mut blind = false;
        if jumps && cut.is_none() {
            (cut, overwrite, path.carry, path.late) = (Some(half as u8), None, 0, true);
            self.btb.glance(site.word.wrapping_add(4));
            match self.known_target(site, half) {
                Some(target) => {
                    path.next = target;
                    if look.allocate && claim.is_none() && !self.lost {
                        self.btb.write(None, Claim::new(end, kind, target));
                    }
                }
                // Fetch drops the word that it was reading, and goes on behind that.
                None => (blind, path.next) = (true, site.word.wrapping_add(8)),
            }
        }
        if !self.lost && (site.kinds[0] == Kind::Branch || kind == Kind::Branch) {
            self.shift_history(before, likely);
        }
        self.move_stack(kind, end);
        self.lost |= blind;
        path.history = self.history[0];
        path.seen = if path.late { path.history } else { before };
        Guess { path, cut, entry: overwrite, history }
    }

    /// Predicts a branch or jump that went to `next`, and learns from it. Also returns when
    /// the wrong path began to refill the instruction cache, if it did.
    #[inline(always)]
    pub fn resolve<const CHARTED: bool>(
        &mut self,
        control: &Control,
        look: Lookahead,
        (taken, next): (bool, u32),
        icache: &mut Cache,
        code: &mut Banks,
    ) -> (Steer, Option<i8>) {
        if !self.present {
            return (if taken { Steer::Wrong } else { Steer::Through }, None);
        }
        let guess = if look.predicted { self.guess } else { self.read(&control.site, look) };
        let Guess { path, cut, entry, history } = guess;
        let (steer, expected) = match cut {
            Some(half) if half <= control.half && path.late => (Steer::Late, path.next),
            Some(half) if half <= control.half => (Steer::Hit, path.next),
            _ => (Steer::Through, control.fall_through()),
        };
        if control.kind == Kind::Branch {
            self.learn(control.site.word, history, taken);
        }
        if expected == next {
            self.guess = guess;
            return (steer, None);
        }
        if taken {
            self.btb.write(entry, Claim::new(control.end(), control.kind, next));
        }
        let refill = self.go_astray::<CHARTED>(&path, look, icache, code);
        self.history[0] = match control.kind {
            Kind::Branch => history >> 1 | u8::from(taken) << 7,
            _ => history,
        };
        self.redirect();
        (Steer::Wrong, refill)
    }

    /// The back end has redirected fetch.
    pub fn redirect(&mut self) {
        self.lost = false;
    }

    /// Follows fetch behind an instruction that is about to be fetched again. Nothing repairs
    /// the history afterwards.
    pub fn replay(&mut self, insn: &Insn, look: Lookahead, icache: &mut Cache, code: &Banks) {
        if self.present {
            let (site, history) = (self.scanner.site_of(insn, code), self.history[0]);
            let path = match site.is_plain() {
                true => Path {
                    next: site.word.wrapping_add(4),
                    carry: site.carry,
                    late: false,
                    history,
                    seen: history,
                },
                false => self.read(&site, look).path,
            };
            let mut walk = Walk::from(&path);
            self.wander(&mut walk, look, icache, code);
            self.history[0] = walk.history;
        }
        self.redirect();
    }

    /// `previous` counted as mispredicted, because `pc` had not been fetched in time.
    #[inline(always)]
    pub fn starve(&mut self, how: Starved, previous: &Control, pc: u32) {
        self.redirect();
        match how {
            _ if !self.present => {}
            Starved::AfterPlain => self.btb.invalidate(0),
            Starved::AfterLate => {
                self.btb.write(None, Claim::new(previous.end(), previous.kind, pc))
            }
        }
    }
}
