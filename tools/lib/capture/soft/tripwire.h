/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stops a thread for us, should we lose the CPU between attaching to it and interrupting it.
 *
 * The thread would otherwise run on, traced, into calls that a signal or our late interrupt cuts
 * short. So a perf event on our own context switches sends it a signal that it ignores. If it is
 * attached by then, it stops before its next instruction. If not, Linux drops the signal.
 *
 * This needs perf events and Linux 6.10. Without them, it does nothing.
 */
#ifndef BRPERF_CAPTURE_SOFT_TRIPWIRE_H
#define BRPERF_CAPTURE_SOFT_TRIPWIRE_H

#include <sys/types.h>

#include "capture/pmu/ring.h"

/* It starts zeroed. */
struct tripwire {
	struct ring ring; /* kept full, so that no switch is reported unless it is armed */
	int fd;
	bool is_aimed;
	u64 armed_at; /* the ring's head */
};

/* For the calling thread, and those that it goes on to start, while they are on @cpu. */
void tripwire_open(struct tripwire *tripwire, unsigned int cpu);
void tripwire_close(struct tripwire *tripwire);

/* Chooses among the @ignored signals, which @tid does not block. */
void tripwire_aim(struct tripwire *tripwire, pid_t tid, u64 ignored);
/* For one switch. These two make no system call. The second tells whether there has been one. */
void tripwire_arm(struct tripwire *tripwire);
bool tripwire_disarm(struct tripwire *tripwire);

#endif
