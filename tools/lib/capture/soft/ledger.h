/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds what ticks have found against the CPU time that Linux has measured.
 *
 * A look delays the program by a time that depends on what it finds. That pulls regular work into
 * step with the tick, which then finds some threads far too often. So a thread that has been found
 * often is credited with its own measured time, and the others with the rest of their process's.
 */
#ifndef BRPERF_CAPTURE_SOFT_LEDGER_H
#define BRPERF_CAPTURE_SOFT_LEDGER_H

#include "capture/soft/thread_state.h"

/* Of a thread or a process. It starts zeroed. */
struct ledger {
	u64 edition; /* a thread's counts only while it is the same as its process's */
	u64 measured; /* user time, at the last entry */
	u64 found; /* by ticks, before any correction */
	s64 lag; /* of the credits behind the measured time */
	s64 lag_of_regulars; /* for a process: the part that threads make up for themselves */
};

struct ledger_entry {
	u64 time; /* that the tick stands for */
	u64 thread_time, process_time; /* in user mode so far, as measured */
	u64 charged; /* the same by ticks, if the thread is alone in its process; or else 0 */
};

/* Whether it has been found so often that it makes up for its own lag. */
bool ledger_is_regular(const struct ledger *thread);
/* Returns the time to credit the thread with. */
u64 ledger_enter(struct ledger *thread, struct ledger *process, const struct ledger_entry *entry);
/* The @process has time that ticks are not to find, so it and its threads begin again. */
void ledger_close(struct ledger *process);

#endif
