/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's records in time order, each with its thread as it was at that moment. */
#ifndef BRPERF_TIMELINE_TIMELINE_H
#define BRPERF_TIMELINE_TIMELINE_H

#include "base/io.h"
#include "perfdata/recording.h"
#include "timeline/paging.h"
#include "timeline/space.h"

/* One life of a tid. Lasts for the run. */
struct thread {
	u32 id; /* dense, in order of first mention */
	s32 tid;

	/* These change during the pass, so read them only after it. */
	s32 pid;
	const char *first_comm; /* NULL if it was never named */
	const char *comm; /* its last name, or ":TID" */
};

/* A thread at one moment. Immutable, and lasts for the run. */
struct task {
	const struct thread *thread;
	const struct address_space *space;
	const char *comm; /* equal names are equal pointers; ":TID" unless @named */
	bool named;
};

struct step {
	struct record record;
	/*
	 * For a sample, its thread. For a side-band record, the thread that it is
	 * about, after the record took effect; else that of its sample id. NULL for a
	 * tool's record.
	 */
	const struct task *task;
	/*
	 * A sample that reads counters becomes one step for each counter that moved,
	 * with the counter's event and its increase. Else NULL and 0.
	 */
	const struct event *counter;
	u64 increase;
};

/* Consecutive steps. Their records stay valid until timeline_release(). */
struct chunk {
	VEC(struct step) steps;
	u64 first_sequence; /* the number of steps before it */
	struct page_chores chores; /* for whoever takes the chunk */
};

struct timeline_options {
	/* Also deliver the kernel's other records, not just samples. */
	bool sideband;
	/* Also deliver tools' records, each when it is read, which is ahead of its time. */
	bool tool_records;
	/* Deliver records in file order. */
	bool unordered;
	/* Deliver a sample that reads counters once, as it is. */
	bool keep_counter_reads;
	/* As in perf script, a thread loses its name at its EXIT record. */
	bool forget_exited;
};

/* Complete once the pass is over. */
struct timeline_totals {
	u64 samples;
	u64 lost_records, lost_chunks; /* sum and number of PERF_RECORD_LOST */
	u64 lost_samples; /* sum of PERF_RECORD_LOST_SAMPLES */
	u64 unknown_ids; /* samples of no known event, which were dropped */
	u64 out_of_order; /* records older than one that was already delivered */
};

/* Recorders report the same loss in both ways. */
static inline u64 timeline_lost(const struct timeline_totals *totals)
{
	return max(totals->lost_records, totals->lost_samples);
}

struct timeline;

struct timeline *timeline_create(struct recording *recording);
void timeline_destroy(struct timeline *timeline);

/*
 * Fills @chunk, which is zeroed or released, with the next steps. At the end it
 * stays empty. After a fault it holds the steps before the fault. One thread at
 * a time may call this and timeline_release().
 */
int timeline_next(struct timeline *timeline, const struct timeline_options *options,
		  struct chunk *chunk, struct error *error);
void timeline_release(struct chunk *chunk);

const struct timeline_totals *timeline_totals(const struct timeline *timeline);
/* The bytes of the recording that have been read, out of recording->total_bytes. */
u64 timeline_progress(const struct timeline *timeline);

/* Every binary that was mapped so far, by id. Not for use during the pass. */
size_t timeline_binary_count(const struct timeline *timeline);
const struct binary *timeline_binary(const struct timeline *timeline, size_t id);

#endif
