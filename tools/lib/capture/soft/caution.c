// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/caution.h"

/* A thread that computed may have turned to long calls, so system time must not have grown of late. */
#define KERNEL_MEMORY (25 * MILLISECOND)
/* Older system time than this much user time makes up for says nothing about the present. */
#define OWED_HUNDREDTHS_MAX 8

static bool has_moved(struct gauge *gauge, u64 value, u64 memory, u64 now)
{
	if (value != gauge->value)
		*gauge = (struct gauge){ value, now };
	return value && is_recent(gauge->moved, memory, now);
}

/* The sums fall when a thread exits, which takes what it owes with it. */
static u64 user_time_owed(const struct caution *caution, const struct doubts *doubts)
{
	u64 owed = caution->user_time_due - doubts->user_time;

	return owed <= OWED_HUNDREDTHS_MAX ? owed : 0;
}

/*
 * The wall clock says nothing of a thread that waits for a CPU. Nor does a little user time: Linux
 * splits a thread's time as its ticks fell, so that grows in a call that ticks seldom meet.
 */
bool caution_fears_transfer(struct caution *caution, const struct doubts *doubts, u64 now)
{
	bool has_run = has_moved(&caution->doubtful_runtime, doubts->runtime, DORMANCY, now);
	u64 gain = doubts->system_time - min(doubts->system_time, caution->system_time.value);
	u64 owed =
		min(user_time_owed(caution, doubts) + gain * USER_TO_SYSTEM, OWED_HUNDREDTHS_MAX);

	caution->user_time_due = doubts->user_time + owed;
	return has_moved(&caution->system_time, doubts->system_time, KERNEL_MEMORY, now) ||
	       has_run || (doubts->is_busy && owed);
}

void caution_merge(struct caution *kept, const struct caution *other)
{
	kept->fragile_call = max(kept->fragile_call, other->fragile_call);
	kept->bare_wait = max(kept->bare_wait, other->bare_wait);
	kept->unproven_run = max(kept->unproven_run, other->unproven_run);
	kept->ignored_signal = max(kept->ignored_signal, other->ignored_signal);
	if (other->doubtful_runtime.moved > kept->doubtful_runtime.moved)
		kept->doubtful_runtime = other->doubtful_runtime;
	if (other->system_time.moved > kept->system_time.moved) {
		kept->system_time = other->system_time;
		kept->user_time_due = other->user_time_due;
	}
}
