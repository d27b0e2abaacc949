//! Core files: the numbers that a kind of pipeline is run with.

use serde::Deserialize;

use super::units::{Div, Mul, Shift};

const BUILTIN: &[(&str, &str)] = &[
    ("ideal", include_str!("../../cores/ideal.toml")),
    ("ibex", include_str!("../../cores/ibex.toml")),
    ("ibex-maxperf", include_str!("../../cores/ibex-maxperf.toml")),
    ("cv32e40p", include_str!("../../cores/cv32e40p.toml")),
    ("rocket", include_str!("../../cores/rocket.toml")),
    ("rocket-tiny", include_str!("../../cores/rocket-tiny.toml")),
];

const FORMAT: u32 = 1;

/// A timing model. It decides no behaviour, except whether misaligned accesses trap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Core(pub(crate) Params);

/// A core file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}\nhelp: docs/cores.md lists the fields and their ranges")]
pub struct CoreError(String);

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Params {
    format: u32,
    name: String,
    #[serde(default)]
    summary: String,
    /// The RTL revision and parameters that these numbers were checked against.
    #[serde(default)]
    source: String,
    pub pipeline: Kind,
    pub misaligned: Misaligned,
    #[serde(default)]
    pub shift: Shift,
    #[serde(default)]
    pub mul: Mul,
    #[serde(default)]
    pub div: Div,
    #[serde(default)]
    pub load: Load,
    #[serde(default)]
    pub store: Store,
    #[serde(default)]
    pub branch: Branch,
    #[serde(default)]
    pub jump: Jump,
    pub predictor: Option<Predictor>,
    pub icache: Option<Cache>,
    pub dcache: Option<Cache>,
    #[serde(default)]
    pub memory: Memory,
}

/// Which timing function applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Ideal,
    TwoStage,
    FourStage,
    Scoreboard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Misaligned {
    Split,
    Trap,
}

/// A number of cycles that is at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct Latency(pub u8);

impl Default for Latency {
    fn default() -> Self {
        Self(1)
    }
}

impl TryFrom<i64> for Latency {
    type Error = &'static str;

    fn try_from(cycles: i64) -> Result<Self, Self::Error> {
        match cycles {
            1..=200 => Ok(Self(cycles as u8)),
            _ => Err("a latency is from 1 to 200 cycles"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Load {
    pub latency: Latency,
    /// The wait of an instruction that uses the result at once.
    pub use_penalty: u8,
    /// The same after a byte or halfword load, if that differs.
    pub narrow_use_penalty: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Store {
    pub latency: Latency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Branch {
    pub taken_latency: Latency,
    /// The cycles lost before the next instruction when fetch went the wrong way.
    pub penalty: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Jump {
    pub latency: Latency,
    pub penalty: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Predictor {
    pub btb_entries: u8,
    pub bht_entries: u16,
    pub ras_entries: u8,
    /// The width of a history counter: 1 or 2.
    #[serde(default = "one")]
    pub counter_bits: u8,
}

fn one() -> u8 {
    1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cache {
    pub sets: u32,
    pub ways: u32,
    pub line_bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Memory {
    /// The cycles from a cache's request to the first word of the line.
    pub latency: Latency,
}

impl Params {
    fn check(&self) -> Result<(), String> {
        let power = |field: String, value: u32, low: u32, high: u32| {
            let fits = value.is_power_of_two() && (low..=high).contains(&value);
            fits.then_some(()).ok_or(format!("`{field}` is a power of two from {low} to {high}"))
        };
        if self.format != FORMAT {
            return Err(format!("format {} is unknown; this version reads {FORMAT}", self.format));
        }
        for (name, cache) in [("icache", self.icache), ("dcache", self.dcache)] {
            let Some(cache) = cache else { continue };
            power(format!("{name}.sets"), cache.sets, 2, 4096)?;
            power(format!("{name}.ways"), cache.ways, 1, 16)?;
            power(format!("{name}.line_bytes"), cache.line_bytes, 16, 256)?;
        }
        if let Some(predictor) = self.predictor {
            power("predictor.bht_entries".into(), predictor.bht_entries.into(), 8, 4096)?;
            power("predictor.counter_bits".into(), predictor.counter_bits.into(), 1, 2)?;
            if !(2..=64).contains(&predictor.btb_entries) || predictor.ras_entries > 32 {
                return Err("a predictor has 2 to 64 BTB entries and at most 32 in its RAS".into());
            }
        }
        let tables = self.icache.is_some() || self.dcache.is_some() || self.predictor.is_some();
        if tables && self.pipeline != Kind::Scoreboard {
            return Err("only the `scoreboard` pipeline has caches and a predictor".into());
        }
        Ok(())
    }
}

impl Core {
    /// The core that ships under this name.
    pub fn builtin(name: &str) -> Option<Self> {
        let (_, text) = BUILTIN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Self::from_toml(text).ok()
    }

    /// The names of the cores that ship.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|(name, _)| *name)
    }

    /// Reads a core file.
    pub fn from_toml(text: &str) -> Result<Self, CoreError> {
        let params: Params =
            toml::from_str(text).map_err(|error| CoreError(error.to_string().trim_end().into()))?;
        params.check().map_err(CoreError)?;
        Ok(Self(params))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it is, in a line.
    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    /// The RTL that it was checked against.
    pub fn source(&self) -> &str {
        &self.0.source
    }
}
