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

/*
 * Returns @count addresses, at most @most and leaf first, which last until the next call.
 * A caller's is one less than the return address, so that it lies within the call.
 */
const u64 *unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
			 const struct mapping_finder *mappings, size_t most, size_t *count);

#endif
