//! The exit of the timing kernels. It needs no device and no CSR, so it works on any core's RTL.

#[unsafe(export_name = "tohost")]
#[unsafe(link_section = ".exported.tohost")]
static mut TOHOST: u64 = 0;

/// Exits with 0 if the kernel passed, or else with 1.
pub fn exit(passed: bool) -> ! {
    loop {
        // SAFETY: there is one hart, and nothing else touches this word.
        unsafe { (&raw mut TOHOST).cast::<u32>().write_volatile(if passed { 1 } else { 3 }) }
    }
}
