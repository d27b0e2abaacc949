//! What the hart may touch in its present mode.
//!
//! The stepper asks the PMP at each access. Blocks are translated for one *domain*: the code that a
//! mode may fetch, and how many windows it has for loads and for stores. Where those lie is data, so
//! the tasks of an RTOS share their translations, and a context switch drops none.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Machine;
use super::exchanges::ExchangeKind;
use crate::calls::SP;
use crate::csr::Csrs;
use crate::instruction::length;
use crate::memory::Banks;
use crate::{Exception, Permission, Width};

/// Beyond so many, all domains are dropped with their blocks.
const MAX_DOMAINS: usize = 4096;
/// An access to any further one is left to the stepper.
pub(crate) const MAX_WINDOWS: usize = 16;

/// Something that the guest relied on, and that its core lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lack {
    /// An `mret` was meant to enter user mode. The hart stayed in machine mode.
    UserMode,
    /// An `mret` was meant to enter supervisor mode. The hart stayed in machine mode.
    SupervisorMode,
    /// Entries of the PMP that were ignored would have changed what is allowed.
    PmpEntries {
        /// How many the guest set up.
        wanted: u8,
        /// How many there are.
        has: u8,
    },
    /// The PMP made other regions than were asked for: it has a coarser grain, or no TOR.
    PmpRegions,
    /// `mstatus.MPRV` was meant to give loads and stores the rights of user mode.
    UserRights,
    /// The run that is replayed had user mode or entries that this core lacks.
    Recorded,
}

/// The bytes from `start` on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub(crate) struct Window {
    pub start: u32,
    pub size: u32,
}

impl Window {
    #[inline(always)]
    pub fn contains(self, address: u32) -> bool {
        address.wrapping_sub(self.start) < self.size
    }
}

/// The memory that has a permission. `None` is all of it.
fn windows(csrs: &Csrs, banks: &Banks, what: Permission) -> Option<Vec<Window>> {
    let allowed = csrs.pmp.allowed(what, csrs.is_user_for(what));
    let usable = banks.iter().map(|bank| &bank.memory);
    let (mut windows, mut is_all) = (Vec::new(), true);
    for memory in usable.filter(|it| what != Permission::Write || it.writable) {
        let whole = u64::from(memory.base)..u64::from(memory.base) + u64::from(memory.size);
        let part = |it: &Range<u64>| it.start.max(whole.start)..it.end.min(whole.end);
        let parts = allowed.iter().map(part).filter(|it| !it.is_empty());
        is_all &= parts.clone().any(|it| it == whole);
        windows.extend(
            parts.map(|it| Window { start: it.start as u32, size: (it.end - it.start) as u32 }),
        );
    }
    (!is_all).then_some(windows)
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Domain {
    code: Option<Vec<Window>>,
    /// For loads and for stores. `None` if all memory is open to them.
    counts: [Option<u8>; 2],
}

impl Domain {
    /// For an address in memory.
    pub fn may_fetch(&self, address: u32) -> bool {
        self.code.as_ref().is_none_or(|all| all.iter().any(|it| it.contains(address)))
    }

    /// How many windows a load or a store must be checked against, if it must.
    #[inline(always)]
    pub fn windows(&self, what: Permission) -> Option<usize> {
        self.counts[what as usize / 2].map(usize::from)
    }
}

/// A domain's index, and its windows for loads and for stores.
type Rights = (u32, [Vec<Window>; 2]);

pub(crate) struct Domains {
    /// The first allows everything.
    pub all: Vec<Domain>,
    ids: FxHashMap<Domain, u32>,
    /// The index of the hart's.
    pub current: u32,
    /// Its windows, as far as it counts them.
    pub windows: [[Window; MAX_WINDOWS]; 2],
    /// Those of machine mode, of machine mode with user mode's loads and stores, and of user mode,
    /// as far as they were needed since the PMP changed.
    known: [Option<Rights>; 3],
}

impl Default for Domains {
    fn default() -> Self {
        Self {
            all: vec![Domain::default()],
            ids: FxHashMap::from_iter([(Domain::default(), 0)]),
            current: 0,
            windows: [[Window { start: 0, size: 0 }; MAX_WINDOWS]; 2],
            known: Default::default(),
        }
    }
}

impl Domains {
    #[inline(always)]
    pub fn current(&self) -> &Domain {
        &self.all[self.current as usize]
    }

    /// For a load or store in memory.
    #[inline(always)]
    pub fn allows(&self, address: u32, what: Permission) -> bool {
        let windows = self.windows[what as usize / 2].iter();
        self.current()
            .windows(what)
            .is_none_or(|count| windows.take(count).any(|it| it.contains(address)))
    }
}

impl Machine {
    /// Whether the hart is in user mode, and not in machine mode.
    pub fn is_in_user_mode(&self) -> bool {
        self.guest.csrs.is_user
    }

    /// Puts the hart in user or machine mode, and tells whether it has that mode.
    pub fn set_user_mode(&mut self, is_user: bool) -> bool {
        let has_mode = !is_user || self.guest.csrs.has_user_mode();
        if has_mode {
            self.guest.csrs.is_user = is_user;
            self.update_domain(self.hart.pc);
        }
        has_mode
    }

    /// What the guest has relied on in vain, with the first instruction that did.
    pub fn lacks(&self) -> &[(Lack, u32)] {
        &self.watchdog.lacks
    }

    pub(super) fn note_lack(&mut self, lack: Lack, pc: u32) {
        let kind = std::mem::discriminant;
        if self.watchdog.lacks.iter().all(|(known, _)| kind(known) != kind(&lack)) {
            self.watchdog.lacks.push((lack, pc));
        }
    }

    /// The instruction at `pc` has written a register of the PMP.
    pub(super) fn change_pmp(&mut self, pc: u32) {
        self.guest.domains.known = Default::default();
        self.update_domain(pc);
    }

    /// The instruction at `pc` may have changed the mode, or `mstatus`.
    #[inline]
    pub(super) fn update_domain(&mut self, pc: u32) {
        match self.guest.csrs.is_confined() {
            true => self.confine(pc),
            false => self.guest.domains.current = 0,
        }
    }

    fn confine(&mut self, pc: u32) {
        let csrs = &self.guest.csrs;
        let mode = usize::from(csrs.is_user) + usize::from(csrs.is_user_for(Permission::Read));
        let rights = self.guest.domains.known[mode].take().unwrap_or_else(|| {
            self.find_lacks(mode > 0, pc);
            self.find_rights()
        });
        let domains = &mut self.guest.domains;
        for (to, from) in domains.windows.iter_mut().zip(&rights.1) {
            to[..from.len()].copy_from_slice(from);
        }
        (domains.current, domains.known[mode]) = (rights.0, Some(rights));
    }

    fn find_lacks(&mut self, is_user: bool, pc: u32) {
        let (csrs, core) = (&self.guest.csrs, &self.timing.core);
        // A replay has the registers of the core that was recorded.
        let lack = match csrs.pmp.shortfall(is_user, core.pmp) {
            _ if is_user && !core.user_mode => Some(Lack::Recorded),
            Some(_) if csrs.pmp.shape() != core.pmp => Some(Lack::Recorded),
            lack => lack,
        };
        if lack == Some(Lack::Recorded) {
            let word = self.guest.bus.banks.fetch(pc).unwrap_or(0);
            self.timing.usage.foreign_protection.get_or_insert((pc, word));
        }
        lack.into_iter().for_each(|lack| self.note_lack(lack, pc));
    }

    fn find_rights(&mut self) -> Rights {
        let stack = self.guest.get(SP).wrapping_sub(1);
        let (domains, banks) = (&mut self.guest.domains, &mut self.guest.bus.banks);
        if domains.all.len() >= MAX_DOMAINS {
            (*domains, banks.code_is_stale) = (Domains::default(), true);
        }
        let data = [Permission::Read, Permission::Write].map(|what| {
            let mut all = windows(&self.guest.csrs, banks, what)?;
            // Most accesses are to the stack, or to what lies beside it.
            all.sort_by_key(|it| !it.contains(stack));
            all.truncate(MAX_WINDOWS);
            Some(all)
        });
        let domain = Domain {
            code: windows(&self.guest.csrs, banks, Permission::Execute),
            counts: data.each_ref().map(|all| Some(all.as_ref()?.len() as u8)),
        };
        let id = domains.ids.entry(domain).or_insert_with_key(|new| {
            domains.all.push(new.clone());
            domains.all.len() as u32 - 1
        });
        (*id, data.map(Option::unwrap_or_default))
    }

    /// Checks the fetch of the instruction at `pc`, a half at a time.
    pub(super) fn permit_fetch(&self, csrs: &Csrs, pc: u32) -> Result<(), Exception> {
        let fetched = self.guest.bus.banks.fetch(pc);
        let is_short = fetched.map_or_else(|address| address == pc, |word| length(word) == 2);
        csrs.permit(pc, if is_short { Width::Half } else { Width::Word }, Permission::Execute)
    }

    /// The wait states of each word of the next instruction's access, if it has two. A core goes to
    /// the bus for one that the PMP allows, although it refuses the other.
    pub(super) fn split_waits(&mut self, what: Permission) -> Option<[u8; 2]> {
        let insn = self.fetch(self.hart.pc).ok()?;
        let access = self.accesses(&insn).into_iter().find(|it| (it.address & 3) + it.size > 4)?;
        Some([access.address, access.address.wrapping_add(3)].map(|at| {
            let allowed = self.guest.csrs.permit(at, Width::Byte, what);
            allowed.map_or(0, |()| self.guest.bus.banks.wait_states(at))
        }))
    }

    /// Tells a follower, whose fast path knows no PMP, to take the next instruction slowly.
    pub(super) fn note_refusal(&mut self) {
        self.note_exchange(self.instructions, ExchangeKind::Refusal);
    }
}
