# Builds elf/<kernel>.<march>.elf. The recorded counts belong to the committed
# ELFs (GCC 12.2); another compiler or assembler may give other code.
CROSS ?= riscv64-unknown-elf-
FLAGS = -mabi=ilp32 -misa-spec=2.2 -O2 -Wall -ffreestanding -ffunction-sections \
        -fno-tree-loop-distribute-patterns -nostdlib -T link.ld \
        -Wl,-N,--gc-sections,--no-warn-rwx-segments
MICRO = alu.S mem.S muldiv.S branch.S cache.S rocc.S
C_KERNELS = montmul modmul sha256 aes sort

names = $(shell awk '$$1 == "$(1)" { print $$2 }' $(MICRO))
micro_rv32i := $(call names,KERNEL)
micro_rv32im := $(call names,KERNEL_M)
micro_rv32imac := $(filter-out rocc_%,$(micro_rv32i)) $(micro_rv32im) \
                  $(call names,KERNEL_A) $(call names,KERNEL_C)
c_rv32i = $(C_KERNELS)
c_rv32im = montmul
c_rv32imac = $(C_KERNELS)

all:
define rules
all: $(patsubst %,elf/%.$(1).elf,$(micro_$(1)) $(c_$(1)))
$(micro_$(1):%=elf/%.$(1).elf): elf/%.$(1).elf: crt0.S $(MICRO) micro.inc link.ld | elf
	$(CROSS)gcc -march=$(1) $(FLAGS) -Wl,--defsym=kernel=$$* crt0.S \
	    `grep -lE '^KERNEL(_.)? $$*( |$$$$)' $(MICRO)` -o $$@
	$(CROSS)strip --strip-debug --discard-all $$@
$(c_$(1):%=elf/%.$(1).elf): elf/%.$(1).elf: %.c crt0.S softmul.c common.h link.ld | elf
	$(CROSS)gcc -march=$(1) $(FLAGS) crt0.S $$< softmul.c -o $$@
	$(CROSS)strip --strip-debug --discard-all $$@
endef
$(foreach m,rv32i rv32im rv32imac,$(eval $(call rules,$(m))))

elf:
	mkdir -p $@
clean:
	rm -rf elf
.PHONY: all clean
