//! Which of the enabled extensions ran, and how much.

use std::collections::BTreeMap;

use rvcost_isa_sim::{Ext, Isa, Tally};

use crate::text::grouped;

/// The retired instructions of each enabled extension that has any of its own.
pub(crate) fn counts(isa: Isa, tally: &Tally) -> BTreeMap<String, u64> {
    let counted = Ext::ALL.iter().filter(|ext| ext.is_counted(isa));
    counted.map(|&ext| (ext.name().to_owned(), tally.executed(ext))).collect()
}

/// A line on those that ran, in the order of an ISA string. `None` if only the base did.
pub(crate) fn line(counts: &BTreeMap<String, u64>) -> Option<String> {
    let extensions = Ext::ALL.iter().filter(|ext| !matches!(ext, Ext::I | Ext::E));
    let ran: Vec<_> = extensions
        .filter_map(|ext| {
            let count = counts.get(ext.name()).filter(|&&count| count > 0)?;
            Some(format!("{ext} {}", grouped(*count)))
        })
        .collect();
    (!ran.is_empty()).then(|| format!("  instructions by extension: {}", ran.join(", ")))
}
