//! What the code at an address is called, and where it is in the source.

mod dwarf;
mod functions;
mod measured;
mod names;
mod scan;

use std::cell::OnceCell;

use rvcost_isa_sim::{Image, Piece, Symbol, SymbolKind};

pub use self::dwarf::{Frame, LineTables};
use self::functions::Function;
pub(crate) use self::functions::file_name;
pub use self::names::{AmbiguousName, Names};

/// A Rust or C++ symbol as its source writes it, without a hash or parameters. Any other stays.
pub fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    cpp.and_then(|cpp| cpp.demangle(&options).ok()).unwrap_or_else(|| symbol.to_owned())
}

/// The name in the source: GCC's specialised copies, such as `f.constprop.0`, are all `f`.
pub fn source_name(symbol: &str) -> String {
    demangle(functions::stem(symbol))
}

/// The function that holds `pc`, or else its address.
pub fn function_name(image: &Image, pc: u32) -> String {
    image.function_at(pc).map_or_else(|| format!("{pc:#010x}"), |(it, _)| source_name(&it.name))
}

/// Whether it is a function, or a label in code.
pub fn is_code(image: &Image, symbol: &Symbol) -> bool {
    let mut code = image.segments().iter().filter(|segment| segment.executable);
    symbol.kind != SymbolKind::Object
        && code.any(|it| symbol.address.wrapping_sub(it.run_address) < it.memory_size)
}

/// The functions and source lines of an image.
pub struct Symbols<'a> {
    image: &'a Image,
    /// In order. Each reaches up to the next.
    pieces: Vec<Piece>,
    functions: Vec<Function>,
    lines: LineTables<'a>,
    names: OnceCell<Names<'a>>,
}

impl<'a> Symbols<'a> {
    /// Functions begin at symbols, or else at the targets of calls.
    pub fn new(image: &'a Image) -> Self {
        let is_function = |symbol: &&Symbol| {
            let holder = image.function_at(symbol.address);
            (symbol.kind == SymbolKind::Function || symbol.global)
                && holder.is_some_and(|(_, offset)| offset == 0)
        };
        let starts = image.symbols().filter(is_function).map(|it| it.address);
        let (pieces, functions, lines) = (Vec::new(), Vec::new(), LineTables::new(image.elf()));
        let mut symbols = Self { image, pieces, functions, lines, names: OnceCell::new() };
        // Inside named code, a target counts only if it has a label, since the scan also reads
        // constants as code.
        let targets = scan::call_targets(image).into_iter();
        let targets = targets.filter(|&pc| image.function_at(pc).is_none_or(|it| it.1 == 0));
        symbols.regroup(starts, targets.chain([image.entry()]));
        symbols
    }

    /// Whether an instruction of the image calls this address directly.
    pub fn is_called(image: &Image, address: u32) -> bool {
        scan::call_targets(image).contains(&address)
    }

    /// Makes functions of addresses that are called, unless they lie inside a known function.
    pub(crate) fn add_entries(&mut self, entries: impl Iterator<Item = u32>) {
        let known = std::mem::take(&mut self.pieces);
        self.regroup(known.iter().map(|piece| piece.entry), entries);
    }

    fn regroup(&mut self, starts: impl Iterator<Item = u32>, entries: impl Iterator<Item = u32>) {
        let image = self.image;
        let is_free = |&pc: &u32| image.function_at(pc).is_none_or(|(it, _)| it.size == 0);
        let mut starts: Vec<u32> = starts.chain(entries.filter(is_free)).collect();
        starts.sort_unstable();
        starts.dedup();
        let symbol_at = |pc| image.function_at(pc).filter(|it| it.1 == 0).map(|it| it.0);
        (self.pieces, self.functions) = functions::group(&starts, symbol_at, |pc| self.file_at(pc));
    }

    /// The pieces of all functions, in order.
    pub fn pieces(&self) -> Vec<Piece> {
        self.pieces.clone()
    }

    fn piece(&self, pc: u32) -> Option<&Piece> {
        self.pieces.get(self.pieces.partition_point(|piece| piece.entry <= pc).checked_sub(1)?)
    }

    /// The source file of the function that holds `pc`, by the debug information.
    fn file_at(&self, pc: u32) -> Option<String> {
        self.lines.frames(pc).pop().and_then(|frame| frame.home.or(frame.file))
    }

    /// The function that holds `pc`: its demangled name, or else its address. A file comes before
    /// a name that several have.
    pub fn function(&self, pc: u32) -> String {
        let function = self.piece(pc).map(|piece| &self.functions[piece.function as usize]);
        function.map_or_else(|| format!("{:#010x}", 0), Function::title)
    }

    /// The same without the file.
    pub(crate) fn bare_name(&self, pc: u32) -> &str {
        self.piece(pc).map_or("", |piece| &self.functions[piece.function as usize].name)
    }

    /// Addresses for which this is equal have the same [`Self::frames`].
    pub(crate) fn origin(&self, pc: u32) -> impl Eq + std::hash::Hash + use<> {
        (self.piece(pc).map(|piece| piece.function), self.lines.origin(pc))
    }

    /// The functions that were inlined at `pc`, innermost first, and last the one that holds it.
    pub fn frames(&self, pc: u32) -> Vec<Frame> {
        let mut frames = self.lines.frames(pc);
        let holder = frames.pop().unwrap_or_default();
        frames.push(Frame { function: self.function(pc), ..holder });
        frames
    }
}
