/* SPDX-License-Identifier: GPL-2.0 */
/* Which rows are the same, and which comes first. Names are compared once, to give them ranks. */
#ifndef BRPERF_PROFILE_ROW_ORDER_H
#define BRPERF_PROFILE_ROW_ORDER_H

#include "profile/report.h"

/* perf compares keys in three ways, one after the other, and each settles the ties of the next. */
enum stage {
	STAGE_COUNT, /* source lines go by their addresses */
	STAGE_MERGE, /* source lines go by their text */
	STAGE_SHOW, /* measures matter, and symbols go by name */
	NR_STAGES,
};

struct ranking;
struct term;

struct row_order {
	const struct report_options *options;
	struct site *sites;
	const struct row_context *contexts;
	size_t nr_sites, nr_contexts;
	VEC(u32) used_sites; /* those of rows, as opposed to mere frames */

	/* Private. */
	VEC(struct ranking) rankings;
	VEC(struct term) terms;
};

void row_order_deinit(struct row_order *order);

/* Whether STAGE_MERGE can join rows that STAGE_COUNT keeps apart. */
bool row_order_merges(const struct columns *columns);

/* Sets what the following calls go by. STAGE_SHOW needs the number of members. */
void row_order_choose(struct row_order *order, enum stage stage, size_t nr_members);
/* Returns the indexes of @rows in order, ties as they were, for the caller to free. */
u32 *row_order_sort(struct row_order *order, const struct row *rows, size_t count);
bool row_order_equal(const struct row_order *order, const struct row *a, const struct row *b);

#endif
