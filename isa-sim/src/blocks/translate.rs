//! From guest code to a block of operations.

use super::exits;
use super::graph::{Handler, Op};
use super::handlers::handler;
use crate::instruction::{Action, Insn, row};
use crate::machine::board::DISCARD;
use crate::{Ext, Machine, region};

/// Keeps a block's loads within a 64-bit mask.
const MAX_LENGTH: usize = 64;

/// Straight code up to and including a branch or jump. It may be empty.
pub(super) struct Block {
    pub pc: u32,
    pub insns: Vec<Insn>,
    pub first_op: u32,
}

/// Whether a handler can run the instruction, and the block can know its timing.
fn is_translatable(machine: &Machine, insn: &Insn) -> bool {
    let plain = match insn.spec().action {
        Action::Compute(_) => !matches!(insn.word, region::BEGIN | region::END),
        Action::Auipc | Action::Load(..) | Action::Store(_) | Action::Jalr => true,
        Action::Branch(_) | Action::Jal => insn.imm != 0 && machine.can_jump_to(insn.target()),
        _ => false,
    };
    plain && !machine.core.latency_varies(insn) && !machine.breakpoints.contains(&insn.pc)
}

/// The operation of an instruction, and its row if that gives it its handler.
fn operation(insn: &Insn, index: usize, cached: bool, has_c: bool) -> (Op, Option<usize>) {
    let rd = if insn.rd == 0 { DISCARD } else { insn.rd };
    let (rs1, rs2, imm, index) = (insn.rs1, insn.rs2, insn.imm, index as u8);
    let op = Op { run: exits::to_stepper, imm, rd, rs1, rs2, index };
    let pick = |plain: Handler, with_caches: Handler| if cached { with_caches } else { plain };
    match insn.spec().action {
        Action::Jal => (Op { run: pick(exits::jal::<false>, exits::jal::<true>), ..op }, None),
        Action::Jalr => {
            let run = pick(exits::jalr::<false>, exits::jalr::<true>);
            (Op { run, rs2: if has_c { 0 } else { 2 }, ..op }, None)
        }
        // These two have no rs1, so they add their constant to x0.
        Action::Auipc => (Op { imm: insn.target(), ..op }, Some(const { row("addi") })),
        _ if usize::from(insn.row) == const { row("lui") } => (op, Some(const { row("addi") })),
        _ => (op, Some(insn.row.into())),
    }
}

/// Decodes the block at `pc`, and appends its operations.
pub(super) fn translate(machine: &mut Machine, pc: u32, cached: bool, ops: &mut Vec<Op>) -> Block {
    let mut insns: Vec<Insn> = Vec::new();
    let mut next = pc;
    while insns.len() < MAX_LENGTH && !insns.last().is_some_and(Insn::is_control) {
        let Some(insn) = machine.fetch(next).ok().filter(|insn| is_translatable(machine, insn))
        else {
            break;
        };
        next = insn.fall_through();
        insns.push(insn);
    }

    let bare = |run: Handler, imm, index: usize| Op {
        run,
        imm,
        rd: 0,
        rs1: 0,
        rs2: 0,
        index: index as u8,
    };
    let icache = &machine.board.tables.icache;
    let mut line = icache.line(pc);
    let mut planned = Vec::with_capacity(insns.len() + 8);
    for (index, insn) in insns.iter().enumerate() {
        if cached && icache.line(insn.last_half()) != line {
            line = icache.line(insn.last_half());
            planned.push((bare(exits::line_guard, line, index), None));
        }
        planned.push(operation(insn, index, cached, machine.isa.has(Ext::C)));
    }
    // Behind a branch or jump this one never runs, but every handler may look at its successor.
    let end: Handler = match (insns.len(), cached) {
        (MAX_LENGTH, false) => exits::straight::<false>,
        (MAX_LENGTH, true) => exits::straight::<true>,
        _ => exits::to_stepper,
    };
    planned.push((bare(end, 0, insns.len()), None));

    let first_op = ops.len() as u32;
    ops.extend(planned.iter().enumerate().map(|(at, &(op, row))| match row {
        Some(row) => Op { run: handler(row, planned[at + 1].1, cached), ..op },
        None => op,
    }));
    Block { pc, insns, first_op }
}
