//! What random programs seldom meet: each computation on extreme operands in each kind of
//! register, divisions of each length, and accesses around the ends of a memory.

use std::collections::BTreeMap;

use rvcost_isa_sim::{Bus, Core, Cycle, Engine, Isa, Machine, Memory, Stop, disassemble};

use crate::memory_hash;
use crate::support::asm::*;
use crate::support::{ENGINES, RAM};

const OPERANDS: [u32; 12] =
    [0, 1, 31, 32, 0x80, 0xffff, 0x0302_0100, 0x7fff_ffff, 1 << 31, 0x9e37_79b9, !1, !0];

/// Runs code that ends in a jump to itself, with the same end on every engine.
fn agree(memories: &[Memory], code: &Code, core: &str, case: &str) -> Machine {
    agree_on(memories, code, &Core::builtin(core).unwrap(), case)
}

fn agree_on(memories: &[Memory], code: &Code, core: &Core, case: &str) -> Machine {
    let run = |&engine: &Engine| {
        let mut bus = Bus::new(memories.to_vec()).unwrap();
        bus.write(code.base, &code.bytes).unwrap();
        let mut machine = Machine::new(Isa::all(), core, engine, bus, code.base);
        assert!(matches!(machine.run(Cycle::MAX), Stop::Stuck(_)), "{case}");
        assert_eq!(machine.pc(), code.here() - 4, "{case} on {engine:?}");
        machine
    };
    let mut machines: Vec<_> = ENGINES.iter().map(run).collect();
    let end = |it: &Machine| (it.registers(), memory_hash(it), it.counters(), it.bus().written());
    for (engine, machine) in ENGINES.iter().zip(&machines) {
        assert_eq!(end(&machines[0]), end(machine), "{case} on {engine:?}");
    }
    machines.remove(0)
}

/// Encodings of each computation, with no register but perhaps in the place of rs2.
fn computations() -> BTreeMap<(String, u32), Vec<u32>> {
    let mut found = BTreeMap::<_, Vec<u32>>::new();
    let immediates = (0..8 << 12).map(|at| r_type(0x13, at & 7, at >> 8, [0, 0, at >> 3 & 31]));
    let registers = (0..8 << 7).map(|at| r_type(0x33, at & 7, at >> 3, [0; 3]));
    for word in immediates.chain(registers) {
        let probe = word | 5 << 7 | 6 << 15 | if word & 0x20 == 0 { 0 } else { 7 << 20 };
        let text = disassemble(probe, 0);
        if text.contains("t1") {
            let name = text.split_whitespace().next().unwrap().to_owned();
            let byte = if word & 0x20 == 0 { 0 } else { word >> 30 };
            found.entry((name, byte)).or_default().push(word);
        }
    }
    found
}

#[test]
fn every_computation_agrees_on_extreme_operands_in_any_registers() {
    let (operands, results, all) = (RAM + 0x8000, RAM + 0x9000, computations());
    assert!(all.len() > 100, "{:?}", all.keys());
    for ((name, _), words) in all {
        let (pair, out, end) = (28, 29, 30);
        let mut code = Code::at(RAM);
        for (at, (a, b)) in OPERANDS.iter().flat_map(|a| OPERANDS.map(|b| (*a, b))).enumerate() {
            code.emit(
                li(pair, operands + 8 * at as u32).into_iter().chain(li(5, a)).chain(li(6, b)),
            );
            code.emit([store(WORD, 5, pair, 0), store(WORD, 6, pair, 4)]);
        }
        code.emit(
            [addi(end, pair, 8)].into_iter().chain(li(pair, operands)).chain(li(out, results)),
        );
        let (top, last) = (code.here(), words.len() - 1);
        let kinds = [0, 5, 6, 10, 11];
        for at in 0..125 {
            let [rd, rs1, rs2] = [at % 5, at / 5 % 5, at / 25].map(|kind| kinds[kind]);
            let word = words[[0, last, last / 2, last.div_ceil(2), at * 37 % words.len()][at / 25]];
            let loads = [load(WORD, rs1, pair, 0), load(WORD, rs2, pair, 4)];
            code.emit(if at % 2 == 0 { loads } else { [loads[1], loads[0]] });
            code.emit([word | rd << 7 | rs1 << 15 | if word & 0x20 == 0 { 0 } else { rs2 << 20 }]);
            code.emit([store(WORD, rd, out, 4 * at as i32)]);
        }
        code.emit([addi(out, out, 500), addi(pair, pair, 8)]);
        code.emit([branch(BNE, pair, end, code.offset_to(top)), jal(0, 0)]);
        agree(&[Memory::ram("ram", RAM, 0x2_0000)], &code, "ideal", &name);
    }
}

/// Compiled code looks a division's latency up by the signs and the lengths of its operands.
#[test]
fn divisions_take_as_long_on_operands_of_every_length() {
    let (a, b, shifts) = (10, 6, 11);
    let mut code = Code::at(RAM);
    for (start_a, start_b) in [(1 << 31, 1 << 31), (!0 >> 1, 0x8000_0001), (0x9e37_79b9, 1 << 30)] {
        code.emit(li(12, start_a).into_iter().chain(li(13, start_b)).chain(li(shifts, 1023)));
        let top = code.emit([i_type(0x13, 5, 5, shifts, 5)]);
        code.emit([r_type(0x33, 5, 0x20, [a, 12, shifts]), r_type(0x33, 5, 0x20, [b, 13, 5])]);
        for funct3 in 4..8 {
            code.emit([multiply(funct3, [7, a, b]), add(14, 14, 7), csrr(7, MCYCLE)]);
            code.emit([add(14, 14, 7)]);
        }
        code.emit([addi(shifts, shifts, -1)]);
        code.emit([branch(BNE, shifts, 0, code.offset_to(top))]);
    }
    code.emit([jal(0, 0)]);
    for core in Core::builtin_names() {
        agree(&[Memory::ram("ram", RAM, 4096)], &code, core, core);
    }
}

#[test]
fn accesses_around_the_ends_of_a_memory_agree() {
    const CODE: u32 = 0x4000_0000;
    let (address, faults, sum) = (10, 11, 12);
    for (base, size) in [(0, 4), (0, 100), (0x1004, 0x1_0004), (RAM, 4096), (!0 - 63, 64)] {
        let mut code = Code::at(CODE);
        code.emit([jal(0, 24), csrr(5, MEPC), addi(5, 5, 4), csrw(MEPC, 5)]);
        code.emit([addi(faults, faults, 1), MRET].into_iter().chain(li(5, CODE + 4)));
        code.emit([csrw(MTVEC, 5)]);
        for edge in [base, base.wrapping_add(size), base ^ 1 << 31] {
            code.emit(li(address, edge.wrapping_sub(12)).into_iter().chain(li(6, 24)));
            let top = code.here();
            for (width, offset) in [0, HALF, WORD].into_iter().flat_map(|it| [(it, 0), (it, -3)]) {
                code.emit([store(width, sum, address, offset), addi(sum, sum, -77)]);
                code.emit([load(width, 7, address, offset), add(sum, sum, 7)]);
            }
            // These are checked together, also where their base wraps around.
            for (width, shift) in [(0, 0), (HALF, 64), (WORD, -64), (WORD, 0)] {
                code.emit([branch(BEQ, 0, 0, 4), store(width, sum, address, 0)]);
                code.emit([addi(7, address, shift), store(width, 6, 7, -4 - shift)]);
                code.emit([load(width, 7, 7, 4 - shift), add(sum, sum, 7)]);
            }
            code.emit([addi(address, address, 1), addi(6, 6, -1)]);
            code.emit([branch(BNE, 6, 0, code.offset_to(top))]);
        }
        code.emit([jal(0, 0)]);
        let rom = Memory { writable: false, ..Memory::ram("rom", CODE, 4096) };
        let (ram, other) = (Memory::ram("ram", base, size), Memory::ram("other", CODE + 8192, 64));
        for (core, is_first) in
            [("ibex", true), ("ibex", false), ("rocket", true), ("rocket", false)]
        {
            let mut memories = [ram.clone(), other.clone(), rom.clone()];
            memories.swap(0, usize::from(!is_first));
            let machine = agree(&memories, &code, core, &format!("{size} bytes at {base:#x}"));
            assert!((400..24 * 24 * 3).contains(&machine.registers()[faults as usize]));
        }
    }
}

/// The stores of a group are checked together, and each must be. Compiled code reaches the tags of a
/// low memory and of a high one in different ways.
#[test]
fn a_group_of_stores_notices_one_word_that_was_never_written() {
    let groups = [0, HALF, WORD].into_iter().flat_map(|it| (2..8).map(move |n| (it, n)));
    for ((width, count), base) in groups.flat_map(|it| [0x1000, 0xffff_0000].map(|at| (it, at))) {
        let mut code = Code::at(base);
        code.emit(li(10, base + 0x1000));
        for hole in 0..count {
            code.emit([addi(6, 0, 12)]);
            let others = (-1..=count).filter(|&at| at != hole);
            let top = code.emit(others.map(|at| store(WORD, 6, 10, 4 * at)));
            code.emit(
                [jal(0, 4)].into_iter().chain((0..count).map(|at| store(width, 6, 10, 4 * at))),
            );
            code.emit([addi(10, 10, 40), addi(6, 6, -1)]);
            code.emit([branch(BNE, 6, 0, code.offset_to(top))]);
        }
        code.emit([jal(0, 0)]);
        let case = format!("{count} of {width} at {base:#x}");
        agree(&[Memory::ram("ram", base, 0x2000)], &code, "ibex", &case);
    }
}

#[test]
fn a_group_of_accesses_stops_where_the_pmp_does() {
    const PMPCFG0: u32 = 0x3a0;
    const PMPADDR0: u32 = 0x3b0;
    let (address, faults, barred) = (10, 11, RAM + 0x1000);
    let mut code = Code::at(RAM);
    code.emit([jal(0, 24), csrr(5, MEPC), addi(5, 5, 4), csrw(MEPC, 5)]);
    code.emit([addi(faults, faults, 1), MRET]);
    // Entry 1 is locked, and allows nothing in the 16 bytes above entry 0.
    let entries = [(PMPADDR0, barred >> 2), (PMPADDR0 + 1, (barred + 16) >> 2), (PMPCFG0, 0x8800)];
    for (number, value) in [(MTVEC, RAM + 4)].into_iter().chain(entries) {
        code.emit(li(5, value).into_iter().chain([csrw(number, 5)]));
    }
    code.emit(li(address, barred - 128).into_iter().chain([addi(6, 0, 64)]));
    let top = code.emit([0, 4, 32].map(|at| load(WORD, 7, address, at)));
    code.emit([addi(address, address, 4), addi(6, 6, -1)]);
    code.emit([branch(BNE, 6, 0, code.offset_to(top)), jal(0, 0)]);
    let machine = agree(&[Memory::ram("ram", RAM, 0x2000)], &code, "rocket", "loads");
    assert_eq!(machine.registers()[faults as usize], 3 * 4);
}

/// A block is built for the bank that each access mostly goes to, and must notice any other.
#[test]
fn accesses_that_change_banks_agree() {
    let other = |name, base, wait_states| Memory { wait_states, ..Memory::ram(name, base, 256) };
    let memories = [
        Memory::ram("ram", RAM, 0x2000),
        other("slow", 0x2000_0000, 2),
        other("fast", 0x3000_0000, 0),
        other("slower", 0x1000, 5),
    ];
    let bases = [0x2000_0010, 0x3000_0010, RAM + 0x1000, 0x1010];
    for (first, base) in (0..bases.len()).flat_map(|first| [(first, 2), (first, 10)]) {
        let mut code = Code::at(RAM);
        let start = code.emit([jal(0, 0)]);
        let copy = code.emit([load(WORD, 7, base, 0), load(HALF, 11, base, 6), add(7, 7, 6)]);
        code.emit([store(WORD, 7, base, 0), load(WORD, 12, base, 0), store(0, 12, base, 70)]);
        code.emit([add(13, 13, 12), addi(6, 6, -1)]);
        code.emit([branch(BNE, 6, 0, code.offset_to(copy)), jalr(0, 1, 0)]);
        code.patch(start, [jal(0, -code.offset_to(start))]);
        let phases = bases.into_iter().cycle().skip(first).zip([900, 30, 30, 30, 600, 600, 600]);
        for (address, rounds) in phases {
            code.emit(li(base, address).into_iter().chain(li(6, rounds)));
            code.emit([jal(1, code.offset_to(copy))]);
        }
        code.emit([jal(0, 0)]);
        for core in Core::builtin_names() {
            agree(&memories, &code, core, &format!("{core}, x{base}, from {first}"));
        }
    }
}

/// A mark goes on in another version of its block, which may be built after the code behind it has
/// been rewritten. Both must count the same replays.
#[test]
fn a_replay_before_a_mark_counts_whenever_the_next_word_is_rewritten() {
    for round in 1..8 {
        let mut code = Code::at(RAM);
        code.emit(li(2, RAM + 0x1000).into_iter().chain(li(12, NOP)).chain([addi(2, 2, -16)]));
        let top = code.emit([store(WORD, 6, 2, 0), load(WORD, 7, 2, 0), NOP, NOP, NOP]);
        let victim = code.emit([REGION_BEGIN, NOP, REGION_END]) + 4;
        code.emit(li(11, victim).into_iter().chain([addi(6, 6, 1), addi(10, 6, -round)]));
        code.emit([branch(BNE, 10, 0, 8), store(WORD, 12, 11, 0), addi(10, 6, -30)]);
        code.emit([branch(BNE, 10, 0, code.offset_to(top)), jal(0, 0)]);
        for core in ["rocket", "rocket-tiny"] {
            agree(&[Memory::ram("ram", RAM, 0x2000)], &code, core, &format!("{core}, {round}"));
        }
    }
}

/// Blocks must not go by a memory that is gone.
#[test]
fn a_bus_may_be_replaced_by_a_smaller_one() {
    let mut code = Code::at(RAM);
    code.emit(li(10, RAM + 0x8_0000));
    code.emit([load(WORD, 11, 10, 0), addi(12, 12, 1), jal(0, -8)]);
    let one = vec![Memory::ram("ram", RAM, 1 << 20)];
    let two = vec![Memory::ram("ram", RAM, 4096), Memory::ram("other", RAM + 0x8_0000, 4096)];
    for (&engine, first) in ENGINES.iter().flat_map(|it| [(it, &one), (it, &two)]) {
        let bus = |memories: &[Memory]| {
            let mut bus = Bus::new(memories.to_vec()).unwrap();
            bus.write(RAM, &code.bytes).unwrap();
            bus
        };
        let core = Core::builtin("ibex").unwrap();
        let mut machine = Machine::new(Isa::all(), &core, engine, bus(first), RAM);
        machine.set_limits(rvcost_isa_sim::Limits { instructions: Some(30_002), cycles: None });
        assert!(matches!(machine.run(Cycle::MAX), Stop::Limit(_)));
        *machine.bus_mut() = bus(&two[..1]);
        machine.set_limits(rvcost_isa_sim::Limits { instructions: Some(60_000), cycles: None });
        assert!(matches!(machine.run(Cycle::MAX), Stop::Fault(_)), "{engine:?}");
    }
}

/// Steps the pseudo-random number in x5. Changes x6.
fn next_random() -> [u32; 3] {
    [slli(6, 5, 2), add(5, 5, 6), addi(5, 5, 1237)]
}

#[test]
fn an_evicted_line_of_any_length_misses_again() {
    let mut code = Code::at(RAM);
    code.emit(li(10, RAM + 0x1000).into_iter().chain([addi(7, 0, 2000)]));
    let top = code.emit(next_random());
    code.emit([andi(6, 5, 0x7fc), add(6, 6, 10), load(WORD, 8, 6, 0), store(WORD, 5, 6, 4)]);
    code.emit([addi(7, 7, -1)]);
    code.emit([branch(BNE, 7, 0, code.offset_to(top)), jal(0, 0)]);
    for bytes in ["16", "64", "128"] {
        let settings = [("dcache.sets", "2"), ("dcache.line_bytes", bytes)];
        let core = Core::builtin("rocket").unwrap().with(&settings).unwrap();
        // The data end in the middle of a line.
        agree_on(&[Memory::ram("ram", RAM, 0x1804)], &code, &core, bytes);
    }
}

/// The dispatcher remembers which block followed a wrong path's refill.
#[test]
fn code_that_is_rewritten_runs_anew_during_a_refill() {
    const ROUNDS: u32 = 400;
    let (mut code, patched) = (Code::at(RAM), RAM + 0x100);
    code.emit(li(9, patched).into_iter().chain(li(8, addi(10, 10, 0))).chain(li(11, 1 << 20)));
    code.emit([addi(7, 0, ROUNDS as i32)]);
    let top = code.emit([add(8, 8, 11), store(WORD, 8, 9, 0), FENCE_I]);
    code.emit(next_random().into_iter().chain([andi(6, 5, 0x400)]));
    // The branch ends a line of the cache, and its target shares that line.
    code.emit([jal(0, code.offset_to(patched + 0x34))]);
    code.emit(vec![NOP; (patched - code.here()) as usize / 4 + 1]);
    code.emit([addi(7, 7, -1)]);
    code.emit([branch(BNE, 7, 0, code.offset_to(top))]);
    let end = code.emit([NOP; 12]);
    code.emit([branch(BNE, 6, 0, code.offset_to(patched))]);
    code.emit([jal(0, code.offset_to(patched))]);
    let last = code.emit([jal(0, 0)]);
    code.patch(end, [jal(0, (last - end) as i32)]);
    let machine = agree(&[Memory::ram("ram", RAM, 0x1000)], &code, "rocket", "rewritten");
    assert_eq!(machine.registers()[10], ROUNDS * (ROUNDS + 1) / 2);
}
