//! Tells from its first bytes what a file is, so that a wrong one is refused by name.

use object::elf;

use super::ImageError;

const HEADER_BYTES: u64 = size_of::<elf::FileHeader32<object::LittleEndian>>() as u64;

/// Passes only the header of a little-endian RV32 executable.
pub(super) fn check(file: &[u8]) -> Result<(), ImageError> {
    if file.is_empty() {
        return Err(ImageError::Empty);
    }
    if file.starts_with(b"!<arch>\n") || file.starts_with(b"!<thin>\n") {
        return Err(ImageError::Archive);
    }
    if !file.starts_with(&elf::ELFMAG) && !elf::ELFMAG.starts_with(file) {
        return Err(ImageError::NotElf { looks_like: other_format(file) });
    }
    ImageError::unless_held(file, "the ELF header", 0, HEADER_BYTES)?;

    // These fields are at the same offsets in every class of ELF file.
    let (class, big_endian) = (file[4], file[5] == elf::ELFDATA2MSB);
    let [kind, machine] = [16, 18].map(|at| {
        let bytes = [file[at], file[at + 1]];
        if big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) }
    });
    if machine != elf::EM_RISCV {
        return Err(ImageError::ForeignMachine { machine: machine_name(machine) });
    }
    if class == elf::ELFCLASS64 {
        return Err(ImageError::SixtyFourBit);
    }
    if big_endian {
        return Err(ImageError::BigEndian);
    }
    match kind {
        elf::ET_EXEC => Ok(()),
        elf::ET_REL => Err(ImageError::Unlinked),
        elf::ET_DYN => Err(ImageError::SharedObject),
        _ => Err(ImageError::damaged(format!("its type is {kind}, not 2 (an executable)"))),
    }
}

fn other_format(file: &[u8]) -> Option<&'static str> {
    let start = &file[..file.len().min(256)];
    let is_text = start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    Some(match file {
        [b'M', b'Z', ..] => "a Windows program",
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => "a macOS program",
        [0, b'a', b's', b'm', ..] => "WebAssembly",
        [b'B', b'C', 0xc0, 0xde, ..] => "LLVM bitcode",
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "a compressed file"
        }
        [b'S', b'0'..=b'3', digit, ..] if is_text && digit.is_ascii_hexdigit() => {
            "Motorola S-records"
        }
        _ if is_text => "text",
        _ => return None,
    })
}

fn machine_name(machine: u16) -> String {
    let name = match machine {
        elf::EM_386 => "x86",
        elf::EM_X86_64 => "x86-64",
        elf::EM_ARM => "Arm",
        elf::EM_AARCH64 => "AArch64",
        elf::EM_AVR => "AVR",
        elf::EM_MSP430 => "MSP430",
        elf::EM_XTENSA => "Xtensa",
        elf::EM_MIPS => "MIPS",
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
        elf::EM_SPARC | elf::EM_SPARCV9 => "SPARC",
        elf::EM_68K => "the 68000",
        elf::EM_S390 => "IBM Z",
        elf::EM_LOONGARCH => "LoongArch",
        elf::EM_BPF => "BPF",
        _ => return format!("machine type {machine}"),
    };
    name.to_owned()
}
