// Schoolbook multiplication on a shift-and-add routine like a compiler's run-time library: tiny
// blocks, and a branch on every bit. It avoids the multiplier even where there is one.
#include "program.h"

#define DIGITS 16

__attribute__((noinline)) static uint32_t shift_and_add(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; b; a <<= 1, b >>= 1) {
    if (b & 1) {
      product += a;
      // Keeps the branch from becoming a mask.
      __asm__ volatile("" : "+r"(product));
    }
  }
  return product;
}

uint32_t round_of_work(uint32_t seed) {
  static uint16_t a[DIGITS], b[DIGITS], product[2 * DIGITS];
  for (int i = 0; i < DIGITS; i++) {
    uint32_t word = next_random(&seed);
    a[i] = word, b[i] = word >> 16, product[i] = 0;
  }
  for (int i = 0; i < DIGITS; i++) {
    uint32_t carry = 0;
    for (int k = 0; k < DIGITS; k++) {
      carry += shift_and_add(a[i], b[k]) + product[i + k];
      product[i + k] = carry;
      carry >>= 16;
    }
    product[i + DIGITS] = carry;
  }
  uint32_t sum = 0;
  for (int i = 0; i < 2 * DIGITS; i++) sum = rotr(sum, 7) + product[i];
  return sum;
}
