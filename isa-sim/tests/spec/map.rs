//! Memory maps that cannot be built, and accesses at their edges.

use rvcost_isa_sim::{Exception, Isa, MapError};

use crate::support::asm::{C_NOP, NOP};
use crate::*;

fn bus(spans: &[(u32, u32)]) -> Result<Bus, MapError> {
    let named = spans.iter().zip(["a", "b"]);
    Bus::new(named.map(|(&(base, size), name)| Memory::ram(name, base, size)).collect())
}

#[test]
fn memories_are_aligned_and_within_four_gibibytes() {
    for (base, size) in [(0, 0), (2, 8), (0, 6), (0xffff_fff0, 20)] {
        let error = MapError::Placement { name: "a".into(), base, size };
        assert_eq!(bus(&[(base, size)]).err(), Some(error));
    }
    assert!(bus(&[(0xffff_fff0, 16), (0, 16)]).is_ok());
}

#[test]
fn an_overlap_names_both_and_its_first_address() {
    for (base, size, address) in [(28, 8, 28), (8, 12, 16), (0, 64, 16), (20, 4, 20)] {
        let error = MapError::Overlap { first: "a".into(), second: "b".into(), address };
        assert_eq!(bus(&[(16, 16), (base, size)]).err(), Some(error));
    }
}

#[test]
fn devices_and_coprocessors_need_a_free_place() {
    let mut bus = bus(&[(0, 16)]).unwrap();
    let probe = || Box::new(Probe::default());
    bus.attach("first", 64, 8, &[], probe()).unwrap();
    let overlap = bus.attach("second", 68, 8, &[], probe());
    assert!(matches!(overlap, Err(MapError::Overlap { address: 68, .. })));
    assert!(matches!(bus.watch("w", 12, 8, probe()), Err(MapError::NotInMemory { base: 12, .. })));

    bus.attach_coprocessor(3, Box::new(Stopwatch)).unwrap();
    for custom in [3, 4] {
        let error = MapError::Opcode { custom };
        assert_eq!(bus.attach_coprocessor(custom, Box::new(Stopwatch)), Err(error));
    }
}

#[test]
fn a_write_may_span_memories_but_is_never_partial() {
    let (mut bus, mut bytes) = (bus(&[(0, 4), (4, 4)]).unwrap(), [0; 8]);
    bus.write(2, &[1; 4]).unwrap();
    assert!(bus.write(6, &[2; 4]).is_err());
    bus.read(0, &mut bytes).unwrap();
    assert_eq!(bytes, [0, 0, 1, 1, 1, 1, 0, 0]);
}

/// The test runs itself again under the limit, since that holds for a whole process.
#[test]
#[cfg(target_os = "linux")]
fn machines_run_or_are_refused_under_an_address_space_limit() {
    const IS_LIMITED: &str = "RVCOST_TEST_IS_LIMITED";
    if std::env::var_os(IS_LIMITED).is_none() {
        let name = "map::machines_run_or_are_refused_under_an_address_space_limit";
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 400000 && exec \"$0\" --exact \"$1\""])
            .arg(std::env::current_exe().unwrap())
            .arg(name)
            .env(IS_LIMITED, "1")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        return;
    }
    // addi a0, a0, 1; j 0
    let code = [0x0015_0513_u32, 0xffdf_f06f].map(u32::to_le_bytes).concat();
    let (core, mut machines) = (Core::builtin("ibex").unwrap(), Vec::new());
    let error = loop {
        let mut bus = match bus(&[(0, 8 << 20)]) {
            Ok(bus) => bus,
            Err(error) => break error,
        };
        bus.write(0, &code).unwrap();
        let mut machine = Machine::new("rv32i".parse().unwrap(), &core, Engine::Jit, bus, 0);
        machine.set_limits(Limits { instructions: Some(300_000), cycles: None });
        finish(|| machine.run(Cycle::MAX));
        machines.push(machine);
    };
    assert!(matches!(error, MapError::OutOfMemory { .. }));
    // The first machine had room to compile its code, and the last had room only for the stepper.
    assert!(machines.len() > 4);
    assert!(machines.iter().all(|machine| machine.counters() == machines[0].counters()));
}

#[test]
fn a_fetch_needs_each_of_its_halves_in_executable_memory() {
    let fault = |executable, pc: u32, half: u32| {
        let ram = Memory { executable, ..Memory::ram("ram", RAM, 16) };
        let mut bus = Bus::new(vec![ram]).unwrap();
        bus.write(pc, &half.to_le_bytes()[..2]).unwrap();
        let core = Core::builtin("ideal").unwrap();
        match Machine::new(Isa::all(), &core, Engine::Step, bus, pc).run(Cycle::MAX) {
            Stop::Fault(fault) => (fault.pc, fault.exception),
            other => panic!("{other:?}"),
        }
    };
    let at = |address| Exception::FetchFault { address };
    assert_eq!(fault(false, RAM, NOP), (RAM, at(RAM)));
    assert_eq!(fault(true, RAM + 14, NOP), (RAM + 14, at(RAM + 16)));
    assert_eq!(fault(true, RAM + 14, C_NOP), (RAM + 16, at(RAM + 16)));
}
