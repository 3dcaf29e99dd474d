/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sightings at the scheduler's tick on one CPU, which need no perf event.
 *
 * The tick charges its whole length to the running thread, as user or as system time, and anyone
 * may read a process's two totals. A timer that is due with the tick wakes us in the same
 * interrupt. If the system total has then not moved, the thread that we displaced is in user mode.
 */
#ifndef BRPERF_CAPTURE_SOFT_TICKS_H
#define BRPERF_CAPTURE_SOFT_TICKS_H

#include <stdatomic.h>

#include "capture/soft/roster.h"
#include "capture/soft/tick_timing.h"

/* All CPUs look at the same ticks. Since a stop moves a thread, any other way would be unfair. */
struct tick_pace {
	_Atomic u64 plan; /* the latest struct tick_plan, in one word */
	_Atomic u64 crowded_at;
	_Atomic u64 unsteady_at;
	_Atomic u32 thinning; /* where searches are dear, one is made in so many ticks */
	_Atomic u64 thinned_at;
};

struct tick_plan {
	u64 tick; /* the number of the next one that counts */
	u64 stride; /* for how many */
};

struct ticks {
	struct tick_pace *pace;
	struct roster *roster;
	struct tick_timing timing;
	struct tick_plan plan;
	u64 due; /* the time of the next look */
	u64 stir_at; /* a wake-up before it, if that has not passed */
	u64 weight; /* the time that it stands for; 0 if that tick does not count */
	u64 totals_read_at; /* those of all processes, at a tick that does not count */
	bool pursues; /* the thread that the last look found is still owed its stop */
	size_t spare_files; /* how many more may be kept open */
	VEC(struct suspect *) suspects; /* processes, the last one seen first */
	u64 serial; /* of the roster's news */
	bool found_all; /* as the last look had it */
	bool sees_others_churn; /* the last look found no thread here, while threads come and go */
	u32 looks;
	u8 changes; /* a bit for each of the last looks */
	pid_t last_seen;
	s64 cost; /* of a look: a running average */
};

/* What a look needs of the thread that makes it. */
struct tick_look {
	struct arrival *arrival;
	enum age age; /* of the threads that are credited */
	bool finds_all; /* or else only processes with a young thread */
	u64 until; /* when to give up, in a crowd; or else NEVER */
	void (*find_news)(void *context); /* brings the roster up to date */
	void *context;
};

struct look_outcome {
	pid_t found; /* a thread, or 0 */
	bool has_news; /* of processes or threads */
	bool has_system_time;
	bool in_crowd;
	u64 cost;
};

/* On its CPU. */
void ticks_init(struct ticks *ticks, struct roster *roster, struct tick_pace *pace,
		size_t spare_files);
void ticks_deinit(struct ticks *ticks);

/* Sets the time of the next look. In a crowd, a thread's turns are too short to leave ticks out. */
void ticks_plan(struct ticks *ticks, u64 now, bool in_crowd);
/* Each look informs the plans after it. */
void ticks_learn(struct ticks *ticks, const struct look_outcome *outcome);
/* When to wake up: for that look, or before it. */
u64 ticks_next_wake(const struct ticks *ticks, u64 now);
/* Just after that time: credits the displaced thread. Returns whether it is to be stopped now. */
bool ticks_look(struct ticks *ticks, const struct tick_look *look, struct sighting *seen);

#endif
