/* SPDX-License-Identifier: GPL-2.0 */
/* How to step out of one instruction of a binary, on x86-64 or arm64. Private to this library. */
#ifndef BRPERF_SYMBOLS_UNWIND_STEP_H
#define BRPERF_SYMBOLS_UNWIND_STEP_H

#include "base/arena.h"
#include "symbols/dwarf/frame_rules.h"
#include "symbols/image.h"

#define ARM64_LINK_REGISTER 30
#define ARM64_STACK_POINTER 31

struct unwind_arch {
	u16 elf_machine;
	u8 frame_pointer, stack_pointer, return_column, program_counter;
	u8 perf_numbers[FRAME_REGISTERS]; /* up to the program counter */
	u64 address_mask; /* leaves out the signature of a return address */
};

/* By the name that uname gives it; NULL for any other. */
const struct unwind_arch *unwind_arch_called(const char *arch);

struct changed_register {
	struct register_rule rule;
	u8 column;
};

struct unwind_step {
	struct register_rule cfa;
	u8 return_column;
	bool is_signal; /* the code that a signal handler returns to */
	bool is_guess; /* the tables leave the code out, so this follows the frame pointer */
	bool is_outermost;
	bool return_is_in_register;
	bool keeps_frame_pointer;
	u8 nr_changed;
	struct changed_register changed[];
};

/* The step out of the instruction at a file's @offset, or NULL. Any thread may ask. */
const struct unwind_step *unwind_step_create(const struct unwind_arch *arch, struct image *image,
					     u64 offset, struct arena *arena);

#endif
