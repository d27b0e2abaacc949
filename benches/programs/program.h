// What the benchmark programs share. None uses a C library, a CSR or a device.
#ifndef PROGRAM_H
#define PROGRAM_H

#include <stdint.h>

// One round of work. Each round's result seeds the next, so no two rounds take the same branches.
uint32_t round_of_work(uint32_t seed);

// Xorshift generator; never returns zero for a non-zero state.
static inline uint32_t next_random(uint32_t *state) {
  uint32_t x = *state;
  x ^= x << 13;
  x ^= x >> 17;
  x ^= x << 5;
  return *state = x;
}

// `count` must be in 1..31.
static inline uint32_t rotr(uint32_t x, int count) { return x >> count | x << (32 - count); }

static inline void fill_random(uint32_t *words, int count, uint32_t *state) {
  for (int i = 0; i < count; i++) words[i] = next_random(state);
}

static inline uint32_t fold(const uint32_t *words, int count) {
  uint32_t sum = 0;
  for (int i = 0; i < count; i++) sum = rotr(sum, 5) + words[i];
  return sum;
}

#endif
