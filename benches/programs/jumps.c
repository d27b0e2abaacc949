// An interpreter of random byte code: a jump table for each operation, and calls through pointers.
#include "program.h"

#define LENGTH 128
#define PASSES 12

static uint32_t mix(uint32_t a, uint32_t b) { return rotr(a, 9) + b; }
static uint32_t smaller(uint32_t a, uint32_t b) { return (a < b ? a : b) ^ a << 1; }
static uint32_t average(uint32_t a, uint32_t b) { return (a & b) + ((a ^ b) >> 1); }
static uint32_t scramble(uint32_t a, uint32_t b) { return next_random(&a) - b; }

static uint32_t (*const BUILT_IN[4])(uint32_t, uint32_t) = {mix, smaller, average, scramble};

static void interpret(const uint16_t *code, uint32_t *registers, uint8_t *memory) {
  for (int pc = 0; pc < LENGTH; pc++) {
    uint32_t *target = &registers[code[pc] >> 4 & 7];
    uint32_t source = registers[code[pc] >> 7 & 7], constant = code[pc] >> 10;
    switch (code[pc] & 15) {
      case 0: *target += source; break;
      case 1: *target -= source >> 1; break;
      case 2: *target ^= source + constant; break;
      case 3: *target += source & 0x0f0f0f0f; break;
      case 4: *target ^= source << (constant & 31); break;
      case 5: *target += (int32_t)source >> (constant & 31); break;
      case 6: *target = rotr(*target, 13); break;
      case 7: *target = ~*target; break;
      case 8: *target += constant; break;
      case 9: *target += memory[source & 255]; break;
      case 10: memory[source & 255] = *target; break;
      case 11: *target ^= (int8_t)memory[constant]; break;
      case 12: if (*target < source) pc++; break;
      case 13: if (source & 1) pc += constant & 3; break;
      case 14: *target = BUILT_IN[constant & 3](*target, source); break;
      case 15: *target = BUILT_IN[source & 3](*target, constant); break;
    }
  }
}

uint32_t round_of_work(uint32_t seed) {
  static uint16_t code[LENGTH];
  static uint32_t registers[8];
  static uint8_t memory[256];
  for (int i = 0; i < LENGTH; i++) {
    uint32_t word = next_random(&seed);
    code[i] = word, memory[i] = word >> 16, memory[LENGTH + i] = word >> 24;
  }
  fill_random(registers, 8, &seed);
  for (int pass = 0; pass < PASSES; pass++) interpret(code, registers, memory);
  return fold(registers, 8);
}
