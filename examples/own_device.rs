//! Adds a device and a co-processor to the simulator: `cargo run --example own_device`.

use rvcost::isa_sim::{BusFault, Command, Completion, Context, Coprocessor, Device, Reply, Width};
use rvcost::{Firmware, Plugin, Report, Setup};

/// A register that counts its reads.
struct Counter(u32);

impl Device for Counter {
    fn read(&mut self, _: &mut dyn Context, _: u32, _: Width) -> Result<Reply, BusFault> {
        self.0 += 1;
        Ok(Reply::now(self.0))
    }

    fn write(&mut self, _: &mut dyn Context, _: u32, _: Width, _: u32) -> Result<Reply, BusFault> {
        Err(BusFault)
    }
}

/// Squares rs1 in this many cycles.
struct Squarer(u32);

impl Coprocessor for Squarer {
    fn execute(&mut self, _: &mut dyn Context, command: Command) -> Completion {
        Completion::after(self.0, command.rs1.wrapping_mul(command.rs1))
    }
}

const GUEST: [u32; 6] = [
    0x0500_0537, // lui a0, 0x5000
    0x0005_2503, // lw a0, 0(a0)
    0x0005_652b, // .insn r CUSTOM_1, 0b110, 0, a0, a0, x0
    0x0005_0513, // mv a0, a0
    0x05d0_0893, // li a7, 93
    0x0000_0073, // ecall, to exit with a0
];

pub(crate) fn run(latency: u32) -> Result<Report, Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, GUEST.map(u32::to_le_bytes).concat())?;

    let mut setup = Setup::new(Firmware::open_raw(&file, 0x8000_0000)?);
    setup.plugins.push(Plugin::device("counter", 0x500_0000, 4, &[], || Counter(6)));
    setup.plugins.push(Plugin::coprocessor("squarer", 1, move || Squarer(latency)));
    Ok(setup.run(|_, _| {})?)
}

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    for latency in [10, 100] {
        let Report { exit_code, cycles, .. } = run(latency)?;
        println!("latency {latency}: exit code {exit_code:?} after {cycles} cycles");
    }
    Ok(())
}
