use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FLASH: &[u8] = include_bytes!("fixture/flash.elf");

// Offsets in a program header, from the ELF specification.
const P_TYPE: usize = 0;
const P_OFFSET: usize = 4;
const P_VADDR: usize = 8;
const P_PADDR: usize = 12;
const P_FILESZ: usize = 16;
const P_MEMSZ: usize = 20;

fn flash() -> Image {
    Image::parse(FLASH).unwrap()
}

fn patched(at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = FLASH.to_vec();
    file[at..][..bytes.len()].copy_from_slice(bytes);
    file
}

/// The fixture, with fields changed in the header of the segment that holds the key.
fn with_key_segment(fields: &[(usize, u32)]) -> Vec<u8> {
    let headers = goblin::elf::Elf::parse(FLASH).unwrap().program_headers;
    let index = headers.iter().position(|header| header.p_paddr == 0x110).unwrap();
    let mut file = FLASH.to_vec();
    for (field, value) in fields {
        file[52 + 32 * index + field..][..4].copy_from_slice(&value.to_le_bytes());
    }
    file
}

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let message = Image::parse(file).unwrap_err().to_string();
    assert!(message.contains(cause) && message.contains("\nhelp: "), "{message}");
}

#[test]
fn segments_and_symbols_agree_with_goblin() {
    let (image, other) = (flash(), goblin::elf::Elf::parse(FLASH).unwrap());
    assert_eq!(u64::from(image.entry()), other.entry);
    let expected: Vec<Segment> = (other.program_headers.iter())
        .filter(|header| header.p_type == goblin::elf::program_header::PT_LOAD)
        .filter(|header| header.p_memsz > 0)
        .map(|header| Segment {
            load_address: header.p_paddr as u32,
            run_address: header.p_vaddr as u32,
            bytes: FLASH[header.file_range()].to_vec(),
            memory_size: header.p_memsz as u32,
            writable: header.is_write(),
            executable: header.is_executable(),
            header_bytes: 0,
        })
        .collect();
    assert_eq!(expected.len(), 3);
    assert_eq!(image.segments(), expected);

    let names: Vec<&str> = image.symbols().map(|symbol| symbol.name.as_str()).collect();
    assert_eq!(names, ["_start", "work", "again", "counter"]);
    for name in names {
        let ours = image.symbol(name).unwrap();
        let theirs = other.syms.iter().find(|sym| &other.strtab[sym.st_name] == name).unwrap();
        assert_eq!((ours.address.into(), ours.size.into()), (theirs.st_value, theirs.st_size));
        assert_eq!(ours.kind == SymbolKind::Function, theirs.is_function());
    }
}

#[test]
fn data_loads_at_its_physical_address_and_its_tail_wipes_nothing() {
    let mut memory = [0; 0x400];
    for (address, bytes) in flash().writes() {
        memory[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    assert_eq!(memory[0x100..0x104], [0x44, 0x33, 0x22, 0x11]);
    assert_eq!(&memory[0x110..0x114], b"key!");
}

#[test]
fn arch_is_what_readelf_shows() {
    assert_eq!(flash().arch(), Some("rv32i2p1_m2p0_c2p0_zmmul1p0"));
}

#[test]
fn records_of_dropped_regions_name_nothing_even_with_code_at_zero() {
    let regions: Vec<_> = flash().region_names().collect();
    assert_eq!(regions, [(2, "1.a".to_owned()), (8, "hash".to_owned())]);
}

#[test]
fn an_address_is_named_by_its_function_or_else_a_label() {
    let image = flash();
    let at = |pc| image.function_at(pc).map(|(symbol, offset)| (symbol.name.as_str(), offset));
    assert_eq!(at(6), Some(("_start", 6)));
    assert_eq!(at(8), Some(("work", 0)));
    assert_eq!(at(0xe), Some(("work", 6)));
    for outside in [0x10, 0x110, 0x8000_0000, u32::MAX] {
        assert_eq!(at(outside), None);
    }
}

#[test]
fn a_file_with_no_sections_loads() {
    let mut file = patched(32, &[0; 4]);
    file[48..52].fill(0);
    let image = Image::parse(&file).unwrap();
    assert_eq!(image.segments(), flash().segments());
    assert_eq!((image.arch(), image.symbols().count()), (None, 0));
}

#[test]
fn other_kinds_of_file_are_refused_by_name() {
    assert_refused(b"", "empty");
    assert_refused(b"!<arch>\n", "archive");
    assert_refused(b"int main(void) {}\n", "not an ELF file: it looks like text");
    assert_refused(b"S00600004844521B\r\n", "S-records");
    assert_refused(&[0x13, 0, 0, 0], "not an ELF file\n");
    assert_refused(&patched(4, &[2]), "64-bit");
    assert_refused(&patched(16, &[1, 0]), "unlinked");
    assert_refused(&patched(16, &[3, 0]), "shared object");
    assert_refused(&patched(18, &[40, 0]), "for Arm, not RISC-V");
    assert_refused(&with_key_segment(&[(P_TYPE, 3)]), "dynamically linked");
    assert_refused(&patched(44, &[0, 0]), "no loadable segment");

    let mut big_endian = patched(16, &[0, 2, 0, 243]);
    big_endian[5] = 2;
    assert_refused(&big_endian, "big-endian");
    // For a program of the host, the machine matters more than the class.
    let mut host = patched(18, &[62, 0]);
    host[4] = 2;
    assert_refused(&host, "x86-64");
}

#[test]
fn a_file_of_debug_information_is_refused() {
    // The type of section 1, `.text`, becomes SHT_NOBITS.
    let table = goblin::elf::Elf::parse(FLASH).unwrap().header.e_shoff as usize;
    assert_refused(&patched(table + 40 + 4, &[8]), "debug information only");
}

#[test]
fn absurd_segments_are_refused() {
    assert_refused(&with_key_segment(&[(P_MEMSZ, 0xf000_0000)]), "bytes of memory");
    assert_refused(&with_key_segment(&[(P_FILESZ, u32::MAX)]), "bytes of contents");
    assert_refused(&with_key_segment(&[(P_OFFSET, u32::MAX)]), "truncated");
    assert_refused(&with_key_segment(&[(P_MEMSZ, 1)]), "larger in the file");
    assert_refused(&with_key_segment(&[(P_PADDR, u32::MAX)]), "end of the address space");
    assert_refused(&with_key_segment(&[(P_VADDR, u32::MAX)]), "end of the address space");
    assert_refused(&patched(44, &[0xff, 0xff]), "65535 segments");
}

#[test]
fn segments_may_overlap_only_where_they_agree() {
    assert_refused(&with_key_segment(&[(P_PADDR, 0x102)]), "different bytes at 0x00000102");
    let counter = FLASH.windows(4).position(|bytes| bytes == [0x44, 0x33, 0x22, 0x11]).unwrap();
    let file = with_key_segment(&[(P_PADDR, 0x102), (P_OFFSET, counter as u32 + 2)]);
    assert_eq!(Image::parse(&file).unwrap().writes().count(), 3);
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    for length in 1..FLASH.len() {
        assert_refused(&FLASH[..length], "truncated");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_gives_an_error_or_a_sound_image(
        damage in prop::collection::vec(
            (0..FLASH.len(), prop_oneof![Just(0), Just(0xff), any::<u8>()], 1..=4usize),
            1..8,
        ),
    ) {
        let mut file = FLASH.to_vec();
        for (at, byte, length) in damage {
            file[at..(at + length).min(FLASH.len())].fill(byte);
        }
        match Image::parse(&file) {
            Err(error) => prop_assert!(error.to_string().contains("\nhelp: ")),
            Ok(image) => {
                for segment in image.segments() {
                    let (held, size) = (segment.bytes.len() as u64, u64::from(segment.memory_size));
                    prop_assert!(held <= size && size > 0);
                    prop_assert!(u64::from(segment.load_address) + held <= 1 << 32);
                    prop_assert!(u64::from(segment.run_address) + size <= 1 << 32);
                }
                for pc in image.symbols().map(|symbol| symbol.address).chain([0, u32::MAX]) {
                    if let Some((symbol, offset)) = image.function_at(pc) {
                        prop_assert!(symbol.size == 0 || offset < symbol.size);
                    }
                }
            }
        }
    }
}
