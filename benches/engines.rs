//! Instructions a second for each engine and core, inside one process.

use std::path::Path;

use criterion::{BatchSize, Criterion, Throughput};
use rvcost_isa_sim::{Bus, Core, Cycle, Engine, Image, Isa, Limits, Machine, Memory, Stop};

const PROGRAMS: [&str; 5] = ["unrolled", "hash", "bignum", "softmul", "jumps"];
/// Each sample starts a new machine, so this includes the translation of its blocks.
const INSTRUCTIONS: u64 = 5_000_000;

fn machine(image: &Image, core: &Core, engine: Engine) -> Machine {
    let mut bus = Bus::new(vec![Memory::ram("ram", 0x8000_0000, 1 << 20)]).unwrap();
    for (address, bytes) in image.writes() {
        bus.write(address, bytes).unwrap();
    }
    let isa = Isa::from_attribute(image.arch().unwrap()).unwrap();
    let mut machine = Machine::new(isa, core, engine, bus, image.entry());
    machine.set_limits(Limits { instructions: Some(INSTRUCTIONS), cycles: None });
    machine
}

fn run(machine: &mut Machine) -> Cycle {
    loop {
        match machine.run(Cycle::MAX) {
            Stop::Paused => {}
            Stop::Limit(_) => return machine.now(),
            stop => panic!("the program ended early: {stop:?}"),
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs/elf");
    let engines = [("step", Engine::Step), ("blocks", Engine::Blocks), ("jit", Engine::Jit)];
    for (engine_name, engine) in engines {
        for core_name in ["ibex", "rocket"] {
            let core = Core::builtin(core_name).unwrap();
            let mut group = criterion.benchmark_group(format!("{engine_name}/{core_name}"));
            group.throughput(Throughput::Elements(INSTRUCTIONS));
            for program in PROGRAMS {
                let file = std::fs::read(folder.join(format!("{program}.rv32imc.elf"))).unwrap();
                let image = Image::parse(&file).unwrap();
                group.bench_function(program, |bencher| {
                    let setup = || machine(&image, &core, engine);
                    bencher.iter_batched_ref(setup, run, BatchSize::PerIteration);
                });
            }
            group.finish();
        }
    }
    criterion.final_summary();
}
