//! Rocket's branch predictor: a BTB, a table of last outcomes, and a return stack.
//!
//! The hardware predicts while it fetches, several words ahead of execution. Here a word is
//! predicted when its first branch or jump retires, and [`Lookahead`] says how fetch stood
//! then. After a misprediction or a replay, fetch's way down the abandoned path is followed,
//! because what it does to the BTB, the return stack and the instruction cache is not undone.

mod btb;
mod site;

use self::btb::{Btb, Claim};
pub(crate) use self::site::touches_return_stack;
use self::site::{Kind, Scanner, Site};
use super::cache::Cache;
use super::{Starved, Steer, core};
use crate::instruction::Insn;
use crate::memory::Banks;

const MAX_OUTCOMES: usize = 4096;
const MAX_RETURNS: usize = 32;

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
    /// No other branch or jump ends behind it in its word.
    last: bool,
    /// The address's share of the index into the outcomes.
    outcome: u16,
    /// The BTB entry that describes it, where the target is fixed.
    claim: Claim,
}

impl Control {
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
    /// Where fetch goes next, and the half of an instruction that it takes along.
    next: u32,
    carry: u16,
    /// The half behind which it cuts the word off.
    cut: Option<u8>,
    /// It was redirected only after reading the word.
    late: bool,
    /// It met a jump whose target it cannot know, and stops learning.
    lost: bool,
    /// The BTB entry that a misprediction overwrites; `None` for a new one.
    entry: Option<u8>,
    history: u8,
    changed_history: bool,
    changed_stack: bool,
}

/// A stack of return addresses that wraps.
struct Returns {
    addresses: [u32; MAX_RETURNS],
    size: u8,
    top: u8,
    depth: u8,
    /// The top before the last change.
    stale: Option<u32>,
}

impl Returns {
    #[inline(always)]
    fn peek(&self) -> Option<u32> {
        (self.depth > 0).then_some(self.addresses[usize::from(self.top) % MAX_RETURNS])
    }

    #[inline(always)]
    fn push(&mut self, address: u32) {
        self.stale = self.peek();
        self.depth = self.size.min(self.depth + 1);
        self.top = if self.top + 1 < self.size { self.top + 1 } else { 0 };
        self.addresses[usize::from(self.top) % MAX_RETURNS] = address;
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.stale = self.peek();
        if self.depth > 0 {
            self.depth -= 1;
            self.top = if self.top > 0 { self.top } else { self.size } - 1;
        }
    }
}

pub(crate) struct Predictor {
    present: bool,
    btb: Btb,
    outcomes: [bool; MAX_OUTCOMES],
    index_bits: u32,
    /// Each history's share of the index into the outcomes.
    hashes: [u16; 256],
    /// The last eight predictions, the newest on top; and the same before the last change.
    history: [u8; 2],
    returns: Returns,
    guess: Guess,
    scanner: Scanner,
}

impl Predictor {
    /// Without sizes, one that always guesses straight on.
    pub fn new(sizes: Option<core::Predictor>) -> Self {
        let none = core::Predictor { btb_entries: 0, bht_entries: 8, ras_entries: 0 };
        let core::Predictor { btb_entries, bht_entries, ras_entries } = sizes.unwrap_or(none);
        let index_bits = bht_entries.ilog2();
        let addresses = [0; MAX_RETURNS];
        Self {
            present: sizes.is_some(),
            btb: Btb::new(btb_entries.into()),
            outcomes: [false; MAX_OUTCOMES],
            index_bits,
            hashes: std::array::from_fn(|h| ((221 * h as u16 & 255) >> 5) << (index_bits - 3)),
            history: [0; 2],
            returns: Returns { addresses, size: ras_entries, top: 0, depth: 0, stale: None },
            guess: Guess::default(),
            scanner: Scanner::new(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.present
    }

    pub fn control(&mut self, insn: &Insn, code: &Banks) -> Control {
        let site = self.scanner.site_of(insn, code);
        let (half, kind) = ((insn.last_half() >> 1 & 1) as u8, Kind::of(insn));
        Control {
            site,
            half,
            kind,
            last: half == 1 || site.kinds[1] == Kind::Plain,
            outcome: self.address_hash(site.word),
            claim: Claim::new(insn.last_half(), kind, insn.target()),
        }
    }

    #[inline(always)]
    fn address_hash(&self, address: u32) -> u16 {
        let word = address >> 2;
        (word & ((1 << self.index_bits) - 1) ^ word >> self.index_bits & 3) as u16
    }

    #[inline(always)]
    fn outcome(&mut self, address_hash: u16, history: u8) -> &mut bool {
        let index = address_hash ^ self.hashes[usize::from(history)];
        &mut self.outcomes[usize::from(index) % MAX_OUTCOMES]
    }

    #[inline(always)]
    fn shift_history(&mut self, from: u8, taken: bool) {
        self.history = [from >> 1 | u8::from(taken) << 7, self.history[0]];
    }

    /// Whether [`Self::expected_branch`] and [`Self::expected_jump`] apply.
    pub fn has_shortcut(control: &Control, look: Lookahead) -> bool {
        control.last && !look.predicted
    }

    /// A shortcut for [`Self::resolve`]: if a branch comes out as [`Steer::Hit`] or
    /// [`Steer::Through`] in the plainest way, does the same as that and returns true.
    #[inline(always)]
    pub fn expected_branch(&mut self, control: &Control, look: Lookahead, taken: bool) -> bool {
        let history = self.history[usize::from(look.stale_history)];
        if *self.outcome(control.outcome, history) != taken {
            return false;
        }
        let candidates = if look.odd_start { 0 } else { self.btb.candidates(control.site.word) };
        if taken || candidates != 0 {
            match self.btb.only(candidates) {
                Some((entry, claim)) if claim == control.claim => {
                    if taken {
                        self.btb.touch(entry);
                    }
                }
                _ => return false,
            }
        }
        self.shift_history(self.history[0], taken);
        true
    }

    /// The same for a jump that comes out as [`Steer::Hit`].
    #[inline(always)]
    pub fn expected_jump(&mut self, control: &Control, look: Lookahead, target: u32) -> bool {
        let only = self.btb.only(self.btb.candidates(control.site.word));
        let Some((entry, claim)) = only.filter(|_| !look.odd_start) else { return false };
        if control.kind == Kind::Return {
            let sure = claim.same_return(control.claim) && !look.stale_stack;
            if !sure || self.returns.peek() != Some(target) {
                return false;
            }
            self.returns.pop();
        } else if claim != Claim::new(control.end(), Kind::Jump, target) {
            return false;
        } else if control.kind.calls() {
            self.returns.push(control.fall_through());
        }
        self.btb.touch(entry);
        true
    }

    /// Does what fetch does with a word that holds a branch or jump.
    #[inline]
    fn read(&mut self, site: &Site, look: Lookahead, learn: bool) -> Guess {
        let history = self.history[usize::from(look.stale_history)];
        let likely = *self.outcome(self.address_hash(site.word), history);
        let (entry, claim) = if look.odd_start { (0, None) } else { self.btb.look_up(site.word) };
        let mut guess = Guess {
            next: site.word.wrapping_add(4),
            carry: site.carry,
            entry: Some(entry as u8),
            history,
            ..Guess::default()
        };
        if let Some(claim) = claim.filter(|claim| likely || !claim.is_branch()) {
            let top = if look.stale_stack { self.returns.stale } else { self.returns.peek() };
            guess.next = top.filter(|_| claim.is_return()).unwrap_or(claim.target());
            (guess.cut, guess.carry) = (Some(claim.half() as u8), 0);
            self.btb.touch(entry);
        }
        let jumps = |kind| kind != Kind::Plain && (likely || kind != Kind::Branch);
        let half = usize::from(!jumps(site.kinds[0]));
        let (kind, end) = (site.kinds[half], site.word + 2 * half as u32);
        if jumps(kind) && guess.cut.is_none() {
            let target = match kind {
                Kind::Return => self.returns.peek(),
                Kind::IndirectJump | Kind::IndirectCall => None,
                _ => Some(site.targets[half]),
            };
            (guess.cut, guess.carry, guess.entry) = (Some(half as u8), 0, None);
            (guess.late, guess.lost) = (true, target.is_none());
            if let Some(target) = target {
                guess.next = target;
                if learn && look.allocate && claim.is_none() {
                    self.btb.write(None, Claim::new(end, kind, target));
                }
            }
        }
        if learn {
            guess.changed_history = site.kinds[0] == Kind::Branch || kind == Kind::Branch;
            if guess.changed_history {
                self.shift_history(self.history[0], likely);
            }
            guess.changed_stack = kind.calls() || kind == Kind::Return;
            if kind.calls() {
                self.returns.push(end.wrapping_add(2));
            } else if kind == Kind::Return {
                self.returns.pop();
            }
        }
        guess
    }

    /// Follows fetch from `guess` on. Stops at a word that misses the instruction cache, and
    /// returns its line and when it would arrive.
    #[inline]
    fn wander(
        &mut self,
        mut guess: Guess,
        look: Lookahead,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<(u32, i8)> {
        let mut learn = !guess.lost;
        let mut slot = u8::from(guess.late);
        while slot < look.words {
            let site = self.scanner.site(guess.next, guess.carry, code)?;
            let line = icache.line(guess.next);
            if !icache.hit(line, false) {
                return Some((line, look.first_arrival + slot as i8));
            }
            slot += 1;
            if site.is_plain() {
                guess = Guess {
                    next: site.word.wrapping_add(4),
                    carry: site.carry,
                    ..Guess::default()
                };
                continue;
            }
            let look = Lookahead {
                odd_start: guess.next & 2 != 0,
                stale_history: guess.changed_history && !guess.late,
                stale_stack: guess.changed_stack && !guess.late,
                ..look
            };
            let site = *site;
            guess = self.read(&site, look, learn);
            learn &= !guess.lost;
            slot += u8::from(guess.late);
        }
        None
    }

    /// Predicts a branch or jump that went to `next`, and learns from it. Also returns when
    /// the wrong path began to refill the instruction cache, if it did.
    pub fn resolve(
        &mut self,
        control: &Control,
        look: Lookahead,
        (taken, next): (bool, u32),
        icache: &mut Cache,
        code: &Banks,
    ) -> (Steer, Option<i8>) {
        if !self.present {
            return (if taken { Steer::Wrong } else { Steer::Through }, None);
        }
        if !look.predicted {
            self.guess = self.read(&control.site, look, true);
        }
        let guess = self.guess;
        let (steer, expected) = match guess.cut {
            Some(half) if half <= control.half && guess.late => (Steer::Late, guess.next),
            Some(half) if half <= control.half => (Steer::Hit, guess.next),
            _ => (Steer::Through, control.fall_through()),
        };
        let wrong = expected != next;
        let miss = if wrong { self.wander(guess, look, icache, code) } else { None };
        if control.kind == Kind::Branch {
            *self.outcome(control.outcome, guess.history) = taken;
        }
        if !wrong {
            return (steer, None);
        }
        match control.kind {
            Kind::Branch => self.shift_history(guess.history, taken),
            _ => self.history[0] = guess.history,
        }
        if taken {
            let claim = Claim::new(control.end(), control.kind, next);
            self.btb.write(guess.entry.map(usize::from), claim);
        }
        let refill = miss.map(|(line, at)| {
            icache.access(line, false);
            at
        });
        (Steer::Wrong, refill)
    }

    /// Follows fetch behind an instruction that is about to be fetched again.
    pub fn replay(&mut self, insn: &Insn, look: Lookahead, icache: &mut Cache, code: &Banks) {
        if self.present {
            let site = self.scanner.site_of(insn, code);
            let guess = if look.predicted { self.guess } else { self.read(&site, look, true) };
            self.wander(guess, look, icache, code);
        }
    }

    /// `previous` counted as mispredicted, because `pc` had not been fetched in time.
    pub fn starve(&mut self, how: Starved, previous: Option<Insn>, pc: u32) {
        match (how, previous) {
            _ if !self.present => {}
            (Starved::AfterLate, Some(previous)) => {
                self.btb.write(None, Claim::new(previous.last_half(), Kind::of(&previous), pc));
            }
            _ => self.btb.invalidate(0),
        }
    }
}
