//! Turns the exact costs of a [`Profile`] into figures by function, line and instruction.
//!
//! Each address is resolved once, to a [`Location`]. Every view is then computed only when asked
//! for.

mod callgrind;
mod diff;
mod figures;
mod flame;
mod lines;
mod tree;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use rvcost_isa_sim::{Cost, CustomOpcodes, Entered, Profile, Stretch};
use serde::Serialize;

pub use self::diff::{Change, FunctionTotals, diff};
pub use self::figures::Figures;
pub use self::lines::{InstructionCost, LineCost};
use self::tree::Tree;
pub use self::tree::{CallerCost, FunctionCost};
use crate::symbols::file_name;
use crate::{Frame, Symbols};

/// Gives equal things one dense index.
struct Interned<T> {
    items: Vec<T>,
    ids: FxHashMap<T, usize>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn id(&mut self, item: T) -> usize {
        *self.ids.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// The pieces and instances of a function are one; its inlined copies are another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Function {
    name: String,
    /// Tells inlined functions of one name apart: an index into that name's `defining_files`.
    file: usize,
    inlined: bool,
}

/// An instruction, or an address that calls or is called.
struct Location {
    pc: u32,
    word: u32,
    /// Its chain of inlined functions, as an index into `inline_chains`.
    inline_chain: usize,
    /// The line of each function in that chain that has one.
    lines: Arc<[Option<usize>]>,
    /// In all paths.
    own: Figures,
}

impl Location {
    /// What `name` calls its instruction.
    fn named(&self, name: impl Fn(u32) -> String) -> String {
        if self.word == Cost::ASSUMED { "(assumed)".into() } else { name(self.word) }
    }

    /// The innermost line that is known.
    fn line(&self) -> Option<usize> {
        self.lines.iter().rev().find_map(|&line| line)
    }
}

/// A [`CallPath`](rvcost_isa_sim::CallPath), with locations in the place of addresses.
struct Path {
    caller: Option<usize>,
    site: usize,
    entry: usize,
}

struct Call {
    /// None for a start.
    site: Option<usize>,
    entry: usize,
    count: u64,
}

/// Some executions of one stretch in one path.
struct Sample {
    path: u32,
    /// An index into `stretches`.
    stretch: u32,
    executions: u32,
}

/// The executions of one mnemonic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MnemonicCost {
    /// A compressed instruction counts as the one that it stands for.
    pub mnemonic: String,
    /// What they cost.
    #[serde(flatten)]
    pub figures: Figures,
}

/// Where a run's cycles went. Every list is sorted, the most cycles first.
#[derive(Default)]
pub struct Analysis {
    functions: Interned<Function>,
    /// For each name of an inlined function in C, the files that define one.
    defining_files: FxHashMap<String, Vec<String>>,
    /// A function and those inlined into it, innermost last.
    inline_chains: Interned<Vec<usize>>,
    files: Interned<String>,
    /// By file and number.
    lines: Interned<(usize, u32)>,
    locations: Vec<Location>,
    paths: Vec<Path>,
    calls: Vec<Call>,
    /// The locations of instructions that ran one after the other, each with its cycles in one
    /// execution.
    stretches: Vec<Vec<(usize, u64)>>,
    /// What one execution of each costs.
    stretch_costs: Vec<Figures>,
    samples: Vec<Sample>,
    tree: OnceLock<Tree>,
    custom: CustomOpcodes,
}

impl Analysis {
    /// Without `inlined`, an inlined function is a part of the one that holds it.
    pub fn new(profile: &Profile, symbols: Symbols<'_>, inlined: bool) -> Self {
        Self::of(profile, profile.single_costs(), symbols, inlined)
    }

    /// The same without the `wfi`s that slept, which can dwarf all else.
    pub fn awake(profile: &Profile, symbols: Symbols<'_>, inlined: bool) -> Self {
        let costs =
            profile.single_costs().filter(|cost| cost.cause(rvcost_isa_sim::Cause::Sleep) == 0);
        Self::of(profile, costs, symbols, inlined)
    }

    fn of(
        profile: &Profile,
        costs: impl Iterator<Item = Cost>,
        mut symbols: Symbols<'_>,
        inlined: bool,
    ) -> Self {
        // Handlers, and functions that only a pointer leads to, may have no symbol.
        let called = profile.paths().iter().filter(|it| it.how != Entered::Tail);
        symbols.add_entries(called.map(|it| it.entry));

        let mut this = Self::default();
        let (mut known, mut origins) = (FxHashMap::default(), FxHashMap::default());
        let mut locate = |this: &mut Self, pc: u32, word: u32| {
            let word = if word & 3 == 3 { word } else { word & 0xffff };
            *known.entry((pc, word)).or_insert_with(|| {
                let origin = origins.entry(symbols.origin(pc));
                let (inline_chain, lines) =
                    origin.or_insert_with(|| this.resolve(&symbols, pc, inlined)).clone();
                this.locations.push(Location {
                    pc,
                    word,
                    inline_chain,
                    lines,
                    own: Figures::default(),
                });
                this.locations.len() - 1
            })
        };
        for cost in costs {
            let (location, figures) = (locate(&mut this, cost.pc, cost.word), Figures::of(&cost));
            this.locations[location].own.add(&figures);
            let stretch = this.stretches.len() as u32;
            this.stretches.push(vec![(location, cost.cycles())]);
            this.stretch_costs.push(figures);
            this.samples.push(Sample { path: cost.path, stretch, executions: 1 });
        }
        // Where each id is in `seen`. That has an example, and its executions in all paths.
        let (mut places, mut seen) = (Vec::<Vec<Option<u32>>>::new(), Vec::new());
        let first = this.stretches.len();
        profile.stretches().for_each(|it| {
            let place = grown(grown(&mut places, it.id.0), it.id.1);
            let place = *place.get_or_insert_with(|| {
                let parts =
                    it.costs(1).map(|cost| (locate(&mut this, cost.pc, cost.word), cost.cycles()));
                let (parts, mut once) = (parts.collect(), Figures::default());
                it.costs(1).for_each(|cost| once.add(&Figures::of(&cost)));
                this.stretches.push(parts);
                this.stretch_costs.push(once);
                seen.push((it, 0));
                seen.len() as u32 - 1
            });
            let Stretch { path, executions, .. } = it;
            seen[place as usize].1 += u64::from(executions);
            this.samples.push(Sample { path, stretch: first as u32 + place, executions });
        });
        for ((example, total), parts) in seen.into_iter().zip(&this.stretches[first..]) {
            for (cost, part) in example.costs(total).zip(parts) {
                this.locations[part.0].own.add(&Figures::of(&cost));
            }
        }

        let paths = Vec::from_iter(profile.paths().iter().map(|it| {
            // An entry is only asked for its function and its line, which its bits do not change.
            let entry = locate(&mut this, it.entry, 0);
            let site = it.caller.map_or(entry, |_| locate(&mut this, it.site, it.site_word));
            Path { caller: it.caller.map(|it| it as usize), site, entry }
        }));
        let calls = profile.calls().iter().filter(|call| call.count > 0).map(|call| Call {
            site: call.caller.map(|_| locate(&mut this, call.site, call.site_word)),
            entry: paths[call.callee as usize].entry,
            count: call.count,
        });
        let calls = calls.collect();
        for function in this.functions.items.iter_mut().filter(|function| function.inlined) {
            if let Some(files) =
                this.defining_files.get(&function.name).filter(|files| files.len() > 1)
            {
                function.name = format!("{}:{}", files[function.file], function.name);
            }
        }
        Self { paths, calls, custom: profile.custom.clone(), ..this }
    }

    /// The chain of inlined functions at an address, and their lines.
    fn resolve(
        &mut self,
        symbols: &Symbols<'_>,
        pc: u32,
        inlined: bool,
    ) -> (usize, Arc<[Option<usize>]>) {
        let (mut inline_chain, mut lines) = (Vec::new(), Vec::new());
        for frame in symbols.frames(pc).into_iter().rev().filter(|it| inlined || !it.inlined) {
            // A wrapper and its body, as Rust's `__muldi3` is, are one function to the reader.
            if inline_chain.len() == 1 && symbols.bare_name(pc) == frame.function {
                lines.pop();
            } else {
                let (file, inlined) = (self.home(&frame), frame.inlined);
                let name = qualified(&frame).unwrap_or(frame.function);
                inline_chain.push(self.functions.id(Function { name, file, inlined }));
            }
            let place = frame.file.zip(frame.line);
            lines.push(place.map(|(file, line)| self.lines.id((self.files.id(file), line))));
        }
        (self.inline_chains.id(inline_chain), lines.into())
    }

    fn home(&mut self, frame: &Frame) -> usize {
        let file = frame.home.as_deref().filter(|file| frame.inlined && !file.ends_with(".rs"));
        let Some(file) = file.filter(|_| !frame.function.contains("::")).map(file_name) else {
            return 0;
        };
        let files = self.defining_files.entry(frame.function.clone()).or_default();
        files.iter().position(|known| known == file).unwrap_or_else(|| {
            files.push(file.to_owned());
            files.len() - 1
        })
    }

    /// The locations of a sample, each with its cycles.
    fn parts(&self, sample: &Sample) -> impl Iterator<Item = (usize, u64)> {
        let parts = self.stretches[sample.stretch as usize].iter();
        parts.map(|&(location, cycles)| (location, cycles * u64::from(sample.executions)))
    }

    fn inline_chain(&self, location: usize) -> &[usize] {
        &self.inline_chains.items[self.locations[location].inline_chain]
    }

    /// The function that holds a location, and is not inlined.
    fn holder(&self, location: usize) -> usize {
        self.inline_chain(location)[0]
    }

    fn innermost(&self, location: usize) -> usize {
        self.inline_chain(location)[self.inline_chain(location).len() - 1]
    }

    fn name(&self, function: usize) -> &str {
        &self.functions.items[function].name
    }

    /// All that was profiled.
    pub fn total(&self) -> Figures {
        let mut total = Figures::default();
        self.locations.iter().for_each(|location| total.add(&location.own));
        total
    }

    /// The instruction mix.
    pub fn mix(&self) -> Vec<MnemonicCost> {
        let mut mix = BTreeMap::<String, Figures>::new();
        for location in self.locations.iter().filter(|it| !it.own.is_empty()) {
            mix.entry(location.named(|word| self.custom.mnemonic(word)))
                .or_default()
                .add(&location.own);
        }
        let mut mix: Vec<_> =
            mix.into_iter().map(|(mnemonic, figures)| MnemonicCost { mnemonic, figures }).collect();
        mix.sort_by_key(|it| std::cmp::Reverse(it.figures.cycles()));
        mix
    }

    /// For each path, its own cost and that of all paths that extend it.
    fn path_totals(&self) -> Vec<Figures> {
        let mut totals = vec![Figures::default(); self.paths.len()];
        for &Sample { path, stretch, executions } in &self.samples {
            totals[path as usize]
                .add(&self.stretch_costs[stretch as usize].times(executions.into()));
        }
        for (at, path) in self.paths.iter().enumerate().rev() {
            if let Some(caller) = path.caller {
                let total = totals[at];
                totals[caller].add(&total);
            }
        }
        totals
    }
}

/// The item at this index, which is added if there is none yet.
fn grown<T: Default>(items: &mut Vec<T>, index: u32) -> &mut T {
    if items.len() <= index as usize {
        items.resize_with(index as usize + 1, T::default);
    }
    &mut items[index as usize]
}

/// With line tables only, rustc gives inlined functions no path, and many are called `mul`. The
/// module of its file tells one from the others.
fn qualified(frame: &Frame) -> Option<String> {
    let is_bare = !frame.function.split('<').next()?.contains("::");
    let file = frame.file.as_ref().filter(|_| frame.inlined && is_bare && frame.line.is_some())?;
    let mut parts = file.strip_suffix(".rs")?.rsplit(['/', '\\']);
    let module = parts.find(|part| !matches!(*part, "mod" | "lib" | "src"))?;
    (!frame.function.starts_with('<')).then(|| format!("{module}::{}", frame.function))
}

/// Each node of a forest, depth first: with `true` on the way in, and `false` on the way out.
fn depth_first(parents: impl ExactSizeIterator<Item = Option<usize>>) -> Vec<(usize, bool)> {
    let mut children = vec![Vec::new(); parents.len()];
    let (mut pending, mut depth_first) = (Vec::new(), Vec::new());
    for (node, parent) in parents.enumerate() {
        parent.map_or(&mut pending, |parent| &mut children[parent]).push((node, true));
    }
    while let Some((node, enters)) = pending.pop() {
        depth_first.push((node, enters));
        if enters {
            pending.push((node, false));
            pending.append(&mut children[node]);
        }
    }
    depth_first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_names_of_inlined_rust_get_their_module() {
        let name = |function: &str, file: &str| {
            let (function, file) = (function.to_owned(), Some(file.to_owned()));
            qualified(&Frame { function, file, line: Some(1), home: None, inlined: true })
        };
        assert_eq!(name("mul", "k256/src/scalar.rs").unwrap(), "scalar::mul");
        assert_eq!(name("mul<a::B>", "k256/src/field/mod.rs").unwrap(), "field::mul<a::B>");
        assert_eq!(name("k256::scalar::mul", "k256/src/scalar.rs"), None);
        assert_eq!(name("mul", "field.c"), None);
    }
}
