# Builds elf/<program>.<march>.elf. The committed files come from Debian's GCC 12.2.
CROSS    ?= riscv64-unknown-elf-
GUEST_CC ?= $(CROSS)gcc
OPT      ?= -O2
OUT      ?= elf
PROGRAMS := unrolled hash bignum softmul jumps
MARCHES  ?= rv32i rv32imc

# About 300 million instructions each.
rounds_unrolled := 11000
rounds_hash     := 14000
rounds_bignum   := 2300
rounds_softmul  := 12000
rounds_jumps    := 8000

program = $(basename $*)
march   = $(subst .,,$(suffix $*))
DEFINES = -DROUNDS=$(or $(ROUNDS),$(rounds_$(program))) \
          -DHAS_MULTIPLIER=$(if $(findstring rv32im,$(march)),1,0)

all: $(foreach m,$(MARCHES),$(PROGRAMS:%=$(OUT)/%.$(m).elf))

.SECONDEXPANSION:
$(OUT)/%.elf: $$(basename $$*).c main.c start.S program.h link.ld Makefile
	@mkdir -p $(OUT)
	$(CC) -O1 $(DEFINES) main.c $< -o $@.host
	$(GUEST_CC) -march=$(march) -mabi=ilp32 $(OPT) -Wall -Wextra -ffreestanding -nostdlib \
	    -T link.ld -Wl,-n $(DEFINES) $$($@.host) start.S main.c $< -o $@
	$(CROSS)objcopy --strip-debug --wildcard --strip-symbol='cc*.o' $@
	@chmod -x $@ && rm $@.host

.PHONY: all
.DELETE_ON_ERROR:
