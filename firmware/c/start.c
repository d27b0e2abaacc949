/* From reset to main and back, and the four functions that a compiler may call by itself.
 *
 * mtvec is left alone, so that rvcost stops at a fault and explains it.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#include "rvcost.h"

typedef uint32_t __attribute__((may_alias)) word;
typedef void (*constructor)(void);

/* From link.ld. */
extern char __data_source[], __data_start[], __data_end[], __bss_start[], __bss_end[];
extern const constructor __init_array_start[], __init_array_end[];

int main(void);

__asm__(".pushsection .text.start, \"ax\", @progbits\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start:\n"
        ".option push\n"
        ".option norelax\n"
        "    la gp, __global_pointer$\n"
        ".option pop\n"
        "    la sp, __stack_top\n"
        "    tail rvcost_start\n"
        ".size _start, . - _start\n"
        ".popsection");

/* These are weak, so that yours replace them. Their cost counts in what you measure: memcpy and
 * memset move words where they can, the others bytes. */

__attribute__((weak, used)) void *memcpy(void *to, const void *from, size_t length) {
    char *out = to;
    const char *in = from;
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0)
        for (; length >= 4; length -= 4, out += 4, in += 4) *(word *)out = *(const word *)in;
    while (length--) *out++ = *in++;
    return to;
}

__attribute__((weak, used)) void *memset(void *to, int byte, size_t length) {
    char *out = to;
    word four = (uint8_t)byte;
    four |= four << 8;
    four |= four << 16;
    if ((uintptr_t)to % 4 == 0)
        for (; length >= 4; length -= 4, out += 4) *(word *)out = four;
    while (length--) *out++ = (char)byte;
    return to;
}

__attribute__((weak, used)) void *memmove(void *to, const void *from, size_t length) {
    char *out = to;
    const char *in = from;
    if ((uintptr_t)to < (uintptr_t)from)
        while (length--) *out++ = *in++;
    else
        while (length--) out[length] = in[length];
    return to;
}

__attribute__((weak, used)) int memcmp(const void *left, const void *right, size_t length) {
    for (const uint8_t *a = left, *b = right; length--; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

__attribute__((noreturn, used)) void rvcost_start(void) {
    memcpy(__data_start, __data_source, (uintptr_t)__data_end - (uintptr_t)__data_start);
    memset(__bss_start, 0, (uintptr_t)__bss_end - (uintptr_t)__bss_start);
    for (const constructor *each = __init_array_start; each < __init_array_end; each++) (*each)();
    rvcost_exit(main());
}
