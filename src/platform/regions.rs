//! The `[[memory]]` tables of a platform file.

use rvcost_isa_sim::Memory;
use serde::Deserialize;
use toml::Spanned;

use super::memory::{RAM_BASE, RAM_NAME, RAM_SIZE};
use crate::error::Error;
use crate::input::OutOfRange;

const MAX_SIZE: u64 = 1 << 30;
const MAX_MEMORIES: usize = 16;

/// A memory that is added, or changes to the base's memory of this name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MemoryTable {
    name: String,
    base: Option<Bytes>,
    size: Option<Bytes>,
    #[serde(default)]
    wait_states: WaitStates,
    writable: Option<bool>,
    executable: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "i64")]
struct WaitStates(u8);

impl TryFrom<i64> for WaitStates {
    type Error = &'static str;

    fn try_from(cycles: i64) -> Result<Self, Self::Error> {
        cycles.try_into().map(Self).map_err(|_| "a memory has 0 to 255 wait states")
    }
}

/// An address or a size.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Bytes(u32);

impl TryFrom<toml::Value> for Bytes {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::Integer(number) => number.try_into().ok(),
            toml::Value::String(text) => parse_bytes(&text),
            _ => None,
        }
        .map(Self)
        .ok_or("write a number of bytes below 4 GiB, like 0x2000_0000, 65536, \"64K\" or \"2 MiB\"")
    }
}

/// As in a link script, `K` is 1024.
fn parse_bytes(text: &str) -> Option<u32> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    if let Some(digits) = text.strip_prefix("0x") {
        return u32::from_str_radix(digits, 16).ok();
    }
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    digits.parse::<u32>().ok()?.checked_mul(1 << shift)
}

impl MemoryTable {
    fn is_ram(&self) -> bool {
        self.name.eq_ignore_ascii_case(RAM_NAME)
    }

    fn memory(&self, earlier: &[Memory]) -> Result<Memory, Error> {
        let name = &self.name;
        let field = |given: Option<Bytes>, inherited, key| {
            given.map(|bytes| bytes.0).or(self.is_ram().then_some(inherited)).ok_or_else(|| {
                Error::new(format!("the memory `{name}` has no `{key}`")).help(format!(
                    "give one, or name it \"{RAM_NAME}\" to change the base's memory"
                ))
            })
        };
        let (base, size) =
            (field(self.base, RAM_BASE, "base")?, field(self.size, RAM_SIZE, "size")?);
        let end = u64::from(base) + u64::from(size);
        if size == 0 || u64::from(size) > MAX_SIZE || (base | size) & 3 != 0 || end > 1 << 32 {
            return Err(Error::new(format!(
                "`{name}` cannot lie at {base:#010x} with {size} bytes"
            ))
            .help("use multiples of 4, a size from 4 bytes to 1 GiB, and an end within 4 GiB"));
        }
        if earlier.len() == MAX_MEMORIES {
            return Err(Error::new(format!("a platform has at most {MAX_MEMORIES} memories"))
                .help("join those that are alike"));
        }
        let mut memory = Memory::ram(name, base, size);
        memory.wait_states = self.wait_states.0;
        memory.writable = self.writable.unwrap_or(true);
        memory.executable = self.executable.unwrap_or(true);
        for other in earlier {
            let (first, address) = (&other.name, other.base.max(base));
            if first.eq_ignore_ascii_case(name) {
                return Err(Error::new(format!("there are two memories called `{name}`"))
                    .help("rename one, or join the two tables"));
            }
            if other.contains(base) || memory.contains(other.base) {
                return Err(Error::new(format!("`{name}` overlaps `{first}` at {address:#010x}"))
                    .help(format!(
                        "move or shrink one; a table named \"{first}\" sets that one's place"
                    )));
            }
        }
        Ok(memory)
    }
}

/// The base's memories with the tables applied.
pub(super) fn memories(tables: &[Spanned<MemoryTable>]) -> Result<Vec<Memory>, OutOfRange> {
    let mut memories = Vec::new();
    if !tables.iter().any(|table| table.get_ref().is_ram()) {
        memories.push(Memory::ram(RAM_NAME, RAM_BASE, RAM_SIZE));
    }
    for table in tables {
        let memory = table.get_ref().memory(&memories);
        memories.push(memory.map_err(|error| OutOfRange::At(table.span().start, error))?);
    }
    Ok(memories)
}
