//! Tells whether a guest polls what it loads, by two dry runs side by side: one with the value that
//! is there, and one with another.

use super::Machine;
use super::context::DeviceContext;
use crate::Width;
use crate::instruction::{Action, Class, Eval, ExecContext, Insn, decode, execute};
use crate::memory::Banks;

/// How many instructions may lie between the load and the branch.
const MAX_DISTANCE: usize = 64;
const SITES: usize = 32;
/// How often a site is trusted, before it is looked at again. Its callers may differ.
const TRUSTED_USES: u8 = 255;
const RA: usize = 1;

/// Loads that were found not to lead to a branch, so that a loop that prints makes few dry runs.
#[derive(Default)]
pub(crate) struct QuietSites([((u32, u32), u8); SITES]);

#[derive(Clone)]
struct DryRun<'a> {
    banks: &'a Banks,
    x: [u32; 32],
    /// Addresses and bytes, oldest first.
    stored: Vec<(u32, u8)>,
    /// What every later load from a device gives.
    status: u32,
}

impl DeviceContext<'_> {
    /// See [`Context::branches_on`](crate::Context::branches_on).
    pub(super) fn leads_to_branch(&mut self, value: u32, bits: u32) -> bool {
        let site = (self.insn.pc, self.registers[RA]);
        let index = ((site.0 ^ site.1) >> 1) as usize % SITES;
        let (known, uses) = &mut self.requests.quiet_sites.0[index];
        if *known == site && *uses > 0 {
            *uses -= 1;
            return false;
        }
        let diverges = self.diverges(value, bits).is_some();
        self.requests.quiet_sites.0[index] = (site, if diverges { 0 } else { TRUSTED_USES });
        diverges
    }

    fn diverges(&self, value: u32, bits: u32) -> Option<()> {
        let x = std::array::from_fn(|index| self.registers[index]);
        let mut plain = DryRun { banks: self.banks, x, stored: Vec::new(), status: value };
        let mut flipped = DryRun { status: value ^ bits, ..plain.clone() };
        let mut pc = plain.step(self.insn)?;
        flipped.step(self.insn)?;
        flipped.status = value;
        for _ in 0..MAX_DISTANCE {
            if plain.x == flipped.x && plain.stored == flipped.stored {
                return None;
            }
            let insn = decode(self.banks.fetch(pc).ok()?, pc, self.isa).ok()?;
            pc = plain.step(&insn)?;
            if flipped.step(&insn)? != pc {
                return Some(());
            }
        }
        None
    }
}

impl Machine {
    /// Whether the hart would take another path before it next waits or makes this load, if memory
    /// already held these bytes.
    pub(super) fn polls_for(&self, load: &Insn, result: Vec<(u32, u8)>) -> bool {
        let banks = &self.guest.bus.banks;
        let mut early = DryRun { banks, x: self.registers(), stored: Vec::new(), status: 0 };
        let (count, mut insn) = (result.len(), *load);
        let mut late = DryRun { stored: result, ..early.clone() };
        let (address, mut is_repeated) = (self.guest.get(load.rs1), false);
        let mut diverges = || {
            for _ in 0..MAX_DISTANCE {
                let pc = early.step(&insn)?;
                if late.step(&insn)? != pc {
                    return Some(());
                }
                insn = decode(banks.fetch(pc).ok()?, pc, self.isa).ok()?;
                let is_again = pc == load.pc && early.register(load.rs1) == address;
                if !is_repeated && (is_again || insn.class == Class::Fence) {
                    is_repeated = true;
                    late.stored.drain(..count);
                }
            }
            None
        };
        diverges().is_some()
    }
}

impl DryRun<'_> {
    /// The next pc.
    fn step(&mut self, insn: &Insn) -> Option<u32> {
        match insn.sequence() {
            Some(all) => all.steps(insn.pc).try_fold(0, |_, it| execute(self, &it).ok()),
            None => execute(self, insn).ok(),
        }
    }
}

impl ExecContext for DryRun<'_> {
    type Error = ();

    fn register(&self, index: u8) -> u32 {
        self.x.get(usize::from(index)).copied().unwrap_or(0)
    }

    fn set_register(&mut self, index: u8, value: u32) {
        if let 1..32 = index {
            self.x[usize::from(index)] = value;
        }
    }

    fn jump(&mut self, _: u32) -> Result<(), ()> {
        Ok(())
    }

    fn load(&mut self, _: &Insn, address: u32, width: Width) -> Result<u32, ()> {
        let Some(bank) = self.banks.find(address) else { return Ok(self.status & width.mask()) };
        let mut bytes = bank.load(address, width).ok_or(())?.to_le_bytes();
        for &(at, byte) in &self.stored {
            if at.wrapping_sub(address) < width.bytes() {
                bytes[at.wrapping_sub(address) as usize] = byte;
            }
        }
        Ok(u32::from_le_bytes(bytes))
    }

    fn store(&mut self, _: &Insn, address: u32, width: Width, value: u32) -> Result<(), ()> {
        let addresses = (0..width.bytes()).map(|offset| address.wrapping_add(offset));
        self.stored.extend(addresses.zip(value.to_le_bytes()));
        Ok(())
    }

    /// A driver may leave a critical section before it looks at the value.
    fn csr(&mut self, _: &Insn, _: u32, _: Eval) -> Result<u32, ()> {
        Ok(0)
    }

    fn trap_return(&mut self) -> Result<u32, ()> {
        Err(())
    }

    fn system(&mut self, insn: &Insn, _: u32, _: u32) -> Result<Option<u32>, ()> {
        matches!(insn.spec().action, Action::Fence).then_some(None).ok_or(())
    }
}
