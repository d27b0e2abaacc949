//! Why a file is not a program that we can run.

/// Why a file cannot be loaded. The text gives the cause and the fix; the caller adds the name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The file has no bytes.
    #[error("the file is empty\nhelp: check that the build or the copy finished")]
    Empty,
    /// The file is of another format.
    #[error(
        "not an ELF file{}\nhelp: give the linked RV32 executable that the toolchain writes, or \
         Intel HEX",
        .looks_like.map(|kind| format!(": it looks like {kind}")).unwrap_or_default()
    )]
    NotElf {
        /// What it seems to be.
        looks_like: Option<&'static str>,
    },
    /// The file is a static library.
    #[error(
        "this is an archive (a static library), not a program\n\
         help: link it into an executable that has an entry point, and give that"
    )]
    Archive,
    /// The file ends before something that it describes.
    #[error(
        "the file is truncated: it has {length} bytes, but needs {needed} to hold {part}\n\
         help: build or copy it again"
    )]
    Truncated {
        /// What is cut off.
        part: &'static str,
        /// Where that ends.
        needed: u64,
        /// The size of the file.
        length: u64,
    },
    /// The program is for another processor.
    #[error(
        "this ELF file is for {machine}, not RISC-V\n\
         help: build it with a RISC-V cross compiler, such as `riscv64-unknown-elf-gcc \
         -march=rv32imac -mabi=ilp32` or `cargo build --target riscv32imac-unknown-none-elf`"
    )]
    ForeignMachine {
        /// The processor's name.
        machine: String,
    },
    /// The program is for RV64.
    #[error(
        "this is a 64-bit RISC-V program, and only 32-bit ones run here\n\
         help: build it with `-march=rv32imac -mabi=ilp32`, or for a `riscv32` target"
    )]
    SixtyFourBit,
    /// The program is big-endian.
    #[error(
        "this is a big-endian program, and only little-endian ones run here\n\
         help: build it without `-mbig-endian`"
    )]
    BigEndian,
    /// The file is a compiler's output that has not been through the linker.
    #[error(
        "this is an unlinked object file, not a program\n\
         help: link it (compile without `-c`), and give the executable"
    )]
    Unlinked,
    /// The file needs a dynamic loader.
    #[error(
        "this is a shared object or a position-independent or dynamically linked program, which \
         needs an operating system's loader\n\
         help: link it with `-static -no-pie`, and without `-shared`"
    )]
    SharedObject,
    /// No segment holds the code.
    #[error(
        "the file has no loadable segment with code\n\
         help: check that the link script names an entry point and keeps the code, and that this \
         is not a file of debug information only"
    )]
    NothingToLoad,
    /// Something is far larger than in any firmware.
    #[error(
        "the file asks for {size} {what}, and the limit is {limit}\n\
         help: check the sizes in the link script; if they are right, the file is damaged"
    )]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// How many there are.
        size: u64,
        /// How many there may be.
        limit: u64,
    },
    /// Two segments give one address different contents.
    #[error(
        "two segments load different bytes at {address:#010x}\n\
         help: give them load addresses that do not overlap in the link script"
    )]
    Overlap {
        /// The first address in dispute.
        address: u32,
    },
    /// A line of a HEX file breaks the format.
    #[error("line {line} of the HEX file: {detail}\nhelp: write it again with `objcopy -O ihex`")]
    Hex {
        /// Counted from 1.
        line: usize,
        /// What is wrong.
        detail: String,
    },
    /// A file with addresses of its own was given as a raw binary.
    #[error(
        "this is no raw binary: ELF and HEX files give their own addresses\n\
         help: leave the load address out"
    )]
    NotRaw,
    /// A raw binary does not fit above its address.
    #[error(
        "{size} bytes at {address:#010x} pass the end of the address space\n\
         help: give the address that it was linked for"
    )]
    PastTheEnd {
        /// Where it was to lie.
        address: u32,
        /// The size of the file.
        size: u64,
    },
    /// The file contradicts itself or the format.
    #[error("the ELF file is damaged: {detail}\nhelp: build or copy it again")]
    Damaged {
        /// What is wrong.
        detail: String,
    },
}

impl ImageError {
    pub(super) fn damaged(detail: impl ToString) -> Self {
        Self::Damaged { detail: detail.to_string() }
    }

    /// Fails unless `file` reaches `size` bytes past `offset`.
    pub(super) fn unless_held(
        file: &[u8],
        part: &'static str,
        offset: u32,
        size: u64,
    ) -> Result<(), Self> {
        let (needed, length) = (u64::from(offset) + size, file.len() as u64);
        if size > 0 && needed > length {
            return Err(Self::Truncated { part, needed, length });
        }
        Ok(())
    }

    /// Fails if `size` is over `limit`.
    pub(super) fn unless_within(what: &'static str, size: u64, limit: u64) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
