//! Lets each network file choose the parts of its design that the user has left open.

use crate::error::{Error, Result};
use crate::sweep::{self, Sweep};
use crate::{Accelerator, Setup};

/// What the user has not named.
pub(crate) struct Open<'a> {
    /// The core that the variants have in the place of one that is not named.
    pub core: Option<&'a str>,
    pub platform: bool,
    /// The fields to sweep on an accelerator that is not named.
    pub accelerator: Option<&'a [Sweep]>,
}

impl Open<'_> {
    /// Changed fields move over to the file's core and accelerator.
    pub(crate) fn fill(&self, variants: &mut [Setup]) -> Result<()> {
        let swept = |unit: Accelerator, sweeps| {
            sweep::accelerators("the accelerator's field", vec![Some(unit)], sweeps)
        };
        let defaults = self.accelerator.map(|it| swept(Accelerator::default(), it)).transpose()?;
        for group in variants.chunk_by_mut(|a, b| a.firmware.name() == b.firmware.name()) {
            let own = Setup::new(group[0].firmware.clone());
            let units = own.accelerator.clone().zip(self.accelerator);
            let units = units.map(|(unit, sweeps)| swept(unit, sweeps)).transpose()?;
            for setup in group {
                if self.core.is_some_and(|usual| usual != own.firmware.default_core()) {
                    let changes = setup.core.overrides().iter();
                    let changes: Vec<_> = changes.map(|(key, value)| (&**key, &**value)).collect();
                    setup.core = own.core.with(&changes).map_err(|error| {
                        Error::new(error).about(format!("the fields set on {}", own.core.name()))
                    })?;
                }
                if self.platform {
                    setup.platform = own.platform.clone();
                }
                if let Some((units, defaults)) = units.as_ref().zip(defaults.as_ref()) {
                    let name = setup.accelerator.as_ref().map(Accelerator::name);
                    let is_own = |it: &Option<_>| it.as_ref().map(Accelerator::name) == name;
                    let point = defaults.iter().position(is_own).unwrap_or(0);
                    setup.accelerator = units[point].clone();
                }
            }
        }
        Ok(())
    }
}
