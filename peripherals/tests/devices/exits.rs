use rvcost_isa_sim::{BusFault, Context, Device, Width};
use rvcost_peripherals::{Finisher, Htif};

use crate::host::{Host, MEMORY_BYTES};

#[test]
fn the_finisher_passes_fails_and_ignores_the_rest() {
    for (word, exit) in [(0x5555, Some(0)), (7 << 16 | 0x3333, Some(7)), (0x1234, None)] {
        let mut host = Host::new();
        host.store(&mut Finisher::new(), 0, word);
        assert_eq!(host.exit, exit);
    }
    assert_eq!(Finisher::new().write(&mut Host::new(), 0, Width::Word, 0x7777), Err(BusFault));
}

const TOHOST: u32 = 0x40;
const PUT_CHARACTER: u32 = 0x0101_0000;

/// A store to a watched range: memory first, then the device.
fn store(host: &mut Host, tohost: u32, offset: u32, value: u32) -> Result<(), BusFault> {
    host.write(tohost + offset, &value.to_le_bytes())?;
    Htif::new(tohost).write(host, offset, Width::Word, value).map(drop)
}

#[test]
fn htif_exits_at_the_low_word() {
    for upcoming in [None, Some((TOHOST + 4, 0))] {
        let mut host = Host { upcoming, ..Host::new() };
        store(&mut host, TOHOST, 0, 100 << 1 | 1).unwrap();
        assert_eq!(host.exit, Some(100));
    }
    let mut host = Host::new();
    store(&mut host, MEMORY_BYTES - 4, 0, 1).unwrap();
    assert_eq!(host.exit, Some(0));
}

#[test]
fn clearing_tohost_does_nothing() {
    let mut host = Host::new();
    store(&mut host, TOHOST, 4, 0).unwrap();
    store(&mut host, TOHOST, 0, 0).unwrap();
    assert_eq!(host.exit, None);
}

#[test]
fn half_of_another_command_is_not_an_exit() {
    let mut host = Host { upcoming: Some((TOHOST + 4, PUT_CHARACTER)), ..Host::new() };
    store(&mut host, TOHOST, 0, b'a'.into()).unwrap();
    store(&mut host, TOHOST, 4, PUT_CHARACTER).unwrap();
    assert_eq!((host.exit, &host.output[..]), (None, &b"a"[..]));
    assert_eq!(store(&mut host, TOHOST, 4, 0x0200_0000), Err(BusFault));
}
