//! The embedded ELF files.

use std::fmt;
use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use crate::Error;

pub(crate) static IMAGES: &[Image] = include!(concat!(env!("OUT_DIR"), "/images.rs"));

/// One role of a workload, built with one back end for one ISA.
pub struct Image {
    /// The workload's name.
    pub workload: &'static str,
    /// The [`Party::role`](crate::Party::role) that runs it.
    pub role: &'static str,
    /// The back end's name.
    pub backend: &'static str,
    /// The ISA it was compiled for, in short form: `rv32imac`.
    pub isa: &'static str,
    compressed: &'static [u8],
}

impl Image {
    /// The ELF file, decompressed on each call.
    pub fn elf(&self) -> Result<Vec<u8>, Error> {
        let damaged = |cause: String| Error::DamagedImage { name: self.to_string(), cause };
        let mut decoder =
            StreamingDecoder::new(self.compressed).map_err(|error| damaged(error.to_string()))?;
        let mut elf = Vec::new();
        decoder.read_to_end(&mut elf).map_err(|error| damaged(error.to_string()))?;
        Ok(elf)
    }
}

/// The file's name without its suffix: `ecqv-skem.node.rustcrypto.rv32imac`.
impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.workload, self.role, self.backend, self.isa)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({self})")
    }
}
