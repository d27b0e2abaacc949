# Builds each example plug-in, and a guest that uses it, into OUT.
OUT ?= ../../target/plugins
INCLUDE := $(abspath ../../include)
HEADER := $(INCLUDE)/rvcost_plugin.h

.PHONY: all crc32 modmul
all: crc32 modmul
crc32: $(OUT)/crc32.so $(OUT)/crc32.elf
modmul: $(OUT)/modmul.so $(OUT)/modmul.elf

$(OUT)/crc32.so: crc32.c $(HEADER) | $(OUT)
	$(CC) -std=c99 -O2 -Wall -Wextra -shared -fPIC -I$(INCLUDE) $< -o $@

$(OUT)/modmul.so: modmul.v modmul.cpp $(HEADER) | $(OUT)
	verilator -Wall --cc --exe --build --Mdir $(OUT)/modmul.build -o $(abspath $@) \
	  -CFLAGS "-fPIC -I$(INCLUDE)" -LDFLAGS -shared -MAKEFLAGS OPT_GLOBAL=-O0 \
	  modmul.v $(abspath modmul.cpp)

$(OUT)/%.elf: %.S | $(OUT)
	riscv64-unknown-elf-gcc -march=rv32i_zicsr -mabi=ilp32 -mno-relax -nostdlib \
	  -Wl,-Ttext=0x80000000 $< -o $@

$(OUT):
	mkdir -p $@
