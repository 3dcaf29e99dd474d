/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deferred call chains. From Linux 6.19 a sample may end its chain with a cookie, and
 * the user frames follow in a record of their own when the thread leaves the kernel.
 * Such samples wait here, and come out whole.
 */
#ifndef BRPERF_TIMELINE_DEFERRED_H
#define BRPERF_TIMELINE_DEFERRED_H

#include "perfdata/block.h"
#include "timeline/timeline.h"

struct deferred {
	struct table threads; /* the steps that wait, by thread */
	struct window joined;
	struct block_pool *pool;
};

void deferred_init(struct deferred *deferred, struct block_pool *pool);
void deferred_deinit(struct deferred *deferred);

/* Takes out of @chunk those of its steps from @first on that lack their user frames. */
void deferred_hold_back(struct deferred *deferred, struct chunk *chunk, size_t first);

/* Adds to @chunk the samples of @thread that waited, with the frames in @record. */
void deferred_complete(struct deferred *deferred, struct chunk *chunk, const struct thread *thread,
		       const struct record *record);

/* Adds to @chunk all that still wait, as they are. */
void deferred_give_up(struct deferred *deferred, struct chunk *chunk);

#endif
