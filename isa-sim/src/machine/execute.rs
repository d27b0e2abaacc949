//! The stepper's side of the executor: memory, devices, CSRs and the host.

use super::HostCall::{Ecall, Semihosting};
use super::Machine;
use super::context::DeviceContext;
use super::transfers::Work;
use crate::bus::Slot;
use crate::csr::{self, View};
use crate::instruction::{
    Action, CUSTOM_OPCODES, Class, Eval, ExecContext, Insn, execute, unsupported,
};
use crate::memory::WATCHED;
use crate::timing::Facts;
use crate::timing::cache::Access;
use crate::timing::core::Misaligned;
use crate::{
    BusFault, Context, Cycle, Device, Encoding, Exception, Ext, Illegal, InputKind, Permission,
    Provenance, Reply, Unit, Width, pmp,
};

/// Why an instruction did not complete. It has then changed nothing.
pub(super) enum Abort {
    Exception(Exception),
    /// It would look outside the machine at this cycle, which is past the horizon.
    Horizon(Cycle),
}

impl From<Exception> for Abort {
    fn from(exception: Exception) -> Self {
        Self::Exception(exception)
    }
}

fn illegal(insn: &Insn, why: Illegal) -> Abort {
    Exception::Illegal { word: insn.word, why }.into()
}

/// The machine while it executes one instruction, and what timing must know of that.
struct Step<'a> {
    machine: &'a mut Machine,
    facts: &'a mut Facts,
}

impl ExecContext for Step<'_> {
    type Error = Abort;

    fn register(&self, index: u8) -> u32 {
        self.machine.guest.get(index)
    }

    fn set_register(&mut self, index: u8, value: u32) {
        self.machine.guest.set(index, value);
    }

    fn jump(&mut self, target: u32) -> Result<(), Abort> {
        if !self.machine.can_jump_to(target) {
            return Err(Exception::FetchMisaligned { target }.into());
        }
        self.facts.taken = true;
        Ok(())
    }

    fn load(&mut self, insn: &Insn, address: u32, width: Width) -> Result<u32, Abort> {
        self.machine.load(insn, address, width, self.facts)
    }

    fn store(&mut self, insn: &Insn, address: u32, width: Width, value: u32) -> Result<(), Abort> {
        self.machine.store(insn, address, width, value, self.facts)
    }

    fn csr(&mut self, insn: &Insn, operand: u32, eval: Eval) -> Result<u32, Abort> {
        self.machine.access_csr(insn, operand, eval, self.facts)
    }

    fn trap_return(&mut self) -> Result<u32, Abort> {
        let (pc, machine) = (self.machine.hart.pc, &mut *self.machine);
        if let Some(lack) = machine.guest.csrs.missing_mode() {
            machine.note_lack(lack, pc);
        }
        let next = machine.guest.csrs.leave_trap();
        machine.update_domain(pc);
        if machine.guest.csrs.is_user {
            machine.timing.usage.protect();
        }
        Ok(next)
    }

    fn system(&mut self, insn: &Insn, a: u32, b: u32) -> Result<Option<u32>, Abort> {
        self.machine.execute_system(insn, a, b, self.facts)
    }
}

impl Machine {
    /// The vendors' extensions that the ISA lists and that may lie on the opcode custom-`index`,
    /// if a co-processor has taken an instruction there. It may have been meant for one of them.
    pub fn shadowed_extensions(&self, index: usize) -> Vec<&'static str> {
        match CUSTOM_OPCODES.get(index) {
            Some(&opcode) if self.timing.usage.has_custom(index) => {
                self.isa.listed().vendors_on(opcode).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Applies the instruction, notes what timing needs, and returns the next pc.
    pub(super) fn execute(&mut self, insn: &Insn, facts: &mut Facts) -> Result<u32, Abort> {
        if let Some(why) = self.guest.csrs.forbids(insn) {
            return Err(illegal(insn, why));
        }
        let (a, b) = (self.guest.get(insn.rs1), self.guest.get(insn.rs2));
        facts.latency = self.timing.core.latency(insn, a, insn.second_operand(b));
        execute(&mut Step { machine: self, facts }, insn)
    }

    /// See [`ExecContext::system`].
    fn execute_system(
        &mut self,
        insn: &Insn,
        a: u32,
        b: u32,
        facts: &mut Facts,
    ) -> Result<Option<u32>, Abort> {
        match insn.spec().action {
            Action::Amo(eval) => return self.amo(insn, a, b, eval, facts).map(Some),
            Action::LoadReserved if a & 3 != 0 => Err(Exception::LoadMisaligned { address: a })?,
            Action::LoadReserved => {
                let value = self.load(insn, a, Width::Word, facts)?;
                self.guest.reservation = Some(a);
                return Ok(Some(value));
            }
            Action::StoreConditional => return self.store_conditional(insn, a, b, facts).map(Some),
            Action::Fence => facts.hold = self.timing.port.idle_at().saturating_sub(self.now),
            Action::Ecall if self.call_host(insn, Ecall, self.retirement(insn, facts)) => {}
            Action::Ebreak if self.call_host(insn, Semihosting, self.retirement(insn, facts)) => {}
            Action::Ecall => Err(Exception::Ecall)?,
            Action::Ebreak => Err(Exception::Breakpoint)?,
            // The command is sent, and rd written, once its time is known.
            Action::Custom => {
                self.check_command(insn).map_err(|why| illegal(insn, why))?;
                facts.hold = self.timing.port.room_at().saturating_sub(self.now);
            }
            Action::Defined => {
                return Ok(Some(self.timing.core.custom.result(insn, |it| self.guest.get(it))));
            }
            // `fence.i` and `wfi` take effect once they have retired.
            _ => {}
        }
        Ok(None)
    }

    /// Refuses a custom instruction that no co-processor takes in this form.
    fn check_command(&self, insn: &Insn) -> Result<(), Illegal> {
        let encoding =
            self.guest.bus.coprocessors[insn.custom_index()].as_ref().map(|it| it.encoding());
        let named = [7, 15, 20].map(|at| (insn.word >> at & 31) as u8);
        let xs2_alone = insn.word >> 12 & 3 == 1;
        match encoding {
            None if self.due(super::step::recorded_command).is_some() => Ok(()),
            Some(Encoding::Strict) if named != [insn.rd, insn.rs1, insn.rs2] => {
                Err(Illegal::NotRocc)
            }
            Some(encoding) if encoding == Encoding::RType || !xs2_alone => Ok(()),
            _ => Err(unsupported::attribute(insn.word, self.isa, Illegal::Unclaimed)),
        }
    }

    pub(crate) fn can_jump_to(&self, target: u32) -> bool {
        target & 2 == 0 || self.isa.has(Ext::C)
    }

    /// When the instruction retires, if nothing holds it up from here on.
    pub(super) fn retirement(&self, insn: &Insn, facts: &Facts) -> Cycle {
        match self.starts_the_clock() || self.is_in_assumed_call() {
            true => self.now,
            false => self.now + self.timing.pipeline.preview(insn, facts).0,
        }
    }

    fn check_alignment(&self, address: u32, width: Width, facts: &mut Facts) -> bool {
        facts.split = (address & 3) + width.bytes() > 4;
        address.is_multiple_of(width.bytes()) || self.timing.core.misaligned == Misaligned::Split
    }

    /// Notes what an access to memory means for timing.
    fn time_access(&mut self, address: u32, width: Width, write: bool, facts: &mut Facts) {
        if self.is_in_assumed_call() {
            return;
        }
        let (banks, tables) = (&mut self.guest.bus.banks, &mut self.guest.tables);
        let last = address.wrapping_add(width.bytes() - 1);
        for part in [Some(address), facts.split.then_some(last)].into_iter().flatten() {
            facts.data_wait += u32::from(banks.wait_states(part));
            let (line, dcache) = (tables.dcache.line(part), &mut tables.dcache);
            if write && tables.writes_around && !dcache.hit(line, false) {
                return tables.stores.record_miss();
            }
            if !dcache.hit(line, write) {
                facts.access = tables.fill_data(line, write, banks);
            }
        }
        facts.overlaps = tables.stores.overlaps(address, width);
        if write {
            tables.stores.record(address, width);
        }
    }

    /// Whether each of the two instructions after a load is a load that issues without a wait.
    pub(crate) fn next_loads(&mut self, load: &Insn) -> [bool; 2] {
        let free =
            |pc, rd| self.fetch(pc).ok().filter(|next: &Insn| !next.reads(rd) && next.rd != rd);
        let Some(first) = free(load.fall_through(), load.rd) else { return [false; 2] };
        let is_load = first.class == Class::Load;
        let second = free(first.fall_through(), if is_load { first.rd } else { u8::MAX });
        [is_load, second.is_some_and(|second| second.class == Class::Load)]
    }

    fn load(
        &mut self,
        insn: &Insn,
        address: u32,
        width: Width,
        facts: &mut Facts,
    ) -> Result<u32, Abort> {
        if !self.check_alignment(address, width, facts) {
            return Err(Exception::LoadMisaligned { address }.into());
        }
        self.guest.csrs.permit(address, width, Permission::Read)?;
        let mut bytes = [0; 4];
        let banks = &self.guest.bus.banks;
        if banks
            .find(address)
            .and_then(|_| banks.read(address, &mut bytes[..width as usize]))
            .is_some()
        {
            self.time_access(address, width, false, facts);
            if facts.overlaps != 0 {
                facts.next_loads = self.next_loads(insn);
            }
            return Ok(u32::from_le_bytes(bytes));
        }
        let read = |device: &mut dyn Device, cx: &mut dyn Context, at| device.read(cx, at, width);
        let reply = self.access_device(insn, address, width, facts, read)?;
        Ok(reply.ok_or(Exception::LoadFault { address })? & width.mask())
    }

    fn store(
        &mut self,
        insn: &Insn,
        address: u32,
        width: Width,
        value: u32,
        facts: &mut Facts,
    ) -> Result<(), Abort> {
        if !self.check_alignment(address, width, facts) {
            return Err(Exception::StoreMisaligned { address }.into());
        }
        self.guest.csrs.permit(address, width, Permission::Write)?;
        let value = value & width.mask();
        let write =
            |device: &mut dyn Device, cx: &mut dyn Context, at| device.write(cx, at, width, value);
        let bytes = &value.to_le_bytes()[..width as usize];
        let Some(tags) = self.guest.bus.banks.write(address, bytes, true) else {
            let reply = self.access_device(insn, address, width, facts, write)?;
            return Ok(reply.map(drop).ok_or(Exception::StoreFault { address })?);
        };
        self.time_access(address, width, true, facts);
        if tags & WATCHED != 0
            && address.is_multiple_of(width.bytes())
            && let Some(slot) = self.guest.bus.slot_at(address, true)
        {
            // The store has happened, and stays even if the device that snoops it faults.
            self.call_device(slot, address, insn, self.retirement(insn, facts), write)
                .map_err(|BusFault| Exception::StoreFault { address })?;
            self.note_input(InputKind::Aside, 1);
        }
        Ok(())
    }

    /// The device's answer, or `None` if there is none.
    fn access_device(
        &mut self,
        insn: &Insn,
        address: u32,
        width: Width,
        facts: &mut Facts,
        access: impl FnOnce(&mut dyn Device, &mut dyn Context, u32) -> Result<Reply, BusFault>,
    ) -> Result<Option<u32>, Abort> {
        let recorded = self.replayed(|kind| match kind {
            InputKind::Device { address: at, reply } if at == address => Some(reply),
            _ => None,
        });
        if let Some(reply) = recorded {
            (facts.access, facts.data_wait) = (Access::Uncached, reply.wait_cycles);
            return Ok(Some(reply.value));
        }
        let bus = &self.guest.bus;
        let reachable = address.is_multiple_of(width.bytes()) && bus.banks.find(address).is_none();
        let Some(slot) = bus.slot_at(address, false).filter(|_| reachable) else {
            return Ok(None);
        };
        let at = self.retirement(insn, facts);
        if at >= self.schedule.horizon && bus.is_remote(slot) {
            return Err(Abort::Horizon(at));
        }
        let Ok(reply) = self.call_device(slot, address, insn, at, access) else {
            self.note_input(InputKind::Aside, 0);
            return Ok(None);
        };
        self.note_input(InputKind::Device { address, reply }, 0);
        (facts.access, facts.data_wait) = (Access::Uncached, reply.wait_cycles);
        Ok(Some(reply.value))
    }

    fn call_device(
        &mut self,
        slot: usize,
        address: u32,
        insn: &Insn,
        now: Cycle,
        access: impl FnOnce(&mut dyn Device, &mut dyn Context, u32) -> Result<Reply, BusFault>,
    ) -> Result<Reply, BusFault> {
        // The device may write the reserved word.
        (self.guest.reservation, self.schedule.deadline) = (None, 0);
        let bus = &mut self.guest.bus;
        let interrupts = bus.before_access(slot, now);
        let (index, slot) = (slot, &mut bus.slots[slot]);
        let unit = Unit::Device(slot.base);
        let works_alone = !slot.watcher && !slot.device.is_remote();
        let mut context = DeviceContext {
            now,
            banks: &mut bus.banks,
            requests: &mut self.io.requests,
            registers: &self.guest.registers,
            insn,
            isa: self.isa,
            unit: works_alone.then_some(unit),
        };
        let reply = access(slot.device.as_mut(), &mut context, address - slot.base);
        drop(context);
        let transfers = &mut self.io.requests.transfers;
        if works_alone && !transfers.is_idle() {
            // Only its interrupt tells how long a device works. A register may tell the guest
            // sooner, and an access that moves the interrupt may have cancelled the work.
            let after = slot.interrupts();
            if insn.class == Class::Load || after != interrupts {
                transfers.cut_short(unit);
            }
            let scheduled = after.into_iter().zip(interrupts).filter(|(new, old)| new != old);
            let done = scheduled.filter_map(|it| it.0).min();
            let goes_on = reply.is_ok() && self.io.requests.exit.is_none();
            let done = done.filter(|&at| goes_on && at > now && at < super::END_OF_TIME);
            transfers.close(Work { unit, pc: insn.pc, until: done.map_or(0, |at| at - 1) });
            self.finish_transfers(self.now);
        }
        let Slot { base, watcher, .. } = self.guest.bus.slots[index];
        self.note_call((!watcher).then_some(unit), |bus| match watcher {
            true => Provenance::HOST,
            false => bus.slots[index].device.provenance(address - base),
        });
        reply
    }

    /// The word of writable memory that an atomic instruction works on.
    fn atomic_word(&self, address: u32) -> Result<u32, Exception> {
        if address & 3 != 0 {
            return Err(Exception::StoreMisaligned { address });
        }
        // No entry allows a write and not a read.
        self.guest.csrs.permit(address, Width::Word, Permission::Write)?;
        let bank = self.guest.bus.banks.find(address).filter(|bank| bank.memory.writable);
        let word = bank.and_then(|bank| bank.load(address, Width::Word));
        word.ok_or(Exception::StoreFault { address })
    }

    fn amo(
        &mut self,
        insn: &Insn,
        address: u32,
        b: u32,
        eval: Eval,
        facts: &mut Facts,
    ) -> Result<u32, Abort> {
        if address & 3 == 0 && self.guest.bus.banks.find(address).is_none() {
            self.guest.csrs.permit(address, Width::Word, Permission::Write)?;
            let change = |device: &mut dyn Device, cx: &mut dyn Context, at| {
                device.takes_atomics().then_some(()).ok_or(BusFault)?;
                let old = device.read(cx, at, Width::Word)?;
                device.write(cx, at, Width::Word, eval(old.value, b)).map(|_| old)
            };
            let old = self.access_device(insn, address, Width::Word, facts, change)?;
            let old = old.ok_or(Exception::StoreFault { address })?;
            self.probes.operations.iter_mut().for_each(|it| it.stored_to_device = eval(old, b));
            return Ok(old);
        }
        let old = self.atomic_word(address)?;
        self.store(insn, address, Width::Word, eval(old, b), facts)?;
        Ok(old)
    }

    fn store_conditional(
        &mut self,
        insn: &Insn,
        address: u32,
        value: u32,
        facts: &mut Facts,
    ) -> Result<u32, Abort> {
        self.atomic_word(address)?;
        let reserved = self.guest.reservation.take() == Some(address);
        if reserved {
            self.store(insn, address, Width::Word, value, facts)?;
        }
        Ok((!reserved).into())
    }

    /// `time` and `mip`, as far as this CSR shows them. Each asks every device.
    pub(super) fn ask_devices(&self, number: u32, cycle: Cycle) -> (u64, u32) {
        let (bus, is_time) = (&self.guest.bus, matches!(number, csr::TIME | csr::TIMEH));
        let time = is_time.then(|| bus.time(cycle)).flatten().unwrap_or(cycle);
        (time, if number == csr::MIP { bus.pending(u32::MAX, cycle) } else { 0 })
    }

    fn access_csr(
        &mut self,
        insn: &Insn,
        operand: u32,
        eval: Eval,
        facts: &Facts,
    ) -> Result<u32, Abort> {
        let number = insn.imm;
        let cycle = self.retirement(insn, facts);
        if number == csr::SEED {
            return match insn.writes_csr() {
                true => Ok(self.read_seed(cycle)),
                false => Err(illegal(insn, Illegal::SeedNotWritten)),
            };
        }
        if unsupported::clears_fcsr(insn.word) && self.guest.csrs.has_enabled_floats() {
            return Ok(0);
        }
        if number == csr::MIP && cycle >= self.schedule.horizon && self.schedule.remote_lines != 0 {
            return Err(Abort::Horizon(cycle));
        }
        if csr::is_counting(number) {
            self.sync_counters();
        }
        let (time, mip) = self.ask_devices(number, cycle);
        let view = View { cycle, counters: &self.counters, time, mip };
        let missing = || {
            let why = unsupported::csr(number).map_or(Illegal::NoSuchCsr, Illegal::Unsupported);
            unsupported::attribute(insn.word, self.isa, why)
        };
        let old = self.guest.csrs.read(number, &view).ok_or_else(|| illegal(insn, missing()))?;
        if insn.writes_csr() && csr::is_read_only(number) {
            return Err(illegal(insn, Illegal::ReadOnlyCsr));
        }
        let old = self.journaled_csr(number, old);
        self.timing.usage.change_csr(insn, old, |old| eval(old, operand));
        if insn.writes_csr() {
            let view = View { cycle, counters: &self.counters, time, mip };

            let new = eval(old, operand);
            let is_pmp = pmp::REGISTERS.contains(&number);
            match is_pmp {
                true => self.guest.csrs.pmp.write(number, |held| eval(held, operand)),
                false => self.guest.csrs.write(number, new, &view),
            }
            if let Some(operations) = &mut self.probes.operations {
                operations.written_csr = self.guest.csrs.after_write(number, (old, new), &view);
            }
            if number == csr::MSTATUS {
                self.guest.csrs.write_shadow_status(|status| eval(status, operand));
                self.update_domain(insn.pc);
                if self.guest.csrs.misses_user_rights() {
                    self.note_lack(crate::Lack::UserRights, insn.pc);
                }
            } else if is_pmp {
                self.change_pmp(insn.pc);
            }
            self.schedule.deadline = 0;
        }
        Ok(old)
    }
}
