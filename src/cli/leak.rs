//! `rvcost leak`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::output::{Destinations, to_stderr, to_stdout};
use super::progress::Bars;
use super::variant::Variant;
use crate::Input;
use crate::error::{Error, Result};
use crate::leak::Check;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    mut_arg("symbols", |arg| arg.hide(true)),
    mut_arg("causes", |arg| arg.hide(true)),
    after_help = "\
Examples:
  rvcost leak firmware.elf --secret key --measure sign --core ibex
  rvcost leak point-mul --secret scalar --region multiply --param technique=ladder --runs 4

The exit status is 1 on a finding, 0 if nothing was found, which is not a proof, or 125 (a bad file
or option, or the code never ran or never read the secret)."
)]
pub(super) struct LeakArgs {
    /// An RV32 ELF file, a network.toml, or a name from `rvcost list workloads`
    firmware: PathBuf,
    /// The variable that is given many values at `main`, or its first bytes
    #[arg(long, value_name = "SYMBOL[:BYTES]")]
    secret: String,
    /// Look only at this region that the firmware marks; --measure does the same for a function
    #[arg(long, value_name = "NAME", conflicts_with = "functions")]
    region: Option<String>,
    /// How many values are tried; the first 13 include the edge values
    #[arg(long, value_name = "N", default_value = "32")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=10_000))]
    runs: u16,
    /// How many run at once [default: the host's cores; 1 with --dir]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    variant: Variant,
}

pub(super) fn leak(args: &LeakArgs) -> Result<u8> {
    let common = &args.variant.common;
    let mut setup = args.variant.setup(&args.firmware)?;
    if setup.functions.len() > 1 {
        return Err(Error::new("--measure: `leak` looks at one function")
            .help("check each in turn, or a function that calls them all"));
    }
    if common.causes || !setup.symbols.is_empty() {
        return Err(Error::new("--causes and --get report on a single run")
            .help("use `rvcost run`, with one of the secrets as --set"));
    }
    // Every run must see the same input.
    setup.grants.input = Input::Empty;
    let mut destinations = Destinations::new(args.variant.inputs(&args.firmware, &setup));
    let json = destinations.open("--json", common.json.as_deref())?;
    let stdout_taken = destinations.finish();

    let cores = std::thread::available_parallelism().ok().filter(|_| setup.grants.folder.is_none());
    let threads = args.jobs.or(cores).unwrap_or(NonZeroUsize::MIN);
    let focus = args.region.clone().or_else(|| setup.functions.first().cloned());
    let check = Check::new(setup, &args.secret, focus, args.runs.into())?;
    let report = check.run(threads, &Bars::new(check.runs()))?;

    let shown = if stdout_taken {
        to_stderr(report.to_string());
        Ok(())
    } else {
        to_stdout(report.to_string())
    };
    report.warnings.iter().for_each(|warning| to_stderr(format!("warning: {warning}\n")));
    json.map(|json| json.write_json(&report)).transpose()?;
    shown?;
    let status = report.status();
    report.doubt.map_or(Ok(status), |doubt| Err(doubt.about("nothing was checked")))
}
