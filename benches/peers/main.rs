//! Runs the same programs on rvcost, QEMU and Spike, and compares their CPU time and memory.

mod simulator;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use simulator::{Simulator, Usage};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROGRAMS: [&str; 5] = ["unrolled", "hash", "bignum", "softmul", "jumps"];
const MARCHES: [&str; 2] = ["rv32i", "rv32imc"];
const PEERS: [Simulator; 3] =
    [Simulator::Spike, Simulator::Qemu { icount: true }, Simulator::Qemu { icount: false }];

/// Runs the same programs on rvcost, QEMU and Spike, and compares their CPU time and memory.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench peers --")]
struct Options {
    /// Only the programs whose name contains this, such as `hash` or `rv32imc`
    filter: Option<String>,
    /// Run an eighth of each program, once
    #[arg(long)]
    quick: bool,
    /// Runs of each program, of which the fastest counts [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// The cores that rvcost times
    #[arg(long, value_delimiter = ',', default_value = "ibex,rocket")]
    core: Vec<String>,
    /// The engines that it does so with
    #[arg(long, value_delimiter = ',', default_value = "jit,blocks")]
    engine: Vec<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// The digit that `programs/main.c` reads.
#[derive(Clone, Copy)]
enum Length {
    Nothing = 0,
    Quick = 1,
    Full = 2,
}

/// Copies a program into `folder`, set to run for so long.
fn prepare(name: &str, length: Length, folder: &Path) -> Result<PathBuf> {
    const MARK: &[u8] = b"length=";
    let file = format!("{name}.elf");
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs/elf");
    let mut bytes = std::fs::read(programs.join(&file))?;
    let mark = bytes.windows(MARK.len()).position(|window| window == MARK);
    bytes[mark.ok_or("the program has no length")? + MARK.len()] = b'0' + length as u8;
    let copy = folder.join(file);
    std::fs::write(&copy, bytes)?;
    Ok(copy)
}

/// One program on every simulator.
struct Row {
    name: String,
    instructions: u64,
    usage: Vec<Usage>,
}

impl Row {
    /// The simulators take turns, so that a change in the host's load touches them all.
    fn measure(name: &str, length: Length, repeat: u32, simulators: &[Simulator]) -> Result<Row> {
        let folder = tempfile::tempdir()?;
        let elf = prepare(name, length, folder.path())?;
        let (_, march) = name.split_once('.').ok_or("the program's name has no ISA")?;
        let unmeasured = Usage { cpu_seconds: f64::INFINITY, peak_bytes: 0 };
        let (mut instructions, mut usage) = (0, vec![unmeasured; simulators.len()]);
        for _ in 0..repeat {
            for (simulator, best) in simulators.iter().zip(&mut usage) {
                let (run, stdout) = simulator.run(&elf, march)?;
                best.cpu_seconds = best.cpu_seconds.min(run.cpu_seconds);
                best.peak_bytes = best.peak_bytes.max(run.peak_bytes);
                if let Simulator::Rvcost { .. } = simulator {
                    let report: serde_json::Value = serde_json::from_str(&stdout)?;
                    instructions = report["instructions"].as_u64().ok_or("no instruction count")?;
                }
            }
        }
        Ok(Row { name: name.to_owned(), instructions, usage })
    }

    fn mips(&self, simulator: usize) -> f64 {
        self.instructions as f64 / self.usage[simulator].cpu_seconds / 1e6
    }
}

fn geometric_mean(rows: &[Row], value: impl Fn(&Row) -> f64) -> f64 {
    (rows.iter().map(|row| value(row).ln()).sum::<f64>() / rows.len() as f64).exp()
}

fn print_row(label: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|cell| format!("  {cell:>13}")).collect();
    println!("{label:20}{cells}");
}

/// Prints how many times as fast as each peer the simulator `ours` is.
fn print_ratios(rows: &[Row], simulators: &[Simulator], ours: usize, peers: &[usize]) {
    let ratio = |row: &Row, peer: usize| row.mips(ours) / row.mips(peer);
    println!("\nSpeed of {} as a multiple of each peer's", simulators[ours].name());
    print_row("", peers.iter().map(|&peer| simulators[peer].name()));
    for row in rows {
        print_row(&row.name, peers.iter().map(|&peer| format!("{:.2}", ratio(row, peer))));
    }
    let mean = |&peer: &usize| format!("{:.2}", geometric_mean(rows, |row| ratio(row, peer)));
    print_row("geometric mean", peers.iter().map(mean));
}

fn compare(options: &Options) -> Result<()> {
    let names: Vec<String> = PROGRAMS
        .iter()
        .flat_map(|program| MARCHES.map(|march| format!("{program}.{march}")))
        .filter(|name| options.filter.as_ref().is_none_or(|filter| name.contains(filter)))
        .collect();
    if names.is_empty() {
        let help =
            format!("the programs are {}, each for {}", PROGRAMS.join(", "), MARCHES.join(" and "));
        return Err(format!("no program matches the filter\nhelp: {help}").into());
    }

    let mut simulators = Vec::new();
    for engine in &options.engine {
        simulators.extend(options.core.iter().map(|core| Simulator::Rvcost { core, engine }));
    }
    let ours = simulators.len();
    for peer in PEERS {
        if peer.is_installed() {
            simulators.push(peer);
        } else {
            println!("Left out: {}, because `{}` is not on the PATH", peer.name(), peer.program());
        }
    }
    let peers: Vec<usize> = (ours..simulators.len()).collect();
    if peers.is_empty() {
        return Err("there is no peer to compare with\n\
                    help: install QEMU (Debian's qemu-system-misc) or Spike"
            .into());
    }

    let (length, repeat) = if options.quick { (Length::Quick, 1) } else { (Length::Full, 3) };
    let repeat = options.repeat.unwrap_or(repeat);
    println!("Million instructions per CPU second, start-up included, best of {repeat}");
    print_row("", simulators.iter().map(|simulator| simulator.name()));
    let all = 0..simulators.len();
    let mut rows = Vec::new();
    for name in &names {
        let row = Row::measure(name, length, repeat, &simulators)?;
        print_row(name, all.clone().map(|at| format!("{:.0}", row.mips(at))));
        rows.push(row);
    }
    let mean = |at| format!("{:.0}", geometric_mean(&rows, |row| row.mips(at)));
    print_row("geometric mean", all.clone().map(mean));

    println!();
    let start = Row::measure("hash.rv32imc", Length::Nothing, 10, &simulators)?;
    let milliseconds = |usage: &Usage| format!("{:.1}", usage.cpu_seconds * 1e3);
    print_row("start-up, CPU ms", start.usage.iter().map(milliseconds));
    let peak = |at: usize| rows.iter().map(|row| row.usage[at].peak_bytes).max().unwrap_or(0);
    print_row("peak memory, MB", all.map(|at| format!("{:.1}", peak(at) as f64 / 1e6)));

    for ours in 0..ours {
        print_ratios(&rows, &simulators, ours, &peers);
    }
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    if !options.bench {
        // `cargo test --all-targets` starts this with a build that is not worth timing.
        println!("To compare simulators, run `cargo bench --bench peers`");
        return ExitCode::SUCCESS;
    }
    match compare(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
