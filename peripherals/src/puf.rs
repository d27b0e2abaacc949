//! A physically unclonable function, with no noise.

use rvcost_isa_sim::{BusFault, Context, Cycle, Device, Reply, Width};
use serde::Deserialize;

use crate::random;
use crate::register::{pack, reply_at, status, word_only};

const CONTROL: u32 = 0;
const STATUS: u32 = 4;
const CHALLENGE: u32 = 8;
const CHALLENGE_END: u32 = 0x10;
const RESPONSE: u32 = 0x20;
const RESPONSE_END: u32 = 0x40;

/// A challenge and its response. Both are hex in a file.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PufPair {
    /// What the PUF is asked.
    #[serde(with = "hex")]
    pub challenge: [u8; 8],
    /// What it answers.
    #[serde(with = "hex")]
    pub response: [u8; 32],
}

/// The parameters of a [`Puf`].
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PufConfig {
    /// Cycles from a challenge to its response.
    pub latency_cycles: u32,
    /// The chip's own seed, in place of the run's.
    pub seed: Option<u64>,
    /// Responses that replace the seeded ones. The first pair for a challenge counts.
    pub script: Vec<PufPair>,
}

impl Default for PufConfig {
    fn default() -> Self {
        Self { latency_cycles: 135_810, seed: None, script: Vec::new() }
    }
}

/// A strong PUF: a 32-byte response to each 8-byte challenge, different on each chip.
#[derive(Clone, Debug)]
pub struct Puf {
    config: PufConfig,
    seed: u64,
    node: u32,
    challenge: [u8; 8],
    response: Option<[u8; 32]>,
    ready_at: Cycle,
}

impl Puf {
    /// The length of its range of addresses.
    pub const SIZE: u32 = 0x1000;

    /// The PUF of node number `node` in a run with this seed.
    pub fn new(config: &PufConfig, seed: u64, node: u32) -> Self {
        let seed = config.seed.unwrap_or(seed);
        Self { config: config.clone(), seed, node, challenge: [0; 8], response: None, ready_at: 0 }
    }

    /// The response to `challenge`, for enrolment. The guest sees no trace of the question.
    pub fn response(&self, challenge: [u8; 8]) -> [u8; 32] {
        match self.config.script.iter().find(|pair| pair.challenge == challenge) {
            Some(pair) => pair.response,
            None => random::block("rvcost puf", self.seed, self.node, challenge),
        }
    }
}

impl Device for Puf {
    fn read(&mut self, cx: &mut dyn Context, offset: u32, width: Width) -> Result<Reply, BusFault> {
        word_only(width)?;
        let busy = cx.now() < self.ready_at;
        let word = |bytes: &[u8], base: u32| pack(&bytes[(offset - base) as usize..][..4]);
        match offset {
            CONTROL => Ok(Reply::now(0)),
            STATUS => Ok(status(&[self.response.is_some() && !busy, busy])),
            CHALLENGE..CHALLENGE_END => Ok(Reply::now(word(&self.challenge, CHALLENGE))),
            RESPONSE..RESPONSE_END => {
                let value = word(&self.response.unwrap_or_default(), RESPONSE);
                Ok(reply_at(cx.now(), self.ready_at, value))
            }
            _ => Err(BusFault),
        }
    }

    fn write(
        &mut self,
        cx: &mut dyn Context,
        offset: u32,
        width: Width,
        value: u32,
    ) -> Result<Reply, BusFault> {
        word_only(width)?;
        match offset {
            // A start while busy starts again, so the response is always the last challenge's.
            CONTROL if value & 1 != 0 => {
                self.response = Some(self.response(self.challenge));
                self.ready_at = cx.now().saturating_add(self.config.latency_cycles.into());
            }
            CONTROL => {}
            CHALLENGE..CHALLENGE_END => self.challenge[(offset - CHALLENGE) as usize..][..4]
                .copy_from_slice(&value.to_le_bytes()),
            _ => return Err(BusFault),
        }
        Ok(Reply::default())
    }
}
