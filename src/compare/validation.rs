//! The notes that say which figures of a table are checked against RTL.

use super::Run;
use crate::text::paragraph;

/// A sentence for each core and what its figures rest on.
pub(super) fn notes<'a>(runs: impl IntoIterator<Item = &'a Run>) -> String {
    let mut notes: Vec<String> = Vec::new();
    for run in runs {
        let Some(report) = run.success() else { continue };
        let mut subject = run.label().whole_core();
        if let Some(accelerator) = run.accelerator() {
            subject += &format!(" with the `{accelerator}` accelerator");
        }
        let note = paragraph(&format!("On {subject}, {}.", report.validation), "  ");
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes.concat()
}
