//! Runs that the real core would not repeat, and the shares of cycles that rest on RTL.

use rvcost_isa_sim::{Assumption, Standing};

use crate::support::asm::*;
use crate::*;

/// The address and reason of each departure, which all engines must agree on.
fn departures(core: &'static str, setup: Setup) -> Vec<(u32, String)> {
    let setup = Setup { core, ..setup };
    let on = |engine| {
        let mut machine = setup.machine(engine);
        assert_eq!(finish(|| machine.run(Cycle::MAX)), Stop::Exit(0));
        let Standing::Extrapolated(all) = Core::builtin(core).unwrap().standing(&machine) else {
            return Vec::new();
        };
        let departure = |it| match it {
            Assumption::Departure { pc, reason, .. } => Some((pc, reason)),
            _ => None,
        };
        all.into_iter().filter_map(departure).collect()
    };
    let found: Vec<_> = on(Engine::Step);
    ENGINES.iter().for_each(|&engine| assert_eq!(on(engine), found, "{engine:?}"));
    found
}

#[test]
fn a_counter_that_the_core_lacks_or_has_not_started_is_named() {
    for (core, lacked, present) in [("ibex", CYCLE, MCYCLE), ("picorv32", MCYCLE, CYCLE)] {
        assert_eq!(departures(core, program(&[NOP, csrr(5, lacked)]))[0].0, RAM + 4);
        assert_eq!(departures(core, program(&[NOP, csrr(5, present)])), []);
    }
    let (read, start) = (csrr(5, MCYCLE), csrwi(MCOUNTINHIBIT, 0));
    assert!(departures("cv32e40p", program(&[read, start]))[0].1.contains("mcountinhibit"));
    assert_eq!(departures("cv32e40p", program(&[start, read])), []);
}

#[test]
fn a_trap_through_an_mtvec_that_the_core_would_align_names_its_write() {
    let trapping = |mtvec| with_handler(mtvec, &[ECALL], &[NOP, NOP]);
    let expected = (RAM + 8, "the real core aligns mtvec to 256 bytes".to_owned());
    assert_eq!(departures("ibex", trapping(HANDLER + 4)), [expected]);
    assert_eq!(departures("ibex", trapping(HANDLER)), []);
    assert_eq!(departures("vexriscv", trapping(HANDLER + 4)), []);
}

#[test]
fn code_needs_a_fence_i_after_its_last_change() {
    let patch = store(WORD, 6, 5, 0);
    for (steps, is_stale) in [
        ([patch, NOP, NOP, NOP], true),
        ([patch, FENCE, NOP, NOP], true),
        ([patch, FENCE_I, patch, NOP], true),
        ([patch, FENCE_I, NOP, NOP], false),
        ([patch, patch, FENCE_I, NOP], false),
        ([patch, FENCE_I, patch, FENCE_I], false),
    ] {
        let target = RAM + 32;
        let main = [&li(5, target)[..], &li(6, addi(7, 0, 1)), &steps, &[NOP]].concat();
        let found: Vec<_> = departures("ibex", program(&main)).iter().map(|it| it.0).collect();
        assert_eq!(found, Vec::from_iter(is_stale.then_some(target)), "{steps:x?}");
    }
}

#[test]
fn a_change_counts_for_the_cycles_that_it_can_move() {
    let main = [vec![NOP; 100], vec![multiply(0, [5, 6, 7])]].concat();
    let machine = Setup { core: "ibex", ..program(&main) }.run().machine;
    let ibex = Core::builtin("ibex").unwrap();
    let active = machine.counters().active_cycles();
    assert_eq!((ibex.shares(&machine).checked, ibex.shares(&machine).largest), (active, None));
    let shares = ibex.with(&[("mul.latency", "2")]).unwrap().shares(&machine);
    assert!((3..=5).contains(&shares.assumed), "{shares:?}");
    assert_eq!(shares.checked + shares.assumed, active);
    assert!(shares.largest.unwrap().subject().starts_with("mul."));
    assert_eq!(ibex.with(&[("load.latency", "3")]).unwrap().shares(&machine).checked, 0);
}

#[test]
fn only_the_options_that_were_compared_stay_checked() {
    let machine = Setup { core: "ibex", ..program(&[NOP]) }.run().machine;
    let is_checked = |base, changes: &[(&str, &str)]| {
        let core = Core::builtin(base).unwrap().with(changes).unwrap();
        matches!(core.standing(&machine), Standing::Checked(_))
    };
    let cache = |sets| [("icache.sets", sets), ("icache.ways", "2"), ("icache.line_bytes", "8")];
    assert!(is_checked("ibex", &cache("256")));
    assert!(is_checked("ibex-slow", &[("data_independent_timing", "true")]));
    assert!(!is_checked("ibex", &cache("128")));
    assert!(!is_checked("ibex-slow", &cache("256")));
}

#[test]
fn each_counter_is_started_by_its_own_bit() {
    let clear_cycle = csr(7, 0, MCOUNTINHIBIT, 1);
    assert_eq!(departures("cv32e40p", program(&[clear_cycle, csrr(5, MCYCLE)])), []);
    assert_eq!(departures("cv32e40p", program(&[clear_cycle, csrr(5, MINSTRET)]))[0].0, RAM + 4);
}

#[test]
fn a_trap_or_an_mtvec_that_the_real_core_may_not_have_is_named() {
    let (cpuctrlsts, unmapped) = (csrr(5, 0x7c0), load(WORD, 5, 0, 0));
    for word in [cpuctrlsts, unmapped] {
        assert_eq!(departures("ibex", with_handler(HANDLER, &[word], &[]))[0].0, RAM + 12);
    }
    assert_eq!(departures("ibex", with_handler(HANDLER, &[0], &[])), []);
    assert_eq!(departures("ibex", with_handler(HANDLER, &[csrr(5, MTVEC)], &[]))[0].0, RAM + 8);
    assert_eq!(departures("ibex", with_handler(HANDLER + 1, &[csrr(5, MTVEC)], &[])), []);
}
