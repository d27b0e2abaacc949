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

/// What is known beforehand of a branch or jump that is the only one in its word.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shortcut {
    /// Where the BTB is searched.
    slot: u16,
    /// The address's share of the index into the outcomes.
    outcome: u16,
    /// The BTB entry that describes it, where the target is fixed.
    claim: Claim,
    /// The wrong path if the branch is not taken, and if it is.
    reach: [Reach; 2],
}

/// How a branch was predicted.
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    pub wrong: bool,
    /// The BTB does not know it.
    pub late: bool,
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
        let alone = !look.predicted && (half == 1 || site.kinds[1] == Kind::Plain);
        if !alone || look.misread != 0 {
            return None;
        }
        let (target, home) = (site.targets[usize::from(half)], icache.line(site.word));
        let words = if kind == Kind::Branch { look.words } else { 0 };
        let starts = [(target, 0), (site.word.wrapping_add(4), site.carry)];
        Some(Shortcut {
            slot: if look.odd_start { btb::NO_SLOT } else { btb::slot(site.word) } as u16,
            outcome: self.address_hash(site.word),
            claim: Claim::new(control.end(), kind, target),
            reach: starts.map(|start| self.reach((start, home), words, icache, code, read)),
        })
        // A branch to the next instruction is right whichever way it is predicted.
        .filter(|_| kind != Kind::Branch || target != control.fall_through())
    }

    #[inline(always)]
    pub fn quick_branch<const TAKEN: bool>(
        &mut self,
        shortcut: &Shortcut,
        look: &Lookahead,
        icache: &Cache,
    ) -> Option<Verdict> {
        if self.lost {
            return None;
        }
        let (history, seen) = (self.history[0], self.history[usize::from(look.stale_history)]);
        let likely = *self.outcome(shortcut.outcome, seen);
        let (entry, claim) = self.btb.peek(shortcut.slot);
        let late = claim != shortcut.claim;
        if late && (entry != btb::VACANT || if likely { look.allocate } else { TAKEN }) {
            return None;
        }
        self.btb.touch(if TAKEN { entry } else { select(likely, entry, btb::VACANT) });
        *self.outcome(shortcut.outcome, seen) = TAKEN;
        let wrong = likely != TAKEN;
        self.shift_history(select(wrong, seen, history), TAKEN);
        let reach = shortcut.reach[usize::from(TAKEN)];
        let strays = (reach.eventful || !icache.surely_present(reach.line)) && wrong;
        Some(Verdict { wrong, late, strays })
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
        let (line, at) = self.wander(&mut path, look, icache, code)?;
        icache.access(line, false);
        Some(at)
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
        let late = entry == btb::VACANT && !look.allocate;
        let right = match control.kind {
            Kind::Return => {
                (late || claim.same_return(shortcut.claim) && !look.stale_stack)
                    && self.returns.peek() == Some(target)
            }
            Kind::Jump | Kind::Call => late || claim == shortcut.claim,
            _ => claim == Claim::new(control.end(), Kind::Jump, target),
        };
        if !right || self.lost {
            return None;
        }
        self.move_stack(control.kind, control.end());
        self.btb.touch(entry);
        Some(if late { Steer::Late } else { Steer::Hit })
    }
}
