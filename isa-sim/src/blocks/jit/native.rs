//! Executable memory, and the call into it. This is all of the compiler's `unsafe` code.
//!
//! The arena's invariants:
//!
//! 1. It is one private mapping of [`CAPACITY`] bytes. The pages below `end` can be read and
//!    executed, and the others read and written. A page changes once, from the second kind to the
//!    first, so none is ever writable and executable, and code never changes.
//! 2. It holds only what the [`Emitter`](super::Emitter) made: first the routines, then blocks.
//!    In the graph that owns it, every version's `code` is 0 or the start of that version's block.
//!
//! What that code may do:
//!
//! 3. It follows the System V convention, and calls only the functions in `helpers`, with the
//!    guest state and graph that it was given and one of that graph's versions.
//! 4. It reaches guest memory only after comparing the address with the bounds of the bank. One
//!    comparison covers addresses that differ by constants, if no sum on the way wraps. A host
//!    register that holds a guest's has an upper half of 0. The code has the sizes and addresses of
//!    the banks, and the geometry of the instruction cache, built in. [`Arena::run`] checks that
//!    the guest still has those.
//! 5. It reaches the guest state and the graph only at the offsets in `layout`, where the types are
//!    checked. An index into a table there is masked, or is of a type too small to leave it, or is
//!    one that Rust keeps in range: an edge's version, a slot of the BTB, a history and its hash,
//!    the top of the return stack, and that of the recent calls, whose first entry no return
//!    matches. Of the graph, it writes only an edge's count, which is a `Cell`.
#![allow(unsafe_code)]

use std::ptr;

use super::helpers::Continue;
use super::routines::ENTRY;
use crate::blocks::chaining::leave;
use crate::blocks::graph::{BlockVersion, Budget, Computed, ExitKind, Graph};
use crate::headroom;
use crate::machine::guest_state::GuestState;
use crate::timing::core;

/// Only the pages that are written take memory.
const CAPACITY: usize = 16 << 20;
const PAGE: usize = 4096;

/// The addresses that compiled code starts from.
#[repr(C)]
pub(super) struct Frame {
    pub graph: *const Graph,
    pub versions: *const BlockVersion,
    pub computed: *const Computed,
    /// What keeps an offset at one of those.
    pub computed_mask: usize,
    pub tags: usize,
    pub sets: *mut u32,
    pub code: *const u8,
    /// The main bank's words, less its base.
    pub ram: usize,
}

pub(super) struct Arena {
    start: usize,
    end: usize,
    shape: Shape,
}

/// What compiled code has built in: the id of the memories, and the geometry of the I-cache.
type Shape = (u64, core::Cache);

#[inline(always)]
fn shape(guest: &GuestState) -> Shape {
    (guest.bus.banks.id, guest.tables.icache.geometry())
}

impl Arena {
    /// `None` if the host is short of address space. Blocks then run uncompiled.
    pub fn new(guest: &GuestState) -> Option<Self> {
        if !headroom::is_available(CAPACITY + headroom::FOR_CACHES) {
            return None;
        }
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping at an address of the system's choice touches nothing that exists.
        let start = unsafe { libc::mmap(ptr::null_mut(), CAPACITY, access, kind, -1, 0) };
        let shape = shape(guest);
        (start != libc::MAP_FAILED).then(|| Self {
            start: start.expose_provenance(),
            end: 0,
            shape,
        })
    }

    fn at(&self, offset: usize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start + offset)
    }

    /// The offset at which the next code will lie.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Whether its code was compiled for this guest's memories and I-cache.
    #[inline]
    pub fn fits(&self, guest: &GuestState) -> bool {
        shape(guest) == self.shape
    }

    /// Adds code on pages of its own.
    pub fn append(&mut self, code: &[u8]) -> Option<()> {
        let (to, len) = (self.at(self.end), code.len().next_multiple_of(PAGE));
        if len > CAPACITY - self.end {
            return None;
        }
        // SAFETY: these pages are inside the mapping, and writable, and nothing refers to them (1).
        let refused = unsafe {
            ptr::copy_nonoverlapping(code.as_ptr(), to, code.len());
            libc::mprotect(to.cast(), len, libc::PROT_READ | libc::PROT_EXEC) != 0
        };
        // After a refusal, some of the pages may have changed, so none is written again.
        self.end = if refused { CAPACITY } else { self.end + len };
        (!refused).then_some(())
    }

    /// Runs from a version of the graph that owns the arena, until the dispatcher is needed or a
    /// block has no code.
    #[inline(never)]
    pub fn run<'a>(
        &self,
        guest: &mut GuestState,
        graph: &'a Graph,
        version: &'a BlockVersion,
        budget: Budget,
    ) -> Continue<'a> {
        type Entry = for<'a> extern "sysv64" fn(
            &mut GuestState,
            &Frame,
            &'a BlockVersion,
            Budget,
        ) -> Continue<'a>;
        if !self.fits(guest) {
            return (leave(graph, version, ExitKind::Before(0), budget)).into();
        }
        let [ram, tags] = guest.bus.banks.main.addresses();
        let (versions, computed) = (graph.versions.as_ptr(), graph.computed.as_ptr());
        let sets = guest.tables.icache.pointer();
        let ram = ram.wrapping_sub(guest.bus.banks.main.memory.base as usize);
        let (computed_mask, code) =
            ((graph.computed.len() - 1) * size_of::<Computed>(), self.at(0));
        let frame = Frame { graph, versions, computed, computed_mask, tags, sets, code, ram };
        // SAFETY: a graph keeps an arena only once the routines are in it, and the one at `ENTRY`
        // has this type (2, 3). The guest's state is borrowed exclusively, and the graph cannot
        // change (4, 5).
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(self.at(ENTRY)) };
        entry(guest, &frame, version, budget)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and code runs only while the arena is borrowed.
        unsafe { libc::munmap(self.at(0).cast(), CAPACITY) };
    }
}
