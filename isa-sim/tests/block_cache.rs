//! What the block cache keeps and compiles, and that a full one gives the stepper's results.

mod support;

use rvcost_isa_sim::{Bus, Core, Cycle, Effort, Engine, Isa, Limits, Machine, Memory, Stop};

use self::support::asm::*;
use self::support::{ENGINES, RAM};

/// Runs `body` `count` times in a row, and all of that twice. It adds 1 to x10.
fn agree(body: &[u32], count: u32) {
    let mut code = Code::at(RAM);
    code.emit([addi(5, 0, 2)]);
    let top = code.here();
    for _ in 0..count {
        code.emit(body.iter().copied());
    }
    code.emit([addi(5, 5, -1), branch(BEQ, 5, 0, 16)]);
    code.emit(li(6, top));
    code.emit([jalr(0, 6, 0), jal(0, 0)]);

    for name in ["ibex", "rocket"] {
        let core = Core::builtin(name).unwrap();
        let ends = ENGINES.iter().map(|&engine| {
            let mut bus = Bus::new(vec![Memory::ram("ram", RAM, 4 << 20)]).unwrap();
            bus.write(RAM, &code.bytes).unwrap();
            let mut machine = Machine::new("rv32i".parse().unwrap(), &core, engine, bus, RAM);
            assert!(matches!(machine.run(Cycle::MAX), Stop::Stuck(_)));
            assert_eq!(machine.registers()[10], 2 * count);
            (machine.now(), machine.registers(), machine.counters())
        });
        let ends: Vec<_> = ends.collect();
        assert!(ends.iter().all(|end| *end == ends[0]), "{name}: {ends:#?}");
    }
}

#[test]
fn more_operations_than_fit() {
    agree(&[addi(10, 10, 1)], 600_000);
}

#[test]
fn more_blocks_than_fit() {
    agree(&[addi(10, 10, 1), branch(BNE, 5, 0, 8), addi(10, 10, 7)], 80_000);
}

const ADD_ONE: u32 = 0x0015_0513;
/// `beqz x0, +8`, and `jr x0`.
const SKIP: u32 = 0x0000_0463;
const RESTART: u32 = 0x0000_0067;

/// Runs a loop at address 0.
fn run(words: &[u32], core: &str, engine: Engine, instructions: u64) -> Effort {
    let mut bus = Bus::new(vec![Memory::ram("ram", 0, 4 << 20)]).unwrap();
    bus.write(0, &words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let mut machine = Machine::new(Isa::all(), &Core::builtin(core).unwrap(), engine, bus, 0);
    let before = machine.effort().flushes;
    machine.set_limits(Limits { instructions: Some(instructions), cycles: None });
    while machine.run(Cycle::MAX) == Stop::Paused {}
    assert!(machine.instructions() > 1000);
    let mut effort = machine.effort();
    effort.flushes -= before;
    effort
}

/// A loop with this many taken branches.
fn branches(count: usize) -> Vec<u32> {
    [&[ADD_ONE, SKIP, ADD_ONE].repeat(count)[..], &[RESTART]].concat()
}

#[test]
fn data_beside_code_flushes_nothing() {
    let flushes = |words: &[u32]| run(words, "rocket", Engine::Blocks, 20_000).flushes;
    // sw x0, 12(x0); lw a0, 12(x0); j 0; the variable
    assert_eq!(flushes(&[0x0000_2623, 0x00c0_2503, 0xff9f_f06f, 0]), 0);
    // sw x0, 8(x0); beqz x0, 0; the variable
    assert_eq!(flushes(&[0x0000_2423, 0xfe00_0ee3, 0]), 0);
    // jal t0, 12; the variable; j 0; sw x0, 0(t0); addi t0, t0, 4; jr t0
    assert_eq!(flushes(&[0x00c0_02ef, 0, 0xff9f_f06f, 0x0002_a023, 0x0042_8293, 0x2_8067]), 0);
}

#[test]
fn an_overlay_flushes_nothing() {
    // Each round stores to the next of 256 instructions that it then runs.
    let mut words =
        vec![addi(5, 5, 4), andi(5, 5, 1023), load(WORD, 6, 0, 16), store(WORD, 6, 5, 16)];
    words.extend([ADD_ONE; 256].into_iter().chain([RESTART]));
    for core in ["ibex", "rocket"] {
        let effort = run(&words, core, Engine::Jit, 200_000);
        assert!(effort.flushes == 0 && effort.instructions > 190_000, "{core}: {effort:?}");
    }
}

#[test]
fn an_atomic_stays_in_its_block_although_nothing_else_touches_its_word() {
    let words = [addi(5, 0, 0x400), atomic(0, [10, 5, 5]), NOP, NOP, NOP, jal(0, -20)];
    for core in ["ibex", "rocket"] {
        let effort = run(&words, core, Engine::Jit, 30_000);
        assert!(effort.instructions > 29_000, "{core}: {effort:?}");
    }
}

#[test]
fn a_loop_that_overflows_the_cache_is_left_to_the_stepper() {
    // Without pauses, these instructions would fill the cache eleven times.
    assert_eq!(run(&branches(80_000), "ibex", Engine::Blocks, 1_500_000).flushes, 2);
}

#[test]
#[cfg(all(feature = "jit", target_arch = "x86_64", unix))]
fn code_is_compiled_only_where_that_pays() {
    let is_compiled = |count, core, instructions| {
        run(&branches(count), core, Engine::Jit, instructions).compiled_blocks > 0
    };
    assert!(is_compiled(10, "rocket", 1_000_000));
    assert!(!is_compiled(10, "rocket", 50_000), "too short");
    assert!(is_compiled(200, "rocket", 1_000_000), "too many branches for the guest's BTB alone");
    assert!(is_compiled(1000, "ibex", 5_000_000));
    assert!(!is_compiled(1000, "rocket", 5_000_000), "too many for the host's as well");
    assert!(!is_compiled(16_000, "ibex", 50_000_000), "too large");
}

#[test]
#[cfg(all(feature = "jit", target_arch = "x86_64", unix))]
fn stacks_in_memories_of_different_speeds_do_not_split_a_block_at_each_access() {
    const ACCESSES: i32 = 24;
    // Each round swaps `sp` with x5, and then copies words on the stack.
    let mut code = Code::at(RAM);
    code.emit(li(2, RAM + 0x800).into_iter().chain(li(5, 0x1800)));
    let top = code.emit([addi(6, 2, 0), add(2, 5, 0), addi(5, 6, 0)]);
    code.emit((0..ACCESSES / 2).flat_map(|at| [load(WORD, 7, 2, 8 * at), store(WORD, 7, 2, 4)]));
    code.emit([addi(10, 10, 1)]);
    code.emit([jal(0, code.offset_to(top))]);
    let slow = Memory { wait_states: 1, ..Memory::ram("slow", 0x1000, 0x1000) };
    let mut bus = Bus::new(vec![Memory::ram("ram", RAM, 0x1000), slow]).unwrap();
    bus.write(RAM, &code.bytes).unwrap();
    let core = Core::builtin("ibex").unwrap();
    let mut machine = Machine::new(Isa::all(), &core, Engine::JitAfter(100), bus, RAM);
    machine.set_limits(Limits { instructions: Some(100_000), cycles: None });
    while machine.run(Cycle::MAX) == Stop::Paused {}
    let effort = machine.effort();
    assert!((1..=4).contains(&effort.compiled_blocks), "{effort:?}");
}

#[test]
fn bytes_beside_those_that_are_presumed_written_count_alike_on_each_engine() {
    for &engine in ENGINES {
        let mut bus = Bus::new(vec![Memory::ram("ram", 0, 1 << 16)]).unwrap();
        // nop; sw x0, 0x400(x0); j .
        let words = [0x13, 0x4000_2023, 0x6f_u32];
        bus.write(0, words.map(u32::to_le_bytes).as_flattened()).unwrap();
        bus.presume_written(0x400, 9);
        let mut machine = Machine::new(Isa::all(), &Core::builtin("ibex").unwrap(), engine, bus, 0);
        assert!(matches!(machine.run(Cycle::MAX), Stop::Stuck(_)));
        assert!(machine.bus().written().iter().all(|it| it.end <= 0x409), "{engine:?}");
    }
}
