//! How a study of many small runs scales with their number and with threads.
//!
//! `-- --quick` takes a hundredth of the runs, only to see that this still works.

mod support;

use std::error::Error;
use std::fs;
use std::path::Path;

use self::support::{Usage, rvcost};

const CORES: usize = 5;
const SUBJECTS: [(&str, &str); 2] = [
    (
        "A block of AES",
        "firmware = 'symmetric'\nisa = 'rv32imac'\n[param]\nalgorithm = 'aes128'\nbytes = 16",
    ),
    ("Next to nothing", "firmware = 'tiny.elf'"),
];

/// The better of two tries.
fn measure(
    folder: &Path,
    subject: &str,
    runs: usize,
    threads: usize,
    is_cached: bool,
) -> Result<Usage, Box<dyn Error>> {
    // Each run is a variant of its own, which is the most that the report has to show.
    let clocks: Vec<_> = (1..=runs / CORES).map(|megahertz| format!("{megahertz}MHz")).collect();
    let study = format!(
        "version = 1\nclock = {clocks:?}\n\
         core = ['picorv32', 'ibex', 'cv32e40p', 'vexriscv', 'rocket']\n{subject}\n"
    );
    fs::write(folder.join("study.toml"), study)?;
    let once = || {
        if !is_cached && folder.join("out").exists() {
            fs::remove_dir_all(folder.join("out"))?;
        }
        rvcost(folder, &format!("study study.toml --out out --jobs {threads}"))
    };
    let [first, second] = [once()?, once()?];
    let usage = if first.wall_seconds < second.wall_seconds { first } else { second };
    let title =
        format!("{runs} runs, {threads} at once{}", if is_cached { ", cached" } else { "" });
    let page = fs::metadata(folder.join("out/report.html"))?.len() as f64 / 1e6;
    let Usage { wall_seconds, cpu_seconds, megabytes } = usage;
    println!("{title:<36}{wall_seconds:>8.2}{cpu_seconds:>8.2}{megabytes:>10.1}{page:>12.1}");
    Ok(usage)
}

fn main() -> Result<(), Box<dyn Error>> {
    let is_quick = std::env::args().any(|argument| argument == "--quick");
    let (few, many) = if is_quick { (10, 100) } else { (1000, 10_000) };
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cli/mixed.elf");
    fs::copy(program, folder.join("tiny.elf"))?;

    for (title, subject) in SUBJECTS {
        println!("\n{title:<36}{:>8}{:>8}{:>10}{:>12}", "wall s", "CPU s", "peak MB", "report MB");
        let measure = |runs, threads, is_cached| measure(folder, subject, runs, threads, is_cached);
        let small = measure(few, 2, false)?;
        let (alone, large) = (measure(many, 1, false)?, measure(many, 2, false)?);
        measure(many, 2, true)?;
        let speed_up = alone.wall_seconds / large.wall_seconds;
        let busy = large.cpu_seconds / large.wall_seconds;
        println!(
            "Two threads are {speed_up:.2} times as fast as one, and keep {busy:.2} cores busy."
        );
        println!(
            "Ten times the runs take {:.1} times the time and {:.1} times the memory.",
            large.wall_seconds / small.wall_seconds,
            large.megabytes / small.megabytes
        );
    }
    Ok(())
}
