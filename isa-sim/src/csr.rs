//! The control and status registers of a hart with machine mode, and perhaps user mode.

use std::ops::Range;

use crate::bus::COPROCESSOR_LINE;
use crate::instruction::{Class, Insn};
use crate::pmp::{self, Pmp};
use crate::timing::core::{Params, PmpShape, Privilege};
use crate::{Cause, Counters, Cycle, Exception, Ext, Illegal, Isa, Lack, Permission, Width};

macro_rules! registers {
    ($($name:ident = $number:literal,)*) => {
        $(pub(crate) const $name: u32 = $number;)*
        const NAMES: &[(u32, &str)] = &[$(($number, stringify!($name))),*];
    };
}

registers! {
    SEED = 0x015,
    MSTATUS = 0x300, MISA = 0x301, MIE = 0x304, MTVEC = 0x305, MCOUNTEREN = 0x306,
    MENVCFG = 0x30a, MSTATUSH = 0x310, MENVCFGH = 0x31a, MCOUNTINHIBIT = 0x320,
    MSCRATCH = 0x340, MEPC = 0x341, MCAUSE = 0x342, MTVAL = 0x343, MIP = 0x344,
    MCYCLE = 0xb00, MINSTRET = 0xb02, MCYCLEH = 0xb80, MINSTRETH = 0xb82,
    CYCLE = 0xc00, TIME = 0xc01, INSTRET = 0xc02, CYCLEH = 0xc80, TIMEH = 0xc81, INSTRETH = 0xc82,
    MVENDORID = 0xf11, MARCHID = 0xf12, MIMPID = 0xf13, MHARTID = 0xf14, MCONFIGPTR = 0xf15,
}

/// These two exist with Zkr.
const MSECCFG: u32 = 0x747;
const MSECCFGH: u32 = 0x757;
/// It opens `seed` to user mode.
const USEED: u32 = 1 << 8;

/// No CSRs, but what [`Csrs::save`] keeps beside them: the PMP's entries and grain, and whether the
/// hart is in user mode.
const SAVED_PMP: u32 = 0xffe;
const SAVED_MODE: u32 = 0xffd;

const MISA_U: u32 = 1 << (b'U' - b'A');

const STATUS_MIE: u32 = 1 << 3;
const STATUS_MPIE: u32 = 1 << 7;
const STATUS_MPP: u32 = 3 << 11;
const MPP_SUPERVISOR: u32 = 1 << 11;
const STATUS_FS: u32 = 3 << 13;
const STATUS_MPRV: u32 = 1 << 17;
const STATUS_TW: u32 = 1 << 21;
/// The bits of the shadow `mstatus`.
const SHADOW: u32 = STATUS_MPP | STATUS_FS | STATUS_MPRV;
/// Interrupts, most urgent first.
const PRIORITY: [u32; 4] = [COPROCESSOR_LINE, 11, 3, 7];
const FIRST_EVENT_COUNTER: usize = 3;

/// Registers with an index in their names: the number of index 0, the indices, and the name's
/// parts before and after the index.
const SERIES: &[(u32, Range<u32>, &str, &str)] = &[
    (0x320, 3..32, "mhpmevent", ""),
    (0x3a0, 0..16, "pmpcfg", ""),
    (0x3b0, 0..64, "pmpaddr", ""),
    (0x720, 3..32, "mhpmevent", "h"),
    (MCYCLE, 3..32, "mhpmcounter", ""),
    (MCYCLEH, 3..32, "mhpmcounter", "h"),
    (CYCLE, 3..32, "hpmcounter", ""),
    (CYCLEH, 3..32, "hpmcounter", "h"),
];

/// Registers that depend on an extension, or that the hart lacks and firmware commonly asks for.
#[rustfmt::skip]
const OTHER_NAMES: &[(u32, &str)] = &[
    (MSECCFG, "mseccfg"), (MSECCFGH, "mseccfgh"),
    (0x001, "fflags"), (0x002, "frm"), (0x003, "fcsr"), (0x011, "ssp"), (0x017, "jvt"),
    (0x008, "vstart"), (0x009, "vxsat"), (0x00a, "vxrm"), (0x00f, "vcsr"),
    (0xc20, "vl"), (0xc21, "vtype"), (0xc22, "vlenb"),
    (0x100, "sstatus"), (0x104, "sie"), (0x105, "stvec"), (0x106, "scounteren"),
    (0x10a, "senvcfg"), (0x140, "sscratch"), (0x141, "sepc"), (0x142, "scause"),
    (0x143, "stval"), (0x144, "sip"), (0x180, "satp"),
    (0x302, "medeleg"), (0x303, "mideleg"),
    (0x7a0, "tselect"), (0x7a1, "tdata1"), (0x7a2, "tdata2"), (0x7a3, "tdata3"),
    (0x7a4, "tinfo"), (0x7a5, "tcontrol"),
    (0x7b0, "dcsr"), (0x7b1, "dpc"), (0x7b2, "dscratch0"), (0x7b3, "dscratch1"),
];

/// The name of a register that a debugger is offered.
pub(crate) fn name(number: u32) -> Option<String> {
    if pmp::REGISTERS.contains(&number) {
        return Some(assembler_name(number));
    }
    NAMES.iter().find(|(known, _)| *known == number).map(|(_, name)| name.to_ascii_lowercase())
}

/// What an assembler calls the CSR, even if the hart lacks it. An unknown one gets its number.
pub fn assembler_name(number: u32) -> String {
    let single = OTHER_NAMES.iter().find(|(known, _)| *known == number);
    let indexed = || {
        SERIES.iter().find_map(|(first, indices, before, behind)| {
            let index = number.wrapping_sub(*first);
            indices.contains(&index).then(|| format!("{before}{index}{behind}"))
        })
    };
    let known = single.map(|&(_, name)| name.to_owned()).or_else(indexed).or_else(|| name(number));
    known.unwrap_or_else(|| format!("{number:#05x}"))
}

pub(crate) fn is_read_only(number: u32) -> bool {
    number >> 10 == 3
}

/// Whether the register is a counter, or says what one counts.
pub(crate) fn is_counting(number: u32) -> bool {
    matches!(number & !0x9f, MCYCLE | CYCLE) || number & !0x1f == MCOUNTINHIBIT
}

/// The registers that blocks may access. They write only the first [`WRITTEN_IN_BLOCKS`].
const IN_BLOCKS: [u32; 15] = [
    MSTATUS, MSCRATCH, MEPC, MCAUSE, MTVAL, MIE, MHARTID, MCYCLE, MCYCLEH, MINSTRET, MINSTRETH,
    CYCLE, CYCLEH, INSTRET, INSTRETH,
];
const WRITTEN_IN_BLOCKS: usize = 5;
pub(crate) const STATUS_FOR_BLOCKS: u32 = 1;
pub(crate) const COUNTERS_FOR_BLOCKS: u32 = 0xff << 7;

/// A bit for the register of a CSR instruction that blocks can run, or else 0.
#[inline]
pub(crate) fn bit_for_blocks(insn: &Insn) -> u32 {
    let is_plain_read = || !insn.writes_csr() && insn.rd != 0;
    match IN_BLOCKS.iter().position(|&it| it == insn.imm) {
        Some(at) if at < WRITTEN_IN_BLOCKS || is_plain_read() => 1 << at,
        _ => 0,
    }
}

/// What the registers show of the machine, as the instruction that accesses them retires.
pub(crate) struct View<'a> {
    pub cycle: Cycle,
    /// Everything before that instruction.
    pub counters: &'a Counters,
    pub time: u64,
    pub mip: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Csrs {
    misa: u32,
    has_mseccfg: bool,
    status: u32,
    /// The shadow `mstatus`: what MPP, MPRV and FS would hold on a hart with all modes and floating point.
    /// Only a write lowers its MPP.
    shadow_status: u32,
    pub is_user: bool,
    pub pmp: Pmp,
    counteren: u32,
    seccfg: u32,
    pub mie: u32,
    /// `None` until the guest writes it.
    pub mtvec: Option<u32>,
    scratch: u32,
    epc: u32,
    cause: u32,
    tval: u32,
    inhibit: u32,
    /// A running counter's offset from its source, or the value of one that is inhibited.
    counters: [u64; 32],
    /// One more than the index of the [`Cause`] that each counter counts, or 0 for none.
    events: [u8; 32],
}

impl Csrs {
    pub fn new(isa: Isa, core: &Params, has_coprocessor: bool) -> Self {
        let letters = Ext::ALL.iter().filter(|ext| isa.has(**ext) && ext.name().len() == 1);
        let letters = letters.map(|ext| ext.name().as_bytes()[0]);
        let letters = letters.chain(has_coprocessor.then_some(b'X'));
        let letters = letters.chain(core.user_mode.then_some(b'U'));
        let returns_to_user = core.user_mode && core.mpp_at_reset == Privilege::User;
        let mut events = [0; 32];
        for cause in 0..Cause::ALL.len() {
            events[FIRST_EVENT_COUNTER + cause] = cause as u8 + 1;
        }
        Self {
            misa: letters.fold(1 << 30, |misa, letter| misa | 1 << (letter - b'A')),
            has_mseccfg: isa.has(Ext::Zkr),
            status: if returns_to_user { 0 } else { STATUS_MPP },
            shadow_status: STATUS_MPP,
            is_user: false,
            pmp: Pmp::new(core.pmp),
            counteren: 0,
            seccfg: 0,
            mie: 0,
            mtvec: None,
            scratch: 0,
            epc: 0,
            cause: 0,
            tval: 0,
            inhibit: 0,
            counters: [0; 32],
            events,
        }
    }

    /// The register's value, if it exists.
    pub fn read(&self, number: u32, view: &View) -> Option<u32> {
        let index = (number & 31) as usize;
        let half = |value: u64| (value >> if number & 0x80 != 0 { 32 } else { 0 }) as u32;
        Some(match number {
            MSTATUS => self.status,
            MISA => self.misa,
            MIE => self.mie,
            MTVEC => self.mtvec.unwrap_or(0),
            MCOUNTINHIBIT => self.inhibit,
            0x323..=0x33f => self.events[index].into(),
            MSCRATCH => self.scratch,
            MEPC => self.epc,
            MCAUSE => self.cause,
            MTVAL => self.tval,
            MIP => view.mip,
            TIME | TIMEH => half(view.time),
            MCYCLE | MCYCLEH | MINSTRET..=0xb1f | MINSTRETH..=0xb9f => {
                half(self.counter(index, view))
            }
            CYCLE | CYCLEH | INSTRET..=0xc1f | INSTRETH..=0xc9f => half(self.counter(index, view)),
            _ if pmp::REGISTERS.contains(&number) => self.pmp.read(number),
            MCOUNTEREN => self.counteren,
            MSTATUSH => 0,
            MENVCFG | MENVCFGH if self.has_user_mode() => 0,
            MVENDORID | MARCHID | MIMPID | MHARTID | MCONFIGPTR => 0,
            MSECCFG if self.has_mseccfg => self.seccfg,
            MSECCFGH if self.has_mseccfg => 0,
            _ => return None,
        })
    }

    /// A half of the counter of cycles or of instructions.
    #[inline]
    pub fn count(&self, number: u32, cycle: Cycle, instructions: u64) -> u32 {
        let index = (number & 2) as usize;
        let source = [cycle, instructions][index / 2] * u64::from(self.is_running(index));
        (self.counters[index].wrapping_add(source) >> ((number & 0x80) / 4)) as u32
    }

    /// Accesses a register that counts nothing, and returns its old value. Of `mstatus` it changes
    /// at most MIE; for any other write it changes nothing, and returns `None`.
    #[inline(always)]
    pub fn change_quietly(&mut self, insn: &Insn, change: impl Fn(u32) -> u32) -> Option<u32> {
        let view = View { cycle: 0, counters: &Counters::ZERO, time: 0, mip: 0 };
        let old = if insn.imm == MSTATUS { self.status } else { self.read(insn.imm, &view)? };
        if insn.writes_csr() && insn.imm == MSTATUS {
            let keeps_shadow = change(self.shadow_status) & SHADOW == self.shadow_status;
            self.status =
                Some(change(old)).filter(|new| keeps_shadow && (new ^ old) & !STATUS_MIE == 0)?;
        } else if insn.writes_csr() {
            self.write(insn.imm, change(old), &view);
        }
        Some(old)
    }

    /// What a log shows in a register that held `old` and to which `new` has just been written.
    pub fn after_write(&self, number: u32, (old, new): (u32, u32), view: &View) -> Option<u32> {
        match number {
            // A counter holds the value only once the instruction has retired.
            MCYCLE..=0xb1f | MCYCLEH..=0xb9f => Some(new),
            // A replay has no devices that could drive it.
            MIP => Some(old),
            _ => self.read(number, view),
        }
    }

    /// Writes the bits that can be written of a register that exists.
    pub fn write(&mut self, number: u32, value: u32, view: &View) {
        let index = (number & 31) as usize;
        match number {
            MSTATUS if self.has_user_mode() => {
                // Code that is meant for supervisor mode stays in machine mode.
                let previous = if value & MPP_SUPERVISOR != 0 { STATUS_MPP } else { 0 };
                self.status =
                    previous | value & (STATUS_MIE | STATUS_MPIE | STATUS_MPRV | STATUS_TW);
            }
            MSTATUS => self.status = STATUS_MPP | value & (STATUS_MIE | STATUS_MPIE),
            MCOUNTEREN if self.has_user_mode() => self.counteren = value,
            MSECCFG if self.has_user_mode() => self.seccfg = value & USEED,
            _ if pmp::REGISTERS.contains(&number) => self.pmp.write(number, |_| value),
            MIE => self.mie = value & PRIORITY.iter().fold(0, |all, bit| all | 1 << bit),
            MTVEC => self.mtvec = Some(value & !2),
            MCOUNTINHIBIT => self.keeping_counts(view, |csrs| csrs.inhibit = value & !2),
            0x323..=0x33f => self.keeping_counts(view, |csrs| {
                let known = value as usize <= Cause::ALL.len();
                csrs.events[index] = if known { value as u8 } else { 0 };
            }),
            MSCRATCH => self.scratch = value,
            MEPC => self.epc = value & if self.misa & 1 << (b'C' - b'A') != 0 { !1 } else { !3 },
            MCAUSE => self.cause = value,
            MTVAL => self.tval = value,
            MCYCLE..=0xb1f | MCYCLEH..=0xb9f => {
                let old = self.counter(index, view);
                let new = match number & 0x80 {
                    0 => old & !0xffff_ffff | u64::from(value),
                    _ => old & 0xffff_ffff | u64::from(value) << 32,
                };
                // The write replaces the increment of its own cycle or instruction.
                let own = index < FIRST_EVENT_COUNTER && self.is_running(index);
                self.set_counter(index, new.wrapping_sub(own.into()), view);
            }
            _ => {}
        }
    }

    /// The registers that decide what instructions do, by number.
    pub fn save(&self) -> Vec<(u32, u32)> {
        // `misa` comes first, since it says which bits the others have.
        let mut saved = vec![
            (MISA, self.misa),
            (MSTATUS, self.status | self.shadow_status & STATUS_FS),
            (MIE, self.mie),
            (MSCRATCH, self.scratch),
            (MEPC, self.epc),
            (MCAUSE, self.cause),
            (MTVAL, self.tval),
        ];
        saved.extend(self.mtvec.map(|mtvec| (MTVEC, mtvec)));
        saved.extend(self.has_mseccfg.then_some((MSECCFG, self.seccfg)));
        let PmpShape { entries, grain_bytes, tor } = self.pmp.shape();
        let shape = grain_bytes << 8 | u32::from(!tor) << 7 | u32::from(entries);
        saved.extend((entries > 0).then_some((SAVED_PMP, shape)));
        let others = [(MCOUNTEREN, self.counteren), (SAVED_MODE, self.is_user.into())];
        saved.extend(others.into_iter().filter(|it| it.1 != 0).chain(self.pmp.save()));
        saved
    }

    /// Undoes [`Self::save`].
    pub fn restore(&mut self, saved: &[(u32, u32)]) {
        let view = View { cycle: 0, counters: &Counters::default(), time: 0, mip: 0 };
        let find = |wanted| saved.iter().find(|it| it.0 == wanted).map(|it| it.1);
        // The recorded hart's modes and registers count, and not those of this core.
        self.misa = find(MISA).unwrap_or(self.misa);
        self.has_mseccfg = find(MSECCFG).is_some();
        self.is_user = find(SAVED_MODE).is_some();
        let shape = find(SAVED_PMP).unwrap_or(0);
        self.pmp = Pmp::new(PmpShape {
            entries: shape as u8 & 0x7f,
            grain_bytes: shape >> 8,
            tor: shape & 0x80 == 0,
        });
        saved.iter().for_each(|&(number, value)| self.write(number, value, &view));
        self.write_shadow_status(|_| find(MSTATUS).unwrap_or(0) | STATUS_MPP);
    }

    pub fn has_user_mode(&self) -> bool {
        self.misa & MISA_U != 0
    }

    /// Whether accesses of this kind have the rights of user mode.
    #[inline]
    pub fn is_user_for(&self, what: Permission) -> bool {
        let borrows = self.status & (STATUS_MPRV | STATUS_MPP) == STATUS_MPRV;
        self.is_user || borrows && what != Permission::Execute
    }

    /// Whether the PMP may refuse anything.
    #[inline]
    pub fn is_confined(&self) -> bool {
        self.is_user_for(Permission::Read) || self.pmp.has_locks
    }

    /// Asks the PMP, for each word of the access in turn.
    #[inline]
    pub fn permit(&self, address: u32, width: Width, what: Permission) -> Result<(), Exception> {
        if !self.is_confined() {
            return Ok(());
        }
        let second = (address & 3) + width.bytes() > 4;
        let parts = [Some(address), second.then(|| address.wrapping_add(4) & !3)];
        parts.into_iter().flatten().try_for_each(|address| {
            let answer = self.pmp.permit(address, what, self.is_user_for(what));
            answer.map_err(|entry| Exception::Refused { what, address, entry })
        })
    }

    /// Why the present mode may not execute the instruction, if it may not.
    #[inline]
    pub fn forbids(&self, insn: &Insn) -> Option<Illegal> {
        let number = insn.imm;
        match insn.class {
            _ if !self.is_user => None,
            Class::Mret => Some(Illegal::Privileged),
            Class::Wfi if self.status & STATUS_TW != 0 => Some(Illegal::Privileged),
            Class::Csr if number >> 8 & 3 == 3 => Some(Illegal::Privileged),
            Class::Csr if number == SEED && self.seccfg & USEED == 0 => Some(Illegal::Privileged),
            Class::Csr if number & !0x9f == CYCLE && self.counteren >> (number & 31) & 1 == 0 => {
                Some(Illegal::CounterDisabled)
            }
            _ => None,
        }
    }

    /// Applies a write to the shadow `mstatus`.
    pub fn write_shadow_status(&mut self, change: impl FnOnce(u32) -> u32) {
        self.shadow_status = change(self.shadow_status) & SHADOW;
    }

    /// Whether the guest has tried to switch floating point on.
    pub fn has_enabled_floats(&self) -> bool {
        self.shadow_status & STATUS_FS != 0
    }

    fn is_running(&self, index: usize) -> bool {
        self.inhibit >> index & 1 == 0
    }

    fn source(&self, index: usize, view: &View) -> u64 {
        match (index, self.events[index]) {
            _ if !self.is_running(index) => 0,
            (0, _) => view.cycle,
            (2, _) => view.counters.instructions(),
            (_, 0) => 0,
            (_, event) => view.counters.cause(Cause::ALL[usize::from(event) - 1]),
        }
    }

    fn counter(&self, index: usize, view: &View) -> u64 {
        self.counters[index].wrapping_add(self.source(index, view))
    }

    fn set_counter(&mut self, index: usize, value: u64, view: &View) {
        self.counters[index] = value.wrapping_sub(self.source(index, view));
    }

    /// Changes what is counted. The instruction that does it still counts in the old way.
    fn keeping_counts(&mut self, view: &View, change: impl FnOnce(&mut Self)) {
        let own =
            |csrs: &Self, index| u64::from(index < FIRST_EVENT_COUNTER && csrs.is_running(index));
        let counts: [u64; 32] =
            std::array::from_fn(|index| self.counter(index, view).wrapping_add(own(self, index)));
        change(self);
        for (index, count) in counts.into_iter().enumerate() {
            self.set_counter(index, count.wrapping_sub(own(self, index)), view);
        }
    }

    /// The bits of `mip` that interrupt the hart when set.
    pub fn enabled_interrupts(&self) -> u32 {
        if self.status & STATUS_MIE != 0 || self.is_user { self.mie } else { 0 }
    }

    /// The `mcause` of the interrupt to take, if any.
    pub fn interrupt(&self, mip: u32) -> Option<u32> {
        let due = mip & self.enabled_interrupts();
        PRIORITY.into_iter().find(|bit| due >> bit & 1 != 0).map(|bit| 1 << 31 | bit)
    }

    /// Enters a trap, and returns the handler's address.
    pub fn enter_trap(&mut self, pc: u32, cause: u32, value: u32) -> u32 {
        let enabled = if self.status & STATUS_MIE != 0 { STATUS_MPIE } else { 0 };
        let mode = if std::mem::take(&mut self.is_user) { 0 } else { STATUS_MPP };
        self.status = self.status & (STATUS_MPRV | STATUS_TW) | enabled | mode;
        self.shadow_status |= STATUS_MPP;
        (self.epc, self.cause, self.tval) = (pc, cause, value);
        let mtvec = self.mtvec.unwrap_or(0);
        let vectored = mtvec & 1 != 0 && cause >> 31 != 0;
        (mtvec & !3).wrapping_add(if vectored { cause << 2 } else { 0 })
    }

    /// The mode that an `mret` is meant to enter, if the hart lacks it.
    pub fn missing_mode(&self) -> Option<Lack> {
        match self.shadow_status & STATUS_MPP {
            MPP_SUPERVISOR => Some(Lack::SupervisorMode),
            0 if !self.has_user_mode() => Some(Lack::UserMode),
            _ => None,
        }
    }

    /// Whether MPRV is meant to lend loads and stores a user mode that the hart lacks.
    pub fn misses_user_rights(&self) -> bool {
        self.shadow_status & (STATUS_MPRV | STATUS_MPP) == STATUS_MPRV && !self.has_user_mode()
    }

    /// Does what `mret` does, and returns where it goes.
    pub fn leave_trap(&mut self) -> u32 {
        self.is_user = self.status & STATUS_MPP == 0;
        let enabled = if self.status & STATUS_MPIE != 0 { STATUS_MIE } else { 0 };
        let kept = STATUS_TW | if self.is_user { 0 } else { STATUS_MPRV };
        let least = if self.has_user_mode() { 0 } else { STATUS_MPP };
        self.status = self.status & kept | STATUS_MPIE | enabled | least;
        self.shadow_status |= STATUS_MPP;
        self.epc
    }
}
