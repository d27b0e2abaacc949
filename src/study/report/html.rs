//! The report as one page that needs no other file and no network.

use std::io::{self, Write};

use super::Contents;
use super::formats::markup;
use super::sheets::{Cell, Sheet};
use crate::Clock;
use crate::study::results::Pictures;
use crate::units::parse_size;

/// The rows of a table that show at once. The others are reached by sorting or filtering.
const SHOWN_ROWS: usize = 200;
/// A table with more rows than this gets a filter.
const FEW_ROWS: usize = 12;
/// Even a name that got through unescaped could load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; object-src data:; frame-src data:";

pub(super) fn write(
    contents: &Contents<'_>,
    pictures: &[(String, Pictures)],
    out: &mut dyn Write,
) -> io::Result<()> {
    let heading = contents.findings.heading;
    let title = markup(&heading.title);
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>",
        include_str!("page.css"),
    )?;
    for text in
        [&heading.description].into_iter().chain(&contents.setting).filter(|it| !it.is_empty())
    {
        writeln!(out, "<p>{}</p>", markup(text))?;
    }

    let timelines: Vec<_> =
        pictures.iter().filter_map(|it| Some((&it.0, it.1.timeline.as_ref()?))).collect();
    let flames: Vec<_> =
        pictures.iter().filter_map(|it| Some((&it.0, it.1.flame_graph.as_ref()?))).collect();
    let mut sections: Vec<_> =
        contents.sheets.iter().map(|sheet| (sheet.name, sheet.title)).collect();
    sections.extend((!timelines.is_empty()).then_some(("timelines", "Timelines")));
    sections.extend((!flames.is_empty()).then_some(("flames", "Flame graphs")));
    sections.extend((!contents.problems.is_empty()).then_some(("problems", "Problems")));
    sections.push(("method", "To repeat this"));
    let links = sections.iter().map(|(id, title)| format!("<a href=\"#{id}\">{title}</a> "));
    writeln!(out, "<nav>{}</nav>", links.collect::<String>())?;

    for (id, title) in sections {
        writeln!(out, "<h2 id=\"{id}\">{title}</h2>")?;
        if let Some(sheet) = contents.sheets.iter().find(|sheet| sheet.name == id) {
            table(sheet, out)?;
        }
        let home = |plot: &'static str| {
            if matches!(plot, "extensions" | "causes") { plot } else { "results" }
        };
        for (_, svg) in contents.plots.iter().filter(|(name, _)| home(name) == id) {
            out.write_all(svg.as_bytes())?;
        }
        match id {
            "timelines" => {
                unfolding(out, timelines.iter().map(|&(name, svg)| (name, svg.clone())))?
            }
            "flames" => unfolding(out, flames.iter().map(|&(name, svg)| (name, embedded(svg))))?,
            "problems" => {
                for (subject, text) in &contents.problems {
                    writeln!(out, "<p>{}</p><pre>{}</pre>", markup(subject), markup(text))?;
                }
            }
            "method" => writeln!(
                out,
                "<p>Run this file with rvcost {}. <code>results.json</code> has each run's seed, \
                 configuration and image hashes.</p>\n<pre>{}</pre>",
                markup(&heading.rvcost),
                markup(&heading.file),
            )?,
            _ => {}
        }
    }
    writeln!(out, "<script>\n{}</script>\n</html>", include_str!("page.js"))
}

/// The first is open.
fn unfolding<'a>(
    out: &mut dyn Write,
    items: impl Iterator<Item = (&'a String, String)>,
) -> io::Result<()> {
    for (at, (name, body)) in items.enumerate() {
        let open = if at == 0 { " open" } else { "" };
        writeln!(out, "<details{open}><summary>{}</summary>\n{body}</details>", markup(name))?;
    }
    Ok(())
}

/// A flame graph has scripts and ids of its own, so it must be a document of its own.
fn embedded(svg: &str) -> String {
    let mut data = String::with_capacity(svg.len() * 3 / 2);
    for byte in svg.bytes() {
        match byte {
            b'"' | b'#' | b'%' | b'&' | b'<' | b'>' | ..b' ' | 0x7f.. => {
                data += &format!("%{byte:02X}")
            }
            _ => data.push(byte.into()),
        }
    }
    format!("<object type=\"image/svg+xml\" data=\"data:image/svg+xml,{data}\"></object>")
}

/// What a label with a unit is sorted by.
fn quantity(title: &str, label: &str) -> Option<u64> {
    match title {
        "clock" => label.parse().ok().map(Clock::hertz),
        "ram" => parse_size(label).ok(),
        _ => None,
    }
}

fn table(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<div class=\"sheet\" data-limit=\"{SHOWN_ROWS}\"><p>{}</p>", sheet.note)?;
    if let rows @ FEW_ROWS.. = sheet.rows.len() {
        let shown = rows.min(SHOWN_ROWS);
        writeln!(
            out,
            "<input type=\"search\" placeholder=\"filter\" aria-label=\"filter\"><output>{shown} of {rows} rows</output>"
        )?;
    }
    write!(out, "<div class=\"scroll\"><table><thead><tr>")?;
    for (column, title) in sheet.columns.iter().enumerate() {
        let class = if sheet.is_numeric(column) { " class=\"figure\"" } else { "" };
        write!(out, "<th{class}><button>{}</button></th>", markup(title))?;
    }
    writeln!(out, "</tr></thead><tbody>")?;
    let notes =
        sheet.columns.iter().rposition(|title| title == "note").filter(|&at| at >= sheet.labels);
    for (at, row) in sheet.rows.iter().enumerate() {
        let is_flagged = notes.is_some_and(|column| !row[column].shown().is_empty());
        let class = if is_flagged { " class=\"flagged\"" } else { "" };
        write!(out, "<tr{class}{}>", if at < SHOWN_ROWS { "" } else { " hidden" })?;
        for (cell, title) in row.iter().zip(&sheet.columns) {
            match cell {
                Cell::Number(value, text) => {
                    write!(out, "<td class=\"figure\" data-value=\"{value}\">{}", markup(text))?
                }
                _ => match quantity(title, cell.shown()) {
                    Some(value) => {
                        write!(out, "<td data-value=\"{value}\">{}", markup(cell.shown()))?
                    }
                    None => write!(out, "<td>{}", markup(cell.shown()))?,
                },
            }
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</tbody></table></div></div>")
}
