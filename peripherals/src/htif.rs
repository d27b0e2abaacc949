//! The host-target interface, by which firmware for Spike ends a run.

use rvcost_isa_sim::{BusFault, Context, Device, Reply, Width};

/// Watches the 64-bit variable `tohost` for an exit: a high word of 0, and `code << 1 | 1` in the
/// low word. Attach it with `Bus::watch`.
///
/// Any other command is a store fault, since the guest would wait for its answer for ever.
#[derive(Clone, Debug)]
pub struct Htif {
    tohost: u32,
}

impl Htif {
    /// The length of its range of addresses.
    pub const SIZE: u32 = 8;

    /// An interface at `tohost`, the address of the symbol of that name.
    pub fn new(tohost: u32) -> Self {
        Self { tohost }
    }
}

fn load(cx: &dyn Context, address: u32) -> Result<u32, BusFault> {
    let mut bytes = [0; 4];
    cx.read(address, &mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

impl Device for Htif {
    fn read(&mut self, cx: &mut dyn Context, offset: u32, width: Width) -> Result<Reply, BusFault> {
        let mut bytes = [0; 4];
        cx.read(self.tohost.wrapping_add(offset), &mut bytes[..width.bytes() as usize])?;
        Ok(Reply::now(u32::from_le_bytes(bytes)))
    }

    fn write(
        &mut self,
        cx: &mut dyn Context,
        offset: u32,
        _: Width,
        _: u32,
    ) -> Result<Reply, BusFault> {
        let high_address = self.tohost.wrapping_add(4);
        let low = load(cx, self.tohost)?;
        // A 32-bit `tohost` at the very end of a memory has no high word.
        let high = load(cx, high_address).unwrap_or(0);
        // RV32 fills `tohost` with two stores, and half of a command can look like an exit.
        let half_written =
            offset < 4 && high == 0 && cx.upcoming_store(high_address).is_some_and(|to| to != 0);
        match (high, low) {
            _ if half_written => {}
            (0, 0) => {}
            (0, _) if low & 1 == 1 => cx.exit(low >> 1),
            _ => return Err(BusFault),
        }
        Ok(Reply::default())
    }
}
