//! An accelerator for elliptic-curve points, on a RoCC-style port.

mod curve;
mod datapath;
mod field;
mod schedule;

use rvcost_isa_sim::{Command, Completion, Context, Coprocessor};

use crate::ConfigError;
pub use curve::Curve;
pub use datapath::{EcConfig, EcCost};
use schedule::Schedule;

const SET_OUTPUT: u32 = 0;
const MULTIPLY: u32 = 1;
const ADD: u32 = 2;
const STATUS: u32 = 3;

const XS1: u32 = 1 << 13;
const XS2: u32 = 1 << 12;

type Operation = fn(&Schedule, &[u8], &[u8]) -> Result<Vec<u8>, Failure>;

/// A status other than 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    NotOnCurve = 1,
    ScalarTooLarge = 2,
    BadAddress = 3,
    BadCommand = 4,
}

/// Multiplies and adds points in guest memory. A command's latency comes from counting the field
/// operations that compute its result.
#[derive(Clone, Debug)]
pub struct EcAccelerator {
    config: EcConfig,
    schedule: Schedule,
    output: Option<u32>,
    status: u32,
    /// Spent on the memory port by the current command.
    memory_cycles: u64,
    last_cost: Option<EcCost>,
}

impl EcAccelerator {
    /// An accelerator with this datapath.
    pub fn new(config: &EcConfig) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            config: config.clone(),
            schedule: Schedule::new(config.curve.constants()),
            output: None,
            status: 0,
            memory_cycles: 0,
            last_cost: None,
        })
    }

    /// What the latest command cost, if there has been one.
    pub fn last_cost(&self) -> Option<EcCost> {
        self.last_cost
    }

    fn run(&mut self, cx: &mut dyn Context, command: Command) -> Result<(), Failure> {
        let has = |sources: u32| command.word & sources == sources;
        let point_bytes = 2 * self.schedule.curve.coordinate_bytes();
        let (first_bytes, operation): (usize, Operation) = match command.funct7() {
            SET_OUTPUT if has(XS1) => {
                self.output = aligned(command.rs1).ok();
                return self.output.map(drop).ok_or(Failure::BadAddress);
            }
            MULTIPLY if has(XS1 | XS2) => (self.schedule.curve.scalar_bytes(), Schedule::multiply),
            ADD if has(XS1 | XS2) => (point_bytes, Schedule::add),
            _ => return Err(Failure::BadCommand),
        };
        let output = self.output.ok_or(Failure::BadAddress)?;
        let first = self.load(cx, command.rs1, first_bytes)?;
        let second = self.load(cx, command.rs2, point_bytes)?;
        let result = operation(&self.schedule, &first, &second)?;
        self.memory_cycles += self.config.transfer_cycles(result.len());
        cx.write(output, &result).map_err(|_| Failure::BadAddress)
    }

    fn load(&mut self, cx: &dyn Context, address: u32, length: usize) -> Result<Vec<u8>, Failure> {
        let address = aligned(address)?;
        self.memory_cycles += self.config.transfer_cycles(length);
        let mut bytes = vec![0; length];
        cx.read(address, &mut bytes).map_err(|_| Failure::BadAddress)?;
        Ok(bytes)
    }
}

fn aligned(address: u32) -> Result<u32, Failure> {
    if address.is_multiple_of(4) { Ok(address) } else { Err(Failure::BadAddress) }
}

impl Coprocessor for EcAccelerator {
    fn execute(&mut self, cx: &mut dyn Context, command: Command) -> Completion {
        self.memory_cycles = 0;
        if command.funct7() != STATUS {
            self.status = self.run(cx, command).map_or_else(|failure| failure as u32, |()| 0);
        }
        let field_bits = self.schedule.curve.p.bits();
        let cost = self.config.cost(field_bits, self.schedule.take_counts(), self.memory_cycles);
        self.last_cost = Some(cost);
        Completion::after(cost.cycles.try_into().unwrap_or(u32::MAX), self.status)
    }
}
