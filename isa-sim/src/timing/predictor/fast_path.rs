//! The one case that blocks do not ask [`Predictor::resolve`] about: a branch or jump that is
//! predicted correctly, with no bubble.

use super::btb::{self, BtbRecord};
use super::predecode::Kind;
use super::{Control, FetchState, Predictor};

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
        let Control { packet, half, kind } = *control;
        let target = control.target();
        // A branch to the next instruction is right whichever way it is predicted.
        let is_unusual = kind == Kind::Branch
            && (!self.weak.is_empty() || target == control.fall_through());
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
            outcome: self.address_hash(packet.word),
            shared: control.shares_word() || fetch_state.predicted,
            stale_history: fetch_state.stale_history,
        }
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
