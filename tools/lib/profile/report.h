/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The counting behind `perf report`: samples or branches, merged into rows by the sort keys.
 *
 * Create a report, pass each sample to report_visit(), then finish it and read its histograms.
 * The result is the same at any thread count, and borrows from the timeline and the symbols.
 */
#ifndef BRPERF_PROFILE_REPORT_H
#define BRPERF_PROFILE_REPORT_H

#include "profile/call_tree.h"
#include "profile/columns.h"
#include "profile/filter.h"
#include "profile/pipeline.h"

enum grouping {
	GROUP_AS_RECORDED,
	GROUP_ALL, /* all events side by side, unless the recording has groups of its own */
	GROUP_NONE,
};

struct report_options {
	struct columns columns;
	bool branches; /* a row counts branches, not samples */
	bool children; /* each frame of a chain has a row too */
	bool joins_any_stack; /* to its sample, whether it leads there or not */
	struct chain_options chain;
	struct tree_options tree;
	enum grouping grouping;
	unsigned int sort_member; /* the member of a group whose measures order the rows */
	u64 time_quantum;
	float min_percent;
	bool relative; /* percentages are of what passed the filters */
	const char *symbol_part; /* only rows whose symbol holds this; or NULL */
};

/* What a row takes from its samples. A field that no key needs is zero. */
struct row_context {
	const struct event *event;
	const char *comm;
	const struct thread *unnamed; /* whose first name, still to come, is to be @comm */
	const char *trace;
	u64 time;
	s32 tid, cpu;
	u64 filtered_out;
};

struct row_counts {
	u64 samples, period;
	u64 kernel, user; /* parts of @period */
	u64 children;
};

/* Whatever its keys leave open is that of its earliest sample. */
struct row {
	const struct row_context *context;
	const struct site *at; /* for a branch, its target */
	const struct site *from; /* NULL unless it is a branch */
	u64 flags;
	const struct thread *thread;
	struct row_counts *counts; /* for each member of its histogram */
	u32 depth; /* of its longest chain */
	char level; /* the letter in "[k]" and "[.]" */
	bool filtered_out; /* by its symbol */
	bool under_limit;
};

struct member {
	const struct event *event;
	struct tree_weight all; /* of every sample */
	struct tree_weight base; /* of those that percentages refer to */
	struct tree_weight by_callers; /* samples that pass --symbol-filter only through a caller */
};

/* The rows of one event, or of one group of events. */
struct histogram {
	VEC(struct member) members;
	const struct row *rows; /* by their keys */
	size_t nr_rows;
	VEC(const struct row *) shown; /* in order, without those filtered out or under the limit */
	bool forced; /* a group that was not recorded as one */
};

struct report {
	const struct report_options *options;
	const struct recording *recording;
	VEC(struct histogram) histograms; /* also those without samples */
	struct branch_stats branch_stats;
	u64 samples; /* or branches, in all histograms */

	/* Private. */
	const struct filter *filter;
	struct symbols *symbols;
	struct tracepoints *tracepoints; /* for the trace key */
	unsigned int threads;
	struct tally *tallies; /* one for each thread */
	struct arena *arenas; /* likewise */
	struct seat *seats; /* by event */
	struct row *rows;
	struct forest *forest; /* NULL without call trees */
	struct tree_job *tree_jobs; /* by row */
	struct chain_tail *tails;
};

/* The most threads that may visit samples. */
unsigned int report_max_threads(const struct report_options *options);

static inline bool report_reads_stacks(const struct report_options *options)
{
	return options->branches || options->children || options->tree.style != TREE_NONE;
}

/* There are @threads @resolvers. */
struct report *report_create(const struct report_options *options,
			     const struct recording *recording, const struct filter *filter,
			     struct resolver *resolvers, unsigned int threads,
			     const struct warnings *warnings);
void report_destroy(struct report *report);

/* These fit a pipeline. */
int report_visit(void *report, const struct visit *visit);
size_t report_visit_alike(void *report, const struct visit *last, const struct step *steps,
			  size_t count);
void report_finish(struct report *report);

/*
 * The call tree of a row's first member, or NULL if nothing of it is shown. It can be had once,
 * and lasts until @worker, which is below the number of threads, asks for another.
 */
const struct call_tree *report_take_tree(const struct report *report, const struct row *row,
					 unsigned int worker);

/* No more frames than this are in that tree. */
static inline u64 report_tree_bound(const struct report *report, const struct row *row)
{
	return report->forest ? report->tree_jobs[row - report->rows].links : 0;
}

static inline u64 row_measure(const struct row_counts *counts, enum column column)
{
	switch (column) {
	case COLUMN_OVERHEAD_SYS:
		return counts->kernel;
	case COLUMN_OVERHEAD_US:
		return counts->user;
	case COLUMN_CHILDREN:
		return counts->children;
	case COLUMN_SAMPLES:
		return counts->samples;
	default:
		return counts->period;
	}
}

enum prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG
};

/* The value of a key that is part of a branch's flags. */
static inline u64 row_flag(const struct row *row, enum column column)
{
	switch (column) {
	case COLUMN_MISPREDICT:
		if (PERF_BRANCH_GET(PREDICTED, row->flags))
			return PREDICTION_RIGHT;
		return PERF_BRANCH_GET(MISPRED, row->flags) ? PREDICTION_WRONG : PREDICTION_UNKNOWN;
	case COLUMN_IN_TX:
		return PERF_BRANCH_GET(IN_TX, row->flags);
	case COLUMN_ABORT:
		return PERF_BRANCH_GET(ABORT, row->flags);
	case COLUMN_BRANCH_TYPE:
		return branch_class(row->flags);
	case COLUMN_BRANCH_PRIV:
		return PERF_BRANCH_GET(PRIV, row->flags);
	default:
		return PERF_BRANCH_GET(CYCLES, row->flags);
	}
}

/* The period that a row's call tree, and the limit, go by. */
static inline u64 row_weight(const struct report_options *options, const struct row *row)
{
	return options->children ? row->counts->children : row->counts->period;
}

#endif
