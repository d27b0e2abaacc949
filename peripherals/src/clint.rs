//! The core-local interruptor: the timer, and the software interrupt.

use rvcost_isa_sim::{BusFault, Context, Cycle, Device, Provenance, Reply, Width};
use serde::Deserialize;

use crate::config::{ConfigError, check_range};
use crate::register::word_only;

const MSIP: u32 = 0;
const MTIMECMP: u32 = 0x4000;
const MTIME: u32 = 0xbff8;
const MAX_HZ: u64 = 1_000_000_000_000;

/// The parameters of a [`Clint`].
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClintConfig {
    /// The rate of `mtime`.
    pub timebase_hz: u64,
}

impl Default for ClintConfig {
    fn default() -> Self {
        Self { timebase_hz: 10_000_000 }
    }
}

/// A CLINT for one hart, laid out as on QEMU's `virt`. Output 0 is the software interrupt, and
/// output 1 the timer's.
#[derive(Clone, Debug)]
pub struct Clint {
    timebase_hz: u128,
    clock_hz: u128,
    msip: bool,
    mtimecmp: u64,
    /// The ticks before the last write to the timer, and `mtime` then.
    anchor: (u128, u64),
    /// What [`Self::timer_at`] gave after that write. It is asked for far more often.
    due: Option<Cycle>,
}

impl Clint {
    /// The length of its range of addresses.
    pub const SIZE: u32 = 0x1_0000;

    /// A CLINT beside a core that runs at `clock_hz`.
    pub fn new(config: &ClintConfig, clock_hz: u64) -> Result<Self, ConfigError> {
        check_range("timebase_hz", config.timebase_hz, 1..=MAX_HZ)?;
        check_range("clock", clock_hz, 1..=MAX_HZ)?;
        Ok(Self {
            timebase_hz: config.timebase_hz.into(),
            clock_hz: clock_hz.into(),
            msip: false,
            mtimecmp: 0,
            anchor: (0, 0),
            due: Some(0),
        })
    }

    /// Ticks of the timebase since reset.
    fn ticks(&self, cycle: Cycle) -> u128 {
        u128::from(cycle) * self.timebase_hz / self.clock_hz
    }

    fn mtime(&self, now: Cycle) -> u64 {
        self.mtime_after(self.ticks(now))
    }

    fn mtime_after(&self, ticks: u128) -> u64 {
        self.anchor.1.wrapping_add(ticks.wrapping_sub(self.anchor.0) as u64)
    }

    fn timer_at(&self) -> Option<Cycle> {
        let (ticks, mtime) = self.anchor;
        if self.mtimecmp <= mtime {
            return Some(0);
        }
        // All ones is how firmware turns the timer off, whatever the ratio of the clocks.
        if self.mtimecmp == u64::MAX {
            return None;
        }
        let tick = ticks + u128::from(self.mtimecmp - mtime);
        (tick * self.clock_hz).div_ceil(self.timebase_hz).try_into().ok()
    }
}

/// Where in a 64-bit register the word at `offset` is.
fn shift(offset: u32) -> u32 {
    (offset & 4) * 8
}

impl Device for Clint {
    fn provenance(&self, _: u32) -> Provenance {
        Provenance::Timing
    }

    fn read(&mut self, cx: &mut dyn Context, offset: u32, width: Width) -> Result<Reply, BusFault> {
        word_only(width)?;
        let register = match offset & !4 {
            MSIP => self.msip.into(),
            MTIMECMP => self.mtimecmp,
            MTIME => self.mtime(cx.now()),
            // The registers of harts that are absent.
            _ => 0,
        };
        Ok(Reply::now((register >> shift(offset)) as u32))
    }

    fn write(
        &mut self,
        cx: &mut dyn Context,
        offset: u32,
        width: Width,
        value: u32,
    ) -> Result<Reply, BusFault> {
        word_only(width)?;
        let merge = |old: u64| {
            old & !(u64::from(u32::MAX) << shift(offset)) | u64::from(value) << shift(offset)
        };
        let ticks = self.ticks(cx.now());
        let mtime = self.mtime_after(ticks);
        match offset & !4 {
            _ if offset == MSIP => self.msip = value & 1 != 0,
            MTIMECMP => (self.mtimecmp, self.anchor) = (merge(self.mtimecmp), (ticks, mtime)),
            MTIME => self.anchor = (ticks, merge(mtime)),
            _ => {}
        }
        self.due = self.timer_at();
        Ok(Reply::default())
    }

    fn irq_at(&self, output: usize) -> Option<Cycle> {
        match output {
            0 => self.msip.then_some(0),
            1 => self.due,
            _ => None,
        }
    }

    fn time(&self, now: Cycle) -> Option<u64> {
        Some(self.mtime(now))
    }
}
