/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where perf events are allowed: a cpu-clock:u event, which new tasks inherit. Its samples are the
 * sightings, and its other records tell of tasks and mappings as they come.
 *
 * The period of an inherited event cannot be changed. So that one is slow, and has a fast one beside
 * it, which is switched off while the slow one is enough.
 */
#ifndef BRPERF_CAPTURE_SOFT_CLOCK_EVENTS_H
#define BRPERF_CAPTURE_SOFT_CLOCK_EVENTS_H

#include <stdatomic.h>

#include "capture/emit.h"
#include "capture/pmu/ring.h"
#include "capture/soft/roster.h"
#include "capture/source.h"

/* The latest sample on a CPU. */
struct clock_alarm {
	u64 time; /* 0 for none */
	pid_t pid;
	pid_t tid;
	u64 period; /* of the clock that counts */
	u64 due_in; /* as from roster_credit_alarm() */
	bool is_repeat; /* the one before it found the same thread */
};

struct clock_ring {
	pthread_mutex_t lock;
	struct clock_events *events;
	struct sink sink;
	struct ring ring;
	int fd; /* readable at each sample */
	unsigned int cpu;
	atomic_bool leaves_the_young; /* since ticks are sampling them */
	atomic_bool is_crowded;
	_Atomic u64 last_young_alarm, last_grown_alarm;
	struct clock_alarm alarm;
};

struct clock_events {
	const struct emitter *emitter;
	struct roster *roster;
	const atomic_bool *enabled;
	u64 period; /* of both clocks together */
	u64 periods[CLOCK_KINDS]; /* 0 where there is no fast one */
	_Atomic enum clock_kind counting; /* the other's samples give only places */
	unsigned int switchings_left;
	VEC(struct clock_ring *) rings;
	VEC(int) fds;
	VEC(int) fast_fds; /* among those */
};

/* How many descriptors they take at most. */
size_t clock_events_files(size_t nr_threads, unsigned int nr_cpus);
/* For the @threads, with a ring for each CPU. On failure it returns a negative errno, and holds nothing. */
int clock_events_open(struct clock_events *events, const struct target *target,
		      const pid_list *threads, unsigned int nr_cpus);
void clock_events_close(struct clock_events *events);
/* Switches the fast clock on or off, as is needed now. To be called every few hundredths of a second. */
void clock_events_adapt(struct clock_events *events);

/* No stop is likely to fall due on the @alarm's CPU before this time, which may be 0. */
u64 clock_quiet_until(const struct clock_alarm *alarm);

/* Credits the samples, and passes the other records on. Any thread may call these. */
struct clock_alarm clock_ring_drain(struct clock_ring *ring);
void clock_events_drain(struct clock_events *events);

#endif
