//! What is known of a block's addresses before it runs: which differ by a constant.

use crate::Width;
use crate::instruction::{Action, Class, Insn, row};

/// An unknown number, plus a constant.
#[derive(Clone, Copy)]
pub(super) struct Value {
    /// Names the unknown.
    pub root: u16,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Value,
    pub width: Width,
    pub is_store: bool,
}

impl Access {
    /// Whether the store buffer, which compares only the offsets in a page, finds a common byte.
    fn overlaps(&self, other: &Self) -> Option<bool> {
        let begins_in = |a: &Self, b: &Self| {
            a.address.offset.wrapping_sub(b.address.offset) & 0xfff < b.width.bytes()
        };
        (self.address.root == other.address.root)
            .then(|| begins_in(self, other) || begins_in(other, self))
    }
}

/// The registers, at some point of straight code.
pub(super) struct Values {
    pub registers: [Value; 32],
    roots: u16,
}

impl Values {
    pub fn new() -> Self {
        let registers = std::array::from_fn(|at| Value { root: at as u16, offset: 0 });
        Self { registers, roots: 32 }
    }

    fn sum(&self, register: u8, addend: u32) -> Value {
        let value = self.registers[usize::from(register)];
        Value { offset: value.offset.wrapping_add(addend), ..value }
    }

    fn unknown(&mut self) -> Value {
        self.roots += 1;
        Value { root: self.roots, offset: 0 }
    }

    /// Moves on past an instruction, and returns its access if it is a load or a store.
    pub fn step(&mut self, insn: &Insn) -> Option<Access> {
        if insn.is_sequence() {
            (1..32).for_each(|register| self.registers[register] = self.unknown());
            return None;
        }
        let address = self.sum(insn.rs1, insn.imm);
        if insn.rd != 0 {
            self.registers[usize::from(insn.rd)] = match usize::from(insn.row) {
                it if it == const { row("addi") } => address,
                it if it == const { row("add") } && insn.rs1 == 0 => self.sum(insn.rs2, 0),
                _ => self.unknown(),
            };
        }
        match insn.spec().action {
            Action::Load(width, _) => Some(Access { address, width, is_store: false }),
            Action::Store(width) => Some(Access { address, width, is_store: true }),
            _ => None,
        }
    }
}

/// A bit for each instruction of a block: one set about the last store before it, and one about the
/// store before that.
#[derive(Clone, Copy, Default)]
pub(super) struct ByStore(pub [u64; 2]);

impl ByStore {
    /// As in [`Facts::overlaps`](crate::timing::Facts).
    #[inline(always)]
    pub fn at(self, index: u8) -> u8 {
        let [last, before] = self.0.map(|bits| (bits >> (index & 63)) as u8 & 1);
        last | before << 1
    }

    pub fn add(&mut self, index: u8, stores: u8) {
        for (store, bits) in self.0.iter_mut().enumerate() {
            *bits |= u64::from(stores >> store & 1) << index;
        }
    }

    #[allow(dead_code, reason = "some hosts have no compiler")]
    pub fn merge(&mut self, other: Self) {
        self.0 = [0, 1].map(|store| self.0[store] | other.0[store]);
    }

    pub fn meets(self, other: Self) -> bool {
        self.0[0] & other.0[0] | self.0[1] & other.0[1] != 0
    }
}

/// The loads that are sure to share a byte with a recent store, and those that are sure not to.
#[derive(Clone, Copy, Default)]
pub(super) struct Overlaps {
    pub always: ByStore,
    pub never: ByStore,
}

impl Overlaps {
    pub fn of(insns: &[Insn]) -> Self {
        let (mut values, mut stores, mut all) = (Values::new(), [None; 2], Self::default());
        for (insn, index) in insns.iter().zip(0..) {
            match values.step(insn) {
                Some(store) if store.is_store => stores = [Some(store), stores[0]],
                Some(load) => {
                    for (store, bit) in stores.iter().zip([1, 2]) {
                        match store.and_then(|store| load.overlaps(&store)) {
                            Some(true) => all.always.add(index, bit),
                            Some(false) => all.never.add(index, bit),
                            None => {}
                        }
                    }
                }
                None if insn.is_sequence()
                    || matches!(insn.class, Class::Amo | Class::StoreConditional) =>
                {
                    stores = [None; 2];
                }
                None => {}
            }
        }
        all
    }
}
