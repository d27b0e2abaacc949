// Inversion modulo 2^255 - 19 by the binary extended Euclidean algorithm: small functions, short
// loops, and branches that depend on the data.
#include "program.h"

#define LIMBS 8
#define CALLED static __attribute__((noinline))

static const uint32_t P[LIMBS] = {-19u, -1u, -1u, -1u, -1u, -1u, -1u, 0x7fffffff};

CALLED int compare(const uint32_t *a, const uint32_t *b) {
  for (int i = LIMBS - 1; i >= 0; i--) {
    if (a[i] > b[i]) return 1;
    if (a[i] < b[i]) return -1;
  }
  return 0;
}

CALLED void add(uint32_t *a, const uint32_t *b) {
  uint32_t carry = 0;
  for (int i = 0; i < LIMBS; i++) {
    uint32_t sum = a[i] + b[i] + carry;
    if (sum != a[i]) carry = sum < a[i];
    a[i] = sum;
  }
}

CALLED void subtract(uint32_t *a, const uint32_t *b) {
  uint32_t borrow = 0;
  for (int i = 0; i < LIMBS; i++) {
    uint32_t difference = a[i] - b[i] - borrow;
    if (difference != a[i]) borrow = difference > a[i];
    a[i] = difference;
  }
}

CALLED void halve(uint32_t *a) {
  uint32_t carry = 0;
  for (int i = LIMBS - 1; i >= 0; i--) {
    uint32_t word = a[i];
    a[i] = word >> 1 | carry;
    carry = word << 31;
  }
}

// Halves the even number `a`, and its cofactor `u` modulo P.
static void halve_both(uint32_t *a, uint32_t *u) {
  halve(a);
  if (u[0] & 1) add(u, P);
  halve(u);
}

// Takes `b` from the larger `a`, and their cofactors likewise.
static void reduce(uint32_t *a, uint32_t *u, const uint32_t *b, const uint32_t *v) {
  subtract(a, b);
  if (compare(u, v) < 0) add(u, P);
  subtract(u, v);
}

uint32_t round_of_work(uint32_t seed) {
  static uint32_t a[LIMBS], b[LIMBS], u[LIMBS], v[LIMBS];
  for (int i = 0; i < LIMBS; i++) a[i] = next_random(&seed), b[i] = P[i], u[i] = !i, v[i] = 0;
  a[LIMBS - 1] >>= 2;
  for (int order; (order = compare(a, b));) {
    if (!(a[0] & 1)) halve_both(a, u);
    else if (!(b[0] & 1)) halve_both(b, v);
    else if (order > 0) reduce(a, u, b, v);
    else reduce(b, v, a, u);
  }
  return fold(u, LIMBS);
}
