//! A set-associative cache that picks its victims at random, as Rocket's do.

use super::core;
use crate::instruction::Insn;

/// How a data access fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    #[default]
    Hit,
    Miss,
    /// The victim had to be written back.
    DirtyMiss,
    /// It went past the cache, to a device.
    Uncached,
}

/// No address is in this line.
const EMPTY: u32 = u32::MAX;
const FILTER: usize = 2048;

/// A line's place in the filters. Any line size works, and the usual one works best.
#[inline(always)]
fn slot(line: u32) -> usize {
    (line >> 6) as usize % FILTER
}

pub(crate) struct Cache {
    line_mask: u32,
    line_shift: u32,
    set_mask: u32,
    ways: usize,
    /// The line in each way of each set, and whether it is dirty.
    lines: Vec<(u32, bool)>,
    lfsr: u16,
    /// The line that was filled last.
    pub newest: u32,
    /// A hit changes nothing, so most accesses need only these direct-mapped lists of lines
    /// that are known to be present, and to be dirty.
    present: [u32; FILTER],
    dirty: [u32; FILTER],
}

impl Cache {
    /// Without a geometry, a cache that always hits.
    pub fn new(geometry: Option<core::Cache>) -> Self {
        let perfect = core::Cache { sets: 1, ways: 0, line_bytes: 1 << 31 };
        let core::Cache { sets, ways, line_bytes } = geometry.unwrap_or(perfect);
        Self {
            line_mask: !(line_bytes - 1),
            line_shift: line_bytes.ilog2(),
            set_mask: sets - 1,
            ways: ways as usize,
            lines: vec![(EMPTY, false); (sets * ways) as usize],
            lfsr: 1,
            newest: EMPTY,
            present: [EMPTY; FILTER],
            dirty: [EMPTY; FILTER],
        }
    }

    /// The address of the line that holds `address`.
    #[inline(always)]
    pub fn line(&self, address: u32) -> u32 {
        address & self.line_mask
    }

    /// True only if a read of the line would hit. It may be false although it would.
    #[inline(always)]
    pub fn surely_present(&self, line: u32) -> bool {
        self.present[slot(line)] == line
    }

    /// True only if a write to the line would hit and change nothing.
    #[inline(always)]
    pub fn surely_dirty(&self, line: u32) -> bool {
        self.dirty[slot(line)] == line
    }

    fn set(&mut self, line: u32) -> &mut [(u32, bool)] {
        &mut self.lines[(line >> self.line_shift & self.set_mask) as usize * self.ways..]
            [..self.ways]
    }

    /// Makes the access if it hits.
    #[inline]
    pub fn hit(&mut self, line: u32, write: bool) -> bool {
        let known = if write { self.surely_dirty(line) } else { self.surely_present(line) };
        known || self.search(line, write)
    }

    /// The lines of an instruction's first and last halfword.
    #[inline]
    pub fn lines(&self, insn: &Insn) -> [u32; 2] {
        [insn.pc, insn.last_half()].map(|address| self.line(address))
    }

    /// Whether the first line misses, and whether the last is another one that does.
    #[inline]
    pub fn misses(&mut self, [first, last]: [u32; 2]) -> [bool; 2] {
        [!self.hit(first, false), last != first && !self.hit(last, false)]
    }

    /// Brings in those of the lines that missed.
    #[inline]
    pub fn fill_missed(&mut self, lines: [u32; 2], misses: [bool; 2]) {
        for (line, _) in lines.into_iter().zip(misses).filter(|(_, missed)| *missed) {
            self.fill(line, false);
        }
    }

    fn search(&mut self, line: u32, write: bool) -> bool {
        if self.ways > 0 {
            let Some(way) = self.set(line).iter_mut().find(|way| way.0 == line) else {
                return false;
            };
            way.1 |= write;
        }
        self.present[slot(line)] = line;
        if write {
            self.dirty[slot(line)] = line;
        }
        true
    }

    /// Makes the access, and refills the line on a miss.
    pub fn access(&mut self, line: u32, write: bool) -> Access {
        if self.hit(line, write) { Access::Hit } else { self.fill(line, write) }
    }

    /// Brings in a line that is absent.
    #[inline]
    pub fn fill(&mut self, line: u32, write: bool) -> Access {
        // The victim is random even if another way is empty.
        let way = usize::from(self.lfsr) & (self.ways - 1);
        self.step_lfsr();
        self.newest = line;
        let (victim, was_dirty) = std::mem::replace(&mut self.set(line)[way], (line, write));
        self.present[slot(victim)] = EMPTY;
        self.dirty[slot(victim)] = EMPTY;
        self.present[slot(line)] = line;
        if was_dirty { Access::DirtyMiss } else { Access::Miss }
    }

    /// Taps 16, 14, 13 and 11.
    pub fn step_lfsr(&mut self) {
        self.lfsr =
            self.lfsr << 1 | [15, 13, 12, 10].iter().fold(0, |sum, tap| sum ^ self.lfsr >> tap) & 1;
    }

    pub fn clear(&mut self) {
        self.lines.fill((EMPTY, false));
        self.present.fill(EMPTY);
        self.dirty.fill(EMPTY);
    }
}
