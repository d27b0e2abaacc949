//! The common cases of [`Predictor::resolve`], with the same results at a fraction of the cost.
//!
//! Each either does all that `resolve` would, or nothing. Whether a guess is right is as hard to
//! foresee for the host as for the guest, so the branch's shortcut avoids branching on it.

use std::hint::select_unpredictable as select;

use super::btb::{self, Claim};
use super::site::Kind;
use super::wrong_path::{Path, Reach};
use super::{Control, Lookahead, Predictor};
use crate::memory::Banks;
use crate::timing::Steer;
use crate::timing::cache::Cache;

/// What is known beforehand of a branch or jump that is the first in its word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortcut {
    /// Where the BTB is searched.
    slot: u16,
    /// The address's share of the index into the outcomes.
    outcome: u16,
    /// The BTB entry that describes it, where the target is fixed.
    claim: Claim,
    /// It applies only when the branch is predicted taken, as another one follows in its word.
    shared: bool,
    /// The wrong path if the branch is not taken, and if it is.
    reach: [Reach; 2],
}

impl Default for Shortcut {
    /// One that never applies.
    fn default() -> Self {
        let (outcome, claim, shared, reach) = Default::default();
        Self { slot: btb::BARRED_SLOT as u16, outcome, claim, shared, reach }
    }
}

/// How a branch was predicted.
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    pub wrong: bool,
    /// [`Predictor::stray`] must follow.
    pub strays: bool,
}

impl Predictor {
    /// The shortcut, if there is one. Adds the addresses of the words that it depends on.
    pub fn shortcut(
        &mut self,
        control: &Control,
        look: Lookahead,
        icache: &Cache,
        code: &Banks,
        read: &mut Vec<u32>,
    ) -> Option<Shortcut> {
        let Control { site, half, kind } = *control;
        if look.predicted || kind == Kind::Branch && !self.doubted.is_empty() {
            return None;
        }
        let (target, home) = (site.targets[usize::from(half)], icache.line(site.word));
        let words = if kind == Kind::Branch { look.words } else { 0 };
        let starts = [(target, 0), (site.word.wrapping_add(4), site.carry)];
        Some(Shortcut {
            slot: if look.odd_start { btb::NO_SLOT } else { btb::slot(site.word) } as u16,
            outcome: self.address_hash(site.word),
            // A misread entry is dropped, so ask for a claim that no entry makes.
            claim: match look.misread >> half & 1 {
                0 => Claim::new(control.end(), kind, target),
                _ => Claim::new(control.end(), Kind::Branch, 1),
            },
            shared: half == 0 && site.kinds[1] != Kind::Plain,
            reach: starts.map(|start| self.reach((start, home), words, icache, code, read)),
        })
        // A branch to the next instruction is right whichever way it is predicted.
        .filter(|_| kind != Kind::Branch || target != control.fall_through())
    }

    /// For a branch that the BTB describes or, if `LATE`, does not know.
    #[inline(always)]
    pub fn quick_branch<const TAKEN: bool, const LATE: bool>(
        &mut self,
        shortcut: &Shortcut,
        look: &Lookahead,
        icache: &Cache,
    ) -> Option<Verdict> {
        let (entry, claim) = self.btb.peek(shortcut.slot);
        if self.lost || if LATE { entry != btb::VACANT } else { claim != shortcut.claim } {
            return None;
        }
        let history = self.history[0];
        let seen = select(look.stale_history, self.history[1], history);
        let likely = *self.outcome(shortcut.outcome, seen);
        let misread = LATE && shortcut.claim.is_return();
        if shortcut.shared && !likely || misread {
            return None;
        }
        if LATE && likely {
            self.btb.glance(shortcut.claim.word().wrapping_add(4));
        }
        if LATE && select(likely, look.allocate, TAKEN) {
            // A branch that fetch did not take for a jump overwrites entry 0.
            self.btb.write((!likely).then_some(0), shortcut.claim);
        }
        if !LATE {
            self.btb.touch(if TAKEN { entry } else { select(likely, entry, btb::VACANT) });
        }
        *self.outcome(shortcut.outcome, seen) = TAKEN;
        let wrong = likely != TAKEN;
        self.shift_history(select(wrong, seen, history), TAKEN);
        let reach = &shortcut.reach[usize::from(TAKEN)];
        let mut eventful = !icache.surely_present(reach.line);
        if reach.eventful != [false; 2] {
            let fresh = reach.fork_is_fresh || LATE && !TAKEN;
            let seen = select(fresh, history >> 1 | u8::from(!TAKEN) << 7, history);
            eventful |= reach.eventful[usize::from(*self.outcome(reach.fork, seen))];
        }
        Some(Verdict { wrong, strays: u8::from(eventful) > u8::from(!wrong) })
    }

    /// Follows the wrong path behind [`Self::quick_branch`]. Returns when it began to refill
    /// the instruction cache, if it did.
    #[inline]
    pub fn stray(
        &mut self,
        control: &Control,
        look: Lookahead,
        (taken, late): (bool, bool),
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<i8> {
        let Control { site, half, .. } = control;
        let (next, carry) = match taken {
            true => (site.word.wrapping_add(4), site.carry),
            false => (site.targets[usize::from(half & 1)], 0),
        };
        let (before, late) = (self.history[1], late && !taken);
        let history = before >> 1 | u8::from(!taken) << 7;
        let mut path =
            Path { next, carry, late, history, seen: if late { history } else { before } };
        self.go_astray(&mut path, look, icache, code)
    }

    /// For a return or an indirect jump that the BTB knows, and that went elsewhere this time.
    /// Returns when the wrong path began to refill the instruction cache, if it did.
    #[inline(always)]
    pub fn quick_miss(
        &mut self,
        (shortcut, control): (&Shortcut, &Control),
        look: Lookahead,
        target: u32,
        icache: &mut Cache,
        code: &Banks,
    ) -> Option<Option<i8>> {
        let (entry, claim) = self.btb.peek(shortcut.slot);
        let new = Claim::new(control.end(), control.kind, target);
        let next = self.returns.peek().filter(|_| claim.is_return()).unwrap_or(claim.target());
        let plain = !self.lost && !look.stale_stack && look.misread == 0;
        if !plain || !claim.same_place(new) || next == target {
            return None;
        }
        self.move_stack(control.kind, control.end());
        self.btb.write(Some(entry), new);
        let history = self.history[0];
        self.history[0] = self.history[usize::from(look.stale_history)];
        let mut path = Path { next, carry: 0, late: false, history, seen: history };
        Some(self.go_astray(&mut path, look, icache, code))
    }

    /// For a jump that is predicted rightly.
    #[inline(always)]
    pub fn quick_jump(
        &mut self,
        shortcut: &Shortcut,
        control: &Control,
        look: &Lookahead,
        target: u32,
    ) -> Option<Steer> {
        let (entry, claim) = self.btb.peek(shortcut.slot);
        let late = entry == btb::VACANT && look.misread == 0;
        let right = match control.kind {
            Kind::Return => {
                (late || claim.same_place(shortcut.claim) && claim.is_return() && !look.stale_stack)
                    && self.returns.peek() == Some(target)
            }
            Kind::Jump | Kind::Call => late || claim == shortcut.claim,
            _ => claim == Claim::new(control.end(), Kind::Jump, target) && look.misread == 0,
        };
        if !right || self.lost {
            return None;
        }
        self.move_stack(control.kind, control.end());
        if late {
            self.btb.glance(control.site.word.wrapping_add(4));
        }
        if late && look.allocate {
            self.btb.write(None, Claim::new(control.end(), control.kind, target));
        }
        self.btb.touch(entry);
        Some(if late { Steer::Late } else { Steer::Hit })
    }
}
