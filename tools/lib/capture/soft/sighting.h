/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that an interrupt has found in user mode, on the CPU that we then took from it. */
#ifndef BRPERF_CAPTURE_SOFT_SIGHTING_H
#define BRPERF_CAPTURE_SOFT_SIGHTING_H

#include "capture/soft/thread_state.h"

struct sighting {
	pid_t pid;
	pid_t tid;
	struct schedule schedule; /* read first: while it stays so, the thread has not run */
	struct thread_stat stat;
	bool in_crowd; /* where most sightings come to nothing */
};

/* How the calling thread came by its CPU. */
struct arrival {
	pid_t tid;
	unsigned int cpu;
	struct schedule schedule; /* its own, just after */
	u64 woken; /* when */
	u64 waited; /* from then until it got the CPU */
	u64 interrupt_time; /* the most that the rest of the interrupt that woke it can have taken */
	u64 woken_by_cpu; /* when, by the CPU's clock; 0 until needed */
	u64 weighed; /* as in its struct cpu_reading, which is read with that */
	struct thread_file *own_schedule_file, *own_switch_file;
	struct thread_file *stat_file, *switch_file; /* for the threads that it looks at */
};

enum whereabouts {
	ELSEWHERE,
	DISPLACED, /* the interrupt that woke us took the CPU from it, and it still waits for that */
	WENT_FIRST, /* it may have run since, and be anywhere in its code or in a call */
};

enum departure {
	LEFT_FOR_US,
	LEFT_FOR_ANOTHER,
	LEFT_TO_SLEEP,
};

/* What is known of a thread. */
struct clues {
	bool ran_then; /* on this CPU, at the interrupt */
	bool hardly_calls;
	bool may_be_in_kernel;
	enum departure departure;
};

/* Of a thread that left the CPU @delay after we were woken, and waits for it. */
enum whereabouts sighting_judge(const struct arrival *arrival, u64 delay, struct clues clues);
/* Reads the thread's stat, and adds to the @clues what its own files tell. */
enum whereabouts sighting_locate(struct sighting *seen, struct arrival *arrival,
				 struct clues clues);

#endif
