/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Edges and ranges, counted for each binary over any number of recordings.
 *
 * An edge is a taken branch. A range is the code that ran between two of them: from one's target
 * to the next one's source, both included. Places are offsets that do not depend on where a binary
 * was loaded: in the file, from the start of a module, or from the kernel's reference symbol.
 */
#ifndef BRPERF_PROFILE_EDGES_H
#define BRPERF_PROFILE_EDGES_H

#include "base/strset.h"
#include "profile/pipeline.h"

/* The place of whatever is not in the binary. */
#define OUTSIDE UINT64_MAX

struct edge_count {
	u64 from, to;
	u64 count, mispredicted;
};

struct range_count {
	u64 start, end; /* @end is OUTSIDE in a range that cannot have run */
	u64 entered_from;
	u64 count;
};

struct ip_count {
	u64 at;
	u64 count;
};

struct binary_counts {
	struct binary binary; /* a copy, with an id among the counted binaries */
	u64 samples;
	u64 branches; /* edges with an end in it */
	struct table edges, ranges, ips;
};

/* The counts after @entries are of entries too. */
struct stack_totals {
	u64 samples, unmapped_samples;
	u64 stacks; /* samples with at least one entry */
	u64 deepest;
	u64 entries;
	u64 wrong_path;
	u64 interruptions; /* interrupts, faults, system calls, aborts, and the returns from them */
	u64 incomplete; /* an address is withheld */
	u64 unmapped; /* an address is in no mapping */
};

typedef VEC(const char *) name_vec;

struct edge_counts {
	VEC(struct binary_counts *)
	binaries; /* those with samples or branches, the busiest first */
	struct stack_totals totals;
	u64 lost; /* samples */
	/* The names of events, each once. */
	name_vec hardware_events, software_events, gapped_events;
	/* What the first gapped event's filter leaves out, or NULL. */
	const char *gap;

	/* Private. */
	struct strset names;
	struct table by_identity;
};

/* What the event's filter leaves out; NULL if its stacks hold every taken branch. */
const char *stack_filter_gap(const struct event *event);

void edge_counts_init(struct edge_counts *counts);
void edge_counts_deinit(struct edge_counts *counts);

/* Counts one pass. Stacks whose filter leaves gaps are left out, since they hold no ranges. */
struct edge_counter;

struct edge_counter *edge_counter_create(unsigned int threads);
void edge_counter_destroy(struct edge_counter *counter);
/* For each sample of the pass, but for a guest's: its addresses mean nothing in the host's. */
void edge_counter_visit(struct edge_counter *counter, const struct visit *visit);
/* Once the pass is over. @counts then needs nothing of the recording. */
void edge_counts_add(struct edge_counts *counts, const struct edge_counter *counter,
		     const struct recording *recording, const struct timeline *timeline);

#endif
