//! The notes that say which figures of a table are checked against RTL.

use super::Run;
use crate::Basis;
use crate::text::paragraph;

/// A sentence for each core with checked figures, and one for each distinct reason to extrapolate.
pub(super) fn notes<'a>(runs: impl IntoIterator<Item = &'a Run>) -> String {
    let mut notes: Vec<String> = Vec::new();
    let mut add = |note| {
        if !notes.contains(&note) {
            notes.push(note);
        }
    };
    let mut extrapolated: Vec<(&str, Vec<&str>)> = Vec::new();
    for report in runs.into_iter().filter_map(Run::success) {
        let (core, validation) = (&report.core, &report.validation);
        if validation.status != Basis::Extrapolated {
            add(format!("On {core}, {validation}."));
            continue;
        }
        let at = extrapolated.iter().position(|(known, _)| known == core).unwrap_or_else(|| {
            extrapolated.push((core, Vec::new()));
            extrapolated.len() - 1
        });
        let known = &mut extrapolated[at].1;
        for reason in &validation.reasons {
            if !known.contains(&reason.as_str()) {
                known.push(reason);
            }
        }
    }
    for (core, reasons) in extrapolated {
        add(format!("On {core}, extrapolated: {}.", reasons.join("; ")));
    }
    notes.iter().map(|note| paragraph(note, "  ")).collect()
}
