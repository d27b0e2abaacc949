//! Fetch lookahead: shows a timing model the code after the retiring instruction.

use super::Machine;

use crate::Width;
use crate::instruction::{Class, Insn, length};
use crate::timing::{Lookahead, PeekedInsn};

impl Machine {
    /// What the model sees beyond an instruction that goes on at `next`.
    #[inline]
    pub(crate) fn fetch_lookahead(
        &mut self,
        insn: &Insn,
        taken: bool,
        next: u32,
    ) -> [PeekedInsn; 2] {
        match self.timing.lookahead {
            Lookahead::Successor if next == insn.fall_through() => [self.peek_word(next); 2],
            Lookahead::Successor => [insn.fall_through(), next].map(|pc| self.peek_word(pc)),
            Lookahead::WrongPath if taken => {
                let first = self.peek(insn.fall_through());
                [first, self.peek(first.pc.wrapping_add(first.len.into()))]
            }
            Lookahead::PredictedPath if insn.is_control() => self.predicted_path(insn),
            Lookahead::WrongPath | Lookahead::PredictedPath | Lookahead::Nothing => {
                Default::default()
            }
        }
    }

    /// Whether what the model sees beyond the instruction can depend on a register's value.
    pub(crate) fn lookahead_varies(&mut self, insn: &Insn) -> bool {
        self.timing.lookahead == Lookahead::WrongPath
            && insn.is_control()
            && self
                .fetch(insn.fall_through())
                .is_ok_and(|first| self.timing.core.latency_varies(&first))
    }

    /// What fetch knows from the one word that holds `pc`, without decoding it.
    fn peek_word(&self, pc: u32) -> PeekedInsn {
        let banks = &self.guest.bus.banks;
        let word = banks.code(pc & !3, Width::Word).unwrap_or(0) >> (8 * (pc & 2));
        PeekedInsn {
            pc,
            word,
            len: length(word) as u8,
            fetch_wait: banks.wait_states(pc),
            ..PeekedInsn::default()
        }
    }

    /// The code at `pc`, which need not be an instruction.
    pub(super) fn peek(&mut self, pc: u32) -> PeekedInsn {
        self.peek_fetched(pc, self.fetch(pc).ok().as_ref())
    }

    #[inline(always)]
    pub(super) fn peek_fetched(&self, pc: u32, fetched: Option<&Insn>) -> PeekedInsn {
        let peek_word = self.peek_word(pc);
        let is_claimed =
            |insn: &&Insn| insn.class != Class::Custom || self.has_coprocessor(insn.custom_index());
        let Some(&insn) = fetched.filter(is_claimed) else {
            return PeekedInsn { len: 4, ..peek_word };
        };
        let Insn { word, rd, rs1, rs2, class, .. } = insn;
        let (a, b) = (self.guest.get(rs1), insn.second_operand(self.guest.get(rs2)));
        let latency = self.timing.core.latency(&insn, a, b);
        PeekedInsn { word, class: Some(class), rd, sources: insn.sources(), latency, ..peek_word }
    }
}
