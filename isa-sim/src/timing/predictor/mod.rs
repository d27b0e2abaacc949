//! Rocket's branch predictor: a branch target buffer (BTB), a branch history table (BHT) and a
//! return-address stack.
//!
//! The hardware predicts while it fetches, several words ahead of execution. Here a word is
//! predicted when its first branch or jump retires, and [`FetchState`] gives the state of fetch
//! when the word was read. After a misprediction or a replay, the wrong-path fetch is simulated.

pub(crate) mod btb;
mod fast_path;
mod predecode;
mod wrong_path;
mod wrong_path_cache;

use self::btb::{Btb, BtbRecord};
pub(crate) use self::fast_path::FastPath;
use self::predecode::{FetchPacket, Predecoder};
pub(crate) use self::predecode::{Kind, touches_return_stack};
pub(crate) use self::wrong_path::WrongPathSummary;
use self::wrong_path::{Path, Walk};
use self::wrong_path_cache::WrongPathCache;
use super::cache::Cache;
use super::{Starved, Steer, core};
use crate::instruction::Insn;
use crate::memory::Banks;

pub(crate) const MAX_BHT_ENTRIES: usize = 4096;
pub(crate) const MAX_RETURNS: usize = 32;

/// The state of fetch when it read the word that an instruction ends in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FetchState {
    /// It entered the word at its upper half, which never hits the BTB.
    pub odd_start: bool,
    /// The last change to the history, or to the return stack, came too late for this word.
    pub stale_history: bool,
    pub stale_stack: bool,
    /// The fetch queue was nearly empty, so a taken prediction that missed the BTB allocates an
    /// entry.
    pub allocate: bool,
    /// An earlier branch ends in the same word, which has thus been predicted.
    pub predicted: bool,
    /// The fetch queue was full, so for a cycle predecode saw the previous word in the place of
    /// this one. Bit k is set if a 32-bit instruction then seemed to begin at half k. A BTB entry
    /// for that half looks corrupt, and the BTB is flushed.
    pub misread: u8,
    /// How many more words it reads before the instruction can redirect it.
    pub words: u8,
    /// When the first of those arrives, from the instruction's issue.
    pub first_arrival: i8,
}

/// What is fixed about a branch or jump.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Control {
    packet: FetchPacket,
    half: u8,
    pub kind: Kind,
    /// The hash of its address, for the index into the BHT.
    hash: u16,
}

impl Control {
    /// Whether another branch or jump follows in its word.
    pub fn shares_word(&self) -> bool {
        self.half == 0 && self.packet.kinds[1] != Kind::Plain
    }

    #[inline(always)]
    fn end(&self) -> u32 {
        self.packet.word & !3 | u32::from(self.half & 1) << 1
    }

    #[inline(always)]
    pub fn fall_through(&self) -> u32 {
        self.end().wrapping_add(2)
    }

    /// Where a branch or `jal` goes.
    #[inline(always)]
    pub fn target(&self) -> u32 {
        self.packet.targets[usize::from(self.half & 1)] & !1
    }
}

/// The only branch or jump in a word, whose look-up in the BTB changes nothing. For whatever is a
/// constant here, the compiler drops the rules that do not apply.
#[derive(Clone, Copy)]
pub(crate) struct Alone {
    pub kind: Kind,
    /// The entry that hits.
    pub found: Option<(u8, BtbRecord)>,
}

/// What a caller of [`Predictor::resolve`] may know in advance. It changes no result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known<'a> {
    pub alone: Option<Alone>,
    /// From [`Predictor::wrong_paths`]. A caller that has these is told of writes to code, so the
    /// wrong-path cache is used too.
    pub wrong_paths: Option<&'a [WrongPathSummary; 2]>,
}

/// The prediction for one word.
#[derive(Clone, Copy, Default)]
struct Prediction {
    /// Where fetch goes next.
    path: Path,
    /// The half after which it cuts the word off.
    cut: Option<u8>,
    /// The BTB entry that a misprediction overwrites; `None` for a new one.
    entry: Option<u8>,
    /// The history that the word saw.
    history: u8,
}

/// An empty place on the return stack. No instruction has this address.
pub(crate) const NO_RETURN: u32 = 1;

/// A stack of return addresses that wraps.
pub(crate) struct ReturnStack {
    pub addresses: [u32; MAX_RETURNS],
    pub size: u8,
    pub top: u8,
    /// The top before the last change.
    pub stale: u32,
}

impl ReturnStack {
    #[inline(always)]
    fn place(&mut self) -> &mut u32 {
        &mut self.addresses[usize::from(self.top) % MAX_RETURNS]
    }

    #[inline(always)]
    fn peek(&self) -> Option<u32> {
        Some(self.addresses[usize::from(self.top) % MAX_RETURNS]).filter(|&it| it != NO_RETURN)
    }

    #[inline(always)]
    fn push(&mut self, address: u32) {
        if self.size > 0 {
            self.stale = *self.place();
            self.top = if self.top + 1 < self.size { self.top + 1 } else { 0 };
            *self.place() = address;
        }
    }

    #[inline(always)]
    fn pop(&mut self) {
        if self.size > 0 {
            self.stale = std::mem::replace(self.place(), NO_RETURN);
            self.top = if self.top > 0 { self.top } else { self.size } - 1;
        }
    }
}

pub(crate) struct Predictor {
    present: bool,
    pub btb: Btb,
    pub bht: [bool; MAX_BHT_ENTRIES],
    /// With two-bit counters, whether each is in a weak state. Otherwise empty.
    weak: Vec<bool>,
    index_bits: u32,
    /// The hash of each history, which is XORed with an address's to index the BHT.
    pub hashes: [u16; 256],
    /// The last eight predictions, the newest on top; and the same before the last change. Each is
    /// a word, since the compiler loads a word even for a byte, and the host cannot forward a
    /// narrower store to that.
    pub history: [u32; 2],
    pub returns: ReturnStack,
    /// Fetch believes that it is on a wrong path, and learns nothing until it is redirected.
    pub on_wrong_path: bool,
    prediction: Prediction,
    predecoder: Predecoder,
    wrong_path_cache: WrongPathCache,
}

impl Predictor {
    /// Without sizes, one that always predicts not taken.
    pub fn new(sizes: Option<core::Predictor>) -> Self {
        let (btb_entries, bht_entries, ras_entries) =
            sizes.map_or((0, 8, 0), |size| (size.btb_entries, size.bht_entries, size.ras_entries));
        let two_bits = sizes.is_some_and(|size| size.counter_bits == 2);
        let index_bits = bht_entries.ilog2();
        let addresses = [NO_RETURN; MAX_RETURNS];
        Self {
            present: sizes.is_some(),
            btb: Btb::new(btb_entries.into()),
            bht: [false; MAX_BHT_ENTRIES],
            weak: vec![false; if two_bits { MAX_BHT_ENTRIES } else { 0 }],
            index_bits,
            hashes: std::array::from_fn(|h| (((221 * h as u16) & 255) >> 5) << (index_bits - 3)),
            history: [0; 2],
            returns: ReturnStack { addresses, size: ras_entries, top: 0, stale: NO_RETURN },
            on_wrong_path: false,
            prediction: Prediction::default(),
            predecoder: Predecoder::new(),
            wrong_path_cache: WrongPathCache::new(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.present
    }

    pub fn control(&mut self, insn: &Insn, code: &Banks) -> Control {
        let packet = self.predecoder.packet_of(insn, code);
        let (half, hash) = ((insn.last_half() >> 1 & 1) as u8, self.address_hash(packet.word));
        Control { packet, half, kind: Kind::of(insn), hash }
    }

    #[inline(always)]
    pub fn address_hash(&self, address: u32) -> u16 {
        let word = address >> 2;
        ((word & ((1 << self.index_bits) - 1)) ^ (word >> self.index_bits & 3)) as u16
    }

    #[inline(always)]
    fn index(&self, address_hash: u16, history: u8) -> usize {
        usize::from(address_hash ^ self.hashes[usize::from(history)]) % MAX_BHT_ENTRIES
    }

    #[inline(always)]
    fn outcome(&mut self, address_hash: u16, history: u8) -> &mut bool {
        &mut self.bht[self.index(address_hash, history)]
    }

    /// Updates the BHT. A two-bit counter flips only when it is wrong twice in a row.
    #[inline(always)]
    fn train(&mut self, address_hash: u16, history: u8, taken: bool) {
        let index = self.index(address_hash, history);
        let wrong = self.bht[index] != taken;
        if self.weak.get_mut(index).is_none_or(|weak| std::mem::replace(weak, wrong)) {
            self.bht[index] = taken;
        }
    }

    #[inline(always)]
    fn seen(&self, is_stale: bool) -> u8 {
        self.history[usize::from(is_stale)] as u8
    }

    #[inline(always)]
    fn shift_history(&mut self, taken: bool) {
        self.history = [self.history[0] >> 1 | u32::from(taken) << 7, self.history[0]];
    }

    /// Where a jump goes, as far as fetch can tell without the BTB. `fixed` is its own target.
    #[inline(always)]
    fn known_target(&self, kind: Kind, fixed: u32) -> Option<u32> {
        match kind {
            Kind::Return => self.returns.peek(),
            Kind::IndirectJump | Kind::IndirectCall => None,
            _ => Some(fixed),
        }
    }

    /// Pushes or pops for an instruction whose last halfword is at `end`.
    #[inline(always)]
    fn move_stack(&mut self, kind: Kind, end: u32) {
        match kind {
            _ if self.on_wrong_path => {}
            Kind::Call | Kind::IndirectCall => self.returns.push(end.wrapping_add(2)),
            Kind::Return => self.returns.pop(),
            _ => {}
        }
    }

    /// The index and the record of the entry that hits.
    #[inline(always)]
    fn look_up(&mut self, word: u32, fetch_state: FetchState) -> (u8, Option<BtbRecord>) {
        let found = if fetch_state.odd_start { (0, None) } else { self.btb.look_up(word) };
        if found.1.is_some_and(|record| fetch_state.misread >> record.half() & 1 != 0) {
            self.btb.flush();
            self.on_wrong_path = true;
            return (0, None);
        }
        found
    }

    /// Predicts a word that holds a branch or jump, with the speculative updates that fetch makes.
    #[inline(always)]
    fn read(
        &mut self,
        control: &Control,
        alone: Option<Alone>,
        fetch_state: FetchState,
    ) -> Prediction {
        let (before, history) = (self.seen(false), self.seen(fetch_state.stale_history));
        let (packet, likely) = (&control.packet, *self.outcome(control.hash, history));
        let (entry, record) = match alone {
            Some(Alone { found, .. }) => found.map_or((0, None), |it| (it.0, Some(it.1))),
            None => self.look_up(packet.word, fetch_state),
        };
        let mut path =
            Path { next: packet.word.wrapping_add(4), carry: packet.carry, ..Path::default() };
        let (mut cut, mut overwrite) = (None, Some(entry));
        if let Some(record) = record.filter(|record| likely || !record.is_branch()) {
            let stale = Some(self.returns.stale).filter(|&it| it != NO_RETURN);
            let top = if fetch_state.stale_stack { stale } else { self.returns.peek() };
            path.next = top.filter(|_| record.is_return()).unwrap_or(record.target());
            (cut, path.carry) = (Some(record.half() as u8), 0);
            self.btb.touch(entry);
        }
        let own = alone.map(|it| (usize::from(control.half & 1), it.kind));
        let (half, kind) = own.unwrap_or_else(|| packet.decisive(likely));
        let (jumps, end) = (kind.jumps(likely), packet.word + 2 * half as u32);
        let mut has_no_target = false;
        if jumps && cut.is_none() {
            (cut, overwrite, path.carry, path.late) = (Some(half as u8), None, 0, true);
            self.btb.probe(packet.word.wrapping_add(4));
            match self.known_target(kind, packet.targets[half & 1] & !1) {
                Some(target) => {
                    path.next = target;
                    if fetch_state.allocate && record.is_none() && !self.on_wrong_path {
                        self.btb.write(None, BtbRecord::new(end, kind, target));
                    }
                }
                // Fetch drops the word that it was reading, and goes on after that.
                None => (has_no_target, path.next) = (true, packet.word.wrapping_add(8)),
            }
        }
        let has_branch = kind == Kind::Branch || alone.is_none() && packet.kinds[0] == Kind::Branch;
        if !self.on_wrong_path && has_branch {
            self.shift_history(likely);
        }
        self.move_stack(kind, end);
        self.on_wrong_path |= has_no_target;
        path.history = self.seen(false);
        path.seen = if path.late { path.history } else { before };
        Prediction { path, cut, entry: overwrite, history }
    }

    /// Predicts a branch or jump that went to `next`, and learns from it. Also returns when
    /// the wrong path began to refill the instruction cache, if it did.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        (control, known): (&Control, Known<'_>),
        fetch_state: FetchState,
        (taken, next): (bool, u32),
        icache: &mut Cache,
        code: &mut Banks,
    ) -> (Steer, Option<i8>) {
        let kind = known.alone.map_or(control.kind, |it| it.kind);
        let prediction = match known.alone {
            Some(_) => self.read(control, known.alone, fetch_state),
            None if !self.present => {
                return (if taken { Steer::Wrong } else { Steer::Through }, None);
            }
            None if fetch_state.predicted => self.prediction,
            None => {
                self.prediction = self.read(control, None, fetch_state);
                self.prediction
            }
        };
        let Prediction { path, cut, entry, history } = prediction;
        let (steer, expected) = match cut {
            Some(half) if half <= control.half & 1 && path.late => (Steer::Late, path.next),
            Some(half) if half <= control.half & 1 => (Steer::Hit, path.next),
            _ => (Steer::Through, control.fall_through()),
        };
        if kind == Kind::Branch {
            self.train(control.hash, history, taken);
        }
        if expected == next {
            return (steer, None);
        }
        if taken {
            self.btb.write(entry, BtbRecord::new(control.end(), kind, next));
        }
        let summary = known.wrong_paths.map(|both| &both[usize::from(taken)]);
        let refill = self.run_wrong_path((&path, summary), fetch_state, icache, code);
        self.history[0] = match kind {
            Kind::Branch => u32::from(history) >> 1 | u32::from(taken) << 7,
            _ => history.into(),
        };
        self.redirect();
        (Steer::Wrong, refill)
    }

    /// A call that fetch never saw the code of returns to `pc`. Tells whether that is predicted.
    pub fn pop_return(&mut self, pc: u32) -> bool {
        let is_predicted = self.returns.peek() == Some(pc);
        self.returns.pop();
        self.redirect();
        is_predicted
    }

    /// The back end has redirected fetch.
    pub fn redirect(&mut self) {
        self.on_wrong_path = false;
    }

    /// Simulates the wrong-path fetch after an instruction that is about to be replayed. The
    /// hardware does not repair the history afterwards.
    pub fn replay<const CACHED: bool>(
        &mut self,
        (control, fetch_state): (&Control, FetchState),
        icache: &mut Cache,
        code: &mut Banks,
    ) {
        if self.present {
            let (packet, history) = (&control.packet, self.seen(false));
            let path = match packet.is_plain() {
                true => Path {
                    next: packet.word.wrapping_add(4),
                    carry: packet.carry,
                    late: false,
                    history,
                    seen: history,
                },
                false => self.read(control, None, fetch_state).path,
            };
            let mut walk = Walk::from(&path);
            match CACHED {
                true => self.fetch_wrong_path_cached::<true>(&mut walk, fetch_state, icache, code),
                false => self.fetch_wrong_path(&mut walk, fetch_state, icache, code),
            };
            self.history[0] = walk.history.into();
        }
        self.redirect();
    }

    /// Whether the wrong path of that replay has no branch or jump, so that it only redirects
    /// fetch. Adds the path's words to `read`.
    pub fn is_plain_replay(
        &mut self,
        (insn, fetch_state): (&Insn, FetchState),
        code: &Banks,
        read: &mut Vec<u32>,
    ) -> bool {
        let mut packet = Some(self.predecoder.packet_of(insn, code));
        !self.present
            || (0..=fetch_state.words).all(|_| {
                let Some(it) = packet else { return false };
                read.push(it.word);
                packet = self.predecoder.packet(it.word.wrapping_add(4), it.carry, code).copied();
                it.is_plain() && !code.is_written_data(it.word)
            })
    }

    /// `previous` counted as mispredicted, because `pc` had not been fetched in time.
    #[inline(always)]
    pub fn starve(&mut self, how: Starved, previous: &Control, pc: u32) {
        self.redirect();
        match how {
            _ if !self.present => {}
            Starved::AfterPlain => self.btb.invalidate(0),
            Starved::AfterLate => {
                self.btb.write(None, BtbRecord::new(previous.end(), previous.kind, pc))
            }
        }
    }
}
