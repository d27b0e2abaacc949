//! The core models against cycle counts recorded on RTL. `README.md` describes the data.

mod exact;
mod rocket;
mod rocket_tiny;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;
use serde_json::Value;

const ENGINES: [&str; 3] = ["step", "blocks", "jit"];

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/timing").join(path)
}

fn rows<Row: DeserializeOwned>(path: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(data(path)).unwrap();
    let rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty(), "{path} has no rows");
    rows
}

/// Runs a self-checking program, which must pass, and returns its report.
fn run(elf: &str, core: &str, options: &[&str]) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_rvcost"))
        .arg("run")
        .arg(data(elf))
        .args(["--core", core, "--json", "-", "--max-instructions", "20M"])
        .args(options)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{elf} on {core} with {options:?}:\n{stderr}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// How far a count is above the RTL's.
fn percent_error(cycles: u64, rtl: u64) -> f64 {
    100.0 * (cycles as f64 / rtl as f64 - 1.0)
}
