// Product-scanning multiplication with every loop unrolled: tens of kilobytes of straight code,
// as in optimised cryptographic libraries, and more than a small instruction cache holds.
#include "program.h"

#define INLINE static inline __attribute__((always_inline))

// Keeps the compiler from hoisting later work above this point, which spills registers.
#define IN_ORDER(a, b) __asm__ volatile("" : "+r"(a), "+r"(b))

#if HAS_MULTIPLIER

#define LIMBS 32
INLINE uint64_t multiply_words(uint32_t a, uint32_t b) { return (uint64_t)a * b; }

#else

// Without M, a word product is itself a kilobyte of branch-free shifts and adds.
#define LIMBS 6
INLINE uint64_t multiply_words(uint32_t a, uint32_t b) {
  uint32_t high = 0;
#pragma GCC unroll 32
  for (int bit = 0; bit < 32; bit++) {
    uint32_t sum = high + (a & -(b & 1));
    b = b >> 1 | sum << 31;
    high = sum >> 1 | (uint32_t)(sum < high) << 31;
    IN_ORDER(high, b);
  }
  return (uint64_t)high << 32 | b;
}

#endif

// The operands are volatile so that the compiler loads them in place instead of spilling them.
__attribute__((noinline)) static void multiply(uint32_t *product, const volatile uint32_t *a,
                                               const volatile uint32_t *b) {
  uint64_t low = 0, high = 0;
#pragma GCC unroll 64
  for (int column = 0; column < 2 * LIMBS; column++) {
#pragma GCC unroll 32
    for (int i = 0; i < LIMBS; i++) {
      if (i > column || column - i >= LIMBS) continue;
      uint64_t term = multiply_words(a[i], b[column - i]);
      low += (uint32_t)term;
      high += term >> 32;
      IN_ORDER(low, high);
    }
    product[column] = (uint32_t)low;
    low = (low >> 32) + high;
    high = 0;
  }
}

uint32_t round_of_work(uint32_t seed) {
  static uint32_t a[LIMBS], b[LIMBS], product[2 * LIMBS];
  fill_random(a, LIMBS, &seed);
  fill_random(b, LIMBS, &seed);
  for (int i = 0; i < 2; i++) {
    multiply(product, a, b);
    for (int k = 0; k < LIMBS; k++) a[k] = product[k] ^ product[LIMBS + k];
  }
  return fold(a, LIMBS);
}
