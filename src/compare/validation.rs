//! The notes that say which figures of a table are checked against RTL, and what code ran.

use std::collections::BTreeSet;

use super::Run;
use crate::report::Validation;
use crate::text::paragraph;

/// The words after which a reason is a list.
const BEFORE_LISTS: [&str; 2] = ["which lacks ", "this core's RTL: "];

/// A sentence for each thing that figures rest on, with the designs whose figures do. A design's
/// sentence has the reasons of all its runs.
pub(super) fn notes<'a>(runs: impl IntoIterator<Item = &'a Run>) -> String {
    let mut designs: Vec<(String, Validation)> = Vec::new();
    let mut about_code = BTreeSet::new();
    for run in runs {
        let Some(report) = run.success() else { continue };
        about_code.extend(report.parties().flat_map(|party| &party.notes));
        let mut design = run.label().whole_core();
        design.extend(run.accelerator().map(|unit| format!(" with `{unit}`")));
        let Validation { status, reasons } = &report.validation;
        match designs.iter_mut().find(|it| it.0 == design && it.1.status == *status) {
            Some((_, known)) => reasons.iter().for_each(|it| include(&mut known.reasons, it)),
            None => designs.push((design, report.validation.clone())),
        }
    }
    let mut notes: Vec<(Validation, Vec<String>)> = Vec::new();
    for (design, basis) in designs {
        match notes.iter_mut().find(|(known, _)| *known == basis) {
            Some((_, designs)) => designs.push(design),
            None => notes.push((basis, vec![design])),
        }
    }
    let note = |(basis, designs): &(Validation, Vec<String>)| {
        paragraph(&format!("On {}, {basis}.", designs.join(" and ")), "  ")
    };
    let about_code = about_code.into_iter().map(|note| format!("{note}\n"));
    about_code.chain(notes.iter().map(note)).collect()
}

/// Adds what is new in `reason`: all of it, or items of a list that is there already.
pub(crate) fn include(reasons: &mut Vec<String>, reason: &str) {
    let list = BEFORE_LISTS.iter().find_map(|words| Some(reason.find(words)? + words.len()));
    let (lead, items) = reason.split_at(list.unwrap_or(reason.len()));
    let same = |known: &str| if list.is_some() { known.starts_with(lead) } else { known == reason };
    let Some(known) = reasons.iter_mut().find(|known| same(known)) else {
        return reasons.push(reason.to_owned());
    };
    for item in items.split(", ") {
        if !known[lead.len()..].split(", ").any(|it| it == item) {
            *known += &format!(", {item}");
        }
    }
}
