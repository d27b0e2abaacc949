//! From `--accelerator` and `--accelerator-set` to accelerators.

use crate::Accelerator;
use crate::error::{Error, Result};
use crate::sweep::{Sweep, accelerators};

/// Parses one `--accelerator-set`.
pub(super) fn sweep(text: &str) -> Result<Sweep> {
    Sweep::parse_flag(text, "--accelerator-set", "multipliers=2; docs/devices.md lists the fields")
}

/// The accelerator with fields that have one value each.
pub(super) fn one(unit: Option<Accelerator>, sweeps: &[Sweep]) -> Result<Option<Accelerator>> {
    if let Some(Sweep { key, values }) = sweeps.iter().find(|sweep| sweep.values.len() > 1) {
        return Err(Error::new("an accelerator has one value for each field")
            .about(format!("--accelerator-set {key}={}", values.join(",")))
            .help("`rvcost compare` sweeps a list; a fraction is written 0.5 or 1/2"));
    }
    match unit {
        Some(_) => Ok(accelerators("--accelerator-set", vec![unit], sweeps)?.pop().flatten()),
        None if sweeps.is_empty() => Ok(None),
        None => Err(Error::new("--accelerator-set has no accelerator to change")
            .help("leave `--accelerator none` out")),
    }
}
