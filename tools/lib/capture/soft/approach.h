/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stopping a thread that makes many system calls or page faults.
 *
 * Asked from another CPU, a thread stops at the interrupt, or at the end of a call or fault if that
 * comes first. The interrupt takes microseconds, so such a thread would hardly ever be caught in
 * its own code. A timer on its own CPU catches it wherever it is.
 */
#ifndef BRPERF_CAPTURE_SOFT_APPROACH_H
#define BRPERF_CAPTURE_SOFT_APPROACH_H

#include <sched.h>

#include "types.h"

/* Of one thread. A zeroed one is new. */
struct approach {
	u8 in_kernel; /* a bit for each of the last ticks */
	u8 ticks_left; /* for which it is stopped from its own CPU */
};

void approach_note_tick(struct approach *approach, bool in_kernel);

static inline bool approach_is_due(const struct approach *approach)
{
	return approach->ticks_left;
}

/*
 * Moves us to @cpu, and takes it from its thread by a timer. Returns whether it did, and then
 * *@former is for approach_leave().
 */
bool approach_cpu(unsigned int cpu, cpu_set_t *former);
void approach_leave(const cpu_set_t *former);

#endif
