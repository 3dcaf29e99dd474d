/* SPDX-License-Identifier: GPL-2.0 */
/* Programs with known branches, for `perf test -w`. Linux's tests rely on the functions' names. */
#ifndef BRPERF_TESTS_WORKLOADS_H
#define BRPERF_TESTS_WORKLOADS_H

#include <time.h>

#include "base/error.h"

#define WORKLOAD_MAX_ARGUMENTS 2
/* In place of a number of loops: as many as a recording needs, however fast the CPU is. */
#define ENOUGH_LOOPS (-1)

static inline double cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / NSEC_PER_SEC;
}

/* Each takes its numbers in the order given. */
int brstack(const double *loops, struct error *error);
int branchmix(const double *cpu_seconds, struct error *error);
int thloop(const double *seconds_and_threads, struct error *error);
int traploop(const double *loops, struct error *error);

#endif
