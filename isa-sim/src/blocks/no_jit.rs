//! Stands in for the compiler where there is none. The operations then run everything.

use super::cache::BlockCache;
use crate::{Engine, Machine};

pub(super) enum Jit {}

impl Jit {
    pub fn new(_: Engine) -> Option<Self> {
        None
    }

    pub fn drop_code(&mut self, _: u64) {
        match *self {}
    }

    pub fn restart(&mut self, _: u64) {
        match *self {}
    }

    pub fn is_due(&self, _: u64, _: usize) -> bool {
        match *self {}
    }
}

pub(super) fn compile_hot_blocks(_: &mut BlockCache, _: &mut Machine) {}
