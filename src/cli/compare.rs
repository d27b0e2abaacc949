//! `rvcost compare`.

use std::path::PathBuf;

use super::args::{self, CompareArgs};
use super::cores;
use super::output::{Destinations, to_stderr, to_stdout};
use super::progress::Bars;
use crate::Firmware;
use crate::compare::{self, Axis, Matrix, Open, Run};
use crate::error::Result;
use crate::sweep::{self, Sweep};

pub(super) fn compare(args: &CompareArgs) -> Result<u8> {
    let matrix = matrix(args)?;
    let mut setup = args.common.setup(matrix.firmware[0].clone())?;
    setup.parameters.iter_mut().for_each(|(_, value)| *value = listed(value).remove(0));
    let mut variants = matrix.variants(&setup)?;
    let open = Open {
        core: args.core.is_empty().then(|| setup.firmware.default_core()),
        platform: args.common.platform.is_none(),
        accelerator: args.accelerator.is_empty().then_some(&args.accelerator_set),
    };
    open.fill(&mut variants)?;

    let named = args.core.iter().chain(&args.accelerator).chain(setup.platform.files());
    let named = named.map(PathBuf::from).chain(args.common.plugin_files());
    let named = named.chain(matrix.firmware.iter().flat_map(Firmware::parts));
    let mut destinations = Destinations::new(named.chain(args.firmware.iter().cloned()).collect());
    let json = destinations.open("--json", args.common.json.as_deref())?;
    let stdout_taken = destinations.finish();

    let runs = {
        let bars = Bars::new(variants.len());
        compare::run_all(variants, compare::threads(args.jobs), &bars)
    };
    // A table with nothing in it would only hide the reason.
    if let (true, Err(error)) = (runs.iter().all(|run| run.result.is_err()), &runs[0].result) {
        return Err(error.clone());
    }

    // Each is written even if the other cannot be.
    let saved = json.map(|json| json.write_json(&compare::json(&runs))).transpose();
    let tables = compare::tables(&runs, args.common.causes);
    let shown = if stdout_taken {
        to_stderr(tables);
        Ok(())
    } else {
        to_stdout(tables)
    };
    saved.and(shown)?;
    Ok(runs.iter().map(Run::status).find(|&status| status != 0).unwrap_or(0))
}

fn matrix(args: &CompareArgs) -> Result<Matrix> {
    let mut firmware: Vec<_> =
        args.firmware.iter().map(|name| args.common.firmware(name)).collect::<Result<_>>()?;
    if firmware.is_empty() {
        firmware.push(Firmware::main_job());
    }
    let default = [firmware[0].default_core().to_owned()];
    let cores = if args.core.is_empty() { &default[..] } else { &args.core };
    let mut axes = Vec::new();
    if !args.link.is_empty() || !args.link_set.is_empty() {
        let named = each(&args.link, |name| name.trim().parse())?;
        axes.push(Axis::Link(sweep::links("--link-set", named, &args.link_set)?));
    }
    axes.push(Axis::Clock(args.clock.clone()));
    for (name, values) in &args.common.parameters {
        axes.retain(|axis| !matches!(axis, Axis::Parameter(other, _) if other == name));
        axes.push(Axis::Parameter(name.clone(), listed(values)));
    }
    let party_cores = args.party_core.iter().cloned();
    axes.extend(party_cores.map(|(party, cores)| Axis::PartyCore(party, cores)));
    axes.extend((!args.ram.is_empty()).then(|| Axis::Ram(args.ram.clone())));
    Ok(Matrix {
        axes,
        firmware,
        isas: each(&args.isa, args::isa)?,
        cores: each(cores, |name| cores::swept(name, &args.core_set))?.concat(),
        backends: args.backend.iter().map(|name| name.trim().to_ascii_lowercase()).collect(),
        accelerators: sweep::accelerators(
            "--accelerator-set",
            each(&args.accelerator, args::accelerator)?,
            &args.accelerator_set,
        )?,
    })
}

pub(super) fn link_sweep(text: &str) -> Result<Sweep> {
    Sweep::parse_flag(text, "--link-set", "loss=0,0.1; see `rvcost list links`")
}

fn listed(values: &str) -> Vec<String> {
    values.split(',').map(|value| value.trim().to_owned()).collect()
}

fn each<T>(words: &[String], read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    words.iter().map(|word| read(word)).collect()
}
