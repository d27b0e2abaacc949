//! The choice of an EC accelerator: a preset, or a datapath in a file.

use std::path::Path;

use rvcost_peripherals::{EcAccelerator, EcConfig};

use crate::error::{Error, Result};
use crate::input::{self, OutOfRange};

const FILE_VERSION: u32 = 1;
const DEFAULT_PRESET: &str = "medium";

/// An EC accelerator for custom-0. The default is the preset `medium`.
#[derive(Clone, Debug)]
pub struct Accelerator {
    name: String,
    config: EcConfig,
}

impl Accelerator {
    /// What the command line calls the lack of one.
    pub(crate) const NONE: &str = "none";

    /// The preset of this name, or else the TOML file at this path.
    pub fn open(name: &str) -> Result<Self> {
        let preset = name.to_ascii_lowercase();
        if let Some(config) = EcConfig::preset(&preset) {
            return Ok(Self { name: preset, config });
        }
        if !input::is_path(name) {
            let names = EcConfig::preset_names().chain([Self::NONE]);
            return Err(Error::unknown("accelerator", name, names));
        }
        let config = input::read_toml(Path::new(name), FILE_VERSION, |config, _| {
            EcAccelerator::new(&config).map_err(|error| OutOfRange::Device(None, error))?;
            Ok(config)
        })?;
        Ok(Self { name: name.to_owned(), config })
    }

    /// The preset's name, or the path as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn build(&self) -> Result<EcAccelerator> {
        EcAccelerator::new(&self.config).map_err(|error| Error::new(error).about(&self.name))
    }

    /// The user ruled out an accelerator, and chose a back end that drives one.
    pub(crate) fn missing_for(backend: &str) -> Error {
        Error::new(format!("the `{backend}` back end needs an accelerator"))
            .help("leave `--accelerator none` out, or choose another back end")
    }
}

impl Default for Accelerator {
    fn default() -> Self {
        Self::open(DEFAULT_PRESET).expect("the default preset is built in")
    }
}
