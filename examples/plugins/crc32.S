# Sleeps while the device sums `text` into `sum`. Exits with 0 if its register agrees.
    .globl _start
_start:
    li t0, 1 << 11
    csrw mie, t0
    li s0, 0x05000000
    la t0, text
    sw t0, 0(s0)
    la s1, sum
    sw s1, 4(s0)
    li t0, 9
    sw t0, 8(s0)
    wfi
    lw a0, 12(s0)
    lw t0, 0(s1)
    xor a0, a0, t0
    li a7, 93
    ecall

    .data
sum: .word 0
    .size sum, 4
text: .ascii "123456789"
