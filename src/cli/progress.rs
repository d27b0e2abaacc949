//! Progress on stderr. `indicatif` draws nothing unless that is a terminal.

use std::time::Duration;

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use crate::Setup;
use crate::compare::{Label, Progress};
use crate::error::Result;
use crate::simulation::Monitor;
use crate::text::printable;

/// A bar that counts finished runs, above a line for each run under way.
pub(super) struct Bars {
    lines: MultiProgress,
    finished: ProgressBar,
}

impl Bars {
    pub(super) fn new(runs: usize) -> Self {
        let lines = MultiProgress::new();
        let finished = ProgressBar::new(runs as u64).with_style(
            style("[{bar:30}] {pos} of {len} runs, {elapsed}{left}")
                .with_key("left", time_left)
                .progress_chars("=> "),
        );
        let finished = lines.add(finished);
        if !lines.is_hidden() {
            finished.enable_steady_tick(Duration::from_millis(200));
        }
        Self { lines, finished }
    }
}

impl Progress for Bars {
    fn start(&self, setup: &Setup) -> impl Monitor {
        let cycles = ProgressBar::no_length()
            .with_style(style("{human_pos:>15} cycles  {wide_msg}"))
            .with_message(printable(&Label::of(setup).to_string()));
        Line { cycles: self.lines.add(cycles), bars: self }
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.finished.finish_and_clear();
    }
}

struct Line<'a> {
    cycles: ProgressBar,
    bars: &'a Bars,
}

impl Monitor for Line<'_> {
    fn progress(&mut self, cycles: u64) -> Result<()> {
        self.cycles.set_position(cycles);
        Ok(())
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.cycles.finish_and_clear();
        self.bars.lines.remove(&self.cycles);
        self.bars.finished.inc(1);
    }
}

/// Nothing is known of it until a run has ended.
fn time_left(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    if state.pos() > 0 {
        let _ = write!(out, ", about {:#} left", HumanDuration(state.eta()));
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates above are valid")
}
