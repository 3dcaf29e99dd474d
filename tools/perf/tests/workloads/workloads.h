/* SPDX-License-Identifier: GPL-2.0 */
/* Programs with known branches, for `perf test -w`. Linux's tests rely on the functions' names. */
#ifndef BRPERF_TESTS_WORKLOADS_H
#define BRPERF_TESTS_WORKLOADS_H

#include "base/error.h"

#define WORKLOAD_MAX_ARGUMENTS 2

/* Each takes its numbers in the order given. */
int brstack(const double *loops, struct error *error);
int branchmix(const double *cpu_seconds, struct error *error);
int thloop(const double *seconds_and_threads, struct error *error);
int traploop(const double *loops, struct error *error);

#endif
