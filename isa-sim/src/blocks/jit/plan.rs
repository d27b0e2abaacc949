//! Plans the fast path of a *segment*: computations, loads and stores that follow each other.
//!
//! Accesses whose addresses differ by constants are checked together, before the first of them.
//! Between two checks nothing can look at the guest's state, so only its last value is stored.

use super::emitter::pinned;
use crate::blocks::addresses::{Access, Values};
use crate::instruction::Insn;
use crate::{Width, calls};

/// Accesses at fixed distances from the value in a register, and in one bank.
pub(super) struct Group {
    pub base: u8,
    pub bank: usize,
    pub members: Vec<Member>,
}

pub(super) struct Member {
    /// The distance to its address, and to the value of its own `rs1`.
    pub offset: i64,
    pub rs1_offset: i64,
    pub width: Width,
    pub is_store: bool,
}

/// How a store enters the list of the last two.
#[derive(Clone, Copy)]
pub(super) enum Footprint {
    Shifted,
    At(u8),
}

/// What becomes of a result whose register is in memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It is stored, and stays in `rax`.
    #[default]
    Both,
    /// It is overwritten before anything reads it from memory.
    Transient,
    /// Nothing reads it soon, so it need not pass through `rax`.
    Distant,
}

#[derive(Default)]
pub(super) struct Step {
    /// What is checked before the instruction.
    pub groups: Vec<Group>,
    /// The recent stores that a load is compared with, a bit for each.
    pub compared: u8,
    pub footprint: Option<Footprint>,
    pub outcome: Outcome,
}

impl Step {
    pub fn has_checks(&self) -> bool {
        !self.groups.is_empty() || self.compared != 0
    }
}

/// A step for each instruction. `banks` has that of each access, `compared` gives that field by the
/// index, and `is_common` tells whether an instruction's code changes `rax` only for its result.
pub(super) fn plan(
    (insns, banks): (&[Insn], &[usize]),
    compared: impl Fn(usize) -> u8,
    is_common: impl Fn(&Insn) -> bool,
) -> Vec<Step> {
    let mut values = Values::new();
    let accesses: Vec<_> = insns.iter().map(|insn| values.step(insn)).collect();
    let (mut values, mut unchecked) = (Values::new(), accesses.clone());
    let mut steps = Vec::new();
    for (at, insn) in insns.iter().enumerate() {
        let groups = match unchecked[at] {
            Some(_) => take_groups((&insns[at..], &banks[at..]), &mut unchecked[at..], &values),
            None => Vec::new(),
        };
        steps.push(Step { groups, compared: compared(at), ..Step::default() });
        values.step(insn);
    }
    let may_leave = |at: usize| steps[at].has_checks() || calls::allocates(&insns[at]);
    let leaves: Vec<_> = (0..insns.len()).map(may_leave).collect();
    let indices: Vec<_> = (0..insns.len()).collect();
    for unseen in indices.chunk_by(|_, &next| !leaves[next]) {
        let mut stores =
            unseen.iter().rev().filter(|&&at| accesses[at].is_some_and(|it| it.is_store));
        match (stores.next(), stores.next()) {
            (Some(&last), Some(&before)) => {
                steps[last].footprint = Some(Footprint::At(0));
                steps[before].footprint = Some(Footprint::At(1));
            }
            (Some(&only), None) => steps[only].footprint = Some(Footprint::Shifted),
            _ => {}
        }
        let end = unseen[0] + unseen.len();
        for &at in unseen {
            steps[at].outcome = outcome(insns[at].rd, &insns[at + 1..end], &is_common);
        }
    }
    steps
}

/// Takes out all accesses whose addresses follow from what the registers hold now.
fn take_groups(
    (insns, banks): (&[Insn], &[usize]),
    accesses: &mut [Option<Access>],
    values: &Values,
) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let value = |register: u8| values.registers[usize::from(register)];
    for ((insn, &bank), open) in insns.iter().zip(banks).zip(accesses) {
        let Some(Access { address, width, is_store }) = *open else { continue };
        let holds_root = |&register: &u8| value(register).root == address.root;
        let at = match groups.iter().position(|group| group.bank == bank && holds_root(&group.base))
        {
            Some(at) => at,
            None => {
                let Some(base) = [insn.rs1].into_iter().chain(0..32).find(holds_root) else {
                    continue;
                };
                groups.push(Group { base, bank, members: Vec::new() });
                groups.len() - 1
            }
        };
        let offset = i64::from(address.offset.wrapping_sub(value(groups[at].base).offset) as i32);
        let rs1_offset = offset - i64::from(insn.imm as i32);
        groups[at].members.push(Member { offset, rs1_offset, width, is_store });
        *open = None;
    }
    groups
}

/// `later` reaches up to where the guest's state can next be seen.
fn outcome(rd: u8, later: &[Insn], is_common: impl Fn(&Insn) -> bool) -> Outcome {
    let mut is_in_rax = true;
    for insn in later.iter().take_while(|it| is_common(it)) {
        if insn.reads(rd) && !is_in_rax {
            break;
        } else if insn.rd == rd {
            return Outcome::Transient;
        }
        // A load into x0 changes `rax` too.
        is_in_rax &= !insn.has_rd || pinned(insn.rd).is_some();
    }
    match later.len() >= 2 && !later[..2].iter().any(|it| it.reads(rd)) {
        true => Outcome::Distant,
        false => Outcome::Both,
    }
}

/// Few of the sorted `points`, such that every other lies between two of them that are at most
/// `reach` apart.
pub(super) fn cover(points: &[i64], reach: i64) -> Vec<i64> {
    let mut picks: Vec<i64> = Vec::new();
    for &point in points {
        match &mut picks[..] {
            [.., last] if *last == point => {}
            [.., before, last] if point - *before <= reach => *last = point,
            _ => picks.push(point),
        }
    }
    picks
}
