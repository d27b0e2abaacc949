/* Code, HTIF and data each have their own pages: QEMU slows down when they share one. */
OUTPUT_ARCH(riscv)
ENTRY(_start)

PHDRS { code PT_LOAD FLAGS(5); host PT_LOAD FLAGS(6); data PT_LOAD FLAGS(6); }

SECTIONS {
  . = 0x80000000;
  .text   : { KEEP(*(.text.start)) *(.text .text.*) } :code
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } :code
  .tohost : ALIGN(0x1000) { *(.tohost) } :host
  . = ALIGN(0x1000);
  .data   : { *(.data .data.* .sdata .sdata.*) } :data
  .bss    : { *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(16) + 0x4000; __stack_top = .; } :data
  /DISCARD/ : { *(.eh_frame) *(.comment) }
}
