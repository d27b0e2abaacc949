//! The frame of a random program: a trap handler, functions, a long loop and an ending.

use fastrand::Rng;
use rvcost_isa_sim::{CustomInstruction, Isa};

use crate::pieces::{PIECES, Piece};
use crate::support::RAM;
use crate::support::asm::*;
use crate::support::devices::{EXIT, TIMER};

/// A second memory, with wait states. Both have this size, with code below and data above.
pub const SLOW: u32 = 0x2000_0000;
pub const SIZE: u32 = 0x2_0000;
pub const DATA: u32 = 0x1_0000;

/// Registers with a role. Random instructions write only x0, x6, x7 and x10 to x15.
pub const STACK: u32 = 2;
pub const SLOW_DATA: u32 = 3;
pub const CHECKSUM: u32 = 4;
pub const FAST_DATA: u32 = 8;
pub const SCRATCH: u32 = 9;
pub const SPARE: u32 = 16;
/// The first of the inner loops' counters.
pub const COUNTERS: u32 = 17;
/// Where the handler goes on after a wild jump.
pub const RESCUE: u32 = 27;
pub const ROUNDS: u32 = 31;

pub struct Program {
    pub isa: Isa,
    pub code: [Code; 2],
    pub entry: u32,
    pub rounds: u32,
    /// Where the ending begins.
    pub ending: u32,
    pub instructions: Vec<CustomInstruction>,
    /// Where its functions begin.
    pub functions: Vec<u32>,
}

pub struct Generator {
    pub rng: Rng,
    pub code: Code,
    pub compressed: bool,
    /// The address and link register of each function so far.
    pub functions: Vec<(u32, u32)>,
    /// How many pieces lie around the current one.
    pub depth: u32,
    pub in_function: bool,
    pub instructions: Vec<CustomInstruction>,
    /// Each piece that this program uses, as often as its weight.
    menu: Vec<Piece>,
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// Few registers, for many hazards. Compiled code keeps the first three in memory.
    pub fn register(&mut self) -> u32 {
        self.pick(&[0, 6, 6, 7, 10, 10, 10, 11, 11, 12, 12, 13, 14, 15])
    }

    pub fn registers(&mut self) -> [u32; 3] {
        [(); 3].map(|()| self.register())
    }

    /// Whether to use a 16-bit form this time.
    pub fn short(&mut self) -> bool {
        self.compressed && self.rng.bool()
    }

    /// Makes a register's value count at the end, whatever overwrites it.
    pub fn fold(&mut self, register: u32) {
        self.code.emit([add(CHECKSUM, CHECKSUM, register)]);
    }

    pub fn pieces(&mut self, at_most: u32) {
        self.depth += 1;
        for _ in 0..self.rng.u32(..=at_most) {
            let piece = self.menu[self.rng.usize(..self.menu.len())];
            piece(self);
        }
        self.depth -= 1;
    }

    /// Padding that never runs, so that what follows has any alignment.
    pub fn gap(&mut self) {
        for _ in 0..self.pick(&[0, 0, 1, 2, 3, 7, 29]) {
            let filler = if self.compressed { self.pick(&[C_NOP, 0, 0x8082, 0xdffd]) } else { NOP };
            self.code.emit([filler]);
        }
    }

    /// Skips an instruction that traps, and sets the timer anew after an interrupt.
    fn handler(&mut self) -> u32 {
        let (cause, pc, sum) = (28, 29, 30);
        let spread = self.pick(&[63, 511, 2047, 2047]);
        // An `ecall` from user mode ends that.
        let start = self.code.emit([csrr(cause, MCAUSE), addi(cause, cause, -8)]);
        self.code.emit([branch(BNE, cause, 0, 16), addi(cause, 0, 3), slli(cause, cause, 11)]);
        self.code.emit([csr(2, 0, MSTATUS, cause)]);
        self.code.emit([csrr(cause, MTVAL), add(sum, sum, cause), csrr(pc, MEPC)]);
        self.code.emit([add(sum, sum, pc), csrr(cause, MCAUSE), add(sum, sum, cause)]);
        self.code.emit([branch(BLT, cause, 0, 52)]);
        self.code.emit([addi(cause, cause, -2), branch(BLT, cause, 0, 36)]);
        self.code.emit([load(HALF, cause, pc, 0), andi(cause, cause, 3), addi(cause, cause, -3)]);
        self.code.emit([branch(BNE, cause, 0, 8), addi(pc, pc, 2), addi(pc, pc, 2)]);
        self.code.emit([csrw(MEPC, pc), MRET]);
        self.code.emit([csrw(MEPC, RESCUE), MRET]);
        self.code.emit([csrr(pc, MCYCLE), add(sum, sum, pc), andi(pc, sum, spread)]);
        self.code.emit([addi(pc, pc, 700), store(WORD, pc, 0, TIMER), MRET]);
        start
    }

    /// A function calls only the one before it, and keeps its return address in a register.
    fn function(&mut self) {
        self.gap();
        let (start, link) = (self.code.here(), self.pick(&[1, 1, 1, 5]));
        let keep = 20 + self.functions.len() as u32;
        let calls = !self.functions.is_empty() && self.rng.bool();
        self.in_function = true;
        self.pieces(4);
        self.in_function = false;
        if calls {
            self.code.emit([addi(keep, link, 0)]);
            self.call(self.functions[self.functions.len() - 1]);
            self.code.emit([addi(link, keep, 0)]);
        }
        let word = if self.short() { c_jalr(0, link) } else { jalr(0, link, 0) };
        self.code.emit([word]);
        self.functions.push((start, link));
    }

    pub fn call(&mut self, (target, link): (u32, u32)) {
        let offset = self.code.offset_to(target);
        let short = link == 1 && self.short();
        if offset.unsigned_abs() < 2048 && self.rng.u8(..4) > 0 {
            self.code.emit([if short { c_jal(1, offset) } else { jal(link, offset) }]);
        } else {
            self.code.emit(li(SCRATCH, target));
            self.code.emit([if short { c_jalr(1, SCRATCH) } else { jalr(link, SCRATCH, 0) }]);
        }
    }
}

/// Programs take turns in having much of one kind of piece, so that a few reach all kinds.
pub fn generate(rng: &mut Rng, turn: usize) -> Program {
    from_kinds(rng, turn, PIECES)
}

pub fn from_kinds(rng: &mut Rng, turn: usize, kinds: &[(usize, Piece)]) -> Program {
    // Each program leaves out many kinds of piece, and so is dense in the others.
    let mut menu = vec![kinds[turn % kinds.len()].1; 16];
    menu.push(kinds[0].1);
    for &(weight, piece) in kinds {
        menu.extend(vec![piece; weight * rng.choice([0, 0, 1, 1, 3]).unwrap()]);
    }
    from_menu(rng, menu, turn % 4 == 3)
}

/// A program of these kinds of piece alone.
pub fn of_pieces(rng: &mut Rng, pieces: &[Piece]) -> Program {
    from_menu(rng, pieces.into(), false)
}

fn from_menu(rng: &mut Rng, menu: Vec<Piece>, is_constant_time: bool) -> Program {
    let compressed = rng.u8(..3) > 0;
    let mut g = Generator {
        rng: rng.fork(),
        code: Code::at(SLOW),
        compressed,
        functions: Vec::new(),
        depth: 0,
        in_function: false,
        instructions: crate::custom::instructions(rng),
        menu,
    };
    (0..rng.u8(..2)).for_each(|_| g.function());
    let slow = std::mem::replace(&mut g.code, Code::at(RAM));
    let handler = g.handler();
    (0..rng.u8(1..6)).for_each(|_| g.function());

    let entry = g.code.here();
    for register in 10..16 {
        g.code.emit(li(register, rng.u32(..)));
    }
    for (register, base) in [(STACK, RAM), (FAST_DATA, RAM), (SLOW_DATA, SLOW)] {
        g.code.emit(li(register, base + DATA + 0x800));
    }
    g.code.emit(li(SCRATCH, handler));
    g.code.emit([csrw(MTVEC, SCRATCH), addi(SCRATCH, 0, 0x80), csrw(MIE, SCRATCH)]);
    g.code.emit([store(WORD, SCRATCH, 0, TIMER), csrwi(MSTATUS, 8 * u32::from(rng.bool()))]);
    let rounds = rng.i32(100..300);
    g.code.emit([addi(ROUNDS, 0, rounds)]);

    let top = g.code.here();
    (0..rng.u8(2..12)).for_each(|_| g.pieces(8));
    g.code.emit([addi(ROUNDS, ROUNDS, -1), branch(BEQ, ROUNDS, 0, 8)]);
    g.code.emit([jal(0, g.code.offset_to(top))]);

    let ending = g.code.emit([csrw(MIE, 0)]);
    match rng.u8(..6) {
        0 => g.code.emit([jal(0, 0)]),
        1 => g.code.emit([WFI]),
        2 => g.code.emit([csrw(MTVEC, 0), NOP, jalr(0, 0, 8)]),
        _ => g.code.emit([store(WORD, CHECKSUM, 0, EXIT)]),
    };
    assert!(g.code.here() < RAM + DATA && slow.here() < SLOW + DATA);
    let isa = if compressed { "rv32imac_zcb_zcmp" } else { "rv32ima" };
    let constant_time = if is_constant_time { "_zkt" } else { "" };
    let isa = format!("{isa}_b_zbc_zicond_zkn_zks_zkr{constant_time}").parse().unwrap();
    let (instructions, functions) = (g.instructions, g.functions.iter().map(|it| it.0).collect());
    Program {
        isa,
        code: [g.code, slow],
        entry,
        rounds: rounds as u32,
        ending,
        instructions,
        functions,
    }
}
