# product = a * b mod m. `latency` is the cycles around the command and the use of its result.
    .globl _start
_start:
    la s0, a
    lw a0, 0(s0)
    lw a1, 4(s0)
    lw a2, 8(s0)
    .insn r CUSTOM_1, 0b010, 0, x0, a2, x0
    fence
    rdcycle t0
    .insn r CUSTOM_1, 0b111, 1, a0, a0, a1
    mv a1, a0
    rdcycle t1
    sub t1, t1, t0
    sw a1, 12(s0)
    sw t1, 16(s0)
    li a0, 0
    li a7, 93
    ecall

    .macro variable name, value
\name: .word \value
    .size \name, 4
    .endm

    .data
    variable a, 123456789
    variable b, 987654321
    variable m, 4294967291
    variable product, 0
    variable latency, 0
