//! Who called: by call frame information, or else by a search of the stack.

use rvcost_isa_sim::{Image, Jump, Machine};

use super::dwarf::{DebugInfo, RA, Registers, SP};

/// No more frames than this are followed.
const MAX_FRAMES: usize = 64;
/// How far above a frame its return address is looked for, in words.
const SEARCH_WORDS: u32 = 1024;
/// With no symbols, a function is taken to be no longer than this, in bytes.
const LONGEST_FUNCTION: u32 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Caller {
    /// The call instruction.
    pub pc: u32,
    /// It comes from a search, which can also find a call that has long returned.
    pub guessed: bool,
}

pub(super) struct Unwinder<'a, 'file> {
    pub machine: &'a Machine,
    pub image: &'a Image,
    pub info: &'a DebugInfo<'file>,
    pub registers: [u32; 32],
    /// What lay above the stack pointer, if memory may have changed since.
    pub stack: &'a [u8],
}

impl Unwinder<'_, '_> {
    /// The calls that led to `pc`, innermost first.
    pub(super) fn callers(&self, mut pc: u32) -> Vec<Caller> {
        let mut registers = self.registers.map(Some);
        let (mut callers, mut guessed) = (Vec::new(), false);
        // A call that has just been made has put its own address there.
        registers[RA].take_if(|ra| self.machine.jump_at(pc).is_some_and(|it| it.end == *ra));
        while callers.len() < MAX_FRAMES {
            // A search finds the return address, but not where the caller's frame begins.
            let exact = (!guessed).then(|| self.info.unwind(pc, &registers, &|at| self.word(at)));
            let exact = exact.flatten();
            guessed = exact.is_none();
            let Some(outer) = exact.or_else(|| self.search(pc, &registers)) else { break };
            let Some((call, _)) = outer[RA].and_then(|ra| self.call_before(ra)) else { break };
            callers.push(Caller { pc: call, guessed });
            (pc, registers) = (call, outer);
            registers[RA] = None;
        }
        callers
    }

    /// The nearest return address whose call can have led to `pc`.
    fn search(&self, pc: u32, registers: &Registers) -> Option<Registers> {
        let sp = registers[SP]?;
        let slots = (0..SEARCH_WORDS).map_while(|index| {
            let above = sp.checked_add(4 * index + 4)?;
            Some((self.word(above - 4)?, above))
        });
        let (ra, mut above) =
            (registers[RA].map(|ra| (ra, sp)).into_iter())
                .chain(slots.clone())
                .find(|&(ra, _)| self.call_before(ra).is_some_and(|it| self.leads_to(it, pc)))?;
        // If the function has saved `ra` too, that copy is not another call.
        if above == sp {
            above = slots.take(64).find(|slot| slot.0 == ra).map_or(sp, |slot| slot.1);
        }
        let mut outer = [None; 32];
        (outer[RA], outer[SP]) = (Some(ra), Some(above));
        Some(outer)
    }

    fn leads_to(&self, (call, jump): (u32, Jump), pc: u32) -> bool {
        let start = |pc| self.image.function_at(pc).map(|(function, _)| function.address);
        let Some(target) = jump.target else {
            return start(pc).is_none() || start(call) != start(pc);
        };
        let Some((callee, _)) = self.image.function_at(target) else {
            return pc.wrapping_sub(target) < LONGEST_FUNCTION && !(target..pc).contains(&call);
        };
        let body = (0..callee.size.min(LONGEST_FUNCTION)).step_by(2);
        let mut tail_calls = body
            .filter_map(|offset| self.machine.jump_at(callee.address.wrapping_add(offset)))
            .filter(|jump| !jump.is_call);
        // In assembly a function has no size, and each of its labels looks like another one.
        let falls_into = callee.size == 0 && pc.wrapping_sub(target) < 256;
        start(target) == start(pc)
            || falls_into && !(target..pc).contains(&call)
            || tail_calls.any(|jump| jump.target.is_some() && jump.target == start(pc))
    }

    fn call_before(&self, ra: u32) -> Option<(u32, Jump)> {
        [4, 2].into_iter().find_map(|length| {
            let pc = ra.checked_sub(length)?;
            Some((pc, self.machine.jump_at(pc).filter(|jump| jump.is_call && jump.end == ra)?))
        })
    }

    fn word(&self, address: u32) -> Option<u32> {
        let kept = self.stack.get(address.wrapping_sub(self.registers[SP]) as usize..);
        let mut bytes = [0; 4];
        match kept.and_then(<[u8]>::first_chunk) {
            Some(kept) => bytes = *kept,
            None => self.machine.bus().read(address, &mut bytes).ok()?,
        }
        Some(u32::from_le_bytes(bytes))
    }
}
