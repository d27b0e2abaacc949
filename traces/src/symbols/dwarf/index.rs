//! Line tables, functions and inlined copies, sorted by address.
//!
//! `addr2line` builds such an index too, but cannot be told which code was discarded.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address_zero::{Candidate, CandidateFunction, Code};
use super::sections::{self, Elf};
use crate::source_name;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Bytes<'a>>;
type Entry<'a> = DebuggingInformationEntry<Bytes<'a>>;

/// How many references are followed from an entry to the one with its name.
const MAX_REFERENCES: usize = 16;
/// Of rows, and of ranges. Entries can share a list, so the file's size is no bound.
const MAX_ITEMS: usize = 1 << 23;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// An index into [`Index::files`].
    pub file: Option<u32>,
    /// 0 if there is none.
    pub line: u32,
}

/// The lines of one stretch of code, usually an input section of the linker.
pub(super) struct Sequence {
    pub range: Range<u32>,
    /// In order of address. Of several at one address, the last holds.
    pub rows: Vec<(u32, Place)>,
}

/// A function, or an inlined copy of one.
pub(super) struct Scope {
    /// An index into [`Index::names`].
    pub name: usize,
    /// The scope that it was inlined into.
    pub parent: Option<usize>,
    pub call_site: Place,
    /// The file that defines it, as an index into [`Index::files`].
    pub home: Option<u32>,
    /// The outermost scope around it, which for a function is itself.
    function: usize,
}

/// One of the address ranges of a scope.
pub(super) struct Extent {
    pub parent: Option<usize>,
    pub range: Range<u32>,
    pub scope: usize,
}

pub(super) struct Name {
    raw: String,
    /// Demangling is most of the cost of a frame.
    source: OnceCell<String>,
}

impl Name {
    pub fn source(&self) -> &str {
        self.source.get_or_init(|| source_name(&self.raw))
    }
}

#[derive(Default)]
pub(super) struct Index {
    pub files: Vec<String>,
    pub names: Vec<Name>,
    pub scopes: Vec<Scope>,
    /// In order of parent, and then of address.
    pub extents: Vec<Extent>,
    /// In order of address.
    sequences: Vec<Sequence>,
}

impl Index {
    pub fn read(file: &[u8]) -> Option<Self> {
        let elf = Elf::parse(file).ok()?;
        let sections = sections::load(&elf)?;
        let dwarf = sections.borrow(|bytes| Bytes::new(bytes, LittleEndian));
        let headers = dwarf.units().map_while(Result::ok);
        let units: Vec<_> = headers.filter_map(|header| dwarf.unit(header).ok()).collect();
        let units: Vec<_> = units.iter().map(|unit| unit.unit_ref(&dwarf)).collect();

        let mut reader = Reader { units: &units, ..Reader::default() };
        let candidates: Vec<Candidate> =
            units.iter().filter_map(|&unit| reader.unit(unit)).collect();
        let mut index = reader.index;
        index.resolve_address_zero(&elf, candidates);
        index.sequences.sort_by_key(|sequence| sequence.range.start);
        index.extents.sort_by_key(|extent| (extent.parent, extent.range.start));
        Some(index)
    }

    /// Keeps the sequence and the function that really lie at address 0, and drops the others.
    fn resolve_address_zero(&mut self, elf: &Elf, mut candidates: Vec<Candidate>) {
        let mut discarded: FxHashSet<usize> = candidates
            .iter()
            .flat_map(|candidate| &candidate.functions)
            .filter_map(|it| it.scope)
            .collect();
        let starts = self.sequences.iter().map(|sequence| sequence.range.start);
        if let Some(live) =
            Code::at_zero(elf, starts.min()).and_then(|code| code.owner(&candidates))
        {
            self.sequences.push(candidates[live.candidate].sequences.swap_remove(live.sequence));
            discarded.retain(|&scope| Some(scope) != live.scope);
        }
        self.extents.retain(|extent| !discarded.contains(&self.scopes[extent.scope].function));
    }

    pub fn place_at(&self, pc: u32) -> Option<Place> {
        let begun = self.sequences.partition_point(|sequence| sequence.range.start <= pc);
        let rows = &self.sequences[..begun].last().filter(|it| it.range.contains(&pc))?.rows;
        rows[..rows.partition_point(|row| row.0 <= pc)].last().map(|row| row.1)
    }

    /// The function that holds `pc`, and then what was inlined there, outermost first, as indices
    /// into [`Self::scopes`].
    pub fn scopes_at(&self, pc: u32) -> Vec<usize> {
        let within = |parent: Option<usize>| {
            let begun =
                self.extents.partition_point(|it| (it.parent, it.range.start) <= (parent, pc));
            let extent = self.extents[..begun].last()?;
            (extent.parent == parent && extent.range.contains(&pc)).then_some(extent.scope)
        };
        std::iter::successors(within(None), |&scope| within(Some(scope))).collect()
    }
}

#[derive(Default)]
struct Reader<'a> {
    units: &'a [Unit<'a>],
    index: Index,
    names: FxHashMap<&'a [u8], usize>,
    /// By unit and number.
    homes: FxHashMap<(usize, u64), Option<u32>>,
    rows: usize,
}

impl<'a> Reader<'a> {
    /// Adds a unit to the index, but for its sequences at address 0, which it returns.
    fn unit(&mut self, unit: Unit<'a>) -> Option<Candidate> {
        if !matches!(unit.header.type_(), UnitType::Compilation | UnitType::Skeleton(_)) {
            return None;
        }
        let program = unit.line_program.as_ref()?;
        let header = program.header();
        // Before DWARF 5, files are counted from 1.
        let first = u64::from(header.version() < 5);
        let (base, count) = (self.index.files.len() as u64, header.file_names().len() as u64);
        self.index.files.extend(header.file_names().iter().map(|file| path(unit, header, file)));
        let place = |file: Option<u64>, line: Option<u64>| {
            let file = file.and_then(|file| file.checked_sub(first)).filter(|&file| file < count);
            Place { file: file.map(|file| (base + file) as u32), line: line.unwrap_or(0) as u32 }
        };

        let mut candidate = Candidate::default();
        let (mut program, mut rows) = (program.clone().rows(), Vec::new());
        while let Ok(Some((_, row))) = program.next_row()
            && let Ok(address) = u32::try_from(row.address())
            && self.rows < MAX_ITEMS
        {
            self.rows += 1;
            if !row.end_sequence() {
                rows.push((address, place(Some(row.file_index()), row.line().map(u64::from))));
            } else if let Some(&(start, _)) = rows.first() {
                let sequence = Sequence { range: start..address, rows: std::mem::take(&mut rows) };
                if start == 0 {
                    candidate.sequences.push(sequence);
                } else if start < address {
                    self.index.sequences.push(sequence);
                }
            }
        }
        candidate.functions = self.scopes(unit, place);
        Some(candidate)
    }

    /// Adds the functions of a unit and their inlined copies. Returns those at address 0.
    fn scopes(
        &mut self,
        unit: Unit<'a>,
        place: impl Fn(Option<u64>, Option<u64>) -> Place,
    ) -> Vec<CandidateFunction> {
        let mut functions = Vec::new();
        // The scopes around the entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut entries = unit.entries();
        while let Ok(Some(entry)) = entries.next_dfs()
            && self.index.extents.len() < MAX_ITEMS
        {
            open.truncate(open.partition_point(|&(depth, _)| depth < entry.depth()));
            let parent = match (entry.tag(), open.last()) {
                (gimli::DW_TAG_subprogram, _) => None,
                (gimli::DW_TAG_inlined_subroutine, Some(&(_, parent))) => Some(parent),
                // LLVM's assembler describes labels instead of functions.
                (gimli::DW_TAG_label, None) if is_at_zero(unit, entry) => {
                    functions.push(self.function_at_zero(unit, entry, None, 0));
                    continue;
                }
                _ => continue,
            };
            let scope = self.index.scopes.len();
            let mut end_at_zero = None;
            for range in unit.die_ranges(entry).into_iter().flatten().map_while(Result::ok) {
                if let (Ok(start), Ok(end)) = (range.begin.try_into(), range.end.try_into()) {
                    end_at_zero = end_at_zero.or((start == 0).then_some(end));
                    if start < end {
                        self.index.extents.push(Extent { parent, range: start..end, scope });
                    }
                }
            }
            if let (None, Some(end)) = (parent, end_at_zero) {
                functions.push(self.function_at_zero(unit, entry, Some(scope), end));
            }
            let file = match entry.attr_value(gimli::DW_AT_call_file) {
                Some(AttributeValue::FileIndex(file)) => Some(file),
                _ => None,
            };
            let line = entry.attr(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
            let call_site = place(file, line);
            if let Some(caller) = functions.last_mut().filter(|it| it.scope == parent) {
                caller.call = caller.call.or(line.map(|_| call_site.line));
            }
            let name = self.intern(self.name(unit, entry));
            let home = self.home(unit, entry);
            let function = parent.map_or(scope, |parent| self.index.scopes[parent].function);
            self.index.scopes.push(Scope { name, parent, call_site, home, function });
            open.push((entry.depth(), scope));
        }
        functions
    }

    fn function_at_zero(
        &self,
        unit: Unit<'a>,
        entry: &Entry<'a>,
        scope: Option<usize>,
        end: u32,
    ) -> CandidateFunction {
        let declared = self.inherited(unit, entry, |_, entry| {
            entry.attr(gimli::DW_AT_decl_line)?.udata_value()?.try_into().ok()
        });
        let name = String::from_utf8_lossy(self.name(unit, entry)).into_owned();
        CandidateFunction { name, declared, call: None, end, scope }
    }

    /// The line tables do not tell: an instruction of a copy may have a line of its caller.
    fn home(&mut self, unit: Unit<'a>, entry: &Entry<'a>) -> Option<u32> {
        let (unit, number) = self.inherited(unit, entry, |unit, entry| {
            match entry.attr_value(gimli::DW_AT_decl_file)? {
                AttributeValue::FileIndex(number) => Some((unit, number)),
                _ => None,
            }
        })?;
        *self.homes.entry((std::ptr::from_ref(unit.unit).addr(), number)).or_insert_with(|| {
            let header = unit.line_program.as_ref()?.header();
            self.index.files.push(path(unit, header, header.file(number)?));
            Some(self.index.files.len() as u32 - 1)
        })
    }

    fn intern(&mut self, raw: &'a [u8]) -> usize {
        *self.names.entry(raw).or_insert_with(|| {
            let raw = String::from_utf8_lossy(raw).into_owned();
            self.index.names.push(Name { raw, source: OnceCell::new() });
            self.index.names.len() - 1
        })
    }

    fn name(&self, unit: Unit<'a>, entry: &Entry<'a>) -> &'a [u8] {
        let kinds = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
        let name = self.inherited(unit, entry, |unit, entry| {
            kinds.into_iter().find_map(|kind| unit.attr_string(entry.attr_value(kind)?).ok())
        });
        name.map_or(b"?", |name| name.slice())
    }

    /// What `get` finds in an entry, or else in the abstract function or declaration that it refers
    /// to.
    fn inherited<T>(
        &self,
        mut unit: Unit<'a>,
        entry: &Entry<'a>,
        get: impl Fn(Unit<'a>, &Entry<'a>) -> Option<T>,
    ) -> Option<T> {
        let mut origin = None;
        for _ in 0..MAX_REFERENCES {
            let entry = origin.as_ref().unwrap_or(entry);
            if let Some(found) = get(unit, entry) {
                return Some(found);
            }
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            let offset = match links.into_iter().find_map(|link| entry.attr_value(link))? {
                AttributeValue::UnitRef(offset) => offset,
                AttributeValue::DebugInfoRef(offset) => {
                    let begun = self.units.partition_point(|it| it.header.offset().0 <= offset.0);
                    unit = *self.units[..begun].last()?;
                    offset.to_unit_offset(&unit.header)?
                }
                _ => return None,
            };
            origin = Some(unit.entry(offset).ok()?);
        }
        None
    }
}

fn is_at_zero<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> bool {
    entry.attr_value(gimli::DW_AT_low_pc).is_some_and(|pc| unit.attr_address(pc) == Ok(Some(0)))
}

/// Joins a file's name to its folder and the compiler's, by the rules of the system that built it.
fn path<'a>(
    unit: Unit<'a>,
    header: &gimli::LineProgramHeader<Bytes<'a>>,
    file: &gimli::FileEntry<Bytes<'a>>,
) -> String {
    let has_root = |path: &str, separator: char| {
        let drive = path.get(1..).and_then(|rest| rest.strip_prefix(':'));
        drive.unwrap_or(path).starts_with(separator)
    };
    // Folder 0 is the compiler's.
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]);
    let parts = unit.comp_dir.into_iter().chain(parts.filter_map(|it| unit.attr_string(it).ok()));
    parts.map(|part| part.to_string_lossy()).fold(String::new(), |path, part| {
        if path.is_empty() || has_root(&part, '/') || has_root(&part, '\\') {
            return part.into_owned();
        }
        let separator = if has_root(&path, '\\') { '\\' } else { '/' };
        format!("{}{separator}{part}", path.strip_suffix(separator).unwrap_or(&path))
    })
}
