//! Tables as terminal text, CSV, Markdown and LaTeX. In each, a user's name stays text.

use std::io::{self, Write};

use super::sheets::{Cell, Sheet};
use crate::text::{Table, counted, paragraph, printable};

pub(super) fn terminal(sheet: &Sheet, most_rows: usize) -> String {
    let mut table = Table::new(sheet.labels);
    // A column of notes would push the figures out of a narrow terminal.
    let has_notes = sheet.columns.last().is_some_and(|title| title == "note");
    let columns = sheet.columns.len() - usize::from(has_notes);
    table.row(&sheet.columns[..columns]);
    table.rule();
    for row in sheet.rows.iter().take(most_rows) {
        let note = row[columns..].first().map_or("", Cell::shown);
        if matches!(row.get(sheet.labels), Some(Cell::Empty) | None) || columns == sheet.labels {
            table.remark(row[..sheet.labels].iter().map(Cell::shown), note);
        } else {
            table.row(
                row[..columns]
                    .iter()
                    .map(Cell::shown)
                    .chain(["!"].into_iter().filter(|_| !note.is_empty())),
            );
        }
    }
    let more = sheet.rows.len().checked_sub(most_rows).filter(|&more| more > 0);
    let more = more
        .map(|more| format!("and {} in {}.csv\n", counted(more as u64, "more row"), sheet.name));
    format!("{table}{}\n{}", more.unwrap_or_default(), paragraph(sheet.note, ""))
}

/// A spreadsheet would take text that begins with one of these for a formula.
fn inert(text: &str) -> String {
    let is_live = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_live { "'" } else { "" }, printable(text))
}

pub(super) fn csv(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    // Without a byte-order mark, spreadsheets guess the encoding.
    writer.write_record(sheet.columns.iter().map(|title| inert(&title.replace('µ', "u"))))?;
    for row in &sheet.rows {
        writer.write_record(row.iter().map(|cell| match cell {
            Cell::Text(text) => inert(text),
            Cell::Number(number, _) => number.to_string(),
            Cell::Empty => String::new(),
        }))?;
    }
    writer.flush()
}

pub(super) fn markdown_text(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in printable(text).chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}

pub(super) fn markdown(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    writeln!(out, "\n## {}\n\n{}\n", sheet.title, sheet.note)?;
    writeln!(out, "{}", line(sheet.columns.iter().map(|it| markdown_text(it)).collect()))?;
    let rule = |column| if sheet.is_numeric(column) { "--:" } else { "---" }.to_owned();
    writeln!(out, "{}", line((0..sheet.columns.len()).map(rule).collect()))?;
    for row in &sheet.rows {
        writeln!(out, "{}", line(row.iter().map(|cell| markdown_text(cell.shown())).collect()))?;
    }
    Ok(())
}

fn latex_text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => escaped.extend(['\\', letter]),
            // At the start of a row, these would be read as part of the line break before it.
            '[' | '*' => escaped.extend(['{', letter, '}']),
            '\\' => escaped += "\\textbackslash{}",
            '^' => escaped += "\\textasciicircum{}",
            '~' => escaped += "\\textasciitilde{}",
            '<' => escaped += "\\textless{}",
            '>' => escaped += "\\textgreater{}",
            '|' => escaped += "\\textbar{}",
            '×' => escaped += "$\\times$",
            'µ' => escaped += "$\\mu$",
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// A `tabular` to `\input`, which needs no package.
pub(super) fn latex(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    let line = |cells: Vec<String>| format!("{} \\\\", cells.join(" & "));
    let sides = (0..sheet.columns.len()).map(|it| if sheet.is_numeric(it) { 'r' } else { 'l' });
    writeln!(out, "% {}. {}", sheet.title, sheet.note)?;
    writeln!(out, "\\begin{{tabular}}{{{}}}\n\\hline", sides.collect::<String>())?;
    writeln!(out, "{}\n\\hline", line(sheet.columns.iter().map(|it| latex_text(it)).collect()))?;
    for row in &sheet.rows {
        writeln!(out, "{}", line(row.iter().map(|cell| latex_text(cell.shown())).collect()))?;
    }
    writeln!(out, "\\hline\n\\end{{tabular}}")
}

/// For HTML and SVG, as text or in a quoted attribute.
pub(in crate::study) fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            '\n' | '\t' => escaped.push(letter),
            // XML has no way to write these.
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ if letter.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}
