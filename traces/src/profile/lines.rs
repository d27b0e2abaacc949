//! The figures of each source line and of each instruction.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Analysis, Figures, Interned, depth_first};

/// What one source line cost, in one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineCost {
    /// None for the code of a function that has no line tables.
    pub file: Option<String>,
    /// The number of the line.
    pub line: Option<u32>,
    /// The function that it is in.
    pub function: String,
    /// Its own instructions.
    #[serde(rename = "self")]
    pub own: Figures,
    /// With what it calls, inlined or not.
    pub inclusive_cycles: u64,
}

/// What one instruction cost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstructionCost {
    /// Its address.
    pub pc: u32,
    /// It, in assembly.
    pub assembly: String,
    /// The function that holds it, which is not inlined.
    pub function: String,
    /// Its source file.
    pub file: Option<String>,
    /// Its line there.
    pub line: Option<u32>,
    /// Its executions.
    #[serde(rename = "self")]
    pub own: Figures,
    /// With what it calls.
    pub inclusive_cycles: u64,
}

impl Analysis {
    /// For each of `count` things, the cycles in which it ran or had a call open. `keys` has the
    /// things at each location, none of them twice.
    fn inclusive(&self, keys: &[Vec<usize>], count: usize) -> Vec<u64> {
        let mut samples = vec![Vec::new(); self.paths.len()];
        self.samples.iter().for_each(|sample| samples[sample.path as usize].push(sample));
        let (totals, mut cycles, mut depth) = (self.path_totals(), vec![0; count], vec![0; count]);
        for (at, enters) in depth_first(self.paths.iter().map(|path| path.caller)) {
            let path = &self.paths[at];
            for &key in keys[path.site].iter().filter(|_| path.caller.is_some()) {
                if depth[key] == 0 {
                    cycles[key] += totals[at].cycles();
                }
                depth[key] += if enters { 1 } else { -1 };
            }
            for (location, own) in
                samples[at].iter().filter(|_| enters).flat_map(|it| self.parts(it))
            {
                for &key in keys[location].iter().filter(|&&key| depth[key] == 0) {
                    cycles[key] += own;
                }
            }
        }
        cycles
    }

    fn place(&self, line: Option<usize>) -> (Option<String>, Option<u32>) {
        let line = line.map(|line| self.lines.items[line]);
        line.map(|(file, number)| (self.files.items[file].clone(), number)).unzip()
    }

    /// Every line that ran or called, by its own cycles.
    pub fn lines(&self) -> Vec<LineCost> {
        let (mut rows, mut own) = (Interned::default(), Vec::<Figures>::new());
        let mut keys = Vec::new();
        for (at, location) in self.locations.iter().enumerate() {
            let frames = location.lines.iter().zip(self.inline_chain(at));
            let mut ids: Vec<usize> =
                frames.map(|(&line, &function)| rows.id((line, self.name(function)))).collect();
            own.resize(rows.items.len(), Figures::default());
            own[ids[ids.len() - 1]].add(&location.own);
            ids.sort_unstable();
            ids.dedup();
            keys.push(ids);
        }
        let inclusive = self.inclusive(&keys, rows.items.len());
        let rows = rows.items.into_iter().zip(own).zip(inclusive).filter(|row| row.1 > 0);
        let rows = rows.map(|(((line, function), own), inclusive_cycles)| {
            let (file, line) = self.place(line);
            LineCost { file, line, function: function.to_owned(), own, inclusive_cycles }
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_cached_key(|it| {
            let place = (it.file.clone(), it.line, it.function.clone());
            (Reverse((it.own.cycles(), it.inclusive_cycles)), place)
        });
        rows
    }

    /// Every instruction that ran, by its own cycles.
    pub fn instructions(&self) -> Vec<InstructionCost> {
        let keys: Vec<_> = (0..self.locations.len()).map(|location| vec![location]).collect();
        let locations = self.locations.iter().enumerate().zip(self.inclusive(&keys, keys.len()));
        let mut locations = Vec::from_iter(locations);
        // Code that is rewritten may have a short and a long form of one instruction at one address.
        locations.sort_by_key(|((_, location), _)| location.word);
        let rows = locations.into_iter().filter(|((_, location), _)| !location.own.is_empty()).map(
            |((at, location), all)| {
                let (file, line) = self.place(location.line());
                InstructionCost {
                    pc: location.pc,
                    assembly: location.named(|word| self.custom.disassemble(word, location.pc)),
                    function: self.name(self.holder(at)).to_owned(),
                    file,
                    line,
                    own: location.own,
                    inclusive_cycles: all,
                }
            },
        );
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_cached_key(|it| (Reverse(it.own.cycles()), it.pc, it.assembly.clone()));
        rows
    }
}
