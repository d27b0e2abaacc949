//! The common cases of [`Predictor::resolve`], with the same results at a fraction of the cost.
//!
//! Each either does all that `resolve` would, or nothing.

use super::btb::{self, Claim};
use super::site::Kind;
use super::wrong_path::{Path, Reach};
use super::{Control, Lookahead, Predictor};
use crate::memory::Banks;
use crate::timing::Steer;
use crate::timing::cache::Cache;

/// What is known beforehand of a branch or jump that is the first in its word.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Shortcut {
    /// Where the BTB is searched.
    pub slot: u16,
    /// The address's share of the index into the outcomes.
    outcome: u16,
    /// It applies only when the branch is predicted taken, as another one follows in its word.
    pub shared: bool,
    /// The BTB entry that describes it, where the target is fixed.
    pub claim: Claim,
    /// The wrong path if the branch is not taken, and if it is.
    pub reach: [Reach; 2],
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
pub(crate) enum Verdict {
    Right,
    Wrong,
    /// Wrongly, and [`Predictor::stray`] must follow.
    Strays,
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
            shared: control.shares_word(),
            reach: starts.map(|start| self.reach((start, home), words, icache, code, read)),
        })
        // A branch to the next instruction is right whichever way it is predicted.
        .filter(|_| kind != Kind::Branch || target != control.fall_through())
    }

    /// For a branch that is predicted rightly, and at once.
    #[inline(always)]
    pub fn foresee<const TAKEN: bool>(&mut self, shortcut: &Shortcut, look: &Lookahead) -> bool {
        let seen = self.history[usize::from(look.stale_history)];
        if *self.outcome(shortcut.outcome, seen) != TAKEN || self.lost || !TAKEN && shortcut.shared
        {
            return false;
        }
        let (entry, claim) = self.btb.peek(shortcut.slot);
        if claim != shortcut.claim && (TAKEN || entry != btb::VACANT) {
            return false;
        }
        if TAKEN {
            self.btb.touch(entry);
        }
        self.shift_history(self.history[0], TAKEN);
        true
    }

    /// For a branch that the BTB describes and that is mispredicted or, if `LATE`, one that it
    /// does not know.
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
        let seen = self.history[usize::from(look.stale_history)];
        let likely = *self.outcome(shortcut.outcome, seen);
        let misread = LATE && shortcut.claim.is_return();
        // What is listed and right is for `foresee`.
        if shortcut.shared && !likely || misread || !LATE && likely == TAKEN {
            return None;
        }
        *self.outcome(shortcut.outcome, seen) = TAKEN;
        self.shift_history(if likely == TAKEN { history } else { seen }, TAKEN);
        if !LATE {
            self.btb.touch(entry);
        } else if likely {
            self.btb.glance(shortcut.claim.word().wrapping_add(4));
            if look.allocate {
                self.btb.write(None, shortcut.claim);
            }
        } else if TAKEN {
            // A branch that fetch did not take for a jump overwrites entry 0.
            self.btb.write(Some(0), shortcut.claim);
        }
        if likely == TAKEN {
            return Some(Verdict::Right);
        }
        let reach = &shortcut.reach[usize::from(TAKEN)];
        let mut eventful = !icache.surely_present(reach.line);
        if reach.eventful != [false; 2] {
            let fresh = reach.fork_is_fresh || LATE && !TAKEN;
            let seen = if fresh { history >> 1 | u8::from(!TAKEN) << 7 } else { history };
            eventful |= reach.eventful[usize::from(*self.outcome(reach.fork, seen))];
        }
        Some(if eventful { Verdict::Strays } else { Verdict::Wrong })
    }

    /// Follows the wrong path behind [`Self::quick_branch`]. Returns when it began to refill
    /// the instruction cache, if it did.
    #[inline(always)]
    pub fn stray(
        &mut self,
        control: &Control,
        look: Lookahead,
        (taken, late): (bool, bool),
        icache: &mut Cache,
        code: &mut Banks,
    ) -> Option<i8> {
        let Control { site, half, .. } = control;
        let (next, carry) = match taken {
            true => (site.word.wrapping_add(4), site.carry),
            false => (site.targets[usize::from(half & 1)], 0),
        };
        let (before, late) = (self.history[1], late && !taken);
        let history = before >> 1 | u8::from(!taken) << 7;
        let path = Path { next, carry, late, history, seen: if late { history } else { before } };
        self.go_astray::<true>(&path, look, icache, code)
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
        code: &mut Banks,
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
        let path = Path { next, carry: 0, late: false, history, seen: history };
        Some(self.go_astray::<true>(&path, look, icache, code))
    }

    /// For a `jal` that the BTB describes.
    #[inline(always)]
    pub fn foresee_jal(&mut self, shortcut: &Shortcut, control: &Control) -> bool {
        let (entry, claim) = self.btb.peek(shortcut.slot);
        if claim != shortcut.claim || self.lost {
            return false;
        }
        self.btb.touch(entry);
        if control.kind == Kind::Call {
            self.returns.push(control.fall_through());
        }
        true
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
