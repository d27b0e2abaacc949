//! Which blocks depend on which words, so that a store to code drops what it must.
//!
//! The first store to a word of code flushes the cache. Blocks that are then made of that word are
//! *volatile*: compiled code never jumps straight to them, so later stores drop them alone.

use rustc_hash::FxHashMap;

use super::BlockCache;
use crate::Machine;
use crate::memory::{Banks, CODE};

#[derive(Default)]
pub(super) struct Dependencies {
    /// The words that are tagged as code.
    tagged: Vec<u32>,
    /// For each word that has been rewritten before, the blocks whose code or timing depend on it.
    volatile: FxHashMap<u32, Vec<u32>>,
}

impl Dependencies {
    pub fn add(&mut self, banks: &mut Banks, block: u32, addresses: impl IntoIterator<Item = u32>) {
        for address in addresses {
            if !banks.set_tag(address, CODE, true) {
                self.tagged.push(address);
            }
            if banks.is_written_data(address) {
                let blocks = self.volatile.entry(address & !3).or_default();
                if blocks.last() != Some(&block) {
                    blocks.push(block);
                }
            }
        }
    }

    pub fn untag(&self, banks: &mut Banks) {
        for &address in &self.tagged {
            banks.set_tag(address, CODE, false);
        }
    }
}

impl BlockCache {
    /// Drops the blocks that depend on words that have been written again. Tells whether that was
    /// enough; if not, the cache must be flushed.
    pub fn drop_rewritten(&mut self, machine: &mut Machine) -> bool {
        while let Some(word) = machine.guest.bus.banks.rewritten.pop() {
            for block in self.dependencies.volatile.remove(&word).unwrap_or_default() {
                if self.blocks[block as usize].incoming.is_none() {
                    return false;
                }
                self.drop_block(block);
            }
        }
        true
    }

    /// Makes a block unreachable. Its memory stays in use until the cache is flushed.
    fn drop_block(&mut self, id: u32) {
        let block = &mut self.blocks[id as usize];
        if self.block_ids.get(&(block.pc, block.domain)) != Some(&id) {
            return;
        }
        self.block_ids.remove(&(block.pc, block.domain));
        for &version in &block.versions {
            let key = &mut self.infos[version as usize].key;
            self.version_ids.remove(key);
            key.domain = u32::MAX;
        }
        for link in block.incoming.as_mut().map(std::mem::take).unwrap_or_default() {
            self.collect(link);
            self.unchain(link);
            let link = &mut self.links[link as usize];
            link.to = None;
            self.graph.versions[link.from as usize].next_miss_variants = Default::default();
        }
    }
}
