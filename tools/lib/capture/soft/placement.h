/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which CPU a watcher runs on.
 *
 * A thread that is let go moves to an idle CPU if we are on its own, and finds cold caches there.
 * So for the length of a stop, we are the one to move.
 */
#ifndef BRPERF_CAPTURE_SOFT_PLACEMENT_H
#define BRPERF_CAPTURE_SOFT_PLACEMENT_H

#include <stdatomic.h>

#include "types.h"

struct placement {
	atomic_bool is_roomy; /* most other CPUs have been idle of late */
	u64 surveyed_at;
	double idle_time; /* as it was then */
};

/* From time to time, by one thread. */
void placement_survey(struct placement *placement);

/* These move the calling thread, and return whether they could. */
bool placement_keep_to(unsigned int cpu);
bool placement_make_way(const struct placement *placement, unsigned int cpu);

#endif
