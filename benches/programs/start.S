# Calls main and exits through HTIF with its result. RAM starts zeroed, so .bss is not cleared.
        .section .text.start, "ax"
        .globl _start
_start:
        la      sp, __stack_top
        call    main
        slli    a0, a0, 1
        ori     a0, a0, 1
        la      t0, tohost
        sw      a0, 0(t0)
        sw      zero, 4(t0)
1:      j       1b

        .section .tohost, "aw"
        .globl tohost, fromhost
        .type tohost, @object
        .type fromhost, @object
        .size tohost, 8
        .size fromhost, 8
tohost: .zero   64
fromhost:
        .zero   8
