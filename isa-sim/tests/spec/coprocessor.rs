//! The port's timing on `rocket`, by the rules of rocket-chip's `LazyRoCC.scala` and
//! `RocketCore.scala`. An instruction that issues at t retires at t + 3.

use rvcost_isa_sim::{Exception, Fault, Illegal};

use crate::support::asm::*;
use crate::*;

/// A command that takes `cycles`. With rd, it answers with the cycle in which it was taken.
fn command(cycles: u32, rd: u32) -> u32 {
    r_type(0x0b, if rd == 0 { 0 } else { 4 }, cycles, [rd, 0, 0])
}

/// When the instructions retire, and the values of x10 to x13, from the first one's retirement.
fn timeline(words: &[u32]) -> (Vec<Cycle>, Vec<u32>) {
    let end = Setup { core: "rocket", ..program(&[&[NOP; 4], words].concat()) }.run();
    let start = end.log[4].cycle;
    let cycles = end.log[4..][..words.len()].iter().map(|retirement| retirement.cycle - start);
    (cycles.collect(), end.x[10..14].iter().map(|x| x.wrapping_sub(start as u32)).collect())
}

#[test]
fn commands_without_a_response_issue_every_cycle() {
    assert_eq!(timeline(&[command(0, 0); 6]).0, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn only_a_dependent_instruction_waits_for_the_response() {
    for n in [0, 1, 2, 10, 127] {
        let (cycles, taken) = timeline(&[command(n, 10), NOP, add(5, 10, 10)]);
        assert_eq!((cycles, taken[0]), (vec![0, 1, 5 + u64::from(n)], 1), "{n}");
    }
}

#[test]
fn a_full_queue_replays_the_command() {
    // The first is taken at 1, and the next two fill the queue. The second leaves it at n + 2.
    for n in [1, 10, 40] {
        let (cycles, _) = timeline(&[command(n, 0); 4]);
        assert_eq!(cycles, [0, 1, 2, u64::from(n) + 2 + 2 + 3], "{n}");
    }
}

#[test]
fn commands_are_taken_in_order_when_the_last_is_done() {
    let (_, taken) = timeline(&[command(20, 10), command(7, 11), command(0, 12)]);
    assert_eq!(taken[..3], [1, 22, 30]);
}

#[test]
fn a_fence_issues_when_busy_is_low() {
    // Busy is high until n + 1.
    for n in [1, 10, 127] {
        assert_eq!(timeline(&[command(n, 0), FENCE]).0, [0, u64::from(n) + 2 + 3], "{n}");
    }
}

#[test]
fn xs2_alone_and_free_opcodes_are_illegal() {
    for word in [0x100b, 0x500b, 0x2b, 0x5b, 0x7b] {
        let exception = Exception::Illegal { word, why: Illegal::Unclaimed };
        let fault = Fault { pc: RAM, exception, jumped_from: None };
        assert_eq!(program(&[word]).run().stop, Stop::Fault(fault));
    }
}
