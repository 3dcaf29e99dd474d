/* SPDX-License-Identifier: GPL-2.0 */
/* What the tracer's threads share: the watch as a whole, and its post on each CPU. */
#ifndef BRPERF_CAPTURE_SOFT_POST_H
#define BRPERF_CAPTURE_SOFT_POST_H

#include <semaphore.h>

#include "capture/soft/access.h"
#include "capture/soft/channel.h"
#include "capture/soft/clock_events.h"
#include "capture/soft/desks.h"
#include "capture/soft/family.h"
#include "capture/soft/journal.h"
#include "capture/soft/placement.h"
#include "capture/soft/ticks.h"
#include "capture/soft/tripwire.h"

struct watch {
	struct emitter emitter;
	struct channel channel;
	struct roster roster;
	struct desks desks;
	struct tick_pace pace;
	struct placement placement;
	bool has_command; /* whose exit, which the recorder sees, ends the recording */
	bool has_events;
	struct clock_events events; /* if it has them; or else these two */
	struct family family;
	struct journal journal;
	size_t spare_files; /* for each post */
	_Atomic enum trial skip_trial;
	atomic_bool enabled;
	atomic_bool ending;
	atomic_uint
		searching; /* watchers that a tick has woken, and that have not yet asked for a stop */
	atomic_uint watchers; /* threads that are alive */
	sem_t ready; /* posted once by each post */
};

enum post_sleep {
	SLEEP_TICK,
	SLEEP_ALARM, /* with no timer */
	SLEEP_OFF, /* with nothing to wake it */
};

struct post {
	struct watch *watch;
	unsigned int cpu;
	bool is_manned;
	_Atomic pid_t watcher; /* the thread that keeps it now; 0 if none could be started */
	_Atomic enum post_sleep sleeps_on;
	_Atomic u64 crowded_until; /* by the waits of its watchers */
	atomic_uint lingering; /* earlier ones, each waiting for a thread to stop */

	/* These are the present watcher's. */
	struct clock_ring *ring; /* or NULL */
	struct clock_alarm alarm; /* the last one; after a stop, as if it had come just then */
	struct ticks ticks;
	struct tripwire tripwire;
	int timer; /* a timerfd */
	u64 timer_due;
	u64 time_slice; /* which each watcher inherits */
	u64 quickest_look; /* at a thread in /proc: the measure of this machine's speed */
	struct thread_file schedule_file, stat_file, switch_file, children_file;
};

#endif
