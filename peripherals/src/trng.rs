//! A true random number generator, simulated from a seed.

use rvcost_isa_sim::{BusFault, Context, Cycle, Device, Reply, Width};
use serde::Deserialize;

use crate::random;
use crate::register::{pack, reply_at, status, word_only};

const CONTROL: u32 = 0;
const STATUS: u32 = 4;
const DATA: u32 = 8;
const WORDS_PER_REQUEST: u32 = 8;

/// The parameters of a [`Trng`].
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TrngConfig {
    /// Cycles from a request to its 32 bytes.
    pub latency_cycles: u32,
    /// Bytes that replace the first ones of the seeded stream. Hex in a file.
    #[serde(with = "hex")]
    pub script: Vec<u8>,
}

impl Default for TrngConfig {
    fn default() -> Self {
        Self { latency_cycles: 80_649, script: Vec::new() }
    }
}

/// A source of random words. The nth word read depends on the seed, the node and n, and never on
/// time or on how the requests fall.
#[derive(Clone, Debug)]
pub struct Trng {
    config: TrngConfig,
    seed: u64,
    node: u32,
    bytes_read: u64,
    /// Words of the last request that are still unread.
    words_left: u32,
    ready_at: Cycle,
    /// The upper half of the word whose lower half went to `seed`.
    spare: Option<u32>,
}

impl Trng {
    /// The length of its range of addresses.
    pub const SIZE: u32 = 0x1000;

    /// The generator of node number `node` in a run with this seed.
    pub fn new(config: &TrngConfig, seed: u64, node: u32) -> Self {
        Self {
            config: config.clone(),
            seed,
            node,
            bytes_read: 0,
            words_left: 0,
            ready_at: 0,
            spare: None,
        }
    }

    fn request(&mut self, now: Cycle) {
        self.words_left = WORDS_PER_REQUEST;
        self.ready_at = now.saturating_add(self.config.latency_cycles.into());
    }

    fn take(&mut self, now: Cycle) -> Reply {
        if self.words_left == 0 {
            self.request(now);
        }
        self.words_left -= 1;
        reply_at(now, self.ready_at, self.next_word())
    }

    fn next_word(&mut self) -> u32 {
        let at = self.bytes_read;
        self.bytes_read += 4;
        let mut block = random::block("rvcost trng", self.seed, self.node, (at / 32).to_le_bytes());
        let word = &mut block[(at % 32) as usize..][..4];
        let script = usize::try_from(at).ok().and_then(|at| self.config.script.get(at..));
        for (byte, scripted) in word.iter_mut().zip(script.unwrap_or_default()) {
            *byte = *scripted;
        }
        pack(word)
    }
}

impl Device for Trng {
    fn read(&mut self, cx: &mut dyn Context, offset: u32, width: Width) -> Result<Reply, BusFault> {
        word_only(width)?;
        let now = cx.now();
        let busy = now < self.ready_at;
        match offset {
            CONTROL => Ok(Reply::now(0)),
            STATUS => Ok(status(&[self.words_left > 0 && !busy, busy])),
            DATA => Ok(self.take(now)),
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
        if offset != CONTROL {
            return Err(BusFault);
        }
        if value & 1 != 0 && cx.now() >= self.ready_at {
            self.request(cx.now());
        }
        Ok(Reply::default())
    }

    fn entropy(&mut self, now: Cycle) -> Option<Reply> {
        Some(self.spare.take().map(Reply::now).unwrap_or_else(|| {
            let word = self.take(now);
            self.spare = Some(word.value >> 16);
            Reply { value: word.value & 0xffff, ..word }
        }))
    }
}
