//! Five stages with a scoreboard, a decoupled front end and blocking caches, as in Rocket.
//!
//! An instruction *issues* when it leaves decode, and retires three cycles later. Time 0 is the
//! issue of the last one.

mod fetch;
mod hazards;

use self::fetch::{Fetch, Line, Refill};
use self::hazards::{Results, StoreBuffer, WRITE_BACK};
use super::cache::Access;
use super::core::Params;
use super::{Effects, Facts, Model, Steer};
use crate::counters::CycleBreakdown;
use crate::instruction::{Class, Insn};
use crate::{Cause, Width, csr};

type Time = i32;

/// Earlier times are clamped to this one.
const LONG_AGO: Time = -64;
/// Longer waits are taken in two steps, to keep times small.
const FAR: u64 = 1 << 28;
/// An instruction that is replayed issues again this much later.
const REPLAY: Time = 5;
/// A memory access keeps a fence's successor waiting for this long.
const MEMORY_BUSY: u8 = 4;
/// Accesses to devices go one at a time, and take this long if the device answers at once.
const DEVICE: u8 = 6;
/// What the bus and a cache add to the memory's latency and the line's beats.
const MISS_OVERHEAD: Time = 4;
/// What writing a victim back adds to its beats.
const WRITE_BACK_OVERHEAD: Time = 8;

pub(super) struct Scoreboard(Params);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    fetch: Fetch,
    results: Results,
    stores: StoreBuffer,
    /// When the last memory access has left the pipeline; 0 if it has.
    memory_idle: u8,
    /// When the last access to a device has ended; 0 if it has.
    device_idle: u8,
    /// The wait states of the memory that the last instruction came from.
    fetch_wait: u8,
    /// A fence has issued since that access.
    fenced: bool,
}

impl State {
    fn advance(&mut self, cycles: Time) {
        self.fetch.advance(cycles);
        self.results.advance(cycles);
        self.stores.advance(cycles);
        self.memory_idle = self.memory_idle.saturating_sub(cycles.min(255) as u8);
        self.device_idle = self.device_idle.saturating_sub(cycles.min(255) as u8);
        self.fenced &= self.memory_idle > 0;
    }
}

/// The issue time of one instruction, with a cause for each cycle up to it.
struct Clock<'a> {
    at: Time,
    breakdown: &'a mut CycleBreakdown,
}

impl Clock<'_> {
    fn wait(&mut self, (until, cause): (Time, Cause)) {
        if until > self.at {
            self.breakdown.charge(cause, (until - self.at) as u32);
            self.at = until;
        }
    }
}

fn reads_memory(class: Class) -> bool {
    matches!(class, Class::Load | Class::Amo | Class::LoadReserved | Class::StoreConditional)
}

fn accesses_memory(class: Class) -> bool {
    reads_memory(class) || class == Class::Store
}

fn lines(facts: &Facts) -> [Line; 2] {
    [0, 1].map(|half| match (facts.fetch_miss[half], facts.fetch_newest[half]) {
        (true, _) => Line::Missing,
        (_, true) => Line::Newest,
        _ => Line::Present,
    })
}

fn flushes(insn: &Insn) -> bool {
    match insn.class {
        Class::FenceI | Class::Mret => true,
        Class::Csr => insn.writes_csr() && !(csr::MSCRATCH..=csr::MTVAL).contains(&insn.imm),
        _ => false,
    }
}

fn is_atomic_with(insn: &Insn, bit: u32) -> bool {
    reads_memory(insn.class) && insn.class != Class::Load && insn.word >> bit & 1 != 0
}

/// The registers that decode sees in a word made of the instruction's first half twice.
fn half_decoded(insn: &Insn) -> [u8; 3] {
    let word = (insn.word & 0xffff) * 0x1_0001;
    let field = |at: u32, used: bool| if used { (word >> at & 31) as u8 } else { 0 };
    let format = insn.spec().format;
    [field(15, format.has_rs1()), field(20, format.has_rs2()), insn.rd]
}

impl Scoreboard {
    pub fn new(params: &Params) -> Self {
        Self(params.clone())
    }

    /// The cycles in which a line crosses the bus.
    fn beats(cache: Option<super::core::Cache>, wait_states: u32) -> Time {
        cache.map_or(0, |cache| cache.line_bytes / 4 * (1 + wait_states)) as Time
    }

    fn icache_refill(&self, wait_states: u8) -> Refill {
        let beats = Self::beats(self.0.icache, wait_states.into());
        Refill {
            cycles: Time::from(self.0.memory.latency.0) + beats + MISS_OVERHEAD - 2,
            beats,
            uncached: if self.0.icache.is_none() { wait_states.into() } else { 0 },
        }
    }

    /// Why the instruction must issue a second time, and when it can.
    fn replay(&self, state: &State, insn: &Insn, facts: &Facts, at: Time) -> Option<(Time, Cause)> {
        let beats = || Self::beats(self.0.dcache, facts.data_wait);
        let miss = || at + Time::from(self.0.memory.latency.0) + beats() + MISS_OVERHEAD;
        match facts.access {
            Access::Miss => return Some((miss(), Cause::CacheMiss)),
            Access::DirtyMiss => {
                return Some((miss() + beats() + WRITE_BACK_OVERHEAD, Cause::CacheMiss));
            }
            Access::Hit | Access::Uncached => {}
        }
        if reads_memory(insn.class) && facts.overlaps & state.stores.unwritten(at) != 0 {
            return Some((at + REPLAY, Cause::LoadUse));
        }
        let room = facts.hold.min(FAR) as Time;
        (insn.class == Class::Custom && at < room).then_some((room + 4, Cause::Accelerator))
    }

    /// Waits for all that keeps the instruction in decode.
    fn stall(&self, state: &State, insn: &Insn, facts: &Facts, clock: &mut Clock) {
        clock.wait(state.results.registers([insn.rs1, insn.rs2, insn.rd]));
        if insn.rs3 != 0 {
            clock.wait(state.results.register(insn.rs3));
        }
        let ordered = accesses_memory(insn.class) || insn.class == Class::Custom;
        if ordered && state.fenced || insn.class == Class::FenceI || is_atomic_with(insn, 25) {
            clock.wait((state.memory_idle.into(), Cause::BusWait));
        }
        if facts.access == Access::Uncached {
            clock.wait((state.device_idle.into(), Cause::BusWait));
        }
        match insn.class {
            Class::Mul | Class::MulHigh if self.0.mul.pipelined => {}
            Class::Mul | Class::MulHigh | Class::Div => clock.wait(state.results.unit_free()),
            Class::Fence if facts.hold > 0 => {
                clock.wait((facts.hold.min(FAR) as Time + WRITE_BACK, Cause::Accelerator));
            }
            Class::Custom if insn.has_rd => {
                clock.wait((state.results.response_room(), Cause::Accelerator));
            }
            _ => {}
        }
    }

    /// Records the hazards that the instruction, which issues at time 0, leaves for later ones.
    fn record_hazards(&self, state: &mut State, insn: &Insn, facts: &Facts) {
        let load = self.0.load;
        let narrow = load.narrow_use_penalty.unwrap_or(load.use_penalty).saturating_add(1);
        let word = load.use_penalty.saturating_add(1);
        state.results.claim_write_port(insn);
        match insn.class {
            Class::Mul | Class::MulHigh if self.0.mul.pipelined => {
                state.results.multiply(insn.rd, facts.latency)
            }
            Class::Mul | Class::MulHigh | Class::Div => {
                state.results.start_unit(insn.rd, facts.latency, insn.class == Class::Div);
            }
            _ if facts.access == Access::Uncached => state.results.produce(insn.rd, DEVICE + 1),
            Class::Load if insn.width() != Width::Word => state.results.produce(insn.rd, narrow),
            Class::StoreConditional => state.results.produce(insn.rd, narrow),
            Class::Load | Class::LoadReserved | Class::Amo => state.results.produce(insn.rd, word),
            Class::Jalr => state.results.produce(insn.rd, 2),
            Class::Csr => state.results.produce(insn.rd, 3),
            _ => state.results.produce(insn.rd, facts.latency),
        }
        if reads_memory(insn.class) {
            state.stores.load();
        }
        if matches!(insn.class, Class::Store | Class::StoreConditional | Class::Amo) {
            state.stores.store(insn.class == Class::Amo);
        }
        if accesses_memory(insn.class) {
            if facts.access == Access::Uncached {
                (state.device_idle, state.memory_idle) = (DEVICE, DEVICE + 1);
            }
            state.memory_idle = state.memory_idle.max(MEMORY_BUSY);
            state.fenced = is_atomic_with(insn, 26);
        }
        state.fenced |= insn.class == Class::Fence && state.memory_idle > 0;
        if flushes(insn) {
            state.fetch.redirect(WRITE_BACK);
        }
    }
}

impl Model for Scoreboard {
    type State = State;

    fn retire(
        &self,
        state: &mut State,
        insn: &Insn,
        facts: &Facts,
        breakdown: &mut CycleBreakdown,
    ) -> Effects {
        breakdown.charge(Cause::Execution, 1u8);
        let beyond = facts.hold.saturating_sub(FAR);
        if beyond > 0 {
            breakdown.charge(Cause::Accelerator, beyond);
            self.idle(state, beyond);
        }
        let mut clock = Clock { at: 1, breakdown };
        state.fetch_wait = facts.fetch_wait;
        let refill = self.icache_refill(facts.fetch_wait);
        let half_ready = || state.results.registers(half_decoded(insn)).0;
        let arrival = match facts.continues {
            true => fetch::Arrival { at: 1, cause: Cause::Fetch, starved: None, new_word: false },
            false => state.fetch.deliver(insn, lines(facts), refill, half_ready),
        };
        clock.wait((arrival.at, arrival.cause));
        self.stall(state, insn, facts, &mut clock);

        let replay = self.replay(state, insn, facts, clock.at);
        let redirects =
            if replay.is_some() { WRITE_BACK } else { 2 * Time::from(insn.is_control()) };
        let effects = Effects {
            fetch_state: state.fetch.issue(insn, &arrival, clock.at, clock.at + redirects),
            replayed: replay.is_some(),
            flushes: flushes(insn),
            starved: arrival.starved,
            unwritten_stores: state.stores.unwritten(clock.at),
            ..Effects::default()
        };
        if let Some((until, cause)) = replay {
            state.fetch.redirect(clock.at + WRITE_BACK);
            let again = state.fetch.deliver(insn, [Line::Present; 2], refill, || 0);
            // Loads right after a load keep stores waiting. If one is left when those are
            // cancelled, it takes the cache for a cycle, and decode waits for that.
            let [first, second] = facts.next_loads.map(u32::from);
            let blocked = effects.unwritten_stores.count_ones() + first + second > 2;
            clock.wait((until.max(again.at + Time::from(blocked)), cause));
            state.fetch.issue(insn, &again, clock.at, clock.at);
        }
        state.advance(clock.at);

        // A slow device, or a slow memory with no cache before it, holds the whole pipeline.
        if facts.access == Access::Uncached || self.0.dcache.is_none() {
            breakdown.charge(Cause::BusWait, facts.data_wait);
            self.idle(state, facts.data_wait.into());
        }
        if facts.split {
            breakdown.charge(Cause::Execution, 1u8);
            state.advance(1);
        }
        self.record_hazards(state, insn, facts);
        effects
    }

    fn steer(&self, state: &mut State, steer: Steer) {
        state.fetch.steer(steer, Time::from(self.0.branch.penalty) - 1);
    }

    fn refill(&self, state: &mut State, at: i8) {
        state.fetch.begin_refill(at.into(), self.icache_refill(state.fetch_wait));
    }

    fn trap(&self, state: &mut State, _: &super::Trap) {
        // The instruction that traps takes an issue slot, and redirects at write-back.
        let issue = state.fetch.earliest_issue();
        state.fetch.redirect(issue + WRITE_BACK);
    }

    fn await_response(&self, state: &mut State, rd: u8, after: u64) -> u64 {
        let beyond = after.saturating_sub(FAR);
        self.idle(state, beyond);
        state.results.expect_response(rd, (after - beyond) as Time + WRITE_BACK + 1);
        beyond
    }

    fn idle(&self, state: &mut State, cycles: u64) {
        if cycles > 0 {
            state.advance(cycles.min(2 * FAR) as Time);
        }
    }

    fn is_transient(&self, state: &State) -> bool {
        state.results.awaits_response()
    }

    fn is_refilling(&self, state: &State) -> bool {
        state.fetch.is_refilling()
    }
}
