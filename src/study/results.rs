//! What a study stores: `results.json`, and the shards that add up to it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::compare;
use crate::error::{Error, Result};
use crate::report::SCHEMA;

/// What tells a variant from the others but for its seed: titles and values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Choices(pub Vec<(String, String)>);

impl Serialize for Choices {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(title, value)| (title, value)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Heading {
    pub title: String,
    pub description: String,
    /// Its version.
    pub rvcost: String,
    /// A hash of the study file, and of the files that it names.
    pub plan: String,
    /// How many the whole study has.
    pub runs: usize,
    /// The titles of the variants' choices, in order.
    pub axes: Vec<String>,
    /// The study file's text.
    pub file: String,
}

/// One run. It stays the JSON that it was first written as, so that no path changes a byte of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub run: Box<RawValue>,
    /// [`Pictures`], if the plan chose it for them.
    pub pictures: Option<Box<RawValue>>,
}

/// SVG documents.
#[derive(Serialize, Deserialize)]
pub(super) struct Pictures {
    pub flame_graph: Option<String>,
    pub timeline: Option<String>,
}

/// The runs of a whole study.
pub(crate) struct Results {
    pub(super) heading: Heading,
    pub(super) entries: Vec<Entry>,
}

impl Results {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// A line for each run.
    pub(super) fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\"schema\": {SCHEMA},\n\"study\": ")?;
        serde_json::to_writer(&mut *out, &self.heading)?;
        write!(out, ",\n\"runs\": [")?;
        for (at, entry) in self.entries.iter().enumerate() {
            write!(out, "{}\n{}", if at == 0 { "" } else { "," }, entry.run.get())?;
        }
        writeln!(out, "\n]}}")
    }

    /// The runs, as far as tables and gates need them.
    pub(crate) fn records(&self, threads: NonZeroUsize) -> Result<Vec<Record>> {
        let record = |entry: &Entry| serde_json::from_str(entry.run.get());
        let records = compare::map(&self.entries, threads, record);
        records.into_iter().collect::<Result<_, _>>().map_err(|error| {
            Error::new(format!("a stored run is damaged: {error}")).help("run its shard again")
        })
    }
}

/// The figures of a run, from a study's results or from any report.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub variant: BTreeMap<String, String>,
    pub seed: u64,
    /// A few words, if its figures are not those of a whole, correct run.
    pub failure: Option<String>,
    pub explanation: Option<String>,
    pub provenance: Provenance,
    pub output_sha256: String,
    pub firmware: String,
    pub isa: String,
    pub core: String,
    pub core_set: BTreeMap<String, String>,
    pub backend: Option<String>,
    pub accelerator: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub exit_code: Option<u32>,
    pub clock_hz: u64,
    pub active_cycles: Option<u64>,
    pub instructions: u64,
    pub time: BTreeMap<String, u64>,
    pub link: Sent,
    pub energy: Estimate,
    pub memory: BTreeMap<String, Option<u64>>,
    pub causes: BTreeMap<String, u64>,
    pub extensions: BTreeMap<String, u64>,
    pub validation: Standing,
    pub regions: Vec<RegionRecord>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// What it takes to repeat a run, besides its report and the study file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Provenance {
    pub rvcost: String,
    /// A hash of what each party loaded.
    pub images: BTreeMap<String, String>,
    pub core_sha256: String,
    pub platform_sha256: String,
    pub accelerator: Option<String>,
    /// The commands that made the firmware.
    pub build: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Sent {
    pub bytes_sent: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Estimate {
    pub total_uj: f64,
    pub figures: BTreeMap<String, f64>,
    pub defaults: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Standing {
    pub status: String,
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct RegionRecord {
    pub name: String,
    pub calls: u64,
    pub active_cycles: u64,
}

/// Replaces a file whole or not at all.
pub(super) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(format!(".{}.partial", std::process::id()));
    let written = File::create(&partial).and_then(|file| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    });
    written.and_then(|()| fs::rename(&partial, path)).map_err(|error| {
        let _ = fs::remove_file(&partial);
        Error::writing(&path.display().to_string(), &error)
    })
}
