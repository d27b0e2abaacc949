//! Named regions, whose cycles the simulator reports.

/// Evaluates an expression inside a named region.
///
/// The marks are HINT instructions, which real cores ignore. The name goes into the section
/// `.rvcost.regions`, which is not loaded.
///
/// The optimiser cannot move work across the marks. The first may, for all it knows, change
/// everything that the expression captures, and the second reads the result.
#[macro_export]
macro_rules! region {
    ($name:literal, $work:expr) => {{
        let mut work = || $work;
        // SAFETY: the hint does nothing.
        unsafe {
            core::arch::asm!(
                "1: slti x0, x0, 0x5b0 /* {} */",
                ".pushsection .rvcost.regions, \"\", @progbits",
                ".balign 4, 0",
                ".word 1b",
                concat!(".asciz \"", $name, "\""),
                ".balign 4, 0",
                ".popsection",
                in(reg) &raw mut work,
                options(nostack),
            );
        }
        let result = work();
        // SAFETY: as above.
        unsafe {
            core::arch::asm!(
                "slti x0, x0, 0x5b1 /* {} */",
                in(reg) &raw const result,
                options(nostack),
            );
        }
        result
    }};
}
