//! Which blocks depend on which words, so that a store to code drops only those.
//!
//! Compiled blocks jump straight to each other, so all code is thrown away with the first of them.
//! Blocks that are then made of the rewritten words are *volatile*: no code jumps straight to them,
//! and later stores drop them alone.

use rustc_hash::FxHashMap;

use super::BlockCache;
use crate::Machine;
use crate::blocks::addresses::ByStore;
use crate::blocks::translate::Scope;
use crate::memory::{Banks, CODE};

/// Dependencies are kept for so many bytes together, with a bit for each word.
const CHUNK: u32 = 64;

fn word_bit(address: u32) -> u16 {
    1 << (address % CHUNK / 4)
}

/// By chunk, the blocks whose code or timing depend on it, each with the words.
#[derive(Default)]
pub(super) struct Dependencies(FxHashMap<u32, Vec<(u32, u16)>>);

impl Dependencies {
    pub fn add(&mut self, banks: &mut Banks, block: u32, addresses: impl IntoIterator<Item = u32>) {
        let mut addresses = addresses.into_iter().peekable();
        while let Some(chunk) = addresses.peek().map(|address| address / CHUNK) {
            let mut words = 0;
            while let Some(address) = addresses.next_if(|address| address / CHUNK == chunk) {
                banks.set_tag(address, CODE, true);
                words |= word_bit(address);
            }
            let blocks = self.0.entry(chunk).or_default();
            match blocks.iter_mut().rfind(|it| it.0 == block) {
                Some((_, known)) => *known |= words,
                None => blocks.push((block, words)),
            }
        }
    }

    /// Takes out the blocks that depend on a word.
    fn take(&mut self, word: u32) -> Vec<u32> {
        let blocks = self.0.get_mut(&(word / CHUNK)).into_iter();
        let taken = blocks.flat_map(|all| all.extract_if(.., |it| it.1 & word_bit(word) != 0));
        taken.map(|it| it.0).collect()
    }

    pub fn untag(&self, banks: &mut Banks) {
        self.0
            .keys()
            .for_each(|chunk| banks.change_tags(chunk * CHUNK, CHUNK, |tags| tags & !CODE));
    }
}

impl BlockCache {
    /// Drops the blocks that depend on words that have been written.
    pub fn drop_rewritten(&mut self, machine: &mut Machine) {
        while let Some((word, is_first)) = machine.guest.bus.banks.rewritten.pop() {
            if is_first {
                machine.guest.tables.predictor.forget_wrong_paths();
            }
            self.drop_dependents(word, machine.instructions);
        }
    }

    /// Drops the blocks that depend on the word that holds `address`.
    pub fn drop_dependents(&mut self, address: u32, instructions: u64) {
        for id in self.dependencies.take(address) {
            let block = &self.blocks[id as usize];
            if block.code != 0 && !block.is_volatile {
                self.drop_compiled_code(instructions);
            }
            self.drop_block(id);
        }
    }

    fn drop_compiled_code(&mut self, instructions: u64) {
        for block in self.blocks.iter_mut().filter(|block| block.code != 0) {
            (block.code, block.unchecked) = (0, ByStore::default());
            self.graph.ops[block.first_op as usize].run = block.uncompiled;
            block.versions.iter().for_each(|&id| self.graph.versions[id as usize].code = 0);
        }
        self.graph.jit.iter_mut().for_each(|jit| jit.drop_code(instructions));
    }

    /// Makes a block unreachable. Its memory stays in use until the cache is flushed.
    fn drop_block(&mut self, id: u32) {
        let block = &mut self.blocks[id as usize];
        if self.block_ids.get(&(block.pc, block.scope)) != Some(&id) {
            return;
        }
        self.block_ids.remove(&(block.pc, block.scope));
        (block.code, block.is_dropped) = (0, true);
        for &version in &block.versions {
            let key = &mut self.infos[version as usize].key;
            self.version_ids.remove(key);
            key.scope = Scope::NONE;
            self.graph.versions[version as usize].code = 0;
        }
        for link in std::mem::take(&mut block.incoming) {
            self.collect(link);
            self.unchain(link);
            let link = &mut self.links[link as usize];
            link.to = None;
            self.graph.versions[link.from as usize].next_miss_variants = Default::default();
        }
    }
}
