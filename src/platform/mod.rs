//! What surrounds each core: memory, devices, and the link between nodes.

mod board;
mod file;
mod memory;
mod regions;
mod tamper;

use std::path::Path;

use rvcost_isa_sim::Memory;
use rvcost_peripherals::{Puf, PufConfig, TrngConfig};

pub(crate) use self::board::{Board, DEVICES};
use self::file::PlatformFile;
pub(crate) use self::memory::{HEAP_ENDS, RAM_BASE, RAM_SIZE, STACK_TOPS};
pub(crate) use self::tamper::Tamper;
use crate::error::{Error, Result};
use crate::input;
use crate::setup::Member;

const VIRT: &str = "virt";
/// Ends a peer that spins, which the limits of the device under test cannot do. It is several
/// times what the longest built-in run needs.
const PEER_INSTRUCTIONS: u64 = 10_000_000_000;

/// A memory map with its devices. The default is `virt`, which follows QEMU's machine.
#[derive(Clone, Debug)]
pub struct Platform {
    name: String,
    file: PlatformFile,
    /// Empty if the file names none, and memory adapts to the firmware.
    memories: Vec<Memory>,
}

impl Default for Platform {
    fn default() -> Self {
        Self { name: VIRT.to_owned(), file: PlatformFile::default(), memories: Vec::new() }
    }
}

impl Platform {
    /// The built-in platform of this name, or else the TOML file at this path.
    pub fn open(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case(VIRT) {
            return Ok(Self::default());
        }
        if !input::is_path(name) {
            return Err(Error::unknown("platform", name, [VIRT]));
        }
        let file = input::read_toml(Path::new(name), file::VERSION, PlatformFile::check)?;
        let declared = regions::memories(&file.memory).ok().filter(|_| !file.memory.is_empty());
        Ok(Self { name: name.to_owned(), file, memories: declared.unwrap_or_default() })
    }

    /// The built-in name, or the path as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Refuses settings for a peer that the run does not have.
    pub(crate) fn check_peers(&self, members: &[Member]) -> Result<()> {
        let peers = || members.iter().filter(|it| !it.under_test).map(|it| it.name.as_str());
        match self.file.peers.keys().find(|name| peers().all(|peer| peer != *name)) {
            None => Ok(()),
            Some(name) => Err(Error::unknown("peer", name, peers())
                .about(&self.name)
                .help("the device under test is set by [trng] and [puf], at the top")),
        }
    }

    /// How many instructions the peer of this name may retire.
    pub(crate) fn peer_instructions(&self, name: &str) -> u64 {
        let peer = self.file.peers.get(name);
        peer.and_then(|peer| peer.max_instructions).unwrap_or(PEER_INSTRUCTIONS)
    }

    /// A warning for each device that the guest cannot reach, because a memory lies over it.
    pub(crate) fn hidden_devices(&self) -> impl Iterator<Item = String> {
        DEVICES.iter().filter_map(|device| {
            let memory = self.memories.iter().find(|memory| device.is_under(memory))?;
            Some(format!(
                "the memory `{}` hides the {} at {:#010x}",
                memory.name, device.name, device.base
            ))
        })
    }

    pub(crate) fn tampering(&self) -> &[Tamper] {
        &self.file.tamper
    }

    /// The PUF that answered when `member` was enrolled.
    pub(crate) fn enrolled_puf(&self, member: &Member, seed: u64, address: u32) -> Puf {
        match self.file.enrolment.puf_seed.filter(|_| member.under_test) {
            Some(other_chip) => Puf::new(&PufConfig::default(), other_chip, address),
            None => Puf::new(&self.secrets(member).1, seed, address),
        }
    }

    fn secrets(&self, member: &Member) -> (TrngConfig, PufConfig) {
        if member.under_test {
            return (self.file.trng.clone(), self.file.puf.clone());
        }
        let peer = self.file.peers.get(&member.name).cloned().unwrap_or_default();
        (peer.trng, peer.puf)
    }
}
