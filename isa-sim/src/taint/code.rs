//! Guest code, decoded for the follower's fast path into runs that end with a jump.

use rustc_hash::FxHashMap;

use super::latency::has_unit;
use super::rules::Rule;
use crate::calls::{Linkage, SP, is_addi_sp};
use crate::instruction::{Action, Insn};
use crate::machine::guest_state::DISCARD;
use crate::memory::CODE;
use crate::{Machine, region};

/// The most instructions in a run.
pub(super) const LONGEST: u64 = 64;
/// Beyond so many operations, all are dropped.
const CAPACITY: usize = 1 << 20;

/// The common instructions have a kind of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// For the stepper.
    Slow,
    /// No instruction: the run goes on in another.
    Continue,
    Constant,
    Move,
    Addi,
    /// An `addi` that lowers `sp`.
    Allocate,
    Andi,
    Xori,
    Slli,
    Srli,
    Srai,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Sltu,
    /// These two where their time is constant.
    Mul,
    Mulhu,
    Compute,
    Lb,
    Lbu,
    Lh,
    Lhu,
    Lw,
    Sb,
    Sh,
    Sw,
    Beq,
    Bne,
    Blt,
    Bge,
    Bltu,
    Bgeu,
    Jal,
    Jalr,
}

#[derive(Clone, Copy)]
pub(super) struct Op {
    pub kind: Kind,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    /// For a branch or `jal`, its target.
    pub imm: u32,
    /// The operation that it jumped to last, or 0.
    pub link: u32,
    /// Its index among the sites, or [`Self::NO_SITE`].
    pub site: u32,
}

impl Op {
    pub const NO_SITE: u32 = u32::MAX;
}

/// What only the rarer paths need of an operation.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub pc: u32,
    /// `None` for [`Kind::Slow`] and [`Kind::Continue`].
    pub insn: Option<Insn>,
    pub rule: Rule,
    pub linkage: Option<Linkage>,
}

pub(super) struct Code {
    /// The first stands for none.
    pub ops: Vec<Op>,
    pub details: Vec<Detail>,
    entries: FxHashMap<u32, u32>,
}

impl Code {
    pub fn new() -> Self {
        let mut code = Self { ops: Vec::new(), details: Vec::new(), entries: FxHashMap::default() };
        code.push_end(Kind::Slow, 1);
        code
    }

    fn push_end(&mut self, kind: Kind, pc: u32) {
        self.ops.push(Op { kind, rd: 0, rs1: 0, rs2: 0, imm: pc, link: 0, site: Op::NO_SITE });
        self.details.push(Detail { pc, insn: None, rule: Rule::Mix, linkage: None });
    }

    /// Drops everything if code has been written.
    pub fn refresh(&mut self, machine: &mut Machine) {
        let banks = &mut machine.guest.bus.banks;
        let is_rewritten = !std::mem::take(&mut banks.rewritten).is_empty();
        if std::mem::take(&mut banks.code_is_stale) || is_rewritten || self.ops.len() > CAPACITY {
            for insn in self.details.iter().filter_map(|it| it.insn.as_ref()) {
                banks.change_tags(insn.pc, insn.len.into(), |tags| tags & !CODE);
            }
            *self = Self::new();
        }
    }

    #[inline]
    pub fn find(&self, pc: u32) -> Option<u32> {
        self.entries.get(&pc).copied()
    }

    /// The index of the run that begins at `pc`. `varies` tells whether an instruction's time
    /// depends on its operands.
    pub fn entry(
        &mut self,
        machine: &mut Machine,
        mut pc: u32,
        varies: impl Fn(&Insn) -> bool,
    ) -> u32 {
        if let Some(index) = self.find(pc) {
            return index;
        }
        let first = self.ops.len() as u32;
        self.entries.insert(pc, first);
        for _ in 0..LONGEST {
            let insn = machine.fetch(pc).ok().filter(|_| !machine.probes.pc_hooks.contains(pc));
            let Some((insn, kind)) =
                insn.and_then(|it| Some((it, kind(machine, &it, varies(&it))?)))
            else {
                self.push_end(Kind::Slow, pc);
                return first;
            };
            let banks = &mut machine.guest.bus.banks;
            banks.change_tags(pc, insn.len.into(), |tags| tags | CODE);
            let linkage = match Linkage::of(&insn) {
                Some(Linkage::Indirect { .. }) => Linkage::in_context(&insn, banks),
                linkage => linkage,
            };
            let is_relative =
                matches!(insn.spec().action, Action::Branch(_) | Action::Jal | Action::Auipc);
            self.ops.push(Op {
                kind,
                rd: if insn.rd == 0 { DISCARD } else { insn.rd },
                rs1: if kind == Kind::Move { insn.rs1 | insn.rs2 } else { insn.rs1 },
                rs2: insn.rs2,
                imm: if is_relative { insn.target() } else { insn.imm },
                link: 0,
                site: Op::NO_SITE,
            });
            self.details.push(Detail { pc, insn: Some(insn), rule: Rule::of(&insn), linkage });
            if matches!(kind, Kind::Jal | Kind::Jalr) {
                return first;
            }
            pc = insn.fall_through();
        }
        self.push_end(Kind::Continue, pc);
        first
    }
}

/// `None` for what only the stepper can do.
fn kind(machine: &Machine, insn: &Insn, varies: bool) -> Option<Kind> {
    use Kind::*;
    let is_mark =
        matches!(insn.word, region::BEGIN | region::END) || super::Mark::of(insn).is_some();
    let is_on_itself = insn.rs1 == insn.rs2;
    match insn.spec().action {
        _ if insn.is_sequence() || is_mark || insn.rd == SP && !is_addi_sp(insn) => return None,
        Action::Branch(_) | Action::Jal if insn.imm == 0 || !machine.can_jump_to(insn.target()) => {
            return None;
        }
        Action::Branch(_) if is_on_itself => return None,
        Action::Compute(_) if has_unit(insn) && varies => return Some(Compute),
        _ => {}
    }
    Some(match insn.spec().name {
        "lui" | "auipc" => Constant,
        "addi" if insn.rd == SP && (insn.imm as i32) < 0 => Allocate,
        "addi" if insn.rs1 == 0 => Constant,
        "addi" if insn.imm == 0 => Move,
        "add" if insn.rs1 == 0 || insn.rs2 == 0 => Move,
        "addi" => Addi,
        "andi" => Andi,
        "xori" => Xori,
        "slli" => Slli,
        "srli" => Srli,
        "srai" => Srai,
        "add" => Add,
        "sub" if !is_on_itself => Sub,
        "and" => And,
        "or" => Or,
        "xor" if !is_on_itself => Xor,
        "sltu" if !is_on_itself => Sltu,
        "mul" => Mul,
        "mulhu" => Mulhu,
        "lb" => Lb,
        "lbu" => Lbu,
        "lh" => Lh,
        "lhu" => Lhu,
        "lw" => Lw,
        "sb" => Sb,
        "sh" => Sh,
        "sw" => Sw,
        "beq" => Beq,
        "bne" => Bne,
        "blt" => Blt,
        "bge" => Bge,
        "bltu" => Bltu,
        "bgeu" => Bgeu,
        "jal" => Jal,
        "jalr" => Jalr,
        _ if matches!(insn.spec().action, Action::Compute(_) | Action::Defined) => Compute,
        _ => return None,
    })
}
