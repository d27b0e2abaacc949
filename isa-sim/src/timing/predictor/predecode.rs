//! Predecode: the branches and jumps that end in a fetched word.

use crate::instruction::{Class, Insn, decode, length};
use crate::memory::Banks;
use crate::{Isa, Width};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Plain,
    Branch,
    Jump,
    Call,
    Return,
    IndirectJump,
    IndirectCall,
}

impl Kind {
    /// The calling convention is guessed from the registers.
    pub fn of(insn: &Insn) -> Self {
        let links = insn.rd & 1 != 0;
        match insn.class {
            Class::Branch => Self::Branch,
            Class::Jal if links => Self::Call,
            Class::Jal => Self::Jump,
            Class::Jalr if links => Self::IndirectCall,
            Class::Jalr if matches!(insn.rs1, 1 | 5) => Self::Return,
            Class::Jalr => Self::IndirectJump,
            _ => Self::Plain,
        }
    }

    /// Whether fetch leaves the straight path there, if branches are predicted thus.
    #[inline(always)]
    pub fn jumps(self, likely: bool) -> bool {
        self != Self::Plain && (likely || self != Self::Branch)
    }

    #[inline(always)]
    pub fn calls(self) -> bool {
        matches!(self, Self::Call | Self::IndirectCall)
    }
}

pub(crate) fn touches_return_stack(insn: &Insn) -> bool {
    let kind = Kind::of(insn);
    kind.calls() || kind == Kind::Return
}

/// False for most encodings, and for no branch or jump. It saves decoding the rest.
fn may_jump(bits: u32) -> bool {
    match (bits & 3, bits >> 13 & 7) {
        (3, _) => bits & 0x70 == 0x60,
        (quadrant, funct3) => matches!((quadrant, funct3), (1, 1 | 5..=7) | (2, 4 | 5)),
    }
}

/// One predecoded word, from some starting halfword on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FetchPacket {
    /// Its address.
    pub word: u32,
    /// The instruction that ends in each half, and where it goes if that is fixed.
    pub kinds: [Kind; 2],
    pub targets: [u32; 2],
    /// The first half of a 32-bit instruction that ends in the next word, or 0.
    pub carry: u16,
}

impl FetchPacket {
    /// Reads `data` from `pc` on, after `carry` from the word before.
    #[cold]
    fn predecode(pc: u32, carry: u16, data: u32) -> Self {
        let mut packet = Self { word: pc & !3, carry, ..Self::default() };
        for half in (pc >> 1 & 1) as usize..2 {
            let (at, parcel) = (packet.word + 2 * half as u32, data >> (16 * half) & 0xffff);
            let (start, bits) = match std::mem::take(&mut packet.carry) {
                0 if length(parcel) == 4 => {
                    packet.carry = parcel as u16;
                    continue;
                }
                0 => (at, parcel),
                first => (at.wrapping_sub(2), u32::from(first) | parcel << 16),
            };
            if may_jump(bits)
                && let Ok(insn) = decode(bits, start, Isa::ALL)
            {
                (packet.kinds[half], packet.targets[half]) = (Kind::of(&insn), insn.target());
            }
        }
        packet
    }

    /// The half at which fetch stops reading, and what ends there.
    #[inline(always)]
    pub fn decisive(&self, likely: bool) -> (usize, Kind) {
        let half = usize::from(!self.kinds[0].jumps(likely));
        (half, self.kinds[half])
    }

    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.kinds == [Kind::Plain; 2]
    }
}

const CACHED: usize = 2048;

/// A cache of predecoded words. The key has all that predecoding depends on, so it needs no
/// invalidation.
pub(crate) struct Predecoder(Box<[(Key, FetchPacket); CACHED]>);

/// The address and the carry, and the word.
type Key = (u64, u32);

impl Predecoder {
    pub fn new() -> Self {
        Self(Box::new([((1, 0), FetchPacket::default()); CACHED]))
    }

    /// The word that holds `pc`, if it can be fetched.
    #[inline(always)]
    pub fn packet(&mut self, pc: u32, carry: u16, code: &Banks) -> Option<&FetchPacket> {
        let key = (u64::from(pc) | u64::from(carry) << 32, code.code(pc & !3, Width::Word)?);
        let (known, packet) = &mut self.0[(pc >> 1) as usize % CACHED];
        if *known != key {
            (*known, *packet) = (key, FetchPacket::predecode(pc, carry, key.1));
        }
        Some(packet)
    }

    /// The word that the instruction ends in, from that instruction on.
    #[inline]
    pub fn packet_of(&mut self, insn: &Insn, code: &Banks) -> FetchPacket {
        let packet = match insn.straddles() {
            true => self.packet(insn.last_half(), insn.word as u16, code),
            false => self.packet(insn.pc, 0, code),
        };
        packet.copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_branch_or_jump_is_skipped() {
        for bits in (0..=0xffff).filter(|&bits| !may_jump(bits)) {
            let kind = decode(bits, 0, Isa::ALL).map_or(Kind::Plain, |insn| Kind::of(&insn));
            assert_eq!(kind, Kind::Plain, "{bits:#x}");
        }
    }
}
