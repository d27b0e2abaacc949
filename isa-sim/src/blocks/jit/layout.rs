//! The offsets of the fields that compiled code accesses. A field whose type changes fails the
//! build.

use std::cell::Cell;
use std::mem::offset_of;

use super::native::Frame;
use crate::blocks::graph::{BlockVersion, Budget, Computed, Direct, Edge, SLOT_BITS};
use crate::calls::CallRecord;
use crate::machine::guest_state::GuestState;
use crate::machine::protection::{MAX_WINDOWS, Window};
use crate::timing::cache::FILTER;
use crate::timing::predictor::btb::{BtbRecord, Entry, WORDS};
use crate::timing::predictor::{MAX_BHT_ENTRIES, MAX_RETURNS, WrongPathSummary};

macro_rules! offsets {
    ($outer:ty as $size:ty { $($name:ident = $($field:ident).+ : $type:ty,)* }) => {$(
        pub const $name: $size = {
            const _: fn(&$outer) -> &$type = |outer| &outer.$($field).+;
            let offset = offset_of!($outer, $($field).+);
            assert!(offset <= <$size>::MAX as usize);
            offset as $size
        };
    )*};
}

offsets!(GuestState as i8 {
    REGISTERS = registers: [u32; 256],
});

offsets!(GuestState as i32 {
    FENCES = gates.fences: bool,
    CALLS_TOP = calls.recent.top: u32,
    CALL_RECORDS = calls.recent.records: [CallRecord; 256],
    LOWEST_SP = calls.recent.lowest_sp: u32,
    INDIRECT_THRESHOLD = calls.recent.indirect_threshold: u32,
    WINDOWS = domains.windows: [[Window; MAX_WINDOWS]; 2],
    CODE_PRESENT = tables.icache.present: [u32; FILTER],
    CODE_LFSR = tables.icache.lfsr: u16,
    CODE_NEWEST = tables.icache.newest: u32,
    FOOTPRINTS = tables.stores.footprints: [u32; 2],
    ONLY = tables.predictor.btb.only: [u8; 2 * WORDS],
    ENTRIES = tables.predictor.btb.entries: [Entry; 256],
    TREE = tables.predictor.btb.tree: u64,
    BHT = tables.predictor.bht: [bool; MAX_BHT_ENTRIES],
    HASHES = tables.predictor.hashes: [u16; 256],
    HISTORY = tables.predictor.history: [u32; 2],
    ON_WRONG_PATH = tables.predictor.on_wrong_path: bool,
    RETURNS = tables.predictor.returns.addresses: [u32; MAX_RETURNS],
    RETURNS_TOP = tables.predictor.returns.top: u8,
    RETURNS_STALE = tables.predictor.returns.stale: u32,
});

offsets!(CallRecord as i32 {
    RETURN_PC = return_pc: u32,
    CALLER_SP = sp: u32,
});

const _: () = assert!(size_of::<CallRecord>() == 8);

offsets!(Entry as i32 {
    ENTRY_RECORD = record: BtbRecord,
    ENTRY_KEEP = keep: u64,
    ENTRY_SET = set: u64,
});

offsets!(BlockVersion as i8 {
    RECORD = fast_path.record: BtbRecord,
    CODE = code: u32,
    NEEDS_CHECKS = needs_checks: bool,
    LOOPS = loops: bool,
    MISS = miss: [bool; 2],
    STARVATION = starvation: u8,
    LINES = lines: [u32; 2],
    EDGES = edges: [Edge; 5],
    SLOT = fast_path.slot: u16,
    SHARED = fast_path.shared: bool,
    STALE_HISTORY = fast_path.stale_history: bool,
    STALE_STACK = fetch_state.stale_stack: bool,
    ALLOCATE = fetch_state.allocate: bool,
    MISREAD = fetch_state.misread: u8,
});

offsets!(BlockVersion as i32 {
    JUMP_HASH = jump_hash: u32,
    JUMP_KEY = jump_key: u64,
    EXPOSED = exposed: u64,
    SURCHARGE = surcharge: Budget,
    NEXT_MISS_VARIANTS = next_miss_variants: [Cell<u32>; 2],
    SUMMARIES = wrong_paths: [WrongPathSummary; 2],
});

offsets!(WrongPathSummary as i32 {
    HAS_EFFECTS = has_effects: [bool; 2],
    SUMMARY_LINE = line: u32,
    FORK = fork: u16,
    FORK_IS_FRESH = fork_is_fresh: bool,
});

offsets!(Edge as i8 {
    COST = cost: Budget,
    COUNT = count: Cell<u32>,
    TO = version: u32,
});

offsets!(Computed as i8 {
    KEY = key: u64,
    COMPUTED_EDGE = edge: Edge,
});

// All but the last are copied to the same places on the stack.
offsets!(Frame as i8 {
    GRAPH = graph: *const crate::blocks::graph::Graph,
    VERSIONS = versions: *const BlockVersion,
    COMPUTED_EDGES = computed: *const Computed,
    COMPUTED_MASK = computed_mask: usize,
    TAGS = tags: usize,
    CODE_SETS = sets: *mut u32,
    ARENA = code: *const u8,
    RAM = ram: usize,
});

const fn shift_for<T>() -> i8 {
    assert!(size_of::<T>().is_power_of_two());
    size_of::<T>().ilog2() as i8
}

pub const VERSION_SIZE: i32 = size_of::<BlockVersion>() as i32;
pub const ENTRY_SHIFT: i8 = shift_for::<Entry>();
pub const HASH_SHIFT: i8 = 32 - SLOT_BITS as i8 - shift_for::<Computed>();

pub const fn edge(kind: Direct) -> i8 {
    EDGES + kind as i8 * size_of::<Edge>() as i8
}

pub const fn summary(taken: bool) -> i32 {
    SUMMARIES + taken as i32 * size_of::<WrongPathSummary>() as i32
}
