/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One pass over a recording on several threads.
 *
 * Threads take turns at cutting the next chunk from the timeline, then work
 * through it alone. What they write is emitted in the recording's order.
 */
#ifndef BRPERF_PROFILE_PIPELINE_H
#define BRPERF_PROFILE_PIPELINE_H

#include "base/outbuf.h"
#include "perfdata/sample.h"
#include "timeline/timeline.h"

struct visit {
	unsigned int worker; /* below the number of threads; indexes private state */
	u64 sequence; /* the step's place in the pass, the same at any thread count */
	const struct record *record;
	const struct task *task; /* see struct step */
	struct sample sample; /* for side-band, its sample id; unset for a tool's record */
	struct outbuf *out;
	struct error *error;
};

struct pipeline {
	struct recording *recording;
	struct timeline *timeline;
	struct timeline_options records;
	unsigned int threads; /* with 1, every call is in order and on the caller's thread */
	bool skips_stacks; /* visits read neither branches nor calls, so those need not be fetched */

	/* Each worker sees its steps in order. A negative result ends the pass. */
	int (*visit)(void *context, const struct visit *visit);
	/*
	 * Optional, and quicker. Is offered the @count steps that follow the visit of a flat event's
	 * sample, unparsed. Returns how many of them it has dealt with.
	 */
	size_t (*visit_alike)(void *context, const struct visit *last, const struct step *steps,
			      size_t count);
	/* Optional. Sees a share of the samples, each standing for @weight of them. */
	void (*survey)(void *context, const struct visit *visit, u64 weight);
	void *survey_context;
	/* Optional. Takes what a chunk's visits wrote: one call at a time, in order. */
	int (*emit)(void *context, struct outbuf *text, struct error *error);
	void *context;

	/* Optional. Called between chunks, one call at a time. @total may be 0. */
	void (*progress)(void *context, u64 done, u64 total);
	void *progress_context;
};

/*
 * Picks from a series of unknown length: each of the first 2 * @density items, and then @density
 * whenever the length doubles. An item is picked if its index is a multiple of this.
 */
static inline u64 survey_stride(u64 index, u64 density)
{
	return BIT(63 - __builtin_clzll(index / density | 1));
}

/* After a fault, everything before it has been emitted. */
int pipeline_run(const struct pipeline *pipeline, struct error *error);

#endif
