use proptest::prelude::*;
use rvcost_isa_sim::Device;
use rvcost_peripherals::{Clint, ClintConfig};

use crate::host::{Host, seeded};

const MTIMECMP: u32 = 0x4000;
const MTIME: u32 = 0xbff8;

fn clint(clock_hz: u64) -> Clint {
    Clint::new(&ClintConfig::default(), clock_hz).unwrap()
}

#[test]
fn mtime_counts_ten_million_a_second_and_carries() {
    let (mut host, mut clint) = (Host::new(), clint(50_000_000));
    host.now = 50_000_000;
    assert_eq!(host.load(&mut clint, MTIME), 10_000_000);
    host.store(&mut clint, MTIME, u32::MAX);
    host.now += 10;
    assert_eq!([MTIME, MTIME + 4].map(|half| host.load(&mut clint, half)), [1, 1]);
    assert_eq!(clint.time(host.now), Some(0x1_0000_0001));
}

#[test]
fn msip_drives_output_zero() {
    let (mut host, mut clint) = (Host::new(), clint(50_000_000));
    assert_eq!(clint.irq_at(0), None);
    host.store(&mut clint, 0, 1);
    assert_eq!(clint.irq_at(0), Some(0));
    host.store(&mut clint, 0, 0);
    assert_eq!(clint.irq_at(0), None);
}

#[test]
fn a_compare_value_of_all_ones_never_fires() {
    for clock_hz in [1_000, 50_000_000] {
        let (mut host, mut clint) = (Host::new(), clint(clock_hz));
        host.store(&mut clint, MTIMECMP, u32::MAX);
        host.store(&mut clint, MTIMECMP + 4, u32::MAX);
        assert_eq!(clint.irq_at(1), None);
    }
}

#[test]
fn a_rate_of_zero_is_refused() {
    let config = toml::from_str("timebase_hz = 0").unwrap();
    assert_eq!(Clint::new(&config, 1).unwrap_err().parameter(), "timebase_hz");
    assert_eq!(Clint::new(&ClintConfig::default(), 0).unwrap_err().parameter(), "clock");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_timer_fires_in_the_first_cycle_in_which_mtime_reaches_mtimecmp(
        clock_hz in prop_oneof![1..10_000_000u64, 1..4_000_000_000u64],
        now in 0..1u64 << 32,
        mtime in 0..1u32 << 31,
        delay in 1..1u32 << 31,
    ) {
        let (mut host, mut clint) = (Host::new(), clint(clock_hz));
        host.now = now;
        host.store(&mut clint, MTIME + 4, 0);
        host.store(&mut clint, MTIME, mtime);
        host.store(&mut clint, MTIMECMP, mtime + delay);
        let (fires, compare) = (clint.irq_at(1).unwrap(), Some(u64::from(mtime + delay)));
        prop_assert!(clint.time(fires - 1) < compare && compare <= clint.time(fires));
    }
}
