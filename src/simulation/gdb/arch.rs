//! The hart's registers, as GDB numbers them.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use gdbstub::arch::{Arch, RegId, Registers};
use rvcost_isa_sim::Machine;

pub(super) const PC: usize = 32;
const FIRST_CSR: usize = 65;

pub(super) enum Rv32 {}

impl Arch for Rv32 {
    type Usize = u32;
    type Registers = Core;
    type BreakpointKind = usize;
    type RegId = Register;

    fn target_description_xml() -> Option<&'static str> {
        static XML: LazyLock<String> = LazyLock::new(description);
        Some(&XML)
    }
}

fn description() -> String {
    let register = |name: &str, number: usize, kind: &str| {
        format!(r#"<reg name="{name}" bitsize="32" regnum="{number}" type="{kind}"/>"#)
    };
    let cpu: String = (0..PC).map(|at| register(&format!("x{at}"), at, "int")).collect();
    let pc = register("pc", PC, "code_ptr");
    let csrs: String = Machine::csr_names()
        .map(|(number, name)| register(&name, FIRST_CSR + number as usize, "uint32"))
        .collect();
    format!(
        "<?xml version=\"1.0\"?><target version=\"1.0\">\
         <architecture>riscv:rv32</architecture><osabi>none</osabi>\
         <feature name=\"org.gnu.gdb.riscv.cpu\">{cpu}{pc}</feature>\
         <feature name=\"org.gnu.gdb.riscv.csr\">{csrs}</feature></target>"
    )
}

/// x0 to x31, and the pc.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Core {
    pub x: [u32; 32],
    pub pc: u32,
}

impl Registers for Core {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.pc
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        let words = self.x.into_iter().chain([self.pc]);
        words.flat_map(u32::to_le_bytes).map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        let mut words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        for register in self.x.iter_mut().chain([&mut self.pc]) {
            *register = words.next().ok_or(())?;
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(super) enum Register {
    X(usize),
    Pc,
    Csr(u32),
}

impl RegId for Register {
    fn from_raw_id(id: usize) -> Option<(Self, Option<NonZeroUsize>)> {
        let register = match id {
            ..PC => Self::X(id),
            PC => Self::Pc,
            _ => Self::Csr(u32::try_from(id.checked_sub(FIRST_CSR)?).ok()?),
        };
        Some((register, NonZeroUsize::new(4)))
    }
}
