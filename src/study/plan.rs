//! From a study file to its runs, in the order of every table.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::build::Recipe;
use super::file::{Exclusion, StudyFile, Subject, Target, misplaced};
use super::identity;
use super::results::{Choices, Heading};
use crate::compare::{Axis, Label, Matrix, Open};
use crate::error::{Error, Result};
use crate::setup::named_backend;
use crate::simulation::Simulation;
use crate::{Firmware, Setup};

/// How many runs get a flame graph and a timeline in the report.
const PICTURED: usize = 6;

pub(super) struct Job {
    pub setup: Setup,
    pub choices: Choices,
    /// Its place among [`Plan::builds`]. Until that is built, its firmware is a stand-in.
    pub build: Option<usize>,
    pub is_pictured: bool,
}

pub(crate) struct Plan<'a> {
    pub(super) heading: Heading,
    pub(super) jobs: Vec<Job>,
    pub(super) builds: Vec<(&'a Recipe, &'a Target)>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(study: &'a StudyFile) -> Result<Self> {
        check_workload_choices(study)?;
        let (mut jobs, mut builds) = (Vec::new(), Vec::new());
        for subject in &study.subjects {
            match subject {
                Subject::Ready(firmware, word) => {
                    let variants = word.read(|_| variants(study, firmware, &study.targets))?;
                    jobs.extend(variants.into_iter().map(|setup| Job::new(setup, None)));
                }
                Subject::Built(recipe) => {
                    let stand_in = Firmware::stand_in(&recipe.name);
                    for target in &study.targets {
                        let variants = variants(study, &stand_in, std::slice::from_ref(target));
                        let variants = variants.map_err(|error| error.about(&study.name))?;
                        jobs.extend(
                            variants.into_iter().map(|it| Job::new(it, Some(builds.len()))),
                        );
                        builds.push((recipe, target));
                    }
                }
            }
        }
        exclude(&mut jobs, &study.exclusions)?;
        check_distinct(&jobs).map_err(|error| error.about(&study.name))?;
        check_references(study, &jobs)?;
        picture(&mut jobs);

        let mut axes: Vec<String> = Vec::new();
        for (title, _) in jobs.iter().flat_map(|job| &job.choices.0) {
            if !axes.contains(title) {
                axes.push(title.clone());
            }
        }
        let heading = Heading {
            title: study.title.clone(),
            description: study.description.clone(),
            rvcost: env!("CARGO_PKG_VERSION").to_owned(),
            plan: fingerprint(study, &jobs),
            runs: jobs.len(),
            axes,
            file: study.text.replace("\r\n", "\n"),
        };
        Ok(Self { heading, jobs, builds })
    }

    /// Where a build's firmware goes.
    pub(super) fn build_path(&self, folder: &Path, build: usize) -> std::path::PathBuf {
        let (recipe, target) = self.builds[build];
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
        let name: String = recipe.name.chars().take(40).map(plain).collect();
        folder.join(format!("{build}-{name}.{}.elf", target.isa))
    }
}

impl Job {
    fn new(setup: Setup, build: Option<usize>) -> Self {
        let choices = Choices(Label::of(&setup).choices(&setup));
        Self { setup, choices, build, is_pictured: false }
    }
}

/// Whether the file names some back end or parameter that a workload of its lacks, or that none has.
fn check_workload_choices(study: &StudyFile) -> Result<()> {
    let workloads = study.subjects.iter().filter_map(|subject| match subject {
        Subject::Ready(firmware, _) => firmware.workload(),
        Subject::Built(_) => None,
    });
    let workloads: Vec<_> = workloads.collect();
    // Something that one workload has may be missing from the others.
    let any_takes = |take: &dyn Fn(&'static rvcost_firmware::Workload) -> Result<()>| {
        let outcomes: Vec<_> = workloads.iter().map(|workload| take(workload)).collect();
        let best = outcomes.iter().find(|it| it.is_ok()).or(outcomes.first()).cloned();
        best.unwrap_or_else(|| {
            Err(Error::new("this is for built-in workloads, and the study has none")
                .help("remove it"))
        })
    };
    for word in &study.backends {
        word.read(|name| any_takes(&|it| named_backend(it, &name.to_ascii_lowercase()).map(drop)))?;
    }
    for (name, words) in &study.parameters {
        for word in words {
            word.read(|value| {
                any_takes(&|it| it.settings().set(name, value).map_err(Error::new))
                    .map_err(|error| misplaced(name, error))
            })?;
        }
    }
    Ok(())
}

/// Refuses a function, variable or party that no variant has. One that only some have makes rows.
fn check_references(study: &StudyFile, jobs: &[Job]) -> Result<()> {
    if study.references.is_empty() || jobs.iter().any(|job| job.build.is_some()) {
        return Ok(());
    }
    let mut seen = BTreeSet::new();
    let kinds = jobs.iter().map(|job| &job.setup).filter(|it| {
        let isa = it.isa.map(|isa| isa.to_string());
        seen.insert((it.firmware.name(), isa, &it.backend, &it.parameters))
    });
    let kinds: Vec<_> = kinds.collect();
    for (key, word) in &study.references {
        let mut refusal = None;
        for &setup in &kinds {
            let (functions, symbols, assignments, party_cores) = Default::default();
            let plain = Setup { functions, symbols, assignments, party_cores, ..setup.clone() };
            let (mut asking, name) = (plain.clone(), word.text.clone());
            match *key {
                "measure" => asking.functions.push(name),
                "get" => asking.symbols.push(name),
                "set" => asking.assignments.push(name),
                _ => drop(asking.party_cores.insert(name, setup.core.clone())),
            }
            let Err(error) = Simulation::new(&asking) else {
                refusal = None;
                break;
            };
            if refusal.is_none() && Simulation::new(&plain).is_ok() {
                refusal = Some(error.about(&word.place));
            }
        }
        refusal.map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn variants(study: &StudyFile, firmware: &Firmware, targets: &[Target]) -> Result<Vec<Setup>> {
    let workload = firmware.workload();
    let mut base = Setup { firmware: firmware.clone(), ..study.base.clone() };
    base.images = base.images.filter(|_| workload.is_some());

    let mut axes = Vec::new();
    for (name, words) in &study.parameters {
        if workload.is_some_and(|it| it.parameters.iter().any(|known| known.name == name)) {
            base.parameters.push((name.clone(), words[0].text.clone()));
            axes.push(Axis::Parameter(
                name.clone(),
                words.iter().map(|it| it.text.clone()).collect(),
            ));
        }
    }
    axes.extend(study.axes.iter().cloned());
    let backends = study.backends.iter().map(|word| word.text.to_ascii_lowercase());
    let matrix = Matrix {
        firmware: vec![firmware.clone()],
        isas: targets.iter().map(|target| target.isa).collect(),
        cores: study.cores.clone(),
        backends: backends.filter(|it| workload.is_some_and(|w| w.backend(it).is_some())).collect(),
        accelerators: study.accelerators.clone(),
        axes,
    };
    let open = Open {
        core: study.unnamed_core.as_deref(),
        platform: !study.names_platforms,
        accelerator: study.unnamed_accelerator.as_deref(),
    };
    let mut variants = matrix.variants(&base)?;
    open.fill(&mut variants)?;
    Ok(variants)
}

fn exclude(jobs: &mut Vec<Job>, exclusions: &[Exclusion]) -> Result<()> {
    let has = |job: &Job, title: &str, value: &str| match title {
        "seed" | "seeds" => value == job.setup.seed.to_string(),
        _ => job
            .choices
            .0
            .iter()
            .any(|it| it.0.eq_ignore_ascii_case(title) && it.1.eq_ignore_ascii_case(value)),
    };
    let covers = |exclusion: &Exclusion, job: &Job| {
        exclusion.choices.iter().all(|(title, values)| values.iter().any(|it| has(job, title, it)))
    };
    // A misspelt exclusion would exclude nothing, and nobody would notice.
    for Exclusion { choices, place } in exclusions {
        let mut wanted =
            choices.iter().flat_map(|(title, all)| all.iter().map(move |it| (title, it)));
        if let Some((title, value)) = wanted.find(|it| !jobs.iter().any(|job| has(job, it.0, it.1)))
        {
            let all = || jobs.iter().flat_map(|job| &job.choices.0);
            let of_title = all().filter(|it| it.0.eq_ignore_ascii_case(title));
            let values: BTreeSet<_> = of_title.map(|it| &it.1).collect();
            let error = match values.is_empty() && !title.starts_with("seed") {
                true => {
                    let titles: BTreeSet<_> = all().map(|it| &it.0).collect();
                    misplaced(title, Error::unknown("choice", title, titles))
                }
                false => Error::unknown(&format!("variant whose {title} is"), value, values),
            };
            return Err(error.about(place));
        }
    }
    jobs.retain(|job| !exclusions.iter().any(|exclusion| covers(exclusion, job)));
    match exclusions.last().filter(|_| jobs.is_empty()) {
        Some(last) => Err(Error::new("the exclusions leave nothing to run")
            .about(&last.place)
            .help("a variant is excluded if it matches every line of one [[exclude]]")),
        None => Ok(()),
    }
}

/// Runs with the same choices would be averaged as if they were seeds of one variant.
fn check_distinct(jobs: &[Job]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let Some(twin) = jobs.iter().find(|job| !seen.insert((&job.choices.0, job.setup.seed))) else {
        return Ok(());
    };
    Err(Error::new(format!(
        "two runs are both {}, with seed {}",
        Label::of(&twin.setup),
        twin.setup.seed
    ))
    .help("list each value once, and give each core file a `name` of its own"))
}

/// Picks the first seed of variants that are spread over the study.
fn picture(jobs: &mut [Job]) {
    let is_first = |at: &usize| *at == 0 || jobs[at - 1].choices != jobs[*at].choices;
    let firsts: Vec<usize> = (0..jobs.len()).filter(is_first).collect();
    for step in 0..PICTURED {
        if let Some(&at) = firsts.get(step * firsts.len().saturating_sub(1) / (PICTURED - 1)) {
            jobs[at].is_pictured = true;
        }
    }
}

/// Equal for two machines only if they mean the same runs. What builds make is compared later.
fn fingerprint(study: &StudyFile, jobs: &[Job]) -> String {
    let mut hash = Sha256::new().chain_update(env!("CARGO_PKG_VERSION"));
    hash.update(study.text.replace("\r\n", "\n"));
    hash.update(jobs.len().to_le_bytes());
    for core in &study.cores {
        hash.update(core.to_toml());
    }
    for unit in study.accelerators.iter().flatten() {
        hash.update(unit.description());
    }
    for axis in &study.axes {
        match axis {
            Axis::Platform(platforms) => platforms.iter().for_each(|it| hash.update(it.to_toml())),
            Axis::PartyCore(_, cores) => cores.iter().for_each(|it| hash.update(it.to_toml())),
            _ => {}
        }
    }
    for subject in &study.subjects {
        if let Subject::Ready(firmware, _) = subject {
            hash.update(identity::of_firmware(firmware, study.base.images.as_deref()));
        }
    }
    hex::encode(hash.finalize())
}
