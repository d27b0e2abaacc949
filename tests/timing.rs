//! The core models against cycle counts recorded on RTL. `timing/README.md` describes the data.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

const ENGINES: [&str; 2] = ["step", "blocks"];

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
        .args(["--core", core, "--json", "-", "--max-instructions", "10000000"])
        .args(options)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{elf} on {core} with {options:?}:\n{stderr}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A row of `kernels/cycles.csv`.
#[derive(Deserialize)]
struct Exact {
    core: String,
    kernel: String,
    march: String,
    instructions: u64,
    cycles: u64,
    log_sha256: String,
}

impl Exact {
    fn elf(&self) -> String {
        format!("kernels/elf/{}.{}.elf", self.kernel, self.march)
    }
}

#[test]
fn exact_cores_match_the_rtl_in_total_on_every_engine() {
    for row in rows::<Exact>("kernels/cycles.csv") {
        for engine in ENGINES {
            let report = run(&row.elf(), &row.core, &["--engine", engine]);
            assert_eq!(
                [report["instructions"].as_u64(), report["cycles"].as_u64()],
                [Some(row.instructions), Some(row.cycles)],
                "instructions and cycles of {} on {} ({engine}); the RTL is on the right",
                row.elf(),
                row.core,
            );
        }
    }
}

#[test]
fn exact_cores_match_the_rtl_at_every_retirement() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("retire.log");
    for row in rows::<Exact>("kernels/cycles.csv") {
        run(&row.elf(), &row.core, &["--retire-log", log.to_str().unwrap()]);
        let digest = Sha256::digest(std::fs::read(&log).unwrap());
        let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(digest, row.log_sha256, "retire log of {} on {}", row.elf(), row.core);
    }
}

/// A row of `rocket/cycles.csv`.
#[derive(Deserialize)]
struct Window {
    kernel: String,
    march: String,
    instructions: u32,
    cycles: u32,
    cold_instructions: u32,
    checksum: String,
}

/// The words that the guest's `crt0.S` leaves behind: it reads the counters itself.
fn guest_counts(elf: &str, core: &str, engine: &str) -> [u32; 5] {
    let symbols = ["warm_cycles", "cold_cycles", "warm_instret", "cold_instret", "warm_checksum"];
    let mut options = vec!["--engine", engine];
    options.extend(symbols.iter().flat_map(|symbol| ["--get", symbol]));
    let report = run(elf, core, &options);
    symbols.map(|symbol| {
        let little_endian = report["symbols"][symbol].as_str().unwrap();
        u32::from_str_radix(little_endian, 16).unwrap().swap_bytes()
    })
}

/// With `--nocapture`, this prints the errors.
#[test]
fn rocket_is_within_1_percent_on_average_and_3_percent_on_each_c_kernel() {
    let mut errors = Vec::new();
    for row in rows::<Window>("rocket/cycles.csv") {
        let name = format!("{}.{}", row.kernel, row.march);
        let elf = format!("rocket/elf/{name}.elf");
        let counts = ENGINES.map(|engine| guest_counts(&elf, "rocket", engine));
        assert!(counts.iter().all(|each| *each == counts[0]), "{name}: {ENGINES:?} {counts:?}");

        let [cycles, _, instructions, cold_instructions, checksum] = counts[0];
        assert_eq!(instructions, row.instructions, "{name}: warm instructions");
        assert_eq!(cold_instructions, row.cold_instructions, "{name}: cold instructions");
        assert_eq!(format!("{checksum:#010x}"), row.checksum, "{name}: checksum");

        let percent = 100.0 * (f64::from(cycles) / f64::from(row.cycles) - 1.0);
        let is_c = data(&format!("rocket/{}.c", row.kernel)).exists();
        if is_c || percent.abs() > 1.0 {
            println!("{name:40}{cycles:8}, RTL{:8}{percent:+8.2}%", row.cycles);
        }
        errors.push((percent.abs(), is_c));
    }

    let mean = errors.iter().map(|(error, _)| error).sum::<f64>() / errors.len() as f64;
    let c_errors = errors.iter().filter(|(_, is_c)| *is_c).map(|(error, _)| *error);
    let worst_c = c_errors.reduce(f64::max).expect("the data has C kernels");
    println!("{} programs: mean error {mean:.2}%, worst C kernel {worst_c:.2}%", errors.len());
    assert!(mean <= 1.0, "the mean error is {mean:.2}%");
    assert!(worst_c <= 3.0, "a C kernel is off by {worst_c:.2}%");
}
