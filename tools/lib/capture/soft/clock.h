/* SPDX-License-Identifier: GPL-2.0 */
/* The clock of the software source's records and deadlines, in nanoseconds. */
#ifndef BRPERF_CAPTURE_SOFT_CLOCK_H
#define BRPERF_CAPTURE_SOFT_CLOCK_H

#include <time.h>

#include "types.h"

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define NEVER UINT64_MAX

static inline u64 clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif
