/* SPDX-License-Identifier: GPL-2.0 */
/* What the looks at a process's oldest threads have shown, and what follows from that. */
#ifndef BRPERF_CAPTURE_SOFT_CAUTION_H
#define BRPERF_CAPTURE_SOFT_CAUTION_H

#include "capture/soft/clock.h"

/* A thread that has not run for so long is taken to sleep on. */
#define DORMANCY (50 * MILLISECOND)
/* A thread computes if it has this many times as much user time as system time. */
#define USER_TO_SYSTEM 4

struct gauge {
	u64 value;
	u64 moved; /* when it was first seen to be that */
};

/* When each last happened in a process; 0 for never. */
struct caution {
	u64 fragile_call;
	u64 bare_wait;
	u64 ignored_signal;
	u64 unproven_run; /* a thread was running that has not shown that it computes */
	struct gauge doubtful_runtime;
	struct gauge system_time;
	u64 user_time_due; /* the user time that will make up for that */
};

/* Sums over the threads of one look. */
struct doubts {
	u64 runtime; /* of those that we know too little about */
	u64 system_time, user_time; /* of those that compute, in hundredths of a second */
	bool is_busy; /* one of those */
};

static inline bool is_recent(u64 then, u64 memory, u64 now)
{
	return then && now - then < memory;
}

/* Takes note of a look. Returns whether one of its threads may be in a long transfer. */
bool caution_fears_transfer(struct caution *caution, const struct doubts *doubts, u64 now);
/* Keeps the later of each of the two's findings. */
void caution_merge(struct caution *kept, const struct caution *other);

#endif
