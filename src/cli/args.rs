//! The grammar of the command line, and how its words become a [`Setup`].

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};
use rvcost_isa_sim::{Core, Engine, Isa};

use super::variant::Variant;
use crate::error::{Error, Result};
use crate::sweep::Sweep;
use crate::units::{parse_address, parse_count, parse_size};
use crate::{Accelerator, Clock, Firmware, Platform, Plugin, Setup};

/// What a cryptographic protocol costs, in cycles, on a RISC-V chip that is not built yet
#[derive(Parser)]
#[command(
    name = "rvcost",
    version,
    max_term_width = 100,
    after_help = "\
Start with `rvcost compare`: ECQV + SKEM on rv32i, on rv32imac and with an accelerator."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run an ELF file or a built-in workload, and report its cycles
    Run(RunArgs),
    /// Run variants side by side; with no arguments, the ECQV + SKEM experiment
    Compare(CompareArgs),
    /// Show where the cycles go, by function, line and instruction
    Profile(super::profile::ProfileArgs),
    /// Print a trace, or time it on another core
    #[command(subcommand)]
    Trace(super::trace::TraceCommand),
    /// Find branches, addresses and latencies that depend on a secret
    Leak(super::leak::LeakArgs),
    /// Run a study file, and write its tables, plots and report
    Study(super::study::StudyArgs),
    /// Join the shards of a study
    Merge(super::study::MergeArgs),
    /// Print completions for a shell: source <(rvcost completions bash)
    Completions { shell: clap_complete::Shell },
    /// Show the built-in studies, cores, workloads, extensions, devices and links
    List {
        /// Show only this
        topic: Option<Topic>,
    },
    /// Print a core's file, as a start for your own: rvcost core ibex > mine.toml
    Core {
        /// A name from `rvcost list cores`, or a TOML file
        #[arg(value_name = "NAME|FILE")]
        core: String,
        /// Change a field first; repeatable
        #[arg(long, value_name = "FIELD=VALUE", value_parser = Sweep::parse)]
        core_set: Vec<Sweep>,
    },
    /// Print a platform's file, as a start for your own: rvcost platform virt > board.toml
    Platform {
        /// virt, or a TOML file
        #[arg(value_name = "NAME|FILE", default_value = "virt")]
        platform: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Topic {
    Cores,
    Workloads,
    Extensions,
    Devices,
    Links,
    Studies,
}

#[derive(Args)]
#[command(
    args_override_self = true,
    allow_negative_numbers = true,
    after_help = "\
Examples:
  rvcost run firmware.elf --core ibex
  rvcost run firmware.elf --core ibex --core-set mul.latency=33 --causes
  rvcost run ecqv-skem --param level=1 --get session_key --json report.json

The exit status is the guest's, or 124 (a limit, or stuck), 125 (a bad file or option), or
126 (a fault with no handler)."
)]
pub(super) struct RunArgs {
    /// An RV32 ELF, Intel HEX or raw binary file, a network.toml, or a name from `rvcost list workloads`
    pub firmware: PathBuf,
    #[command(flatten)]
    pub variant: Variant,
    #[command(flatten)]
    pub gate: super::study::GateArgs,
    /// Write when each party ran, slept, was in a region and sent, for ui.perfetto.dev
    #[arg(long, alias = "perfetto", value_name = "FILE")]
    pub timeline: Option<PathBuf>,
    /// Record the run, for `rvcost trace` and `rvcost profile`; - is stdout
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Let the trace show only this marked region or function
    #[arg(long, value_name = "NAME", requires = "trace")]
    pub trace_region: Option<String>,
    /// Write `cycle pc instruction` for each retired instruction; - is stdout
    #[arg(long, value_name = "FILE")]
    pub retire_log: Option<PathBuf>,
    /// Write the memory from begin_signature to end_signature in hex, as RISCOF expects
    #[arg(long, value_name = "FILE")]
    pub signature: Option<PathBuf>,
    /// The bytes on each line of the signature
    #[arg(long, value_name = "BYTES", default_value = "4", requires = "signature")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub signature_granularity: u16,
    /// Wait for GDB on this port of 127.0.0.1; 0 is any that is free
    #[arg(long, value_name = "PORT")]
    pub gdb: Option<u16>,
}

#[derive(Args)]
#[command(
    args_override_self = true,
    allow_negative_numbers = true,
    after_help = "\
Examples:
  rvcost compare
  rvcost compare primitives
  rvcost compare --isa rv32imac --backend rustcrypto --link lora --param level=1,2
  rvcost compare a.elf b.elf --core ibex,rocket
  rvcost compare a.elf --core ibex --core-set mul.latency=1,3,33 --causes

The exit status is that of the first variant that failed, or 0."
)]
pub(super) struct CompareArgs {
    /// Firmware or network files, or names from `rvcost list workloads` [default: ecqv-skem]
    pub firmware: Vec<PathBuf>,
    /// Instruction sets [default: each file's own; rv32i,rv32imac for a workload]
    #[arg(long, value_name = "STRING,...", value_delimiter = ',')]
    pub isa: Vec<String>,
    /// Timing models: names from `rvcost list cores`, or TOML files [default: rocket]
    #[arg(long, value_name = "NAME|FILE,...", value_delimiter = ',')]
    pub core: Vec<String>,
    /// Give a field of each core these values in turn, such as mul.latency=1,4,33; repeatable
    #[arg(long, value_name = "FIELD=VALUE,...", value_parser = Sweep::parse)]
    pub core_set: Vec<Sweep>,
    /// A built-in workload's curve libraries [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub backend: Vec<String>,
    /// EC accelerators on custom-0; `none` stands for software
    #[arg(long, value_name = "NAME|FILE,...", value_delimiter = ',')]
    pub accelerator: Vec<String>,
    /// Give a field of each accelerator these values in turn, such as multipliers=1,2,4; repeatable
    #[arg(long, value_name = "FIELD=VALUE,...", value_parser = super::accelerators::sweep)]
    pub accelerator_set: Vec<Sweep>,
    /// Links between the parties: ideal, uart, lora or can-fd [default: the platform's]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub link: Vec<String>,
    /// Give a field of each link these values in turn, such as spreading_factor=7,12; repeatable
    #[arg(long, value_name = "FIELD=VALUE,...", value_parser = super::compare::link_sweep)]
    pub link_set: Vec<Sweep>,
    /// Give one party these cores in turn, such as B=ibex,picorv32; repeatable
    #[arg(long, value_name = "PARTY=CORE,...", value_parser = super::cores::party_cores)]
    pub party_core: Vec<(String, Vec<Core>)>,
    /// Sizes of RAM, such as 16K,64K; a variant that needs more "does not fit"
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = parse_size)]
    pub ram: Vec<u64>,
    /// The rates at which cycles become time
    #[arg(long, value_name = "RATE,...", value_delimiter = ',', default_value = "50MHz")]
    pub clock: Vec<Clock>,
    #[command(flatten)]
    pub common: Common,
    /// How many variants run at once [default: the host's cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub(super) struct Common {
    /// The memory map and devices: virt, or a TOML file [default: virt]
    #[arg(long, value_name = "NAME|FILE")]
    pub platform: Option<String>,
    /// Load a shared library as a device or an accelerator, and run its code; repeatable
    #[arg(long = "plugin", value_name = "PATH[,KEY=VALUE...]")]
    plugins: Vec<String>,
    /// The firmware is a raw binary that lies at this address
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    load_address: Option<u32>,
    /// Start here [default: the file's own entry, or its lowest address]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    entry: Option<u32>,
    /// Set a built-in workload's parameter; `compare` sweeps a comma list; repeatable
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_parameter)]
    pub parameters: Vec<(String, String)>,
    /// Take a workload's images from this folder first; firmware/build-images --out writes one
    #[arg(long, value_name = "FOLDER")]
    images: Option<PathBuf>,
    /// How the host executes the guest; results are the same [default: the fastest]
    #[arg(long, ignore_case = true)]
    engine: Option<EngineName>,
    /// The source of all keys, random numbers and PUF responses
    #[arg(long, value_name = "N", default_value = "0", value_parser = parse_count)]
    seed: u64,
    /// Stop the device under test after this many instructions
    #[arg(long, value_name = "N", value_parser = parse_count)]
    max_instructions: Option<u64>,
    /// Stop the device under test after this many cycles
    #[arg(long, value_name = "N", value_parser = parse_count)]
    max_cycles: Option<u64>,
    /// Make a function a region; repeatable
    #[arg(long = "measure", value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Write a variable at `main`: bytes in address order, or a number after 0x; repeatable
    #[arg(long = "set", value_name = "SYMBOL=HEX")]
    assignments: Vec<String>,
    /// Report a variable's bytes after the run; repeatable
    #[arg(long = "get", value_name = "SYMBOL[:BYTES]")]
    symbols: Vec<String>,
    /// Let the guest read and write the files under this folder [default: no files]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// The guest's arguments
    #[arg(last = true, value_name = "GUEST ARGS")]
    arguments: Vec<String>,
    /// Show the cycles of each cause, for the run and for each region
    #[arg(long)]
    pub causes: bool,
    /// Write the report as JSON; - is stdout, and all else then goes to stderr
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    Step,
    Blocks,
    Jit,
}

impl Common {
    pub(super) fn firmware(&self, name: &Path) -> Result<Firmware> {
        let firmware = match self.load_address {
            Some(address) => Firmware::open_raw(name, address)?,
            None => Firmware::open(name)?,
        };
        self.entry.into_iter().try_fold(firmware, Firmware::with_entry)
    }

    pub(super) fn functions(&self) -> &[String] {
        &self.functions
    }

    /// The first option given that only a fresh run can obey.
    pub(super) fn for_fresh_runs(&self) -> Option<&'static str> {
        let given = [
            ("--platform", self.platform.is_some()),
            ("--plugin", !self.plugins.is_empty()),
            ("--load-address", self.load_address.is_some()),
            ("--entry", self.entry.is_some()),
            ("--param", !self.parameters.is_empty()),
            ("--images", self.images.is_some()),
            ("--seed", self.seed != 0),
            ("--max-instructions", self.max_instructions.is_some()),
            ("--max-cycles", self.max_cycles.is_some()),
            ("--set", !self.assignments.is_empty()),
            ("--get", !self.symbols.is_empty()),
            ("--dir", self.dir.is_some()),
            ("an argument for the guest", !self.arguments.is_empty()),
        ];
        given.into_iter().find(|it| it.1).map(|it| it.0)
    }

    pub(super) fn plugin_files(&self) -> impl Iterator<Item = PathBuf> {
        self.plugins.iter().map(|it| Plugin::path_in(it).to_owned())
    }

    pub(super) fn setup(&self, firmware: Firmware) -> Result<Setup> {
        let mut setup = Setup::new(firmware);
        if let Some(name) = &self.platform {
            setup.platform = Platform::open(name)?;
        }
        setup.plugins =
            self.plugins.iter().map(|it| Plugin::from_option(it)).collect::<Result<_>>()?;
        setup.parameters = self.parameters.clone();
        setup.engine = match self.engine {
            Some(EngineName::Step) => Engine::Step,
            Some(EngineName::Blocks) => Engine::Blocks,
            Some(EngineName::Jit) => Engine::Jit,
            None => Engine::default(),
        };
        setup.images = self.images.clone();
        setup.seed = self.seed;
        setup.grants.arguments = self.arguments.clone();
        setup.grants.folder = self.dir.clone();
        setup.limits.instructions = self.max_instructions;
        setup.limits.cycles = self.max_cycles;
        setup.functions = self.functions.clone();
        setup.assignments = self.assignments.clone();
        setup.symbols = self.symbols.clone();
        Ok(setup)
    }
}

fn parse_parameter(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| {
        Error::new("there is no `=`").help("write it like level=1; see `rvcost list workloads`")
    })?;
    Ok((name.trim().replace('-', "_"), value.trim().to_owned()))
}

pub(super) fn isa(text: &str) -> Result<Isa> {
    text.trim().parse().map_err(|error| Error::new(error).about("--isa"))
}

pub(super) fn accelerator(name: &str) -> Result<Option<Accelerator>> {
    Accelerator::open_or_none(name)
}
