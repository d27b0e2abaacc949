//! Source lines and inlined frames. Whatever is missing or damaged is simply not known.

mod address_zero;
mod index;
mod sections;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;

use self::index::{Index, Place};

/// One function at an address, and the line that it has reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its demangled name.
    pub function: String,
    /// The source file, as the compiler recorded it.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The file that defines the function.
    pub home: Option<String>,
    /// Whether it was inlined into the next frame.
    pub inlined: bool,
}

impl Frame {
    /// `src/main.c:12`.
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", Self::shortened(self.file.as_ref()?), self.line?))
    }

    /// The file and its folder, which tell it from the other `mod.rs` and keep a report the same
    /// wherever the firmware was built.
    pub fn shortened(path: &str) -> &str {
        let mut separators = path.rmatch_indices(['/', '\\']);
        separators.nth(1).map_or(path, |(at, _)| &path[at + 1..])
    }
}

/// The DWARF of an ELF file, without what the linker left of the code that it discarded.
pub struct LineTables<'a> {
    file: &'a [u8],
    index: OnceCell<Index>,
    /// The code of the inlined copies, by the index of their name.
    copies: OnceCell<BTreeMap<usize, Vec<Range<u32>>>>,
}

impl<'a> LineTables<'a> {
    /// Reads nothing until something is asked for.
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, index: OnceCell::new(), copies: OnceCell::new() }
    }

    /// The frames at `pc`, innermost first. None if no table covers it.
    pub fn frames(&self, pc: u32) -> Vec<Frame> {
        let index = self.index();
        let Some(mut place) = index.place_at(pc) else { return Vec::new() };
        let frame = |function: &str, home: Option<u32>, place: Place, inlined| Frame {
            home: home.map(|file| index.files[file as usize].clone()),
            function: function.to_owned(),
            file: place.file.map(|file| index.files[file as usize].clone()),
            line: (place.line > 0).then_some(place.line),
            inlined,
        };
        let scopes = index.scopes_at(pc);
        if scopes.is_empty() {
            return vec![frame("?", None, place, false)];
        }
        let frames = scopes.into_iter().rev().map(|scope| {
            let scope = &index.scopes[scope];
            let reached = std::mem::replace(&mut place, scope.call_site);
            frame(index.names[scope.name].source(), scope.home, reached, scope.parent.is_some())
        });
        frames.collect()
    }

    /// What is equal for addresses with the same [`Self::frames`], and much quicker to get.
    pub(crate) fn origin(&self, pc: u32) -> impl Eq + Hash + use<> {
        self.index().place_at(pc).map(|place| (place, self.index().scopes_at(pc)))
    }

    /// The code of every inlined copy of the functions that `wanted` accepts, by the name that a
    /// [`Frame`] gives them. The ranges are in order, and neither overlap nor touch.
    pub fn inlined_copies(&self, wanted: impl Fn(&str) -> bool) -> Vec<Range<u32>> {
        let index = self.index();
        let copies = self.copies.get_or_init(|| {
            let mut copies = BTreeMap::<_, Vec<_>>::new();
            for extent in index.extents.iter().filter(|extent| extent.parent.is_some()) {
                copies
                    .entry(index.scopes[extent.scope].name)
                    .or_default()
                    .push(extent.range.clone());
            }
            copies
        });
        let copies = copies.iter().filter(|(name, _)| wanted(index.names[**name].source()));
        let mut ranges: Vec<_> = copies.flat_map(|(_, ranges)| ranges.iter().cloned()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        ranges
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::read(self.file).unwrap_or_default())
    }
}
