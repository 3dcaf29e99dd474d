/* SPDX-License-Identifier: GPL-2.0 */
/* Recovers the callers of a sample from its copy of the user registers and stack. */
#ifndef BRPERF_SYMBOLS_UNWIND_H
#define BRPERF_SYMBOLS_UNWIND_H

#include "perfdata/sample.h"
#include "symbols/symbols.h"

/* The sampled process's user mappings. @find returns NULL for an address in none. */
struct mapping_finder {
	const struct mapping *(*find)(const void *context, u64 address);
	const void *context;
};

/* For one thread. It remembers how to step out of each instruction that it has met. */
struct unwinder;

struct unwinder *unwinder_create(struct symbols *symbols);
void unwinder_destroy(struct unwinder *unwinder);

static inline bool sample_can_unwind(const struct sample *sample)
{
	return event_has(sample->event, PERF_SAMPLE_REGS_USER) && sample->user_regs.abi &&
	       sample->stack_size;
}

struct unwound_chain {
	/* Leaf first. A caller's is one less than the return address, and so lies within the call. */
	const u64 *addresses;
	size_t count;
	bool outran_copy; /* a larger copy of the stack would have given more */
	bool lacks_tables; /* for the last address */
};

/* The addresses are at most @most, and last until the next call. */
struct unwound_chain unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
				   const struct mapping_finder *mappings, size_t most);

/*
 * On arm64 a function that has no frame leaves its caller out of a chain of frame pointers.
 * Returns the return address if @sample's user code is such a function at @address, or else 0.
 */
u64 unwinder_leaf_caller(struct unwinder *unwinder, const struct sample *sample,
			 const struct mapping_finder *mappings, u64 address);

/* Whether the tables show that the code there has a caller, but no frame pointer that leads to it. */
bool unwinder_lacks_frame_pointer(struct unwinder *unwinder, const struct binary *binary,
				  u64 offset);

#endif
