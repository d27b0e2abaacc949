//! Proves that a guest is in a loop that changes nothing, by a dry run on a copy of the hart.
//!
//! Devices act only when they are accessed. So a hart that comes back to the same state without
//! having changed one will do so for ever, unless a new interrupt can reach it. If only a message
//! can end the loop, by its interrupt or through a status register, the guest is polling.

use super::Machine;
use crate::csr::{self, Csrs, View};
use crate::instruction::{Action, Eval, ExecContext, Insn, execute};
use crate::{Cycle, Demand, Permission, Stuck, Width};

/// The longest loop that is recognised, in instructions.
const LONGEST_LOOP: usize = 512;
/// Dry runs are made in these cycles: the first, then ever more rarely, then at a fixed interval.
pub(super) const FIRST_CHECK: Cycle = 1 << 12;
const CHECK_INTERVAL: Cycle = 1 << 22;

/// A copy of the hart, which reads the machine's memory and keeps its stores to itself.
struct DryRun<'a> {
    machine: &'a Machine,
    pc: u32,
    x: [u32; 256],
    csrs: Csrs,
    /// The bytes that differ from memory.
    stored: Vec<(u32, u8)>,
    /// A filter: a bit for the hash of each word that it has stored to.
    dirty: [u64; 16],
    reads_remote: bool,
    reads_input: bool,
}

impl Machine {
    /// Makes a dry run if one is due. When that is depends only on simulated time.
    pub(super) fn check_progress(&mut self) -> Result<(), Stuck> {
        if self.now < self.watchdog.next_check {
            return Ok(());
        }
        self.watchdog.next_check = self.now + self.now.min(CHECK_INTERVAL);
        // A replay ends where its recording did, and a result that is on its way may end a loop.
        if self.is_replaying() || self.io.requests.transfers.has_writes() {
            Ok(())
        } else {
            self.dry_run().map_or(Ok(()), Err)
        }
    }

    /// Whether the guest polls for input that has ended, or has its interrupt enabled.
    pub fn awaits_ended_input(&self) -> bool {
        let Demand::Ended { interrupts } = self.guest.bus.demand() else { return false };
        let mut copy = DryRun::new(self);
        (0..LONGEST_LOOP).try_for_each(|_| copy.run(&copy.fetch()?));
        copy.reads_input || interrupts && self.guest.bus.input_lines() & self.guest.csrs.mie != 0
    }

    /// Whether the hart is in a loop that only an interrupt could end.
    pub(super) fn spins(&self) -> bool {
        let mut copy = DryRun::new(self);
        let mut steps = std::iter::from_fn(|| {
            copy.run(&copy.fetch()?)?;
            Some(copy.is_back() && !copy.reads_remote && !copy.reads_input)
        });
        steps.by_ref().take(LONGEST_LOOP).any(|is_back| is_back)
    }

    fn dry_run(&mut self) -> Option<Stuck> {
        let mut copy = DryRun::new(self);
        let pending = self.guest.bus.pending(!self.schedule.remote_lines, self.now);
        let mut verdict = Stuck::Loop { pc: self.hart.pc };
        let mut enabled = 0;
        for _ in 0..LONGEST_LOOP {
            enabled |= copy.csrs.enabled_interrupts();
            if let Some(cause) = copy.csrs.interrupt(pending) {
                copy.pc = copy.csrs.enter_trap(copy.pc, cause, 0);
                verdict = Stuck::InterruptStorm { line: cause & 31, handler: copy.pc };
            }
            let insn = copy.fetch()?;
            if self.io.requests.stops.counts_calls_at(insn.pc) {
                return None;
            }
            if matches!((insn.spec().action, verdict), (Action::Wfi, Stuck::Loop { .. })) {
                verdict = Stuck::Sleep { pc: insn.pc };
            }
            copy.run(&insn)?;
            if copy.is_back() {
                let lines = enabled & !pending;
                if !copy.reads_remote && !self.can_be_woken(lines) {
                    return Some(verdict);
                }
                let spins = match verdict {
                    Stuck::Sleep { .. } => self.guest.csrs.mie & pending != 0,
                    other => matches!(other, Stuck::Loop { .. }),
                };
                self.schedule.polls = spins && !self.guest.bus.will_interrupt_locally(lines);
                return None;
            }
        }
        None
    }
}

/// The instruction may trap, or has an effect outside the copy, so the dry run proves nothing.
struct Inconclusive;

impl<'a> DryRun<'a> {
    fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            pc: machine.hart.pc,
            x: machine.guest.registers,
            csrs: machine.guest.csrs.clone(),
            stored: Vec::new(),
            dirty: [0; 16],
            reads_remote: false,
            reads_input: false,
        }
    }

    /// Whether it is in the machine's state again.
    fn is_back(&self) -> bool {
        self.pc == self.machine.hart.pc
            && self.stored.is_empty()
            && self.x[..32] == self.machine.guest.registers[..32]
            && self.csrs == self.machine.guest.csrs
    }

    fn may_have_stored(&self, address: u32) -> bool {
        self.dirty[(address >> 8) as usize % 16] >> (address >> 2 & 63) & 1 != 0
    }

    #[inline(always)]
    fn fetch(&self) -> Option<Insn> {
        let (machine, pc) = (self.machine, self.pc);
        if self.csrs.is_confined() {
            machine.permit_fetch(&self.csrs, pc).ok()?;
        }
        let word = machine.guest.bus.banks.fetch(pc).ok()?;
        let is_intact = !(self.may_have_stored(pc) || self.may_have_stored(pc.wrapping_add(3)))
            || self.stored.iter().all(|&(at, _)| at.wrapping_sub(pc) >= 4);
        let insn = machine.decode(word, pc).ok()?.get();
        (is_intact && self.csrs.forbids(&insn).is_none()).then_some(insn)
    }

    fn run(&mut self, insn: &Insn) -> Option<()> {
        match insn.sequence() {
            Some(all) => all.steps(insn.pc).try_for_each(|it| self.step(&it)),
            None => self.step(insn),
        }
    }

    fn step(&mut self, insn: &Insn) -> Option<()> {
        self.pc = execute(self, insn).ok()?;
        Some(())
    }
}

impl ExecContext for DryRun<'_> {
    type Error = Inconclusive;

    fn register(&self, index: u8) -> u32 {
        self.x[usize::from(index)]
    }

    fn set_register(&mut self, index: u8, value: u32) {
        self.x[usize::from(index)] = if index == 0 { 0 } else { value };
    }

    fn jump(&mut self, target: u32) -> Result<(), Inconclusive> {
        self.machine.can_jump_to(target).then_some(()).ok_or(Inconclusive)
    }

    fn load(&mut self, _: &Insn, address: u32, width: Width) -> Result<u32, Inconclusive> {
        self.csrs.permit(address, width, Permission::Read).or(Err(Inconclusive))?;
        let bus = &self.machine.guest.bus;
        let Some(bank) = bus.banks.find(address) else {
            let (value, is_remote) = bus.steady_read(address, width).ok_or(Inconclusive)?;
            self.reads_remote |= is_remote;
            self.reads_input |= bus.takes_input_at(address);
            return Ok(value);
        };
        let mut bytes = bank.load(address, width).ok_or(Inconclusive)?.to_le_bytes();
        for &(at, byte) in if self.may_have_stored(address) { &self.stored[..] } else { &[] } {
            if at.wrapping_sub(address) < width.bytes() {
                bytes[(at - address) as usize] = byte;
            }
        }
        Ok(u32::from_le_bytes(bytes))
    }

    fn store(
        &mut self,
        _: &Insn,
        address: u32,
        width: Width,
        value: u32,
    ) -> Result<(), Inconclusive> {
        self.csrs.permit(address, width, Permission::Write).or(Err(Inconclusive))?;
        let bus = &self.machine.guest.bus;
        let bank = bus.banks.find(address).filter(|bank| bank.memory.writable);
        let old = bank.and_then(|bank| bank.load(address, width));
        let old = old.filter(|_| bus.slot_at(address, true).is_none()).ok_or(Inconclusive)?;
        if self.may_have_stored(address) {
            self.stored.retain(|&(at, _)| at.wrapping_sub(address) >= width.bytes());
        }
        self.dirty[(address >> 8) as usize % 16] |= 1 << (address >> 2 & 63);
        let bytes = (0..width.bytes()).zip(value.to_le_bytes()).zip(old.to_le_bytes());
        let changed = bytes.filter(|((_, new), old)| new != old);
        self.stored.extend(changed.map(|((offset, new), _)| (address + offset, new)));
        Ok(())
    }

    fn csr(&mut self, insn: &Insn, operand: u32, eval: Eval) -> Result<u32, Inconclusive> {
        // Counters and `mip` change by themselves.
        let is_steady =
            matches!(insn.imm, csr::MSTATUS | csr::MIE | csr::MTVEC | csr::MSCRATCH..=csr::MTVAL);
        let view =
            View { cycle: self.machine.now, counters: &self.machine.counters, time: 0, mip: 0 };
        let old = self.csrs.read(insn.imm, &view).filter(|_| is_steady).ok_or(Inconclusive)?;
        if insn.writes_csr() {
            self.csrs.write(insn.imm, eval(old, operand), &view);
        }
        Ok(old)
    }

    fn trap_return(&mut self) -> Result<u32, Inconclusive> {
        Ok(self.csrs.leave_trap())
    }

    fn system(&mut self, insn: &Insn, _: u32, _: u32) -> Result<Option<u32>, Inconclusive> {
        match insn.spec().action {
            Action::Fence | Action::FenceI | Action::Wfi => Ok(None),
            Action::Defined => {
                Ok(Some(self.machine.custom_opcodes().result(insn, |it| self.register(it))))
            }
            _ => Err(Inconclusive),
        }
    }
}
