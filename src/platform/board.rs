//! Builds one node's bus: `virt`'s devices around the image's memory.

use rvcost_isa_sim::{Bus, Device, DeviceId, Line, Memory};
use rvcost_peripherals::{Clint, Finisher, LinkPort, Puf, Trng, Uart};

use super::memory::{fitted, memories_for};
use crate::Setup;
use crate::error::{Error, Result};
use crate::setup::Member;

/// A device's place on `virt`.
pub(crate) struct Socket {
    pub name: &'static str,
    pub base: u32,
    pub summary: &'static str,
    size: u32,
    lines: &'static [Line],
}

const FINISHER: Socket = Socket {
    name: "finisher",
    base: 0x10_0000,
    summary: "ends the run: 0x5555 passes, code << 16 | 0x3333 fails",
    size: Finisher::SIZE,
    lines: &[],
};
const CLINT: Socket = Socket {
    name: "CLINT",
    base: 0x200_0000,
    summary: "the timer and the software interrupt",
    size: Clint::SIZE,
    lines: &[Line::Software, Line::Timer],
};
const TRNG: Socket = Socket {
    name: "TRNG",
    base: 0x400_0000,
    summary: "random words from the seed, with a latency per request",
    size: Trng::SIZE,
    lines: &[],
};
const PUF: Socket = Socket {
    name: "PUF",
    base: 0x400_1000,
    summary: "a 32-byte response to an 8-byte challenge, different on each chip",
    size: Puf::SIZE,
    lines: &[],
};
const LINK: Socket = Socket {
    name: "link",
    base: 0x400_2000,
    summary: "messages to and from the other parties",
    size: LinkPort::SIZE,
    lines: &[Line::External],
};
/// On QEMU its interrupt passes through a PLIC, which we lack; so it has no line.
const UART: Socket = Socket {
    name: "UART",
    base: 0x1000_0000,
    summary: "a 16550; what it sends is the guest's output",
    size: Uart::SIZE,
    lines: &[],
};

/// In address order.
pub(crate) const DEVICES: [Socket; 6] = [FINISHER, CLINT, TRNG, PUF, LINK, UART];

/// A bus with the firmware loaded.
pub(crate) struct Board {
    pub bus: Bus,
    pub link: DeviceId,
}

impl Board {
    /// The board of `member`, whose link address is `address`.
    pub(crate) fn new(setup: &Setup, member: &Member, address: u32) -> Result<Self> {
        let (file, image) = (&setup.platform.file, &member.image);
        let (trng, puf) = setup.platform.secrets(member);
        let clint = Clint::new(&file.clint, setup.clock.hertz()).map_err(Error::new)?;
        let port = LinkPort::new(&file.link, address).map_err(Error::new)?;

        let memories = match &setup.platform.memories[..] {
            declared @ [_, ..] if member.under_test => fitted(declared, image)?,
            _ => memories_for(image),
        };
        let mut bus = Bus::new(memories).map_err(Error::new)?;
        FINISHER.plug(&mut bus, Finisher::new())?;
        CLINT.plug(&mut bus, clint)?;
        TRNG.plug(&mut bus, Trng::new(&trng, setup.seed, address))?;
        PUF.plug(&mut bus, Puf::new(&puf, setup.seed, address))?;
        UART.plug(&mut bus, Uart::new())?;
        let link = LINK.plug(&mut bus, port)?;
        if let Some(accelerator) = &member.accelerator {
            bus.attach_coprocessor(0, Box::new(accelerator.build()?)).map_err(Error::new)?;
        }
        for (address, bytes) in image.writes() {
            bus.write(address, bytes).map_err(|_| {
                Error::new(format!("the segment at {address:#010x} does not fit in memory"))
            })?;
        }
        Ok(Self { bus, link })
    }
}

impl Socket {
    pub(super) fn is_under(&self, memory: &Memory) -> bool {
        memory.contains(self.base) || memory.base.wrapping_sub(self.base) < self.size
    }

    fn plug(&self, bus: &mut Bus, device: impl Device) -> Result<DeviceId> {
        bus.attach(self.name, self.base, self.size, self.lines, Box::new(device))
            .map_err(Error::new)
    }
}
