//! Source lines and call frame information. Whatever is missing or damaged is simply not known.

use addr2line::Context;
use addr2line::gimli::{
    BaseAddresses, CfaRule, DebugFrame, Dwarf, EhFrame, EndianSlice, LittleEndian, Register,
    RegisterRule, UnwindContext, UnwindSection,
};
use object::LittleEndian as Le;
use object::elf::{FileHeader32, SHF_COMPRESSED};
use object::read::elf::{FileHeader, SectionHeader};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// x0 to x31 in one frame, as far as they are known.
pub(super) type Registers = [Option<u32>; 32];
pub(super) const RA: usize = 1;
pub(super) const SP: usize = 2;

pub(super) struct DebugInfo<'a> {
    file: &'a [u8],
    lines: Option<Context<Bytes<'a>>>,
}

impl<'a> DebugInfo<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        let bytes = |name| section(file, name).unwrap_or_default().1;
        let dwarf = Dwarf::load(|id| Ok::<_, ()>(Bytes::new(bytes(id.name()), LittleEndian)));
        Self { file, lines: dwarf.ok().and_then(|dwarf| Context::from_dwarf(dwarf).ok()) }
    }

    /// `main.c:12`, and for inlined code each line that it was inlined into.
    pub(super) fn lines(&self, pc: u32) -> Vec<String> {
        let frames = self.lines.as_ref().map(|it| it.find_frames(pc.into()).skip_all_loads());
        let Some(Ok(mut frames)) = frames else { return Vec::new() };
        let places = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| frame.location);
        places.filter_map(|at| Some(format!("{}:{}", shortened(at.file?), at.line?))).collect()
    }

    /// The caller's registers, with the return address in `ra`. `None` if no table covers `pc`.
    pub(super) fn unwind(
        &self,
        pc: u32,
        registers: &Registers,
        read: &dyn Fn(u32) -> Option<u32>,
    ) -> Option<Registers> {
        let (address, bytes) = section(self.file, ".eh_frame").unwrap_or_default();
        let bases = BaseAddresses::default().set_eh_frame(address.into());
        let mut eh_frame = EhFrame::new(bytes, LittleEndian);
        eh_frame.set_address_size(4);
        let bytes = section(self.file, ".debug_frame").unwrap_or_default().1;
        let mut debug_frame = DebugFrame::new(bytes, LittleEndian);
        debug_frame.set_address_size(4);
        unwind(&debug_frame, &bases, pc, registers, read)
            .or_else(|| unwind(&eh_frame, &bases, pc, registers, read))
    }
}

fn unwind<'a, Table: UnwindSection<Bytes<'a>>>(
    table: &Table,
    bases: &BaseAddresses,
    pc: u32,
    registers: &Registers,
    read: &dyn Fn(u32) -> Option<u32>,
) -> Option<Registers> {
    let mut context = UnwindContext::new();
    let entry = table.fde_for_address(bases, pc.into(), Table::cie_from_offset).ok()?;
    let row = entry.unwind_info_for_address(table, bases, &mut context, pc.into()).ok()?;
    let value = |register: Register| *registers.get(usize::from(register.0))?;
    let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else { return None };
    let frame = value(register)?.wrapping_add(offset as u32);
    let restored = |register| match row.register(register) {
        None | Some(RegisterRule::SameValue) => value(register),
        Some(RegisterRule::Offset(offset)) => read(frame.wrapping_add(offset as u32)),
        Some(RegisterRule::Register(other)) => value(other),
        Some(_) => None,
    };
    let mut caller: Registers = std::array::from_fn(|index| restored(Register(index as u16)));
    (caller[RA], caller[SP]) = (restored(entry.cie().return_address_register()), Some(frame));
    Some(caller)
}

/// A section's address and contents.
fn section<'a>(file: &'a [u8], name: &str) -> Option<(u32, &'a [u8])> {
    let sections = FileHeader32::<Le>::parse(file).ok()?.sections(Le, file).ok()?;
    let (_, header) = sections.section_by_name(Le, name.as_bytes())?;
    let plain = header.sh_flags(Le) & SHF_COMPRESSED == 0;
    Some((header.sh_addr(Le), header.data(Le, file).ok().filter(|_| plain)?))
}

/// The file and its folder, which tell it from the other `mod.rs` and keep a report the same
/// wherever the firmware was built.
fn shortened(path: &str) -> &str {
    let mut separators = path.rmatch_indices(['/', '\\']);
    separators.nth(1).map_or(path, |(at, _)| &path[at + 1..])
}
