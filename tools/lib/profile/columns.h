/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of a report, as --sort and --fields choose them. */
#ifndef BRPERF_PROFILE_COLUMNS_H
#define BRPERF_PROFILE_COLUMNS_H

#include "base/error.h"

enum column {
	/* Measures, which are added up. */
	COLUMN_OVERHEAD,
	COLUMN_OVERHEAD_SYS,
	COLUMN_OVERHEAD_US,
	COLUMN_CHILDREN,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,

	/* Keys, which tell rows apart. */
	COLUMN_PID,
	COLUMN_COMM,
	COLUMN_CPU,
	COLUMN_TIME,
	COLUMN_TRACE,
	COLUMN_DSO,
	COLUMN_SYMBOL,
	COLUMN_SYMBOL_SIZE,
	COLUMN_SYMOFF,
	COLUMN_ADDR,
	COLUMN_SRCLINE,
	COLUMN_SRCFILE,
	COLUMN_IPC,

	/* Keys of a branch. */
	COLUMN_DSO_FROM,
	COLUMN_DSO_TO,
	COLUMN_SYMBOL_FROM,
	COLUMN_SYMBOL_TO,
	COLUMN_ADDR_FROM,
	COLUMN_ADDR_TO,
	COLUMN_SRCLINE_FROM,
	COLUMN_SRCLINE_TO,
	COLUMN_MISPREDICT,
	COLUMN_IN_TX,
	COLUMN_ABORT,
	COLUMN_CYCLES,
	COLUMN_BRANCH_TYPE,
	COLUMN_BRANCH_PRIV,

	NR_COLUMNS,
};

#define COLUMN_BIT(name) BIT(COLUMN_##name)

static inline bool column_is_key(enum column column)
{
	return column >= COLUMN_PID;
}

struct column_list {
	unsigned int count;
	enum column items[NR_COLUMNS];
};

struct columns {
	struct column_list shown; /* left to right */
	struct column_list order; /* the same columns, the most significant first */
	u64 present; /* a bit for each */
	u64 elided; /* those that a filter leaves one value: neither printed nor sorted by */
	bool leads_with_symbol; /* a call tree need not repeat its row's symbol */
	bool has_self; /* the overhead stands beside that of the children */
};

struct column_request {
	const char *sort, *fields; /* as given, or NULL */
	const char *default_sort;
	bool branches; /* rows are branches */
	bool children;
	bool cpu_utilization, samples, period;
};

/* Fails with -ENOTSUP for a key that only perf has, and -ENOENT for an unknown one. */
int columns_parse(struct columns *columns, const struct column_request *request,
		  struct error *error);

#endif
