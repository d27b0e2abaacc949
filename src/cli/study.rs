//! `rvcost study` and `rvcost merge`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::interrupt;
use super::output::{to_stderr, to_stdout};
use super::progress::Bars;
use crate::compare;
use crate::error::{Error, Result};
use crate::gate::{Gate, Tolerance};
use crate::input;
use crate::report::status;
use crate::study::{self, Ending, Options, Plan, Results, SHIPPED, Shard, StudyFile};
use crate::text::{counted, grouped};

#[derive(Args)]
#[command(after_help = "\
Examples:
  rvcost study extension-ablation --out ablation
  rvcost study own-program --print > mine.toml
  rvcost study mine.toml --out results --baseline old/results.json --max-regression 1%
  rvcost study mine.toml --out part-2 --shard 2/8

Run the same command again to resume, or to redo only what has changed. A study file may name
build commands, and they are run. docs/studies.md describes its keys.

The exit status is 0, also if some variants failed; 1 if the cost gate failed; 125 for a bad file,
or if no run succeeded.")]
pub(super) struct StudyArgs {
    /// A TOML file, or a name from `rvcost list studies`
    study: PathBuf,
    /// The folder for the results, the report and the cache
    #[arg(long, short, value_name = "DIR", required_unless_present = "print")]
    out: Option<PathBuf>,
    /// Print the study's file, as a start for your own, and run nothing
    #[arg(long, conflicts_with_all = ["out", "shard", "baseline"])]
    print: bool,
    /// Run only the Kth of N parts, from 1; `rvcost merge` joins them
    #[arg(long, value_name = "K/N", conflicts_with = "baseline")]
    shard: Option<Shard>,
    /// How many runs or builds go at once [default: the host's cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(Args)]
#[command(after_help = "\
Example:
  rvcost merge part-1 part-2 part-3 --out results

The files are the same, byte for byte, as from one machine.")]
pub(super) struct MergeArgs {
    /// The --out folders of the shards, or their files
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder for the results and the report
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(Args)]
pub(super) struct GateArgs {
    /// Exit with 1 if a region, or the whole run, takes more active cycles than in this result
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// How much more it may take [default: 0%]
    #[arg(long, value_name = "PERCENT", requires = "baseline")]
    max_regression: Option<Tolerance>,
}

impl GateArgs {
    pub(super) fn open(&self) -> Result<Option<Gate>> {
        let tolerance = self.max_regression.unwrap_or_default();
        self.baseline.as_deref().map(|path| Gate::open(path, tolerance)).transpose()
    }

    /// A failed gate would otherwise replace its own baseline, and pass the next time.
    fn open_beside(&self, folder: &Path) -> Result<Option<Gate>> {
        let is_output = |path: &&Path| {
            same_file::is_same_file(path, folder.join("results.json")).unwrap_or(false)
        };
        match self.baseline.as_deref().filter(is_output) {
            Some(path) => Err(Error::new("the new results would replace the baseline")
                .about(path.display())
                .help("copy it out of the --out folder first")),
            None => self.open(),
        }
    }
}

pub(super) fn study(args: &StudyArgs) -> Result<u8> {
    let name = args.study.to_string_lossy();
    let shipped = SHIPPED
        .iter()
        .find(|it| it.0.eq_ignore_ascii_case(name.strip_suffix(".toml").unwrap_or(&name)));
    let shipped = shipped.filter(|_| !args.study.is_file());
    let text = match shipped {
        Some((_, text)) => (*text).to_owned(),
        None if input::is_path(&name) => input::read_text(&args.study)?,
        None => {
            return Err(Error::unknown(
                "file or built-in study",
                &name,
                SHIPPED.iter().map(|it| it.0),
            ));
        }
    };
    let Some(out) = &args.out else { return to_stdout(text).map(|()| 0) };
    let gate = args.gate.open_beside(out)?;
    let folder = std::path::absolute(out)
        .map_err(|error| Error::writing(&out.display().to_string(), &error))?;
    // Paths in the file start from its folder. They stay as written, and so the same on any machine.
    if let Some(home) = args.study.parent().filter(|home| *home != Path::new("")) {
        std::env::set_current_dir(home).map_err(|error| {
            Error::new(format!("cannot enter it: {error}"))
                .about(home.display())
                .help("check its permissions")
        })?;
    }
    let file = StudyFile::parse(&name, &text)?;
    let plan = Plan::new(&file)?;
    make_folder(&folder)?;

    interrupt::catch();
    let threads = compare::threads(args.jobs);
    let options = Options {
        folder: &folder,
        shard: args.shard.unwrap_or(Shard::WHOLE),
        threads,
        interrupted: interrupt::pressed,
    };
    let (results, cached) = match study::run(&plan, &options, Bars::new)? {
        Ending::Finished(results, cached) => (results, cached),
        Ending::Interrupted(kept, all) => {
            let (kept, all) = (grouped(kept as u64), counted(all as u64, "run"));
            to_stderr(format!(
                "interrupted: {kept} of {all} are done; the same command goes on from there\n"
            ));
            return Ok(status::INTERRUPTED);
        }
    };
    let done = format!(
        "{}, {} from the cache",
        counted(results.len() as u64, "run"),
        grouped(cached as u64)
    );
    let Some(shard) = args.shard else {
        return conclude(&results, [&folder, out], gate, &done, threads);
    };
    let path = study::save_shard(results, shard, &folder)?;
    let shown = out.join(path.file_name().unwrap_or_default());
    to_stderr(format!("shard {shard}: {done}; wrote {}\n", shown.display()));
    Ok(0)
}

pub(super) fn merge(args: &MergeArgs) -> Result<u8> {
    let gate = args.gate.open_beside(&args.out)?;
    let results = study::merge(&args.shards)?;
    make_folder(&args.out)?;
    let done = counted(results.len() as u64, "run");
    conclude(&results, [&args.out; 2], gate, &done, compare::threads(None))
}

fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| {
        Error::new(format!("cannot make this folder: {error}"))
            .about(folder.display())
            .help("give --out a folder that may be written")
    })
}

/// `shown` is the folder as the user wrote it.
fn conclude(
    results: &Results,
    [folder, shown]: [&Path; 2],
    gate: Option<Gate>,
    done: &str,
    threads: NonZeroUsize,
) -> Result<u8> {
    let records = results.records(threads)?;
    to_stdout(study::write_report(results, &records, folder, threads)?)?;
    to_stderr(format!("\n{done}; open {}\n", shown.join("report.html").display()));
    let verdict = gate.map(|gate| gate.judge(&records)).transpose()?;
    verdict.iter().for_each(|verdict| to_stderr(&verdict.text));
    if verdict.is_some_and(|verdict| !verdict.passed) {
        return Ok(status::FINDING);
    }
    match records.iter().any(|record| record.failure.is_none()) {
        true => Ok(0),
        false => Err(Error::new("no run succeeded").help("the reasons are above")),
    }
}
