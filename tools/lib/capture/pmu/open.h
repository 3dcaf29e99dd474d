/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(), and the concessions that perf makes to get an event accepted. */
#ifndef BRPERF_CAPTURE_PMU_OPEN_H
#define BRPERF_CAPTURE_PMU_OPEN_H

#include "capture/plan.h"

/* One that needs no privilege, and goes by CLOCK_MONOTONIC. */
struct perf_event_attr pmu_software_event(u64 config);

/* Returns the descriptor, or a negative errno. */
int pmu_open(const struct perf_event_attr *attr, pid_t tid, int cpu);

/*
 * The same for an event's first use, which may change it: to user level where the kernel is
 * forbidden and was not asked for, to less precision for P, and from cycles to cpu-clock.
 */
int pmu_negotiate(const struct plan *plan, struct capture_event *event, pid_t tid, int cpu);

#endif
