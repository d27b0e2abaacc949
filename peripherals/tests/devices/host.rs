//! A machine with memory and a clock, and no hart.

use proptest::test_runner::{Config, RngSeed};
use rvcost_isa_sim::{BusFault, Context, Cycle, Device, Reply, Stream, Width};

pub const MEMORY_BYTES: u32 = 0x400;

#[derive(Default)]
pub struct Host {
    pub now: Cycle,
    pub memory: Vec<u8>,
    pub output: Vec<u8>,
    pub exit: Option<u32>,
    pub pauses: usize,
    pub upcoming: Option<(u32, u32)>,
}

impl Host {
    pub fn new() -> Self {
        Self { memory: vec![0; MEMORY_BYTES as usize], ..Self::default() }
    }

    /// A word load, after which the clock has moved past any wait.
    #[track_caller]
    pub fn load(&mut self, device: &mut dyn Device, offset: u32) -> u32 {
        let Reply { value, wait_cycles } = device.read(self, offset, Width::Word).unwrap();
        self.now += Cycle::from(wait_cycles);
        value
    }

    #[track_caller]
    pub fn store(&mut self, device: &mut dyn Device, offset: u32, value: u32) {
        self.now +=
            Cycle::from(device.write(self, offset, Width::Word, value).unwrap().wait_cycles);
    }
}

impl Context for Host {
    fn now(&self) -> Cycle {
        self.now
    }

    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), BusFault> {
        let range = address as usize..address as usize + bytes.len();
        bytes.copy_from_slice(self.memory.get(range).ok_or(BusFault)?);
        Ok(())
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BusFault> {
        let range = address as usize..address as usize + bytes.len();
        self.memory.get_mut(range).ok_or(BusFault)?.copy_from_slice(bytes);
        Ok(())
    }

    fn print(&mut self, _: Stream, bytes: &[u8]) {
        self.output.extend(bytes);
    }

    fn exit(&mut self, code: u32) {
        self.exit = Some(code);
    }

    fn pause(&mut self) {
        self.pauses += 1;
    }

    fn upcoming_store(&self, address: u32) -> Option<u32> {
        self.upcoming.filter(|&(at, _)| at == address).map(|(_, value)| value)
    }
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
