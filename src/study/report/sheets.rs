//! A study's tables, in no format yet.

use rvcost_isa_sim::Cause;

use super::rows::{Findings, Row, code, cycles, energy, milliseconds, ram};
use crate::study::results::Record;
use crate::text::{decimal, grouped, ratio};

#[derive(Clone)]
pub(super) enum Cell {
    /// It may come from a user's file.
    Text(String),
    /// With its form for people.
    Number(f64, String),
    Empty,
}

impl Cell {
    pub fn shown(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number(_, text) => text,
            Self::Empty => "",
        }
    }

    fn of(number: Option<f64>, show: impl Fn(f64) -> String) -> Self {
        number.map_or(Self::Empty, |number| Self::Number(number, show(number)))
    }

    fn count(number: Option<f64>) -> Self {
        Self::of(number, |number| grouped(number.round() as u64))
    }

    fn percent(share: Option<f64>) -> Self {
        Self::of(share.map(|share| 100.0 * share), |percent| match percent {
            0.0 => "0".to_owned(),
            ..0.05 => "<0.1".to_owned(),
            _ => format!("{percent:.1}"),
        })
    }
}

pub(super) struct Sheet {
    /// The stem of its CSV file.
    pub name: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    /// So many of the first columns say what a row is.
    pub labels: usize,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Sheet {
    /// Whether a column has figures, which go to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number(..)))
    }

    /// Leaves out the columns that say nothing.
    fn trimmed(mut self) -> Self {
        let says = |cell: &Cell| !matches!(cell, Cell::Empty | Cell::Number(0.0, _));
        for column in (self.labels..self.columns.len()).rev() {
            if !self.rows.iter().any(|row| says(&row[column])) {
                self.columns.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

pub(super) fn all(findings: &Findings<'_>) -> Vec<Sheet> {
    let sheets = [summary(findings), gains(findings), regions(findings), causes(findings)];
    sheets.into_iter().filter(|sheet| !sheet.rows.is_empty()).collect()
}

fn titles(findings: &Findings<'_>, more: impl IntoIterator<Item = &'static str>) -> Vec<String> {
    let axes = findings.axes.iter().map(|&title| title.to_owned());
    axes.chain(more.into_iter().map(str::to_owned)).collect()
}

fn labelled(row: &Row<'_>, cells: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    row.labels.iter().map(|&label| Cell::Text(label.to_owned())).chain(cells).collect()
}

fn summary(findings: &Findings<'_>) -> Sheet {
    let cells = |row: &Row<'_>| {
        let note = row.failure().or(row.output_differs.then(|| "output differs".to_owned()));
        let standing = row.speed_up.filter(|_| findings.standing().is_none());
        let standing = standing.map(|_| row.standing().to_owned());
        let cells = [
            Cell::count(row.mean(cycles)),
            Cell::count(row.spread(cycles).map(|spread| spread.deviation)),
            Cell::of(row.speed_up, ratio),
            Cell::of(row.mean(milliseconds), decimal),
            Cell::count(row.mean(code)),
            Cell::count(row.spread(ram).map(|spread| spread.max)),
            Cell::count(row.mean(|run| run.link.bytes_sent as f64)),
            Cell::of(row.mean(energy), decimal),
            standing.map_or(Cell::Empty, Cell::Text),
            note.map_or(Cell::Empty, Cell::Text),
        ];
        labelled(row, cells)
    };
    let figures =
        ["cycles", "sd", "speed-up", "ms", "code B", "RAM B", "sent B", "µJ", "vs RTL", "note"];
    Sheet {
        name: "results",
        title: "Variants",
        note: "Cycles are the active ones of the device under test: their mean over the seeds, with \
               the standard deviation. Speed-ups are in those, over the first variant that does the \
               same work. Time is from start to end, waiting included. Code is the whole image, with \
               whatever in it did not run.",
        labels: findings.axes.len(),
        columns: titles(findings, figures),
        rows: findings.rows.iter().map(cells).collect(),
    }
    .trimmed()
}

fn gains(findings: &Findings<'_>) -> Sheet {
    let cells = |gain: &super::rows::Gain| {
        let (narrow, wide) = (&findings.rows[gain.without], &findings.rows[gain.with]);
        let growth = wide.mean(code).zip(narrow.mean(code)).map(|(wide, narrow)| wide - narrow);
        let signed =
            |it: f64| format!("{}{}", if it < 0.0 { "-" } else { "+" }, grouped(it.abs() as u64));
        let figures = [
            Cell::of(Some(gain.speed_up), ratio),
            Cell::count(Some(gain.executed)),
            Cell::percent(Some(gain.share)),
            Cell::of(growth, signed),
        ];
        [Cell::Text(gain.extension.clone())].into_iter().chain(labelled(narrow, figures)).collect()
    };
    let rest = titles(findings, ["speed-up", "executed", "% of instructions", "code B"]);
    let rest =
        rest.into_iter().map(|title| if title == "isa" { "added to".to_owned() } else { title });
    Sheet {
        name: "extensions",
        title: "What each extension gains",
        note: "Each row sets two variants side by side that differ in one extension, and counts the \
               instructions of that extension that ran.",
        labels: 1 + findings.axes.len(),
        columns: ["extension".to_owned()].into_iter().chain(rest).collect(),
        rows: findings.gains.iter().map(cells).collect(),
    }
}

fn regions(findings: &Findings<'_>) -> Sheet {
    let mut rows = Vec::new();
    for row in findings.succeeded() {
        let mut names: Vec<&str> = Vec::new();
        for region in row.runs.iter().flat_map(|run| &run.regions) {
            names.extend((!names.contains(&&*region.name)).then_some(&*region.name));
        }
        for name in names {
            let figure = |run: &Record, calls: bool| {
                let region = run.regions.iter().find(|region| region.name == name);
                region.map_or(0, |it| if calls { it.calls } else { it.active_cycles }) as f64
            };
            let Some(spread) = row.spread(|run| figure(run, false)) else { continue };
            let extremes =
                [spread.min, spread.max].map(|it| Some(it).filter(|_| spread.min < spread.max));
            let counts =
                [row.mean(|run| figure(run, true)), Some(spread.mean), Some(spread.deviation)];
            let counts = counts.into_iter().chain(extremes).map(Cell::count);
            rows.push(labelled(row, [Cell::Text(name.to_owned())].into_iter().chain(counts)));
        }
    }
    Sheet {
        name: "regions",
        title: "Regions",
        note: "The active cycles of all calls of a region in one run, over the seeds.",
        labels: findings.axes.len() + 1,
        columns: titles(findings, ["region", "calls", "cycles", "sd", "min", "max"]),
        rows,
    }
    .trimmed()
}

/// The causes of active cycles.
pub(super) fn active_causes() -> impl Iterator<Item = &'static str> + Clone {
    Cause::ALL.iter().filter(|&&cause| cause != Cause::Sleep).map(|cause| cause.name())
}

/// The mean share of a variant's active cycles that have this cause.
pub(super) fn share(row: &Row<'_>, cause: &str) -> Option<f64> {
    let spent = row.mean(|run| run.causes.get(cause).copied().unwrap_or(0) as f64)?;
    Some(spent / row.mean(cycles)?.max(1.0))
}

fn causes(findings: &Findings<'_>) -> Sheet {
    let cells =
        |row: &Row<'_>| labelled(row, active_causes().map(|it| Cell::percent(share(row, it))));
    Sheet {
        name: "causes",
        title: "Where the cycles go",
        note: "Percent of the active cycles.",
        labels: findings.axes.len(),
        columns: titles(findings, active_causes()),
        rows: findings.succeeded().map(cells).collect(),
    }
    .trimmed()
}
