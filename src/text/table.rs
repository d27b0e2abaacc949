//! A plain table that keeps within the page by continuing its columns below.

use std::fmt;
use std::ops::Range;

use textwrap::core::display_width;

use super::{WIDTH, printable};

const GAP: usize = 2;
const TIGHT_GAP: usize = 1;

enum Row {
    Cells(Vec<String>),
    /// Labels, then text that runs across the other columns without widening any.
    Remark(Vec<String>, String),
    Rule,
}

/// Left-aligned label columns, then right-aligned figures.
pub(crate) struct Table {
    labels: usize,
    rows: Vec<Row>,
}

impl Table {
    /// A table whose first `labels` columns name the row, and are repeated where it continues.
    pub(crate) fn new(labels: usize) -> Self {
        Self { labels, rows: Vec::new() }
    }

    pub(crate) fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.rows.push(Row::Cells(clean(cells)));
    }

    /// A row with words in the place of its figures.
    pub(crate) fn remark<S: AsRef<str>>(
        &mut self,
        labels: impl IntoIterator<Item = S>,
        text: &str,
    ) {
        self.rows.push(Row::Remark(clean(labels), printable(text)));
    }

    pub(crate) fn rule(&mut self) {
        if !matches!(self.rows.last(), Some(Row::Rule)) {
            self.rows.push(Row::Rule);
        }
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.labels];
        for row in &self.rows {
            let (Row::Cells(cells) | Row::Remark(cells, _)) = row else { continue };
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = display_width(cell).max(*width);
            }
        }
        widths
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout { labels: self.labels, widths: self.widths(), gap: GAP };
        let whole = self.labels..layout.widths.len();
        // Columns that stand close are easier to compare than columns in separate parts.
        if layout.width(whole.clone()) > WIDTH {
            layout.gap = TIGHT_GAP;
            if layout.width(whole) > WIDTH {
                layout.gap = GAP;
            }
        }
        layout
    }
}

struct Layout {
    labels: usize,
    widths: Vec<usize>,
    gap: usize,
}

impl Layout {
    /// Splits the figures' columns into runs that fit beside the labels.
    fn parts(&self) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = self.labels;
        for end in self.labels + 1..self.widths.len() {
            if self.width(start..end + 1) > WIDTH {
                parts.push(start..end);
                start = end;
            }
        }
        parts.push(start..self.widths.len());
        parts
    }

    fn width(&self, part: Range<usize>) -> usize {
        let columns = (0..self.labels).chain(part);
        columns.map(|column| self.widths[column] + self.gap).sum::<usize>().saturating_sub(self.gap)
    }

    fn line(&self, cells: &[String], part: Range<usize>) -> String {
        let padded = (0..self.labels).chain(part).map(|column| {
            let cell = cells.get(column).map_or("", String::as_str);
            let padding = " ".repeat(self.widths[column] - display_width(cell));
            if column < self.labels { format!("{cell}{padding}") } else { padding + cell }
        });
        padded.collect::<Vec<_>>().join(&" ".repeat(self.gap))
    }
}

fn clean<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Vec<String> {
    cells.into_iter().map(|cell| printable(cell.as_ref())).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = self.layout();
        for (index, part) in layout.parts().into_iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            for row in &self.rows {
                let line = match row {
                    Row::Cells(cells) => layout.line(cells, part.clone()),
                    Row::Remark(labels, text) => {
                        format!("{}{:GAP$}{text}", layout.line(labels, 0..0), "")
                    }
                    Row::Rule => "-".repeat(layout.width(part.clone())),
                };
                writeln!(f, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_go_left_and_figures_right() {
        let mut table = Table::new(1);
        table.row(["step", "cycles"]);
        table.rule();
        table.row(["k·G", "1.05×"]);
        table.remark(["\u{1b}"], "failed at once");
        assert_eq!(
            table.to_string(),
            "step  cycles\n------------\nk·G    1.05×\n\u{fffd}     failed at once\n"
        );
    }

    #[test]
    fn a_wide_table_continues_below_and_loses_no_column() {
        let mut table = Table::new(1);
        let figures: Vec<String> = (0..20).map(|n| format!("{n:010}")).collect();
        table.row(std::iter::once("label").chain(figures.iter().map(String::as_str)));
        let text = table.to_string();
        assert!(text.lines().all(|line| line.len() <= WIDTH));
        assert_eq!(text.matches("label").count(), 3);
        assert!(figures.iter().all(|figure| text.matches(figure).count() == 1));
    }
}
