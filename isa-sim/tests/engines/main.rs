//! Every engine agrees with the stepper, at every stop of random programs on every core.
//!
//! `RVCOST_CASES=5000` runs that many programs, and `RVCOST_SEED=7` begins with that one.

mod cores;
mod corners;
mod custom;
mod followers;
mod pieces;
mod program;
mod secrets;
#[path = "../support/mod.rs"]
mod support;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use rvcost_isa_sim::{
    Bus, Caller, Cause, Core, Counters, Cycle, Engine, Ext, Hazard, HazardKind, Isa, Limits,
    Machine, MeasuredFunction, Memory, Piece, PieceKind, Region, Stack, Stop, Stream,
};

use self::program::{DATA, Program, ROUNDS, SIZE, SLOW};
use self::support::asm::{Code, MIE, MSTATUS, NOP, addi, csr, csrw, jal};
use self::support::devices::{Probe, Stopwatch};
use self::support::{ENGINES, RAM};

const CASES: u64 = 50;
/// Ends the few programs whose loops multiply.
const MAX_INSTRUCTIONS: u64 = 200_000;

/// All that can be seen of a machine that has stopped.
#[derive(Debug, PartialEq)]
struct Snapshot {
    stop: Stop,
    pc: u32,
    now: Cycle,
    instructions: u64,
    registers: [u32; 32],
    counters: Counters,
    regions: Vec<Region>,
    stacks: Vec<Stack>,
    callers: Vec<Caller>,
    hazards: Vec<Hazard>,
    written: Vec<std::ops::Range<u64>>,
    output: Vec<(Stream, Vec<u8>)>,
    /// A hash of the memories, at the last stop.
    memory: Option<u64>,
}

fn machine(program: &Program, core: &Core, engine: Engine, rng: &mut Rng) -> Machine {
    let ram = Memory { wait_states: rng.u8(..8) / 7, ..Memory::ram("ram", RAM, SIZE) };
    let slow = Memory { wait_states: rng.u8(..5), ..Memory::ram("slow", SLOW, SIZE) };
    let mut bus = Bus::new(vec![ram, slow]).unwrap();
    Probe { remote: rng.u8(..4) == 0, ..Probe::default() }.attach(&mut bus);
    bus.attach_coprocessor(0, Box::new(Stopwatch)).unwrap();
    bus.define(custom::opcodes(program.instructions.clone()));
    for code in &program.code {
        let mut data = [0; 4096];
        rng.fill(&mut data);
        bus.write(code.base, &code.bytes).unwrap();
        bus.write(code.base + DATA, &data).unwrap();
    }
    Machine::new(program.isa, core, engine, bus, program.entry)
}

fn memory_hash(machine: &Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    for memory in machine.bus().memories() {
        let mut bytes = vec![0; memory.size as usize];
        machine.bus().read(memory.base, &mut bytes).unwrap();
        bytes.hash(&mut hasher);
    }
    hasher.finish()
}

/// Runs to the end, as an owner would who keeps moving limits, breakpoints and the horizon.
fn run(program: &Program, core: &Core, engine: Engine, mut rng: Rng) -> Vec<Snapshot> {
    let mut machine = machine(program, core, engine, &mut rng);
    if rng.bool() {
        machine.measure_code();
    }
    for (&entry, index) in program.functions.iter().zip(0..) {
        // Now and then a function begins elsewhere, so that jumps and returns lead to it too.
        let entry =
            if rng.u8(..8) == 0 { *rng.choice(&program.code[0].starts).unwrap() } else { entry };
        let code = entry..entry + rng.u32(2..64);
        let pieces = vec![Piece { entry, code, function: index, kind: PieceKind::Whole }];
        let name = format!("f{}", index % 3);
        if rng.u8(..3) == 0 {
            machine.measure(&MeasuredFunction { name, pieces, ..Default::default() });
        }
    }
    let stride = rng.choice([2_000, 20_000, 1_000_000]).unwrap();
    let (mut snapshots, mut breakpoint) = (Vec::new(), None);
    loop {
        let instructions = (machine.instructions() + rng.u64(1..stride)).min(MAX_INSTRUCTIONS);
        let cycles = machine.now() + rng.u64(1..2 * stride);
        machine.set_limits(Limits { instructions: Some(instructions), cycles: Some(cycles) });
        if let Some(pc) = breakpoint.take() {
            machine.remove_breakpoint(pc);
        } else if rng.u8(..16) == 0 {
            let pc = *rng.choice(&program.code[0].starts).unwrap();
            machine.add_breakpoint(*breakpoint.insert(pc));
        }
        let stop = machine.run(machine.now() + rng.u64(1..4 * stride));
        let ended = matches!(stop, Stop::Exit(_) | Stop::Stuck(_) | Stop::Fault(_))
            || machine.instructions() >= MAX_INSTRUCTIONS;
        snapshots.push(Snapshot {
            stop,
            pc: machine.pc(),
            now: machine.now(),
            instructions: machine.instructions(),
            registers: machine.registers(),
            counters: machine.counters(),
            regions: machine.regions(),
            stacks: machine.stacks(),
            callers: machine.callers(),
            hazards: machine.hazards(),
            written: if ended { machine.bus().written() } else { Vec::new() },
            output: machine.take_output(),
            memory: ended.then(|| memory_hash(&machine)),
        });
        if ended {
            return snapshots;
        }
    }
}

/// The last snapshot, on which all engines agree as on those before it.
fn compare(program: &Program, core: &Core, rng: &Rng) -> Snapshot {
    let mut expected = run(program, core, ENGINES[0], rng.clone());
    for stop in &expected {
        assert_eq!(
            (stop.counters.cycles(), stop.counters.instructions()),
            (stop.now, stop.instructions)
        );
    }
    for &engine in &ENGINES[1..] {
        let actual = run(program, core, engine, rng.clone());
        for (index, (expected, actual)) in expected.iter().zip(&actual).enumerate() {
            assert_eq!(expected, actual, "{engine:?} (right) differs at stop {index}");
        }
    }
    expected.pop().unwrap()
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn engines_agree() {
    let (first, cases) = (setting("RVCOST_SEED").unwrap_or(0), setting("RVCOST_CASES"));
    let cases = cases.unwrap_or(CASES);
    let (mut tallies, mut finished, mut hazards) = (Vec::new(), 0, Vec::new());
    for seed in first..first + cases {
        let mut rng = Rng::with_seed(seed);
        let program = program::generate(&mut rng, seed as usize);
        for (name, core) in cores::all(&mut rng) {
            let rng = rng.fork();
            let last = catch_unwind(AssertUnwindSafe(|| compare(&program, &core, &rng)));
            let last = last.unwrap_or_else(|_| {
                panic!("RVCOST_SEED={seed} RVCOST_CASES=1 fails on this core:\n{name}")
            });
            let in_ending = last.pc >= program.ending || last.pc == 0;
            let (left, is_cut_off) =
                (last.registers[ROUNDS as usize], last.instructions >= MAX_INSTRUCTIONS);
            finished +=
                usize::from(in_ending && left == 0 || is_cut_off && left + 10 < program.rounds);
            hazards.extend(last.hazards.iter().map(|it| it.kind));
            tallies.push(last.counters);
        }
    }
    if cases >= CASES {
        check_reach(&tallies, finished);
        for kind in [HazardKind::ResultRead, HazardKind::ResultWritten, HazardKind::OperandWritten]
        {
            assert!(hazards.contains(&kind), "no run has a {kind:?}");
        }
    }
}

/// In this program, a wrong path's refill evicts the line of an instruction that is already buffered.
#[test]
fn a_miss_during_a_refill_costs_alike() {
    let mut rng = Rng::with_seed(5657);
    let program = program::from_kinds(&mut rng, 5657, &pieces::PIECES[..35]);
    for (_, core) in cores::all(&mut rng) {
        compare(&program, &core, &rng.fork());
    }
}

/// Blocks run up to an interrupt's window, where masking it must be left to the stepper.
#[test]
fn critical_sections_around_an_interrupt_agree() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let program = program::of_pieces(&mut rng, &[pieces::critical_section]);
        for name in ["ibex", "cv32e40p"] {
            compare(&program, &Core::builtin(name).unwrap(), &rng.fork());
        }
    }
}

/// For some horizon, the last instruction before it masks an interrupt that a peer may raise.
#[test]
fn masking_at_the_horizon_pauses_alike() {
    let mut code = Code::at(RAM);
    code.emit([addi(5, 0, 0x80), csrw(MIE, 5), csr(6, 0, MSTATUS, 8), NOP]);
    code.emit([csr(7, 0, MSTATUS, 8), NOP, jal(0, -16)]);
    for (name, stride) in Core::builtin_names().flat_map(|it| (20..30).map(move |n| (it, n))) {
        let stops = |&engine: &Engine| {
            let mut bus = Bus::new(vec![Memory::ram("ram", RAM, 4096)]).unwrap();
            Probe { remote: true, ..Probe::default() }.attach(&mut bus);
            bus.write(RAM, &code.bytes).unwrap();
            let core = Core::builtin(name).unwrap();
            let mut machine = Machine::new(Isa::all(), &core, engine, bus, RAM);
            let mut stop = |_| (machine.run(machine.now() + stride), machine.instructions());
            Vec::from_iter((0..20).map(&mut stop))
        };
        let all = Vec::from_iter(ENGINES.iter().map(stops));
        assert!(all.iter().all(|it| *it == all[0]), "{name}, {stride}: {all:?}");
    }
}

/// Agreement on programs that die early would mean nothing.
fn check_reach(tallies: &[Counters], finished: usize) {
    let runs = tallies.len();
    let mean = tallies.iter().map(Counters::instructions).sum::<u64>() / runs as u64;
    println!(
        "{runs} runs of {mean} instructions on average; {finished} ran all the rounds that fit"
    );
    assert!(mean > 10_000 && finished > runs * 19 / 20);
    let is_common = |count: &dyn Fn(&Counters) -> u64| {
        tallies.iter().filter(|t| count(t) > 0).count() > runs / 25
    };
    for &cause in Cause::ALL {
        assert!(
            is_common(&|counters| counters.cause(cause)),
            "few runs spend a cycle on {cause:?}"
        );
    }
    for ext in
        [Ext::I, Ext::M, Ext::A, Ext::C, Ext::Zicsr, Ext::Zifencei, Ext::Zbb, Ext::Zcb, Ext::Zcmp]
    {
        assert!(is_common(&|counters| counters.executed(ext)), "few runs use {ext:?}");
    }
}
