// Runs ROUNDS rounds and checks the result. Built for the host, it prints the flags that tell
// the guest's build what to expect, so the answer comes from no simulator.
#include "program.h"

#define QUICK_ROUNDS (ROUNDS / 8)

static uint32_t run(uint32_t rounds) {
  uint32_t sum = 1;
  for (uint32_t i = 0; i < rounds; i++) sum = rotr(sum, 1) + round_of_work((sum + i) | 1);
  return sum;
}

#ifdef __riscv

// The benchmark shortens a run by changing this text in a copy of the file, which works on every
// simulator: "length=1" is the quick run, and "length=0" exits at once.
volatile char length[] = "length=2";

int main(void) {
  if (length[7] == '0') return 0;
  if (length[7] == '1') return run(QUICK_ROUNDS) != QUICK_RESULT;
  return run(ROUNDS) != RESULT;
}

#else

#include <stdio.h>

int main(void) {
  printf("-DQUICK_RESULT=%uu -DRESULT=%uu\n", run(QUICK_ROUNDS), run(ROUNDS));
  return 0;
}

#endif
