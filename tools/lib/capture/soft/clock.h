/* SPDX-License-Identifier: GPL-2.0 */
/* The clock of the software source's records and deadlines, in nanoseconds. */
#ifndef BRPERF_CAPTURE_SOFT_CLOCK_H
#define BRPERF_CAPTURE_SOFT_CLOCK_H

#include <sys/types.h>
#include <time.h>

#include "types.h"

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define NEVER UINT64_MAX

static inline u64 clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline u64 clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(u64 time)
{
	return (struct timespec){ (time_t)(time / NSEC_PER_SEC), (long)(time % NSEC_PER_SEC) };
}

/* The clocks of a process, or of the calling thread, as Linux numbers them. */
enum cpu_clock {
	CLOCK_ALL_TICKS,
	CLOCK_USER_TICKS,
	CLOCK_RUNTIME,
	CLOCK_OF_THREAD = 4,
};

/* Anyone may read any process's. Fails once it has gone. */
static inline bool read_cpu_clock(pid_t pid, unsigned int which, u64 *time)
{
	struct timespec value;

	if (clock_gettime((clockid_t)(~(unsigned int)pid << 3 | which), &value))
		return false;
	*time = value.tv_sec * NSEC_PER_SEC + value.tv_nsec;
	return true;
}

/* Of the scheduler's tick, or 0. */
static inline u64 tick_length(void)
{
	struct timespec length = {};

	clock_getres(CLOCK_MONOTONIC_COARSE, &length);
	return length.tv_nsec;
}

#endif
