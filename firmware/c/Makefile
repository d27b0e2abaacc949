# make run                                   builds the example with GCC, and runs it
# make run TOOLCHAIN=clang ISA=rv32imc_zbb   another compiler and ISA
# make run SOURCES="main.c aes.c"            your own program, named after its first file

SOURCES   ?= example.c
ISA       ?= rv32imac
TOOLCHAIN ?= gcc
CROSS     ?= riscv64-unknown-elf-
CFLAGS    ?= -O2 -g -Wall -Wextra
RVCOST    ?= rvcost
RUNFLAGS  ?= --accelerator medium

KIT := $(dir $(lastword $(MAKEFILE_LIST)))
ELF := $(basename $(notdir $(firstword $(SOURCES)))).$(ISA).$(TOOLCHAIN).elf
ABI := $(if $(filter rv32e%,$(ISA)),ilp32e,ilp32)

# Arithmetic that the ISA lacks comes from libgcc. GCC 12 finds an RV32 one only for an -march that
# it was built for, so ask for the one with the same base and M, which every toolchain has.
LETTERS := $(patsubst rv32%,%,$(firstword $(subst _, ,$(ISA))))
HAS_M   := $(findstring m,$(LETTERS))$(findstring g,$(LETTERS))
BASE    := $(if $(filter e%,$(LETTERS)),rv32e,rv32i)$(if $(HAS_M),m)
LIBGCC  ?= $(shell $(CROSS)gcc -march=$(BASE) -mabi=$(ABI) -print-libgcc-file-name 2>/dev/null)

ifeq ($(TOOLCHAIN),gcc)
COMPILER = $(CROSS)gcc
else ifeq ($(TOOLCHAIN),clang)
# LLD relaxes only from version 15.
COMPILER = clang --target=riscv32-unknown-elf -fuse-ld=lld -mno-relax
else
$(error TOOLCHAIN is `$(TOOLCHAIN)`; choose gcc or clang)
endif

# Always rebuilt: a stale file would be measured in the place of new flags or headers.
.PHONY: $(ELF) run clean

$(ELF):
	$(COMPILER) -march=$(ISA) -mabi=$(ABI) -ffreestanding -nostdlib -I$(KIT) $(CPPFLAGS) $(CFLAGS) \
	    -ffunction-sections -fdata-sections -Wl,--gc-sections -T $(KIT)link.ld $(LDFLAGS) \
	    $(KIT)start.c $(SOURCES) $(LDLIBS) $(LIBGCC) -o $@

run: $(ELF)
	$(RVCOST) run $(ELF) $(RUNFLAGS)

clean:
	rm -f *.gcc.elf *.clang.elf
