//! Checks of the parameters that users set.

use std::ops::RangeInclusive;

/// A parameter has a value that the device cannot have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{parameter}` cannot be {value}\nhelp: set it to a value from {min} to {max}")]
pub struct ConfigError {
    parameter: &'static str,
    value: u64,
    min: u64,
    max: u64,
}

impl ConfigError {
    /// The name of the parameter, as in a TOML file.
    pub fn parameter(&self) -> &str {
        self.parameter
    }
}

pub(crate) fn check_range(
    parameter: &'static str,
    value: impl Into<u64>,
    allowed: RangeInclusive<u64>,
) -> Result<(), ConfigError> {
    let value = value.into();
    if allowed.contains(&value) {
        return Ok(());
    }
    Err(ConfigError { parameter, value, min: *allowed.start(), max: *allowed.end() })
}
