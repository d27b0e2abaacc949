//! What random programs are made of. A new kind of instruction needs a function and a row here.
//!
//! A piece always runs to its end, though perhaps by way of the trap handler.

use crate::program::*;
use crate::support::RAM;
use crate::support::asm::*;
use crate::support::devices::{EXIT, PAUSE, PRINT, TIMER};

pub type Piece = fn(&mut Generator);

/// Each piece with its weight. Every program has the first. New ones go last, since a test
/// replays a seed with those before them.
pub const PIECES: &[(usize, Piece)] = &[
    (24, compute),
    (16, access),
    (8, store_then_load),
    (3, strided_access),
    (5, neighbouring_accesses),
    (2, misaligned_access),
    (1, frame),
    (16, skip),
    (4, adjacent_branches),
    (4, jump),
    (6, inner_loop),
    (8, call),
    (3, jump_table),
    (1, long_block),
    (6, multiplication),
    (2, division),
    (6, bits_and_ciphers),
    (2, short_extras),
    (3, push_and_pop),
    (2, atomics),
    (2, read_csr),
    (2, write_csr),
    (1, critical_section),
    (3, fence),
    (1, coprocessor),
    (3, region),
    (1, device),
    (1, exception),
    (1, protection),
    (1, sleep),
    (1, rewrite),
    (1, overlay),
    (1, rewrite_wrong_path),
    (1, variable_in_code),
    (6, custom),
];

/// Those that do not trap, or read or write code.
pub const PLAIN: &[Piece] =
    &[compute, compute, compute, access, access, skip, call, multiplication, division, inner_loop];

fn compute(g: &mut Generator) {
    let [rd, rs1, rs2] = g.registers();
    let funct3 = g.rng.u32(..8);
    let other = 0x20 * u32::from(matches!(funct3, 0 | 5) && g.rng.bool());
    let (low, small) = (g.rng.u32(2..8), g.rng.u32(1..32) << 2);
    let word = match (g.short(), g.rng.u8(..5)) {
        // c.addi, c.li and c.slli; c.mv and c.add; c.sub, c.xor, c.or and c.and.
        (true, 0 | 1) => g.pick(&[0x0001, 0x1001, 0x4001, 0x0002]) | rd << 7 | small,
        (true, 2) => g.pick(&[0x8002, 0x9002]) | rd << 7 | (8 + low) << 2,
        (true, _) => 0x8c01 | low << 7 | (funct3 & 3) << 5 | g.rng.u32(2..8) << 2,
        (_, 0) => g.rng.u32(..) << 12 | rd << 7 | g.pick(&[0x37, 0x17]),
        (_, 1) if funct3 & 3 == 1 => r_type(0x13, funct3, other, [rd, rs1, g.rng.u32(..32)]),
        (_, 1) => i_type(0x13, funct3, rd.max(6), rs1, g.rng.i32(-2048..2048)),
        (_, 2) => add(rd, rs1, g.pick(&[ROUNDS, CHECKSUM])),
        _ => r_type(0x33, funct3, other, [rd, rs1, rs2]),
    };
    g.code.emit([word]);
    if g.rng.u8(..6) == 0 {
        g.fold(rd);
    }
}

/// A load or store of any width, at a multiple of it if `aligned`.
fn transfer(g: &mut Generator, is_store: bool, base: u32, offset: i32, aligned: bool) {
    let (register, size) = (g.register(), g.pick(&[0, HALF, WORD, WORD]));
    let offset = if aligned { offset & -1 << size } else { offset };
    let unsigned = 4 * u32::from(size != WORD && g.rng.bool());
    g.code.emit([match is_store {
        true => store(size, register, base, offset),
        false => load(size | unsigned, register, base, offset),
    }]);
}

fn access(g: &mut Generator) {
    let (is_store, register) = (g.rng.bool(), g.rng.u32(10..16));
    if g.short() {
        // c.lw and c.lwsp, or c.sw and c.swsp.
        let near = 0x4000 | g.rng.u32(..2) << 6 | (register - 8) << 2;
        let stack = 0x4002 | register << if is_store { 2 } else { 7 };
        let word = g.pick(&[near, stack]) | u32::from(is_store) << 15;
        g.code.emit([word]);
    } else {
        let (base, reach) = (g.pick(&[FAST_DATA, STACK, STACK, SLOW_DATA]), g.pick(&[8, 2048]));
        let offset = g.rng.i32(-reach..reach);
        transfer(g, is_store, base, offset, true);
    }
}

fn store_then_load(g: &mut Generator) {
    for is_store in [true, g.rng.bool(), false] {
        let offset = g.rng.i32(0..8);
        transfer(g, is_store, FAST_DATA, offset, true);
        if g.rng.u8(..4) == 0 {
            g.pieces(1);
        }
    }
}

/// Walks through enough memory to evict lines, also dirty ones.
fn strided_access(g: &mut Generator) {
    let (shift, is_store) = (g.pick(&[2, 6, 9]), g.rng.bool());
    let (base, from) = (g.pick(&[STACK, STACK, SLOW_DATA]), g.pick(&[ROUNDS, CHECKSUM]));
    g.code.emit([andi(SCRATCH, from, 63), slli(SCRATCH, SCRATCH, shift)]);
    g.code.emit([add(SCRATCH, SCRATCH, base)]);
    transfer(g, is_store, SCRATCH, 0, true);
}

/// Compiled code checks these together. Their base moves on in each round, so that some of them
/// are the first to touch a word or a line.
fn neighbouring_accesses(g: &mut Generator) {
    let (size, base) = (g.pick(&[0, HALF, WORD, WORD]), g.pick(&[SCRATCH, 15]));
    let (from, stride) = (g.pick(&[STACK, STACK, STACK, SLOW_DATA]), size + g.pick(&[0, 0, 1, 4]));
    g.code.emit([andi(base, ROUNDS, 255), slli(base, base, stride as i32), add(base, base, from)]);
    let (mut offset, gap, stores) =
        (64 * g.rng.i32(-8..8), g.pick(&[1, 1, 1, 2, 5, 16]), g.rng.u8(..5));
    for _ in 0..g.rng.u8(2..10) {
        let register = g.pick(&[0, 6, 7, 10, 11]);
        let width = if g.rng.u8(..8) == 0 { g.rng.u32(..=size) } else { size };
        let is_store = g.rng.u8(..4) < stores;
        g.code.emit([if is_store { store } else { load }(width, register, base, offset)]);
        match g.rng.u8(..8) {
            0 => _ = g.code.emit([addi(base, base, gap << size)]),
            1 => g.fold(register),
            _ => offset += gap << size,
        }
    }
}

/// The same instruction is aligned in one round and not in the next.
fn misaligned_access(g: &mut Generator) {
    let (base, offset) = (g.pick(&[STACK, SLOW_DATA]), g.pick(&[0, 1, 60, -3]));
    let is_store = g.rng.bool();
    g.code.emit([andi(SCRATCH, ROUNDS, 3), add(SCRATCH, SCRATCH, base)]);
    transfer(g, is_store, SCRATCH, offset, false);
}

/// The stack grows by an amount that is new in some rounds.
fn frame(g: &mut Generator) {
    let (size, lower) = (16 * g.rng.i32(1..16), r_type(0x33, 0, 0x20, [STACK, STACK, SCRATCH]));
    g.code.emit([andi(SCRATCH, CHECKSUM, 0x70), lower, addi(STACK, STACK, -size)]);
    computations(g, 2);
    g.code.emit([addi(STACK, STACK, size), add(STACK, STACK, SCRATCH)]);
}

/// Emits a branch or jump over whatever `body` emits.
fn over(g: &mut Generator, word: impl Fn(i32) -> u32, body: impl FnOnce(&mut Generator)) {
    let at = g.code.emit([word(0)]);
    body(g);
    g.code.patch(at, [word(-g.code.offset_to(at))]);
}

/// Nested pieces may, rarely, be longer than a branch reaches. They then run once.
fn branch_if_near(funct3: u32, rs1: u32, rs2: u32, offset: i32) -> u32 {
    if (-4096..4096).contains(&offset) { branch(funct3, rs1, rs2, offset) } else { NOP }
}

fn computations(g: &mut Generator, at_most: u32) {
    (0..g.rng.u32(..=at_most)).for_each(|_| compute(g));
}

/// A forward branch that goes one way, follows a pattern, or depends on data.
fn skip(g: &mut Generator) {
    let mut rs1 = g.rng.u32(10..16);
    if g.rng.bool() {
        let (from, mask) = (g.pick(&[ROUNDS, COUNTERS, CHECKSUM]), g.pick(&[1, 2, 3, 7, 32]));
        g.code.emit([andi(SCRATCH, from, mask)]);
        rs1 = SCRATCH;
    }
    let (funct3, rs2) = (g.pick(&[0, 1, 4, 5, 6, 7]), g.register());
    if g.short() {
        over(g, |offset| c_branch(funct3 & 1, rs1, offset), |g| computations(g, 4));
    } else if rs1 == SCRATCH {
        over(g, |offset| branch_if_near(funct3 & 1, rs1, 0, offset), nested);
    } else {
        over(g, |offset| branch_if_near(funct3, rs1, rs2, offset), nested);
    }
}

fn nested(g: &mut Generator) {
    if g.depth < 3 { g.pieces(3) } else { computations(g, 3) }
}

/// With C, two of these three lie in one word.
fn adjacent_branches(g: &mut Generator) {
    g.code.emit([andi(SCRATCH, ROUNDS, 3)]);
    let short = g.compressed;
    let word = |g: &mut Generator| {
        let (funct3, rs1) = (g.rng.u32(..2), g.rng.u32(9..13));
        move |to| if short { c_branch(funct3, rs1, to) } else { branch(funct3, rs1, 0, to) }
    };
    let [a, b, c] = [(); 3].map(|()| word(g));
    over(g, a, |g| {
        over(g, b, |g| over(g, c, |g| computations(g, 2)));
        computations(g, 2);
    });
}

fn jump(g: &mut Generator) {
    let (short, rd) = (g.short(), g.pick(&[0, 0, 10]));
    over(g, |offset| if short { c_jal(0, offset) } else { jal(rd, offset) }, Generator::gap);
}

fn inner_loop(g: &mut Generator) {
    if g.in_function || g.depth > 2 {
        return;
    }
    let (counter, rounds) = (COUNTERS + g.depth - 1, g.rng.i32(1..12));
    g.code.emit([addi(counter, 0, rounds)]);
    let top = g.code.emit([addi(counter, counter, -1)]);
    nested(g);
    g.code.emit([branch_if_near(BNE, counter, 0, g.code.offset_to(top))]);
}

fn call(g: &mut Generator) {
    if !g.in_function {
        let function = g.functions[g.rng.usize(..g.functions.len())];
        g.call(function);
    }
}

fn jump_table(g: &mut Generator) {
    let (cases, from) = (g.pick(&[2, 4, 8]), g.pick(&[ROUNDS, CHECKSUM, 10]));
    let pointer = g.code.emit(li(SPARE, 0));
    g.code.emit([andi(SCRATCH, from, cases - 1), slli(SCRATCH, SCRATCH, 2)]);
    let go = if g.short() { c_jalr(0, SCRATCH) } else { jalr(0, SCRATCH, g.rng.i32(0..2)) };
    g.code.emit([add(SCRATCH, SCRATCH, SPARE), go]);
    let table = g.code.emit((0..cases).map(|_| NOP));
    g.code.patch(pointer, li(SPARE, table));
    for entry in (table..).step_by(4).take(cases as usize) {
        g.code.patch(entry, [jal(0, -g.code.offset_to(entry))]);
        computations(g, 2);
    }
}

/// Longer than a block can be.
fn long_block(g: &mut Generator) {
    for _ in 0..g.rng.u32(30..100) {
        g.pick::<fn(&mut Generator)>(&[compute, compute, compute, access, multiplication])(g);
    }
}

fn multiplication(g: &mut Generator) {
    let word = multiply(g.rng.u32(..4), g.registers());
    g.code.emit([word]);
}

fn division(g: &mut Generator) {
    let word = multiply(g.rng.u32(4..8), g.registers());
    g.code.emit([word]);
}

/// An instruction of Zb*, Zk* or Zicond.
fn bits_and_ciphers(g: &mut Generator) {
    let [rd, rs1, rs2] = g.registers();
    let names = ["sh", "ro", "c", "b", "aes", "sm", "x", "m", "pack", "z", "un", "re", "or", "se"];
    let (name, opcode) = (g.pick(&names), g.pick(&[0x13, 0x33]));
    // Most encodings are no instruction, and some names have only one of the two opcodes.
    let words = std::iter::repeat_with(|| {
        let rs2 = if opcode == 0x13 { g.rng.u32(..32) } else { rs2 };
        r_type(opcode, g.rng.u32(..8), g.rng.u32(2..128), [rd, rs1, rs2])
    });
    let word =
        words.take(2000).find(|&word| rvcost_isa_sim::disassemble(word, 0).starts_with(name));
    g.code.emit(word);
    g.fold(rd);
}

/// Zcb.
fn short_extras(g: &mut Generator) {
    if g.compressed {
        let [first, second] = [(); 2].map(|()| g.rng.u32(2..8));
        let access = g.pick(&[0x8000, 0x8060, 0x8420, 0x8440, 0x8840, 0x8c20]) | second << 2;
        let unary = g.pick(&[0x9c61, 0x9c65, 0x9c69, 0x9c6d, 0x9c75]) | first << 7;
        let word = g.pick(&[access, unary, 0x9c41 | first << 7 | second << 2]);
        g.code.emit([word]);
    }
}

/// Zcmp, around code that changes no saved register but the scratch one.
fn push_and_pop(g: &mut Generator) {
    if !g.compressed {
        return;
    }
    let fields = g.rng.u32(4..16) << 4 | g.rng.u32(..4) << 2;
    let (pop, returns) = g.pick(&[(0xba02, false), (0xbc02, true), (0xbe02, true)]);
    let body = |g: &mut Generator| {
        g.code.emit([0xb802 | fields]);
        computations(g, 2);
        g.code.emit([0xac62 | 1 << 7, pop | fields]);
    };
    if returns && !g.in_function {
        let start = g.code.here() + 4;
        over(g, |offset| jal(0, offset), body);
        g.call((start, 1));
    } else if !returns {
        body(g);
    }
}

fn atomics(g: &mut Generator) {
    let ([rd, _, rs2], base) = (g.registers(), g.pick(&[FAST_DATA, SLOW_DATA]));
    let funct5 = g.pick(&[0, 1, 3, 3, 3, 4, 8, 12, 16, 20, 24, 28]);
    if funct5 == 3 && g.rng.u8(..4) > 0 {
        g.code.emit([atomic(2, [rs2, base, 0])]);
        computations(g, 2);
    }
    g.code.emit([atomic(funct5, [rd, base, rs2])]);
    g.fold(rd);
}

fn read_csr(g: &mut Generator) {
    let event = MHPMCOUNTER3 + g.rng.u32(..10);
    let number = g.pick(&[MCYCLE, MINSTRET, CYCLE, INSTRET, TIME, MCYCLE + HIGH, event, MIP]);
    let rd = g.register();
    g.code.emit([csrr(rd, number)]);
    g.fold(rd);
}

fn write_csr(g: &mut Generator) {
    let [rd, rs1, _] = g.registers();
    let word = match g.rng.u8(..3) {
        0 => csr(g.rng.u32(6..8), rd, MSTATUS, 8),
        _ => csr(g.rng.u32(1..4), rd, g.pick(&[MSCRATCH, MCYCLE, MINSTRET, MCOUNTINHIBIT]), rs1),
    };
    g.code.emit([word]);
}

pub fn critical_section(g: &mut Generator) {
    let restore = g.pick(&[1, 2]);
    g.code.emit([csr(7, SPARE, MSTATUS, 8)]);
    computations(g, 3);
    g.code.emit([csr(restore, 0, MSTATUS, SPARE)]);
}

fn fence(g: &mut Generator) {
    let word = g.pick(&[FENCE, FENCE, FENCE_I]);
    g.code.emit([word]);
}

fn coprocessor(g: &mut Generator) {
    for _ in 0..g.rng.u8(1..5) {
        let ([rd, _, rs2], rs1) = (g.registers(), g.pick(&[0, FAST_DATA, FAST_DATA]));
        let (funct3, cycles) = (g.pick(&[0, 2, 3, 4, 6, 7]), g.pick(&[0, 1, 3, 20, 127]));
        g.code.emit([r_type(0x0b, funct3, cycles, [rd, rs1, rs2])]);
        // Its result is at offset 0, and its operand at 4.
        for offset in [4, 0] {
            let [rd, _, rs2] = g.registers();
            let (load, store) =
                (load(WORD, rd, FAST_DATA, offset), store(WORD, rs2, FAST_DATA, offset));
            let access = g.pick(&[NOP, load, store, store]);
            g.code.emit([access]);
        }
    }
}

fn custom(g: &mut Generator) {
    let (_, bits) = g.instructions[g.rng.usize(..g.instructions.len())].encoding();
    let ([rd, rs1, rs2], rs3) = (g.registers(), g.register());
    let upper = match bits >> 12 & 7 {
        0 => g.rng.u32(..4096) << 20,
        1 => rs2 << 20,
        _ => rs3 << 27 | rs2 << 20,
    };
    g.code.emit([bits | upper | rs1 << 15 | rd << 7]);
    g.fold(rd);
}

fn region(g: &mut Generator) {
    g.code.emit([REGION_BEGIN]);
    nested(g);
    g.code.emit([REGION_END]);
}

fn device(g: &mut Generator) {
    let register = g.register();
    let (print, pause) = (store(WORD, register, 0, PRINT), store(WORD, 0, 0, PAUSE));
    let word = g.pick(&[print, print, pause, load(WORD, register, 0, EXIT)]);
    g.code.emit([word]);
}

fn exception(g: &mut Generator) {
    let unknown = if g.compressed { 0 } else { u32::MAX };
    let (wild_load, wild_store) = (load(WORD, 10, 0, 0), store(WORD, 10, 0, 0));
    let word = g.pick(&[ECALL, EBREAK, unknown, wild_load, wild_store, csrw(CYCLE, 10)]);
    if g.rng.u8(..3) > 0 {
        g.code.emit([word]);
    } else {
        // Out of memory, or to where only C may jump.
        let behind = g.code.here() + 12;
        let wild = if g.compressed || g.rng.bool() { jalr(0, 0, 0) } else { jalr(0, RESCUE, 2) };
        g.code.emit(li(RESCUE, behind).into_iter().chain([wild]));
    }
}

fn sleep(g: &mut Generator) {
    let delay = g.rng.i32(1..60);
    g.code.emit([addi(SCRATCH, 0, delay), store(WORD, SCRATCH, 0, TIMER)]);
    computations(g, 8);
    g.code.emit([WFI]);
}

/// In some rounds, a store changes the immediate of an instruction just before or after it.
/// In the others, the same store goes to data.
fn rewrite(g: &mut Generator) {
    let victim = |g: &mut Generator| g.code.emit([addi(CHECKSUM, CHECKSUM, 1)]);
    let before = g.rng.bool().then(|| victim(g));
    let (period, harmless) = (g.pick(&[3, 31, 63]), RAM + DATA);
    let distance = g.code.emit(li(SPARE, 0));
    g.code.emit([andi(SCRATCH, ROUNDS, period), i_type(0x13, 3, SCRATCH, SCRATCH, 1)]);
    g.code.emit([multiply(0, [SCRATCH, SCRATCH, SPARE])]);
    g.code.emit(li(SPARE, harmless));
    g.code.emit([add(SCRATCH, SCRATCH, SPARE), store(0, ROUNDS, SCRATCH, 0)]);
    computations(g, 2);
    let target = before.unwrap_or_else(|| victim(g)) + 3;
    g.code.patch(distance, li(SPARE, target.wrapping_sub(harmless)));
}

/// Every so many rounds, a store changes another instruction of a run, which has been hot since.
fn overlay(g: &mut Generator) {
    if !g.code.here().is_multiple_of(4) {
        g.code.emit([C_NOP]);
    }
    let shift = g.rng.u32(3..6);
    g.code.emit([andi(SCRATCH, ROUNDS, (1 << shift) - 1), branch(BNE, SCRATCH, 0, 28)]);
    let pointer = g.code.emit(li(SPARE, 0));
    g.code.emit([
        andi(SCRATCH, ROUNDS, 7 << shift),
        i_type(0x13, 5, SCRATCH, SCRATCH, shift as i32 - 2),
    ]);
    g.code.emit([add(SCRATCH, SCRATCH, SPARE), store(0, ROUNDS, SCRATCH, 3)]);
    let run = g.code.emit([addi(CHECKSUM, CHECKSUM, 1); 8]);
    g.code.patch(pointer, li(SPARE, run));
}

/// A function stores after its call or its return, reloads that, and returns past it. What it
/// stores looks like a load, a call or neither.
fn variable_in_code(g: &mut Generator) {
    if g.in_function {
        return;
    }
    if !g.code.here().is_multiple_of(4) {
        g.code.emit([C_NOP]);
    }
    let word = g.pick(&[load(WORD, 11, 0, 0), jal(1, 64), jalr(0, 1, 0)]);
    g.code.emit(li(SPARE, word));
    g.code.emit([andi(SCRATCH, ROUNDS, 1), multiply(0, [SPARE, SPARE, SCRATCH])]);
    let offset = g.pick(&[0, 24]);
    g.code.emit([jal(1, 12), NOP, jal(0, 24), NOP]);
    g.code.emit([store(WORD, SPARE, 1, offset), load(WORD, 10, 1, offset), jalr(0, 1, 4), NOP]);
}

/// A word that never runs, but that wrong-path fetch may read, is a call in some rounds.
fn rewrite_wrong_path(g: &mut Generator) {
    if !g.code.here().is_multiple_of(4) {
        g.code.emit([C_NOP]);
    }
    let (period, call) = (g.pick(&[1, 8, 32]), jal(1, 4 * g.rng.i32(1..2000)));
    g.code.emit(li(SPARE, (call - jal(1, 0)) / period));
    g.code.emit([andi(SCRATCH, ROUNDS, period as i32), multiply(0, [SPARE, SPARE, SCRATCH])]);
    g.code.emit([branch(BEQ, SCRATCH, 0, 8), addi(SPARE, SPARE, (jal(1, 0) - NOP) as i32)]);
    // The first of these is `auipc`.
    g.code.emit([SCRATCH << 7 | 0x17, addi(SPARE, SPARE, NOP as i32)]);
    g.code.emit([store(WORD, SPARE, SCRATCH, 16), branch(BEQ, 0, 0, 8), NOP]);
}

/// Takes rights away from some of the data and from a word of code, and runs on in user mode, or
/// with its loads and stores.
fn protection(g: &mut Generator) {
    const PMPCFG0: u32 = 0x3a0;
    const PMPADDR0: u32 = 0x3b0;
    let set = |g: &mut Generator, funct3, number, value| {
        g.code.emit(li(SCRATCH, value).into_iter().chain([csr(funct3, 0, number, SCRATCH)]));
    };
    // Wide enough for the coarsest grain.
    let padding = g.code.here() + 8;
    let [first, second] =
        [(); 2].map(|()| g.pick(&[RAM, RAM, SLOW]) + DATA + g.rng.u32(0x700..0x900));
    g.code.emit([jal(0, 4 * 27), NOP]);
    g.code.emit([NOP; 24].into_iter().chain([jalr(0, RESCUE, 0)]));
    let addresses = [(padding + 48) >> 2, first >> 2, (first + g.rng.u32(..512)) >> 2, second >> 2];
    for (entry, address) in (0..).zip(addresses.into_iter().chain([u32::MAX])) {
        set(g, 1, PMPADDR0 + entry, address);
    }
    let [range, block] = [0x08, 0x18].map(|matching| matching | g.pick(&[0, 1, 3]));
    set(g, 1, PMPCFG0 + 1, 0x1f);
    set(g, 1, PMPCFG0, 0x10 | range << 16 | block << 24);
    set(g, 3, MSTATUS, 3 << 11);
    if g.rng.u8(..4) == 0 {
        set(g, 2, MSTATUS, 1 << 17);
        g.pieces(6);
        return set(g, 3, MSTATUS, 1 << 17);
    }
    // An interrupt on the way may change `mepc`, so they are off until the `mret`.
    g.code.emit([csr(7, 0, MSTATUS, 8)]);
    set(g, 1, MEPC, g.code.here() + 16);
    g.code.emit([MRET]);
    g.pieces(6);
    g.code.emit(li(RESCUE, g.code.here() + 12));
    g.code.emit([jal(0, g.code.offset_to(padding)), ECALL]);
}
