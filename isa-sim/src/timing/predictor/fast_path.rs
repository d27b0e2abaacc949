//! How blocks use the predictor. They handle a branch or jump that is predicted correctly, with no
//! bubble, by themselves. For all else they tell [`Predictor::resolve`] what they know.

use super::btb::{self, BtbRecord};
use super::predecode::Kind;
use super::{Alone, Control, FetchState, Predictor};

/// What can be precomputed for a branch or jump.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct FastPath {
    /// The BTB entry that describes it, where the target is fixed.
    pub record: BtbRecord,
    /// Where the BTB is searched.
    pub slot: u16,
    /// The hash of its address, for the index into the BHT.
    outcome: u16,
    /// Another branch or jump ends in its word. The fast path then applies only to the first, if
    /// that is predicted taken.
    pub shared: bool,
    /// As in [`FetchState`].
    pub stale_history: bool,
}

impl Predictor {
    pub fn fast_path(&self, control: &Control, fetch_state: FetchState) -> FastPath {
        let Control { packet, half, kind, hash } = *control;
        let target = control.target();
        // A branch to the next instruction is right whichever way it is predicted.
        let is_unusual =
            kind == Kind::Branch && (!self.weak.is_empty() || target == control.fall_through());
        let slot = match fetch_state {
            _ if is_unusual || fetch_state.predicted => btb::BARRED_SLOT,
            FetchState { odd_start: true, .. } => btb::NO_SLOT,
            _ => btb::slot(packet.word),
        };
        FastPath {
            // A misread entry flushes the BTB. No entry matches this record, which forces the slow
            // path.
            record: match fetch_state.misread >> half & 1 {
                0 => BtbRecord::new(control.end(), kind, target),
                _ => BtbRecord::new(control.end(), Kind::Branch, 1),
            },
            slot: slot as u16,
            outcome: hash,
            shared: control.shares_word() || fetch_state.predicted,
            stale_history: fetch_state.stale_history,
        }
    }

    /// What is known of a branch or jump of this kind, unless its word or its entry is unusual.
    #[inline(always)]
    pub fn alone(
        &self,
        fast_path: &FastPath,
        (control, fetch_state): (&Control, &FetchState),
        kind: Kind,
    ) -> Option<Alone> {
        let (entry, record) = self.btb.peek(fast_path.slot);
        let is_fixed = matches!(kind, Kind::Branch | Kind::Jump | Kind::Call);
        let own = BtbRecord::new(
            control.end(),
            kind,
            if is_fixed { control.target() } else { record.target() },
        );
        let found = match entry {
            _ if fast_path.shared || self.on_wrong_path => return None,
            btb::VACANT => None,
            _ if record == own && fetch_state.misread >> control.half & 1 == 0 => {
                Some((entry, own))
            }
            _ => return None,
        };
        Some(Alone { kind, found })
    }

    /// Does all that `resolve` would for a branch, or else nothing and returns false.
    #[inline(always)]
    pub fn predict_branch<const TAKEN: bool>(&mut self, fast_path: &FastPath) -> bool {
        let seen = self.seen(fast_path.stale_history);
        if *self.outcome(fast_path.outcome, seen) != TAKEN
            || self.on_wrong_path
            || !TAKEN && fast_path.shared
        {
            return false;
        }
        let (entry, record) = self.btb.peek(fast_path.slot);
        if record != fast_path.record && (TAKEN || entry != btb::VACANT) {
            return false;
        }
        if TAKEN {
            self.btb.touch(entry);
        }
        self.shift_history(TAKEN);
        true
    }

    /// The same for a jump to `target`.
    #[inline(always)]
    pub fn predict_jump(
        &mut self,
        fast_path: &FastPath,
        (control, fetch_state): (&Control, &FetchState),
        target: u32,
    ) -> bool {
        let ((entry, record), kind) = (self.btb.peek(fast_path.slot), control.kind);
        let is_right = match kind {
            Kind::Return => {
                record == BtbRecord::new(control.end(), kind, record.target())
                    && !fetch_state.stale_stack
                    && self.returns.peek() == Some(target)
            }
            _ => record == BtbRecord::new(control.end(), kind, target),
        };
        let hits = is_right && fetch_state.misread >> control.half & 1 == 0 && !self.on_wrong_path;
        if hits {
            self.btb.touch(entry);
            self.move_stack(kind, control.end());
        }
        hits
    }
}
