//! A small assembler, written from the specification's encoding tables.

pub const ECALL: u32 = 0x0000_0073;
pub const EBREAK: u32 = 0x0010_0073;
pub const MRET: u32 = 0x3020_0073;
pub const WFI: u32 = 0x1050_0073;
pub const FENCE: u32 = 0x0ff0_000f;
pub const FENCE_I: u32 = 0x0000_100f;
pub const NOP: u32 = 0x0000_0013;
pub const C_NOP: u32 = 0x0001;
pub const REGION_BEGIN: u32 = 0x5b00_2013;
pub const REGION_END: u32 = 0x5b10_2013;

pub const MSTATUS: u32 = 0x300;
pub const MISA: u32 = 0x301;
pub const MIE: u32 = 0x304;
pub const MTVEC: u32 = 0x305;
pub const MCOUNTINHIBIT: u32 = 0x320;
pub const MSCRATCH: u32 = 0x340;
pub const MEPC: u32 = 0x341;
pub const MCAUSE: u32 = 0x342;
pub const MTVAL: u32 = 0x343;
pub const MIP: u32 = 0x344;
pub const MCYCLE: u32 = 0xb00;
pub const MINSTRET: u32 = 0xb02;
pub const MHPMCOUNTER3: u32 = 0xb03;
pub const CYCLE: u32 = 0xc00;
pub const TIME: u32 = 0xc01;
pub const INSTRET: u32 = 0xc02;
/// Added to a counter's number, this names its high half.
pub const HIGH: u32 = 0x80;

/// Values of funct3.
pub const BEQ: u32 = 0;
pub const BNE: u32 = 1;
pub const BLT: u32 = 4;
pub const HALF: u32 = 1;
pub const WORD: u32 = 2;

/// Scatters runs of (lowest bit in the value, length, lowest bit in the instruction).
fn scatter(value: i32, runs: &[(u32, u32, u32)]) -> u32 {
    runs.iter().map(|&(from, len, to)| (value as u32 >> from & ((1 << len) - 1)) << to).sum()
}

pub fn r_type(opcode: u32, funct3: u32, funct7: u32, [rd, rs1, rs2]: [u32; 3]) -> u32 {
    funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
}

pub fn i_type(opcode: u32, funct3: u32, rd: u32, rs1: u32, imm: i32) -> u32 {
    (imm as u32) << 20 | r_type(opcode, funct3, 0, [rd, rs1, 0])
}

pub fn add(rd: u32, rs1: u32, rs2: u32) -> u32 {
    r_type(0x33, 0, 0, [rd, rs1, rs2])
}

pub fn addi(rd: u32, rs1: u32, imm: i32) -> u32 {
    i_type(0x13, 0, rd, rs1, imm)
}

pub fn andi(rd: u32, rs1: u32, imm: i32) -> u32 {
    i_type(0x13, 7, rd, rs1, imm)
}

pub fn slli(rd: u32, rs1: u32, amount: i32) -> u32 {
    i_type(0x13, 1, rd, rs1, amount)
}

pub fn multiply(funct3: u32, registers: [u32; 3]) -> u32 {
    r_type(0x33, funct3, 1, registers)
}

pub fn atomic(funct5: u32, registers: [u32; 3]) -> u32 {
    r_type(0x2f, 2, funct5 << 2, registers)
}

pub fn load(funct3: u32, rd: u32, base: u32, offset: i32) -> u32 {
    i_type(0x03, funct3, rd, base, offset)
}

pub fn store(funct3: u32, rs2: u32, base: u32, offset: i32) -> u32 {
    r_type(0x23, funct3, 0, [0, base, rs2]) | scatter(offset, &[(0, 5, 7), (5, 7, 25)])
}

pub fn branch(funct3: u32, rs1: u32, rs2: u32, offset: i32) -> u32 {
    assert!((-4096..4096).contains(&offset));
    let imm = scatter(offset, &[(11, 1, 7), (1, 4, 8), (5, 6, 25), (12, 1, 31)]);
    r_type(0x63, funct3, 0, [0, rs1, rs2]) | imm
}

pub fn jal(rd: u32, offset: i32) -> u32 {
    0x6f | rd << 7 | scatter(offset, &[(12, 8, 12), (11, 1, 20), (1, 10, 21), (20, 1, 31)])
}

pub fn jalr(rd: u32, rs1: u32, offset: i32) -> u32 {
    i_type(0x67, 0, rd, rs1, offset)
}

pub fn csr(funct3: u32, rd: u32, number: u32, source: u32) -> u32 {
    i_type(0x73, funct3, rd, source, number as i32)
}

pub fn csrr(rd: u32, number: u32) -> u32 {
    csr(2, rd, number, 0)
}

pub fn csrw(number: u32, rs1: u32) -> u32 {
    csr(1, 0, number, rs1)
}

pub fn csrwi(number: u32, value: u32) -> u32 {
    csr(5, 0, number, value)
}

/// Always two instructions.
pub fn li(rd: u32, value: u32) -> [u32; 2] {
    [value.wrapping_add(0x800) & !0xfff | rd << 7 | 0x37, addi(rd, rd, (value << 20) as i32 >> 20)]
}

/// `c.beqz` for [`BEQ`], `c.bnez` for [`BNE`].
pub fn c_branch(funct3: u32, rs1: u32, offset: i32) -> u32 {
    assert!((-256..256).contains(&offset));
    let imm = scatter(offset, &[(5, 1, 2), (1, 2, 3), (6, 2, 5), (3, 2, 10), (8, 1, 12)]);
    0xc001 | funct3 << 13 | (rs1 - 8) << 7 | imm
}

/// `c.j` for x0, `c.jal` for x1.
pub fn c_jal(rd: u32, offset: i32) -> u32 {
    assert!((-2048..2048).contains(&offset));
    let runs = [(5, 1, 2), (1, 3, 3), (7, 1, 6), (6, 1, 7), (10, 1, 8), (8, 2, 9), (4, 1, 11)];
    [0xa001, 0x2001][rd as usize] | scatter(offset, &runs) | scatter(offset, &[(11, 1, 12)])
}

/// `c.jr` for x0, `c.jalr` for x1.
pub fn c_jalr(rd: u32, rs1: u32) -> u32 {
    0x8002 | rd << 12 | rs1 << 7
}

/// Instructions at an address.
#[derive(Clone, Default)]
pub struct Code {
    pub base: u32,
    pub bytes: Vec<u8>,
    /// The address of every instruction.
    pub starts: Vec<u32>,
}

impl Code {
    pub fn at(base: u32) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn here(&self) -> u32 {
        self.base + self.bytes.len() as u32
    }

    /// Appends instructions of either length, and returns the address of the first.
    pub fn emit(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let first = self.here();
        for word in words {
            self.starts.push(self.here());
            self.bytes.extend(&word.to_le_bytes()[..if word & 3 == 3 { 4 } else { 2 }]);
        }
        first
    }

    /// Overwrites instructions with others of the same lengths.
    pub fn patch(&mut self, address: u32, words: impl IntoIterator<Item = u32>) {
        let mut new = Self::at(address);
        new.emit(words);
        self.bytes[(address - self.base) as usize..][..new.bytes.len()].copy_from_slice(&new.bytes);
    }

    /// The offset of a jump from here.
    pub fn offset_to(&self, target: u32) -> i32 {
        target.wrapping_sub(self.here()) as i32
    }
}
