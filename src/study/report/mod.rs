//! Everything that is made from a study's results. It depends on nothing else, so the same results
//! give the same bytes.

mod formats;
mod html;
mod plots;
mod rows;
mod sheets;
pub(super) mod svg;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use self::formats::markdown_text;
use self::rows::Findings;
use self::sheets::Sheet;
use super::results::{Pictures, Record, Results, save};
use crate::compare;
use crate::error::Result;
use crate::text::{counted, paragraph, printable};

const SHEETS: [&str; 4] = ["results", "extensions", "regions", "causes"];
const TERMINAL_ROWS: usize = 60;
const TERMINAL_PROBLEMS: usize = 6;
const MAX_REASONS: usize = 4;
const MAX_PROBLEMS: usize = 200;

struct Contents<'a> {
    findings: Findings<'a>,
    /// Sentences on what all figures rest on.
    setting: Vec<String>,
    sheets: Vec<Sheet>,
    plots: Vec<(&'static str, String)>,
    /// Whom each concerns, and what it is.
    problems: Vec<(String, String)>,
}

/// Writes all of a study's files into `folder`, and returns the text for the terminal.
pub(crate) fn write(
    results: &Results,
    records: &[Record],
    folder: &Path,
    threads: NonZeroUsize,
) -> Result<String> {
    let (saved, contents) = compare::join(
        threads,
        || save(&folder.join("results.json"), |out| results.write_json(out)),
        || Findings::new(&results.heading, records),
    );
    saved?;
    let contents = Contents::new(contents, records, threads);
    let pictured = |(at, row): (usize, &rows::Row<'_>)| {
        let pictures = results.entries[row.first].pictures.as_ref()?;
        Some((contents.findings.name(at), serde_json::from_str::<Pictures>(pictures.get()).ok()?))
    };
    let pictures: Vec<_> = contents.findings.rows.iter().enumerate().filter_map(pictured).collect();

    // The longest come first.
    let mut files = vec![
        ("report.html".to_owned(), writer(|out| html::write(&contents, &pictures, out))),
        ("report.md".to_owned(), writer(|out| markdown(&contents, out))),
    ];
    for name in SHEETS {
        let sheet = contents.sheets.iter().find(|sheet| sheet.name == name);
        files.push((
            format!("{name}.csv"),
            sheet.and_then(|it| writer(|out| formats::csv(it, out))),
        ));
        files.push((
            format!("{name}.tex"),
            sheet.and_then(|it| writer(|out| formats::latex(it, out))),
        ));
    }
    for name in plots::NAMES {
        let svg = contents.plots.iter().find(|plot| plot.0 == name).map(|plot| plot.1.as_bytes());
        files.push((format!("{name}.svg"), svg.and_then(|it| writer(|out| out.write_all(it)))));
    }
    let outcomes = compare::map(&files, threads, |(name, writer)| match writer {
        Some(writer) => save(&folder.join(name), writer),
        // A table or plot that this study lacks must not stay from an earlier one.
        None => std::fs::remove_file(folder.join(name)).or(Ok(())),
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok(terminal(&contents))
}

type Writer<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Sync + 'a>;

fn writer<'a>(write: impl Fn(&mut dyn Write) -> io::Result<()> + Sync + 'a) -> Option<Writer<'a>> {
    Some(Box::new(write))
}

impl<'a> Contents<'a> {
    fn new(findings: Findings<'a>, records: &[Record], threads: NonZeroUsize) -> Self {
        let (sheets, (setting, plots, problems)) = compare::join(
            threads,
            || sheets::all(&findings),
            || (setting(&findings, records), plots::all(&findings), problems(&findings)),
        );
        Self { findings, setting, sheets, plots, problems }
    }
}

fn setting(findings: &Findings<'_>, records: &[Record]) -> Vec<String> {
    let mut first = format!(
        "{} in {}",
        counted(findings.rows.len() as u64, "variant"),
        counted(records.len() as u64, "run")
    );
    let shared = findings.shared.iter().filter(|it| !matches!(it.1, "" | "none"));
    let shared: Vec<_> = shared.map(|(title, value)| format!("{title} {value}")).collect();
    first.extend((!shared.is_empty()).then(|| format!(", with {}", shared.join(", "))));
    let succeeded = || records.iter().filter(|run| run.failure.is_none());

    let mut sentences = vec![first + "."];
    match findings.standing() {
        Some("checked") => {
            sentences.push("The cores, and all that ran on them, are checked against RTL.".into());
        }
        Some("ideal") => sentences.push("The core stands for no hardware.".into()),
        _ => sentences.extend(extrapolations(succeeded())),
    }
    let mut figures: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for (name, value) in succeeded().flat_map(|run| &run.energy.figures).filter(|it| *it.1 > 0.0) {
        let values = figures.entry(name).or_default();
        values.insert(value.to_string());
    }
    let figures = figures
        .into_iter()
        .map(|(name, all)| format!("{name} {}", Vec::from_iter(all).join(" or ")));
    let figures = figures.collect::<Vec<_>>().join(", ");
    if !figures.is_empty() {
        let is_default =
            succeeded().all(|run| run.energy.defaults.len() == run.energy.figures.len());
        let origin = if is_default {
            "placeholders that are the same for every core"
        } else {
            "the platform's figures"
        };
        sentences.push(format!("Energy is an estimate, from {origin}: {figures}."));
    }
    sentences.extend(
        succeeded().flat_map(|run| &run.notes).collect::<BTreeSet<_>>().into_iter().cloned(),
    );
    sentences
}

/// For each core that has such figures, why they go beyond what was compared with its RTL.
fn extrapolations<'a>(runs: impl Iterator<Item = &'a Record>) -> Vec<String> {
    let mut cores: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for run in runs.filter(|run| run.validation.status == "extrapolated") {
        let reasons = cores.entry(&run.core).or_default();
        run.validation.reasons.iter().for_each(|reason| compare::include(reasons, reason));
    }
    let sentence = |(core, mut reasons): (&str, Vec<String>)| {
        // A sweep has a reason for each value, and those must not crowd out the others.
        reasons.sort_by_key(|reason| !reason.contains("RTL"));
        if reasons.len() > MAX_REASONS {
            reasons.splice(MAX_REASONS.., ["results.json has more".to_owned()]);
        }
        format!("Extrapolated on {core}: {}.", reasons.join("; "))
    };
    cores.into_iter().map(sentence).collect()
}

/// Each thing that went wrong, once.
fn problems(findings: &Findings<'_>) -> Vec<(String, String)> {
    const ODD: &str = "Its output, --get variables or messages are not those of most variants with \
                       the same firmware, parameters and seed. Compare them in results.json.";
    let mut found: BTreeMap<(&str, &str), (usize, usize)> = BTreeMap::new();
    for (at, row) in findings.rows.iter().enumerate() {
        let failures =
            row.runs.iter().filter_map(|run| Some(("failed", run.explanation.as_deref()?)));
        let warnings =
            row.runs.iter().flat_map(|run| &run.warnings).map(|it| ("warning", it.as_str()));
        let odd = row.output_differs.then_some(("output differs (!)", ODD));
        for problem in failures.take(1).chain(odd).chain(warnings).collect::<BTreeSet<_>>() {
            found.entry(problem).or_insert((at, 0)).1 += 1;
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|&((kind, _), (first, _))| (kind, first));
    let described = found.into_iter().take(MAX_PROBLEMS).map(|((kind, text), (first, count))| {
        let others = if count > 1 {
            format!(", and {}", counted(count as u64 - 1, "more variant"))
        } else {
            String::new()
        };
        (format!("{kind}: {}{others}", findings.name(first)), text.to_owned())
    });
    described.collect()
}

fn terminal(contents: &Contents<'_>) -> String {
    let heading = contents.findings.heading;
    let prose = |text: &str| paragraph(&printable(&text.replace('\n', " ")), "  ");
    let mut text = prose(&heading.title) + &prose(&contents.setting[0]);
    for sheet in contents.sheets.iter().filter(|sheet| sheet.name != "causes") {
        text += &match (sheet.name, sheet.rows.len()) {
            ("regions", TERMINAL_ROWS..) => "\nregions.csv has the cycles of each region.\n".into(),
            _ => format!("\n{}", formats::terminal(sheet, TERMINAL_ROWS)),
        };
    }
    text.push('\n');
    text.extend(contents.setting[1..].iter().map(|sentence| prose(sentence)));
    for (subject, problem) in contents.problems.iter().take(TERMINAL_PROBLEMS) {
        text += &format!("\n{}", prose(subject));
        text.extend(
            problem.lines().map(|line| paragraph(&format!("  {}", printable(line)), "    ")),
        );
    }
    if contents.problems.len() > TERMINAL_PROBLEMS {
        text += "\nreport.html has more problems.\n";
    }
    text
}

fn markdown(contents: &Contents<'_>, out: &mut dyn Write) -> io::Result<()> {
    let heading = contents.findings.heading;
    writeln!(out, "# {}", markdown_text(&heading.title))?;
    let made = format!("Made by rvcost {}.", heading.rvcost);
    for text in [&heading.description]
        .into_iter()
        .chain(&contents.setting)
        .chain([&made])
        .filter(|it| !it.is_empty())
    {
        writeln!(out, "\n{}", markdown_text(&text.replace('\n', " ")))?;
    }
    contents.sheets.iter().try_for_each(|sheet| formats::markdown(sheet, out))?;
    for (at, (name, _)) in contents.plots.iter().enumerate() {
        writeln!(out, "{}\n![{name}]({name}.svg)", if at == 0 { "\n## Plots\n" } else { "" })?;
    }
    for (at, (subject, text)) in contents.problems.iter().enumerate() {
        let title = if at == 0 { "\n## Problems\n\n" } else { "" };
        writeln!(
            out,
            "{title}- {}: {}",
            markdown_text(subject),
            markdown_text(&text.replace('\n', " "))
        )?;
    }
    Ok(())
}
