//! The description of one run, and the parties that it stands for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rvcost_firmware::{Backend, Party, Settings, Workload};
use rvcost_isa_sim::{Core, Engine, Image, Isa, Limits, Stream};

use crate::error::{Error, Result};
use crate::firmware::{self, Source};
use crate::images::Built;
use crate::network_file::Entry;
use crate::simulation::{Monitor, Simulation};
use crate::{Accelerator, Clock, Firmware, Platform, Report};

pub(crate) const DEFAULT_CORE: &str = "rocket";
pub(crate) const PEER_CORE: &str = "ideal";
const DEFAULT_WORKLOAD_ISA: &str = "rv32imac";
/// What the only party of a user's file is called.
const FILE_PARTY: &str = "node";

/// Everything that decides a run's result. The choices apply to the device under test.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    /// What runs.
    pub firmware: Firmware,
    /// `None` is what a file's attributes say, or rv32imac for a built-in workload.
    pub isa: Option<Isa>,
    /// The timing model.
    pub core: Core,
    /// Other timing models for single parties, by their names.
    pub party_cores: BTreeMap<String, Core>,
    /// The bytes of RAM that variables, stack and heap must fit in. `None` sets no bound.
    pub ram: Option<u64>,
    /// The memory map and the devices.
    pub platform: Platform,
    /// `None` is no accelerator, unless the back end needs one.
    pub accelerator: Option<Accelerator>,
    /// `None` is the platform's link as it is. It joins all parties.
    pub link: Option<crate::Link>,
    /// Devices and co-processors of the user's own.
    pub plugins: Vec<crate::Plugin>,
    /// A built-in workload's curve library. `None` is its first, or with an accelerator the
    /// first that needs it.
    pub backend: Option<String>,
    /// A folder from `firmware/build-images --out`. Its images go before those that are built in.
    pub images: Option<PathBuf>,
    /// A built-in workload's parameters, as names and values.
    pub parameters: Vec<(String, String)>,
    /// How the host executes the guest. It changes no result.
    pub engine: Engine,
    /// The rate at which cycles become time.
    pub clock: Clock,
    /// The source of all randomness.
    pub seed: u64,
    /// The arguments, input and folder that the host gives it.
    pub grants: crate::Grants,
    /// Whether to report the bytes from `begin_signature` to `end_signature`.
    pub signature: bool,
    /// When to give up.
    pub limits: Limits,
    /// Variables to report after the run, each as `NAME` or `NAME:BYTES`.
    pub symbols: Vec<String>,
    /// Functions to measure as regions, by their symbols or demangled names.
    pub functions: Vec<String>,
    /// Variables to write at `main`, each as `NAME=HEX`.
    pub assignments: Vec<String>,
}

/// One party, with every default settled.
pub(crate) struct Member {
    pub name: String,
    pub under_test: bool,
    pub image: Arc<Image>,
    /// Where a workload's image is from.
    pub built: Option<Built>,
    pub isa: Isa,
    pub core: Core,
    pub backend: Option<&'static str>,
    pub accelerator: Option<Accelerator>,
    /// What a network file says of it.
    pub entry: Option<Arc<Entry>>,
}

impl Member {
    /// The file or workload that its image is from.
    pub(crate) fn firmware<'a>(&'a self, setup: &'a Setup) -> &'a Firmware {
        self.entry.as_ref().map_or(&setup.firmware, |entry| &entry.firmware)
    }

    /// The platform of a peer that has one of its own.
    pub(crate) fn own_platform(&self) -> Option<&Platform> {
        self.entry.as_ref()?.peer_platform()
    }
}

impl Setup {
    /// `firmware` with the command line's defaults, or with what a network file chooses for its
    /// nodes under test.
    pub fn new(firmware: Firmware) -> Self {
        let design = firmware.network().map(|it| it.design().clone()).unwrap_or_default();
        Self {
            firmware,
            isa: None,
            core: design.core.unwrap_or_else(|| builtin_core(DEFAULT_CORE)),
            platform: design.platform.unwrap_or_default(),
            accelerator: design.accelerator,
            link: None,
            party_cores: BTreeMap::new(),
            ram: None,
            plugins: Vec::new(),
            backend: None,
            images: None,
            parameters: Vec::new(),
            engine: Engine::default(),
            clock: Clock::default(),
            seed: 0,
            grants: crate::Grants::default(),
            signature: false,
            limits: Limits::default(),
            symbols: Vec::new(),
            functions: Vec::new(),
            assignments: Vec::new(),
        }
    }

    /// Runs every party to its end. `console` gets what the device under test prints, or
    /// for a network file every node's lines, each behind its name.
    pub fn run(&self, console: impl FnMut(Stream, &[u8])) -> Result<Report> {
        struct Console<F>(F);
        impl<F: FnMut(Stream, &[u8])> Monitor for Console<F> {
            fn print(&mut self, stream: Stream, bytes: &[u8]) -> Result<()> {
                self.0(stream, bytes);
                Ok(())
            }
        }
        Simulation::new(self)?.run(&mut Console(console))
    }

    /// A built-in workload's parameters, with their values in this run.
    pub(crate) fn settings(&self) -> Result<Option<Settings>> {
        let Some(workload) = self.firmware.workload() else {
            let option = match (&self.backend, self.parameters.first()) {
                (None, None) if self.images.is_some() => "--images",
                (None, None) => return Ok(None),
                (Some(_), _) => "--backend",
                (None, Some(_)) => "--param",
            };
            return Err(Error::new(format!(
                "{option} is for built-in workloads, and this is a file"
            ))
            .about(self.firmware.name())
            .help(format!("leave {option} out")));
        };
        let mut settings = workload.settings();
        for (name, value) in &self.parameters {
            settings.set(name, value).map_err(Error::new)?;
        }
        Ok(Some(settings))
    }

    /// The ISA of the device under test.
    pub(crate) fn resolved_isa(&self) -> Result<Isa> {
        match (self.isa, &self.firmware.0) {
            (Some(isa), _) => Ok(isa),
            (None, Source::Workload(_)) => DEFAULT_WORKLOAD_ISA.parse().map_err(Error::new),
            (None, Source::Network(network)) => network.subject_isa(),
            (None, Source::File { image, .. }) => {
                firmware::declared_isa(image).map_err(|error| error.about(self.firmware.name()))
            }
        }
    }

    /// The parties, in the order of their link addresses.
    pub(crate) fn members(&self, settings: Option<&Settings>) -> Result<Vec<Member>> {
        let mut members = self.usual_members(settings)?;
        for (party, core) in &self.party_cores {
            let Some(at) = members.iter().position(|it| it.name.eq_ignore_ascii_case(party)) else {
                let names = members.iter().map(|member| &member.name);
                return Err(Error::unknown("party", party, names).about("--party-core"));
            };
            members[at].core = core.clone();
        }
        Ok(members)
    }

    fn usual_members(&self, settings: Option<&Settings>) -> Result<Vec<Member>> {
        let isa = self.resolved_isa()?;
        match &self.firmware.0 {
            Source::File { image, .. } => Ok(vec![Member {
                name: FILE_PARTY.to_owned(),
                under_test: true,
                image: Arc::clone(image),
                built: None,
                isa,
                core: self.core.clone(),
                backend: None,
                accelerator: self.accelerator.clone(),
                entry: None,
            }]),
            Source::Network(network) => network.members(self),
            Source::Workload(workload) => {
                let parties = settings.map(Settings::parties).unwrap_or_default();
                self.workload_members(workload, parties, isa)
            }
        }
    }

    fn workload_members(
        &self,
        workload: &'static Workload,
        parties: Vec<Party>,
        isa: Isa,
    ) -> Result<Vec<Member>> {
        let backend = self.resolved_backend(workload)?;
        let accelerator = self
            .accelerator
            .clone()
            .or_else(|| backend.needs_accelerator().then(Accelerator::default));
        let peer_isa: Isa = Party::PEER_ISA.parse().map_err(Error::new)?;

        // Parties with the same role share one decompressed image.
        let mut images: BTreeMap<(&str, bool), Arc<Image>> = BTreeMap::new();
        let mut members = Vec::new();
        for party in parties {
            let (isa, core, backend, accelerator) = if party.under_test {
                (isa, self.core.clone(), backend.name, accelerator.clone())
            } else {
                (peer_isa, builtin_core(PEER_CORE), workload.backends[0].name, None)
            };
            let built = Built::find(self.images.as_deref(), workload, party.role, backend, isa)?;
            let key = (party.role, party.under_test);
            let image = match images.get(&key) {
                Some(image) => Arc::clone(image),
                None => built.load()?,
            };
            images.insert(key, Arc::clone(&image));
            let Party { name, under_test, .. } = party;
            let backend = Some(backend);
            members.push(Member {
                name,
                under_test,
                image,
                built: Some(built),
                isa,
                core,
                backend,
                accelerator,
                entry: None,
            });
        }
        Ok(members)
    }

    /// A warning, if the report names an accelerator that had no part in its figures.
    pub(crate) fn idle_accelerator(&self) -> Option<String> {
        let backend = self.resolved_backend(self.firmware.workload()?).ok()?;
        (self.accelerator.is_some() && !backend.uses_accelerator()).then(|| {
            format!(
                "the `{}` back end does not use the accelerator; leave --backend out",
                backend.name
            )
        })
    }

    pub(crate) fn resolved_backend(&self, workload: &Workload) -> Result<&'static Backend> {
        let backends = workload.backends;
        let Some(name) = &self.backend else {
            let fits =
                |backend: &&Backend| backend.needs_accelerator() == self.accelerator.is_some();
            return Ok(backends.iter().find(fits).unwrap_or(&backends[0]));
        };
        named_backend(workload, name)
    }
}

pub(crate) fn named_backend(workload: &Workload, name: &str) -> Result<&'static Backend> {
    let names = workload.backends.iter().map(|backend| backend.name);
    workload.backend(name).ok_or_else(|| Error::unknown("back end", name, names))
}

pub(crate) fn builtin_core(name: &str) -> Core {
    Core::builtin(name).expect("the default cores are built in")
}
