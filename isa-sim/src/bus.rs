//! The memory map: memories, devices and co-processors.

use std::any::Any;

use crate::memory::{Banks, WATCHED};
use crate::{BusFault, Coprocessor, CustomOpcodes, Cycle, Demand, Device, Memory, Supply};

/// An interrupt input. The outputs of several devices on one line are ORed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Line {
    /// Bit 3 of `mip`.
    Software,
    /// Bit 7 of `mip`.
    Timer,
    /// Bit 11 of `mip`.
    External,
    /// The source with this number of the bus's interrupt controller, such as a PLIC.
    Source(u8),
}

impl Line {
    /// Its bit of `mip`, if it leads straight to the hart.
    pub const fn bit(self) -> Option<u32> {
        match self {
            Self::Software => Some(3),
            Self::Timer => Some(7),
            Self::External => Some(11),
            Self::Source(_) => None,
        }
    }

    /// That bit as a mask, or 0.
    pub fn mask(self) -> u32 {
        self.bit().map_or(0, |bit| 1 << bit)
    }
}

/// The bit of `mip` that co-processors raise, as on Rocket.
pub(crate) const COPROCESSOR_LINE: u32 = 12;

/// Names a device on its [`Bus`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceId(usize);

/// A memory map that cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum MapError {
    #[error("`{first}` and `{second}` overlap at {address:#010x}\nhelp: move or shrink one")]
    Overlap { first: String, second: String, address: u32 },
    #[error(
        "`{name}` cannot lie at {base:#010x} with {size} bytes\n\
         help: use multiples of 4, a size above 0, and an end within 4 GiB"
    )]
    Placement { name: String, base: u32, size: u32 },
    #[error("`{name}` at {base:#010x} is not inside a memory\nhelp: link it into RAM")]
    NotInMemory { name: String, base: u32 },
    #[error("opcode custom-{custom} is not free\nhelp: use each of custom-0 to custom-3 once")]
    Opcode { custom: u8 },
    #[error(
        "the host has no address space left for the {size} bytes of `{name}`\n\
         help: raise the limit (`ulimit -v`), make the platform's memories smaller, or run fewer \
         nodes at once"
    )]
    OutOfMemory { name: String, size: u32 },
}

/// A device and its place.
pub(crate) struct Slot {
    name: String,
    pub base: u32,
    pub size: u32,
    lines: Vec<Line>,
    /// It lies over memory, and only snoops stores.
    pub watcher: bool,
    pub device: Box<dyn Device>,
}

impl Slot {
    /// When each of its first outputs is high: as many as the hart has lines.
    pub fn interrupts(&self) -> [Option<Cycle>; 3] {
        std::array::from_fn(|k| self.lines.get(k).and_then(|_| self.device.irq_at(k)))
    }
}

/// A device's interrupt output.
struct Output {
    slot: usize,
    index: usize,
    line: Line,
    /// The bit of `mip` that it leads to, if the controller lets it.
    mask: u32,
}

/// Everything that the hart can reach.
pub struct Bus {
    pub(crate) banks: Banks,
    pub(crate) slots: Vec<Slot>,
    /// Those of all slots.
    outputs: Vec<Output>,
    pub(crate) coprocessors: [Option<Box<dyn Coprocessor>>; 4],
    pub(crate) custom: CustomOpcodes,
    /// The slots of the interrupt controller, and of the device that takes the host's input.
    controller: Option<usize>,
    listener: Option<usize>,
}

type Span<'a> = (&'a str, u32, u32);

/// Checks a name, base and size against the spans that are taken.
fn place<'a>(new: Span, mut taken: impl Iterator<Item = Span<'a>>) -> Result<(), MapError> {
    let (name, base, size) = new;
    if size == 0 || (base | size) & 3 != 0 || base.checked_add(size - 1).is_none() {
        return Err(MapError::Placement { name: name.into(), base, size });
    }
    match taken.find(|&(_, at, len)| base.wrapping_sub(at) < len || at.wrapping_sub(base) < size) {
        Some((first, at, _)) => Err(MapError::Overlap {
            first: first.into(),
            second: name.into(),
            address: at.max(base),
        }),
        None => Ok(()),
    }
}

impl Bus {
    /// A bus with these memories, all zero. The first writable one is the fastest to simulate.
    pub fn new(memories: Vec<Memory>) -> Result<Self, MapError> {
        let spans: Vec<Span> = memories.iter().map(|m| (&*m.name, m.base, m.size)).collect();
        for (at, &span) in spans.iter().enumerate() {
            place(span, spans[..at].iter().copied())?;
        }
        Ok(Self {
            banks: Banks::new(memories)?,
            slots: Vec::new(),
            outputs: Vec::new(),
            coprocessors: Default::default(),
            custom: CustomOpcodes::default(),
            controller: None,
            listener: None,
        })
    }

    /// Maps a device, whose `k`th output drives `lines[k]`. A memory at the same address wins.
    pub fn attach(
        &mut self,
        name: &str,
        base: u32,
        size: u32,
        lines: &[Line],
        device: Box<dyn Device>,
    ) -> Result<DeviceId, MapError> {
        self.add(Slot {
            name: name.into(),
            base,
            size,
            lines: lines.into(),
            watcher: false,
            device,
        })
    }

    /// Tells a device of each of the hart's stores to a range of memory, after it has happened.
    pub fn watch(
        &mut self,
        name: &str,
        base: u32,
        size: u32,
        device: Box<dyn Device>,
    ) -> Result<DeviceId, MapError> {
        if !self.banks.cover(base, size as usize, |_| true) {
            return Err(MapError::NotInMemory { name: name.into(), base });
        }
        let lines = Vec::new();
        let id = self.add(Slot { name: name.into(), base, size, lines, watcher: true, device })?;
        for offset in (0..size).step_by(4) {
            self.banks.set_tag(base + offset, WATCHED, true);
        }
        Ok(id)
    }

    fn add(&mut self, slot: Slot) -> Result<DeviceId, MapError> {
        let peers = self.slots.iter().filter(|other| other.watcher == slot.watcher);
        place((&slot.name, slot.base, slot.size), peers.map(|s| (&*s.name, s.base, s.size)))?;
        self.controller = self.controller.or(slot.device.controller().map(|_| self.slots.len()));
        self.listener = self.listener.or(slot.device.demand().map(|_| self.slots.len()));
        self.slots.push(slot);
        let lines = self.slots.iter().enumerate().flat_map(|(slot, it)| {
            it.lines.iter().enumerate().map(move |(index, &line)| (slot, index, line))
        });
        self.outputs = lines
            .map(|(slot, index, line)| Output { slot, index, line, mask: self.may_route(line) })
            .collect();
        Ok(DeviceId(self.slots.len() - 1))
    }

    /// Gives one of the opcodes custom-0 to custom-3 to a co-processor.
    pub fn attach_coprocessor(
        &mut self,
        custom: u8,
        unit: Box<dyn Coprocessor>,
    ) -> Result<(), MapError> {
        let free = self.coprocessors.get_mut(usize::from(custom)).filter(|slot| slot.is_none());
        *free.ok_or(MapError::Opcode { custom })? = Some(unit);
        Ok(())
    }

    /// Whether a co-processor has this one of custom-0 to custom-3.
    pub fn has_coprocessor(&self, custom: u8) -> bool {
        self.coprocessors.get(usize::from(custom)).is_some_and(Option::is_some)
    }

    /// Gives the hart these instructions. They come before a co-processor on the same opcode.
    pub fn define(&mut self, custom: CustomOpcodes) {
        self.custom = custom;
    }

    /// Reads memory as the host. Devices cannot be reached this way.
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), BusFault> {
        self.banks.read(address, bytes).ok_or(BusFault)
    }

    /// Writes memory as the host, read-only memory too: all of `bytes`, or nothing.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BusFault> {
        self.banks.write(address, bytes, false).map(drop).ok_or(BusFault)
    }

    /// The device with this id, if it has this type.
    pub fn device_mut<D: Device>(&mut self, id: DeviceId) -> Option<&mut D> {
        let device: &mut dyn Any = self.slots.get_mut(id.0)?.device.as_mut();
        device.downcast_mut()
    }

    /// The memories.
    pub fn memories(&self) -> impl Iterator<Item = &Memory> {
        self.banks.iter().map(|bank| &bank.memory)
    }

    /// Each memory with its bytes.
    pub fn contents(&self) -> impl Iterator<Item = (&Memory, &[u8])> {
        self.banks.iter().map(|bank| (&bank.memory, bank.bytes()))
    }

    /// The words of memory that the guest or a device has written, as stretches of addresses.
    pub fn written(&self) -> Vec<std::ops::Range<u64>> {
        self.banks.iter().flat_map(|bank| bank.written()).collect()
    }

    /// Treats these bytes as written already, which spares their first store the slow path.
    /// [`Self::written`] may then be wrong about them.
    pub fn presume_written(&mut self, address: u32, bytes: u32) {
        self.banks.presume_written(address, bytes);
    }

    /// The name and addresses of each device.
    pub fn devices(&self) -> impl Iterator<Item = (&str, std::ops::RangeInclusive<u32>)> {
        self.slots.iter().map(|slot| (&*slot.name, slot.base..=slot.base + (slot.size - 1)))
    }

    /// The index of the device, or of the watcher, at an address.
    pub(crate) fn slot_at(&self, address: u32, watcher: bool) -> Option<usize> {
        let holds = |slot: &Slot| address.wrapping_sub(slot.base) < slot.size;
        self.slots.iter().position(|slot| slot.watcher == watcher && holds(slot))
    }

    /// The bit of `mip` that a line leads to at present, or 0.
    fn route(&self, line: Line) -> u32 {
        match (line, self.controller) {
            (Line::Source(source), Some(slot)) => {
                let controller = self.slots[slot].device.controller();
                if controller.is_some_and(|it| it.forwards(source)) {
                    self.may_route(line)
                } else {
                    0
                }
            }
            _ => line.mask(),
        }
    }

    /// The bit of `mip` that it leads to, if the controller lets it.
    fn may_route(&self, line: Line) -> u32 {
        match (line, self.controller) {
            (Line::Source(_), Some(slot)) => {
                self.slots[slot].lines.first().map_or(0, |it| it.mask())
            }
            _ => line.mask(),
        }
    }

    /// Prepares an access to `slot`, and returns its [`Slot::interrupts`].
    #[inline]
    pub(crate) fn before_access(&mut self, slot: usize, now: Cycle) -> [Option<Cycle>; 3] {
        let (first, lines) = (self.slots[slot].interrupts(), &self.slots[slot].lines);
        let is_quiet = first.iter().all(Option::is_none) && lines.len() <= first.len();
        if !is_quiet && lines.iter().any(|it| it.bit().is_none()) || self.controller == Some(slot) {
            self.latch_requests(slot, now);
        }
        first
    }

    /// Tells the controller of the sources that an access to `slot` could lower, or look at.
    fn latch_requests(&mut self, slot: usize, now: Cycle) {
        let Some(controller) = self.controller else { return };
        for index in if slot == controller { 0..self.slots.len() } else { slot..slot + 1 } {
            for output in 0..self.slots[index].lines.len() {
                if let Line::Source(source) = self.slots[index].lines[output]
                    && self.slots[index].device.irq_at(output).is_some_and(|at| at <= now)
                    && let Some(controller) = self.slots[controller].device.controller_mut()
                {
                    controller.request(source);
                }
            }
        }
    }

    /// Whether what this slot answers can depend on something outside the machine.
    pub(crate) fn is_remote(&self, slot: usize) -> bool {
        let is_source = |it: &Slot| it.lines.iter().any(|line| line.bit().is_none());
        self.slots[slot].device.is_remote()
            || self.controller == Some(slot)
                && self.slots.iter().any(|it| is_source(it) && it.device.is_remote())
    }

    /// See [`Device::demand`].
    #[inline]
    pub(crate) fn demand(&self) -> Demand {
        self.listener.and_then(|slot| self.slots[slot].device.demand()).unwrap_or(Demand::None)
    }

    /// See [`Device::take_input`].
    pub(crate) fn take_input(&mut self, now: Cycle, idle: Cycle) -> Supply {
        self.listener.map_or(Supply::Settled, |slot| self.slots[slot].device.take_input(now, idle))
    }

    pub(crate) fn takes_input_at(&self, address: u32) -> bool {
        self.listener.is_some() && self.slot_at(address, false) == self.listener
    }

    /// The bit of `mip` that the device which takes the host's input leads to, or 0.
    pub(crate) fn input_lines(&self) -> u32 {
        let line = self.listener.and_then(|slot| self.slots[slot].lines.first());
        line.map_or(0, |&line| self.route(line))
    }

    /// Whether input that has yet to come may set one of these bits.
    pub(crate) fn listens_on(&self, lines: u32) -> bool {
        matches!(self.demand(), Demand::Interrupt { .. } | Demand::Now)
            && self.input_lines() & lines != 0
    }

    /// Tells `visit` the bit in `mip`, and the cycle from which it is set, of every output that
    /// will be high and can set a `wanted` bit.
    #[inline(always)]
    fn interrupts(&self, wanted: u32, mut visit: impl FnMut(u32, Cycle)) {
        for output in self.outputs.iter().filter(|it| it.mask & wanted != 0) {
            if let Some(at) = self.slots[output.slot].device.irq_at(output.index)
                && (output.line.bit().is_some() || self.route(output.line) != 0)
            {
                visit(output.mask, at);
            }
        }
        if wanted >> COPROCESSOR_LINE & 1 != 0 {
            let units = self.coprocessors.iter().flatten();
            units.filter_map(|it| it.irq_at()).for_each(|at| visit(1 << COPROCESSOR_LINE, at));
        }
    }

    /// The value of these bits of `mip`.
    pub(crate) fn pending(&self, wanted: u32, now: Cycle) -> u32 {
        let mut mip = 0;
        self.interrupts(wanted, |bit, at| mip |= if at <= now { bit } else { 0 });
        mip
    }

    /// The cycle from which one of these bits of `mip` is set.
    #[inline]
    pub(crate) fn next_interrupt(&self, enabled: u32) -> Option<Cycle> {
        let mut next = None;
        self.interrupts(enabled, |_, at| next = Some(at.min(next.unwrap_or(at))));
        next
    }

    /// Whether a device that is not remote, or a co-processor, will set one of these bits.
    pub(crate) fn will_interrupt_locally(&self, lines: u32) -> bool {
        let mut local = self.slots.iter().filter(|slot| !slot.device.is_remote());
        let mut units = self.coprocessors.iter().flatten();
        local.any(|slot| {
            let mut outputs = slot.lines.iter().enumerate();
            outputs
                .any(|(k, &line)| lines & self.route(line) != 0 && slot.device.irq_at(k).is_some())
        }) || lines >> COPROCESSOR_LINE & 1 != 0 && units.any(|unit| unit.irq_at().is_some())
            || self.listens_on(lines)
    }

    /// See [`Device::steady_read`]. Also tells whether the device is remote.
    pub(crate) fn steady_read(&self, address: u32, width: crate::Width) -> Option<(u32, bool)> {
        let slot = &self.slots[self.slot_at(address, false)?];
        let offset = address.is_multiple_of(width.bytes()).then(|| address - slot.base)?;
        Some((slot.device.steady_read(offset, width)?, slot.device.is_remote()))
    }

    /// The bits of `mip` that something outside the machine can set.
    pub(crate) fn remote_lines(&self) -> u32 {
        let remote = self.outputs.iter().filter(|it| self.slots[it.slot].device.is_remote());
        remote.fold(0, |bits, it| bits | it.mask)
    }

    pub(crate) fn time(&self, now: Cycle) -> Option<u64> {
        self.slots.iter().find_map(|slot| slot.device.time(now))
    }
}
