//! Memory-mapped registers.
//!
//! SAFETY, for all accesses here: only this module's siblings make a `Register`, from the
//! address of a device on `virt`, and none of those devices writes to memory.

#[derive(Clone, Copy)]
pub(super) struct Register(usize);

impl Register {
    pub const fn at(address: usize) -> Self {
        Self(address)
    }

    /// The register `index` words further on.
    pub const fn word(self, index: usize) -> Self {
        Self(self.0 + 4 * index)
    }

    pub fn read(self) -> u32 {
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    pub fn write(self, value: u32) {
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    pub fn read_byte(self) -> u8 {
        unsafe { (self.0 as *const u8).read_volatile() }
    }

    pub fn write_byte(self, value: u8) {
        unsafe { (self.0 as *mut u8).write_volatile(value) }
    }
}
