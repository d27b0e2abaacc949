//! Memory maps that cannot be built, and accesses at their edges.

use rvcost_isa_sim::MapError;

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
