//! Reads a study file. Each value is checked where it stands, so that a mistake has a line.

mod isas;
mod values;

use std::path::PathBuf;

use rvcost_isa_sim::Core;
use toml::de::DeTable;

pub(super) use self::isas::{Target, parts};
pub(super) use self::values::Word;
use self::values::{Entry, Source, entries};
use super::build::Recipe;
use crate::compare::Axis;
use crate::error::{Error, Result};
use crate::sweep::{self, Sweep};
use crate::units::{parse_count, parse_size};
use crate::{Accelerator, Clock, Firmware, Link, Platform, Setup, core_file};

const VERSION: &str = "1";
const MAX_SEEDS: u64 = 100_000;
/// Ends a guest that would never end, so that the other variants get their turn.
const DEFAULT_MAX_INSTRUCTIONS: u64 = 10_000_000_000;

/// Each key, with the other spellings that mean it.
const KEYS: &[(&str, &[&str])] = &[
    ("version", &[]),
    ("title", &["name"]),
    ("description", &[]),
    ("firmware", &[]),
    ("build", &[]),
    ("images", &[]),
    ("isa", &["isas"]),
    ("leave_out", &[]),
    ("add", &[]),
    ("core", &["cores"]),
    ("backend", &["backends"]),
    ("accelerator", &["accelerators"]),
    ("link", &["links"]),
    ("platform", &["platforms"]),
    ("clock", &["clocks"]),
    ("ram", &[]),
    ("seed", &[]),
    ("seeds", &[]),
    ("measure", &[]),
    ("get", &[]),
    ("set", &[]),
    ("args", &[]),
    ("max_cycles", &[]),
    ("max_instructions", &[]),
    ("param", &["params", "parameters"]),
    ("core_set", &[]),
    ("accelerator_set", &[]),
    ("link_set", &[]),
    ("party_core", &[]),
    ("exclude", &[]),
];

/// What runs.
pub(super) enum Subject {
    Ready(Firmware, Word),
    Built(Recipe),
}

/// Variants that match every one of these titles, in any of its values, do not run.
pub(super) struct Exclusion {
    pub choices: Vec<(String, Vec<String>)>,
    pub place: String,
}

pub(crate) struct StudyFile {
    pub(super) name: String,
    pub(super) text: String,
    pub(super) title: String,
    pub(super) description: String,
    pub(super) subjects: Vec<Subject>,
    pub(super) targets: Vec<Target>,
    pub(super) cores: Vec<Core>,
    /// The core that `cores` are made from, if the file names none.
    pub(super) unnamed_core: Option<String>,
    pub(super) names_platforms: bool,
    /// The fields of `accelerators`, if none is named.
    pub(super) unnamed_accelerator: Option<Vec<Sweep>>,
    /// The names that must be found in a firmware, with the key of each.
    pub(super) references: Vec<(&'static str, Word)>,
    pub(super) backends: Vec<Word>,
    pub(super) accelerators: Vec<Option<Accelerator>>,
    pub(super) parameters: Vec<(String, Vec<Word>)>,
    /// The seeds come last.
    pub(super) axes: Vec<Axis>,
    pub(super) exclusions: Vec<Exclusion>,
    /// What all variants share.
    pub(super) base: Setup,
}

/// The top of the file, by its keys' usual names.
struct Top<'a>(Vec<Entry<'a>>);

fn usual_name(key: &str) -> Option<&'static str> {
    KEYS.iter().find(|(name, others)| *name == key || others.contains(&key)).map(|it| it.0)
}

/// TOML gives a key to the table above it. Says so if a refused field is one of the study's keys.
pub(super) fn misplaced(field: &str, error: Error) -> Error {
    match usual_name(field) {
        Some(_) => {
            error.help(format!("the study's own `{field}` must come before the first [table]"))
        }
        None => error,
    }
}

impl<'a> Top<'a> {
    fn new(mut entries: Vec<Entry<'a>>) -> Result<Self> {
        for at in 0..entries.len() {
            let entry = &entries[at];
            let Some(name) = usual_name(&entry.key) else {
                let error = Error::unknown("key", &entry.key, KEYS.iter().map(|key| key.0));
                return Err(error.about(entry.place()));
            };
            if entries[..at].iter().any(|earlier| earlier.key == name) {
                return Err(entry.refuse(format!("`{name}` is given twice"), "keep one"));
            }
            entries[at].key = name.to_owned();
        }
        Ok(Self(entries))
    }

    fn get(&self, key: &str) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.key == key)
    }

    fn one<T>(&self, key: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(|entry| entry.word()?.read(read)).transpose()
    }

    fn names(&self, key: &str) -> Result<Vec<Word>> {
        self.get(key).map_or(Ok(Vec::new()), Entry::names)
    }

    /// Values that may hold commas.
    fn words(&self, key: &str) -> Result<Vec<Word>> {
        self.get(key).map_or(Ok(Vec::new()), Entry::words)
    }

    fn each<T>(&self, key: &str, read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        self.names(key)?.iter().map(|word| word.read(&read)).collect()
    }

    fn fields(&self, key: &str) -> Result<Vec<(String, Vec<Word>)>> {
        let entries = self.get(key).map_or(Ok(Vec::new()), Entry::flattened)?;
        // Parties have names of the user's choice.
        let name =
            |it: &Entry<'_>| if key == "party_core" { it.name.clone() } else { it.key.clone() };
        entries.iter().map(|entry| Ok((name(entry), entry.names()?))).collect()
    }

    /// What `cross` makes of a table's fields. It is tried on more and more of them, so that an
    /// error has the line of the first value that causes it.
    fn swept<T>(&self, key: &str, cross: impl Fn(&[Sweep]) -> Result<T>) -> Result<T> {
        let fields = self.fields(key)?;
        let sweep = |(key, words): &(String, Vec<Word>)| Sweep {
            key: key.clone(),
            values: words.iter().map(|word| word.text.clone()).collect(),
        };
        let sweeps: Vec<Sweep> = fields.iter().map(sweep).collect();
        cross(&sweeps).map_err(|error| {
            let fails = |count: &usize| cross(&sweeps[..*count]).is_err();
            let culprit = (1..=sweeps.len()).find(fails).map(|count| &fields[count - 1]);
            let Some((field, words)) = culprit else { return error };
            misplaced(field, error).about(&words[0].place)
        })
    }
}

impl StudyFile {
    /// Paths in it start from the current folder.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let source = Source { name, text };
        let table = DeTable::parse(text).map_err(|error| {
            let place = error.span().map_or(name.to_owned(), |span| source.place(span.start));
            Error::new(error.message())
                .about(place)
                .help("names and quantities need quotes, as in core = [\"ibex\", \"rocket\"]")
        })?;
        let entries = entries(source, table.get_ref())?;
        check_version(name, &entries)?;
        let top = Top::new(entries)?;

        let stem = std::path::Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
        let text_of = |key| top.one(key, |text| Ok(text.to_owned()));
        let title = text_of("title")?.unwrap_or_else(|| stem.into_owned());
        let bases = top.each("isa", Target::parse)?;
        let targets = isas::ablated(bases, &top.names("leave_out")?, &top.names("add")?)?;
        let subjects = subjects(name, &title, &top, &targets)?;
        let first = match &subjects[0] {
            Subject::Ready(firmware, _) => firmware.clone(),
            Subject::Built(recipe) => Firmware::stand_in(&recipe.name),
        };
        Ok(Self {
            name: name.to_owned(),
            text: text.to_owned(),
            description: text_of("description")?.unwrap_or_default(),
            subjects,
            title,
            targets,
            cores: cores(&top, &first)?,
            unnamed_core: top.get("core").is_none().then(|| first.default_core().to_owned()),
            names_platforms: top.get("platform").is_some(),
            unnamed_accelerator: Some(top.swept("accelerator_set", |it| Ok(it.to_vec()))?)
                .filter(|_| top.get("accelerator").is_none()),
            references: references(&top)?,
            backends: top.names("backend")?,
            accelerators: accelerators(&top)?,
            parameters: top.fields("param")?,
            axes: axes(&top)?,
            exclusions: exclusions(&top)?,
            base: base(&top)?,
        })
    }
}

/// The version comes first, since a later one may have keys that we would call unknown.
fn check_version(name: &str, entries: &[Entry<'_>]) -> Result<()> {
    let Some(entry) = entries.iter().find(|entry| entry.key == "version") else {
        return Err(Error::new("the file does not give its version")
            .about(name)
            .help(format!("make `version = {VERSION}` its first line")));
    };
    match entry.word()?.text {
        found if found == VERSION => Ok(()),
        found => Err(entry.refuse(
            format!("this rvcost cannot read version {found}"),
            &format!("write `version = {VERSION}`, or update rvcost"),
        )),
    }
}

fn subjects(file: &str, title: &str, top: &Top<'_>, targets: &[Target]) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for item in top.get("firmware").iter().flat_map(|entry| entry.items()) {
        if !item.is_table() {
            let word = item.word()?;
            subjects.push(Subject::Ready(word.read(|name| Firmware::open(name))?, word));
            continue;
        }
        let fields = item.table()?;
        if let Some(odd) = fields.iter().find(|it| !matches!(&*it.key, "name" | "build")) {
            return Err(Error::unknown("key of a firmware", &odd.key, ["name", "build"])
                .about(odd.place())
                .help("the study's own keys must come before the first [table]"));
        }
        let field = |key: &str| {
            fields.iter().find(|it| it.key == key).ok_or_else(|| {
                item.refuse(format!("this firmware has no `{key}`"), "give it `name` and `build`")
            })
        };
        subjects.push(Subject::Built(recipe(
            field("name")?.word()?.text,
            field("build")?,
            targets,
        )?));
    }
    if let Some(entry) = top.get("build") {
        subjects.push(Subject::Built(recipe(title.to_owned(), entry, targets)?));
    }
    let name = |subject: &Subject| match subject {
        Subject::Ready(firmware, _) => firmware.name(),
        Subject::Built(recipe) => recipe.name.clone(),
    };
    let names: Vec<_> = subjects.iter().map(name).collect();
    if let Some((_, twin)) = names.iter().enumerate().find(|(at, it)| names[..*at].contains(it)) {
        let place = top.get("firmware").map_or(file.to_owned(), Entry::place);
        return Err(Error::new(format!("two firmwares are called `{twin}`"))
            .about(place)
            .help("remove or rename one"));
    }
    if subjects.is_empty() {
        return Err(Error::new("the study has nothing to run")
            .about(file)
            .help("add firmware = \"ecqv-skem\", a file's path, or a `build` command"));
    }
    Ok(subjects)
}

/// One command or several, each a line or a list of arguments.
fn recipe(name: String, entry: &Entry<'_>, targets: &[Target]) -> Result<Recipe> {
    if targets.is_empty() {
        return Err(entry.refuse("a build has no ISA to build for".into(), "give `isa` too"));
    }
    let arguments = |list: &Entry<'_>| -> Result<Vec<String>> {
        list.items().iter().map(|item| Ok(item.exact()?.text)).collect()
    };
    let items = entry.items();
    // No program's name has a space in it, but every whole command has.
    let is_line = |it: &Entry<'_>| it.is_list() || it.word().is_ok_and(|it| it.text.contains(' '));
    let commands = match !entry.is_list() || items.iter().all(is_line) {
        true => items
            .iter()
            .map(|item| match item.is_list() {
                true => arguments(item),
                false => item.word()?.read(super::build::split),
            })
            .collect::<Result<_>>()?,
        false => vec![arguments(entry)?],
    };
    Recipe::new(name, commands).map_err(|error| error.about(entry.place()))
}

fn cores(top: &Top<'_>, first: &Firmware) -> Result<Vec<Core>> {
    let mut cores = top.each("core", core_file::open)?;
    if cores.is_empty() {
        cores.push(Setup::new(first.clone()).core);
    }
    let cross = |sweeps: &[Sweep]| -> Result<Vec<_>> {
        cores.iter().map(|core| sweep::cores("core_set", core, sweeps)).collect()
    };
    Ok(top.swept("core_set", cross)?.concat())
}

fn accelerators(top: &Top<'_>) -> Result<Vec<Option<Accelerator>>> {
    let named = top.each("accelerator", Accelerator::open_or_none)?;
    top.swept("accelerator_set", |sweeps| {
        sweep::accelerators("accelerator_set", named.clone(), sweeps)
    })
}

fn axes(top: &Top<'_>) -> Result<Vec<Axis>> {
    let mut axes = Vec::new();
    let platforms = top.each("platform", Platform::open)?;
    axes.extend((!platforms.is_empty()).then_some(Axis::Platform(platforms)));
    if top.get("link").or(top.get("link_set")).is_some() {
        let named: Vec<Link> = top.each("link", str::parse)?;
        axes.push(Axis::Link(
            top.swept("link_set", |it| sweep::links("link_set", named.clone(), it))?,
        ));
    }
    for (party, words) in top.fields("party_core")? {
        let cores = words.iter().map(|word| word.read(core_file::open));
        let cores = cores.collect::<Result<_>>().map_err(|error| misplaced(&party, error))?;
        axes.push(Axis::PartyCore(party, cores));
    }
    let clocks: Vec<Clock> = top.each("clock", str::parse)?;
    axes.extend((!clocks.is_empty()).then_some(Axis::Clock(clocks)));
    let sizes = top.each("ram", parse_size)?;
    axes.extend((!sizes.is_empty()).then_some(Axis::Ram(sizes)));
    axes.push(Axis::Seed(seeds(top)?));
    Ok(axes)
}

/// `seed` lists them. So does `seeds`, unless it is one number: then it counts them.
fn seeds(top: &Top<'_>) -> Result<Vec<u64>> {
    match (top.get("seed"), top.get("seeds")) {
        (None, None) => Ok(vec![0]),
        (Some(_), Some(entry)) => Err(entry.refuse(
            "there is both `seed` and `seeds`".into(),
            "keep seed = [1, 2] to list them, or seeds = 5 to count them",
        )),
        (None, Some(entry)) if !entry.is_list() && entry.names()?.len() == 1 => {
            entry.word()?.read(|text| match parse_count(text)? {
                count @ 1..=MAX_SEEDS => Ok((0..count).collect()),
                count => Err(Error::new(format!("a study cannot have {count} seeds")).help(
                    format!("`seeds` counts them, from 1 to {MAX_SEEDS}; `seed` lists them"),
                )),
            })
        }
        (Some(entry), None) | (None, Some(entry)) => top.each(&entry.key, parse_count),
    }
}

fn exclusions(top: &Top<'_>) -> Result<Vec<Exclusion>> {
    let choice = |entry: &Entry<'_>| -> Result<(String, Vec<String>)> {
        let title = match entry.key.split_once('.').map(|(table, rest)| (usual_name(table), rest)) {
            Some((Some("party_core"), _)) => {
                format!("{}'s core", entry.name.split_once('.').unwrap_or_default().1)
            }
            _ if entry.key.ends_with("'s core") => entry.name.clone(),
            Some((Some("param" | "core_set" | "accelerator_set" | "link_set"), it)) => {
                it.to_owned()
            }
            _ => usual_name(&entry.key).unwrap_or(&entry.key).to_owned(),
        };
        let spelling = |text: &str| match &*title {
            "isa" => Target::parse(text).map(|target| target.isa.to_string()),
            "clock" => text.parse().map(|clock: Clock| clock.to_string()),
            "ram" => parse_size(text).map(crate::text::size),
            _ => Ok(text.to_owned()),
        };
        let values =
            entry.names()?.iter().map(|word| word.read(spelling)).collect::<Result<_>>()?;
        Ok((title, values))
    };
    let items = top.get("exclude").into_iter().flat_map(Entry::items);
    let exclusion = |item: Entry<'_>| {
        let choices = item.flattened()?.iter().map(choice).collect::<Result<_>>()?;
        Ok(Exclusion { choices, place: item.place() })
    };
    items.map(exclusion).collect()
}

fn references(top: &Top<'_>) -> Result<Vec<(&'static str, Word)>> {
    let mut all = Vec::new();
    for key in ["measure", "get", "set"] {
        all.extend(top.words(key)?.into_iter().map(|word| (key, word)));
    }
    for (party, words) in top.fields("party_core")? {
        all.push(("party_core", Word { text: party, place: words[0].place.clone() }));
    }
    Ok(all)
}

fn base(top: &Top<'_>) -> Result<Setup> {
    let texts = |key| -> Result<_> { Ok(top.words(key)?.into_iter().map(|it| it.text).collect()) };
    let mut setup = Setup::new(Firmware::main_job());
    (setup.functions, setup.symbols, setup.assignments) =
        (texts("measure")?, texts("get")?, texts("set")?);
    let arguments = top.get("args").into_iter().flat_map(Entry::items);
    setup.grants.arguments = arguments.map(|it| Ok(it.exact()?.text)).collect::<Result<_>>()?;
    setup.images = top.one("images", |path| Ok(PathBuf::from(path)))?;
    setup.limits.cycles = top.one("max_cycles", parse_count)?;
    setup.limits.instructions =
        top.one("max_instructions", parse_count)?.or(Some(DEFAULT_MAX_INSTRUCTIONS));
    Ok(setup)
}
