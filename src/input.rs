//! Reading the files that a user names.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use rvcost_peripherals::ConfigError;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, Deserializer};

use crate::error::{Error, Result};

const MIB: u64 = 1 << 20;
/// The largest firmware file, debug information included.
const FIRMWARE_LIMIT: u64 = 512 * MIB;
/// The largest TOML file.
const TEXT_LIMIT: u64 = 16 * MIB;

/// Reads a firmware file.
pub(crate) fn read_firmware(path: &Path) -> Result<Vec<u8>> {
    read(path, FIRMWARE_LIMIT)
}

/// Reads a text file, without the byte-order mark that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read(path, TEXT_LIMIT)?).map_err(|_| {
        Error::new("this is not UTF-8 text")
            .about(path.display())
            .help("name a TOML file, saved as UTF-8")
    })?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let too_large = || {
        Error::new(format!("the file is larger than the limit of {} MiB", limit / MIB))
            .about(path.display())
            .help("check that this is the file you meant")
    };
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(
        |error| {
            let (cause, fix) = match error.kind() {
                ErrorKind::NotFound => ("no such file".to_owned(), "check the path"),
                ErrorKind::IsADirectory => ("this is a folder".to_owned(), "name a file in it"),
                _ => (format!("cannot read it: {error}"), "check the path and its permissions"),
            };
            Error::new(cause).about(path.display()).help(fix)
        },
    )?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Whether an argument that is no built-in name was meant as a path.
pub(crate) fn is_path(argument: &str) -> bool {
    argument.contains(['/', '\\', '.']) || Path::new(argument).exists()
}

/// A value that is well-formed, and cannot be used.
pub(crate) enum OutOfRange {
    /// Its device refuses it. It is in this table, or at the top of the file.
    Device(Option<&'static str>, ConfigError),
    /// It begins at this byte of the file.
    At(usize, Error),
}

impl OutOfRange {
    fn located(self, document: &DeTable<'_>) -> (Option<usize>, Error) {
        match self {
            Self::At(start, error) => (Some(start), error),
            Self::Device(name, error) => {
                let table =
                    name.map_or(Some(document), |it| document.get(it)?.get_ref().as_table());
                let value = table.and_then(|table| table.get(error.parameter()));
                (value.map(|value| value.span().start), Error::new(error))
            }
        }
    }
}

/// Reads a TOML file that must say `version = <version>`. `T` describes the other fields, and
/// `check` their ranges.
pub(crate) fn read_toml<T: DeserializeOwned>(
    path: &Path,
    version: u32,
    check: impl FnOnce(&T) -> Result<(), OutOfRange>,
) -> Result<T> {
    let text = read_text(path)?;
    let malformed = |mut error: toml::de::Error| {
        error.set_input(Some(&text));
        Error::new(error).about(path.display()).help("docs/platforms.md describes every field")
    };
    let mut table = DeTable::parse(&text).map_err(malformed)?;
    // The version comes first, since a later one may have fields that we would call unknown.
    match table.get_mut().remove("version").map(|value| &text[value.span()]) {
        Some(found) if found == version.to_string() => {
            let value = T::deserialize(Deserializer::from(table.clone())).map_err(malformed)?;
            let Err(refusal) = check(&value) else { return Ok(value) };
            let (start, error) = refusal.located(table.get_ref());
            let line = start.map(|start| text[..start].matches('\n').count() + 1);
            let line = line.map_or(String::new(), |line| format!(", line {line}"));
            Err(error.about(format!("{}{line}", path.display())))
        }
        Some(found) => Err(Error::new(format!("this rvcost cannot read version {found}"))
            .about(path.display())
            .help(format!("write `version = {version}`, or update rvcost"))),
        None => Err(Error::new("the file does not give its version")
            .about(path.display())
            .help(format!("make `version = {version}` its first line"))),
    }
}
