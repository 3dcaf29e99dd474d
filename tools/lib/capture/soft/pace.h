/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to stop a thread, so that it is sampled once in each period of its own CPU time.
 *
 * No timer runs on the CPU time of another process's thread, and perf events may be denied. So a
 * thread is looked at when it would be due had it run all along, and is stopped only if /proc
 * shows it running. At the stop its CPU time is exact, and any surplus or debt is carried over.
 */
#ifndef BRPERF_CAPTURE_SOFT_PACE_H
#define BRPERF_CAPTURE_SOFT_PACE_H

#include <sys/types.h>

#include "types.h"

#define TASK_NAME_BYTES 16

struct schedule {
	u64 runtime;
	u64 slices; /* how often it has been given a CPU */
};

struct pace {
	u64 due; /* the time of the next look */
	u64 last_look; /* 0 before the first */
	u64 idle_looks; /* in a row */
	s64 remaining; /* CPU time until the next tick */
	u64 counted; /* CPU time at the last stop */
	struct schedule resting; /* when it was last seen off the CPU */
	int stat_fd, schedstat_fd; /* -1 until needed */
	pid_t tid;
	u32 cpu;
	char name[TASK_NAME_BYTES];
};

enum activity {
	ACTIVITY_NONE, /* it has not been on a CPU since the last look */
	ACTIVITY_ASLEEP,
	ACTIVITY_RUNNING,
};

/* The first tick comes after @first of CPU time. */
void pace_init(struct pace *pace, pid_t tid, u64 first);
void pace_deinit(struct pace *pace);

/* For a thread that has a past: its CPU time so far does not count. */
void pace_start_now(struct pace *pace);

/* Whether it is on a CPU or waits for one. Also brings its name and CPU up to date. */
bool pace_is_running(struct pace *pace);
enum activity pace_look(struct pace *pace);
/* After a look. The longer a thread is idle, the later the next, up to @idle_periods. */
void pace_plan_look(struct pace *pace, u64 now, u64 period, u64 idle_periods, u64 random);
/* The thread is stopped. Returns whether a tick has come. */
bool pace_tick(struct pace *pace, u64 period);
/* How long the thread must run until it is due. @random keeps us out of step with the program. */
u64 pace_delay(const struct pace *pace, u64 period, u64 random);

#endif
