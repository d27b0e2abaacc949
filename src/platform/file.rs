//! The platform file. A device's table is that device's own configuration.

use std::collections::BTreeMap;

use rvcost_peripherals::{Clint, ClintConfig, LinkConfig, LinkPort, PufConfig, TrngConfig};
use serde::Deserialize;
use toml::Spanned;

use super::Tamper;
use super::regions::{self, MemoryTable};
use crate::Clock;
use crate::input::OutOfRange;

pub(super) const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlatformFile {
    /// Read only to be checked, while there is one base.
    #[serde(rename = "base")]
    _base: Base,
    #[serde(default)]
    pub memory: Vec<Spanned<MemoryTable>>,
    #[serde(default)]
    pub trng: TrngConfig,
    #[serde(default)]
    pub puf: PufConfig,
    #[serde(default)]
    pub enrolment: Enrolment,
    #[serde(default)]
    pub clint: ClintConfig,
    #[serde(default)]
    pub link: LinkConfig,
    #[serde(default)]
    pub tamper: Vec<Tamper>,
    #[serde(default)]
    pub peers: BTreeMap<String, Peer>,
}

impl PlatformFile {
    pub(super) fn check(&self) -> Result<(), OutOfRange> {
        let within = |table| move |error| OutOfRange::Device(Some(table), error);
        LinkPort::new(&self.link, 0).map_err(within("link"))?;
        Clint::new(&self.clint, Clock::default().hertz()).map_err(within("clint"))?;
        regions::memories(&self.memory).map(drop)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Base {
    #[default]
    Virt,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Enrolment {
    /// The chip that was enrolled, if it was not the one under test.
    pub puf_seed: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Peer {
    pub trng: TrngConfig,
    pub puf: PufConfig,
    pub max_instructions: Option<u64>,
}
