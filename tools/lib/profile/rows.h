/* SPDX-License-Identifier: GPL-2.0 */
/* Merging the threads' tallies into a report's rows. */
#ifndef BRPERF_PROFILE_ROWS_H
#define BRPERF_PROFILE_ROWS_H

#include "profile/row_order.h"
#include "profile/tally.h"

/* Where an event's counts go. */
struct seat {
	u32 histogram, member;
};

struct rows {
	struct row *items; /* by histogram, then by keys; not freed by rows_deinit() */
	size_t count;
	struct row_order order;

	/* Private. */
	struct report *report;
	struct renumbering *tallies;
};

static inline struct histogram *histogram_of(const struct report *report, const struct row *row)
{
	return &report->histograms.items[report->seats[row->context->event->index].histogram];
}

/* The first tally takes in the others' sites and contexts, which the rows point to. */
void rows_init(struct rows *rows, struct report *report);
void rows_deinit(struct rows *rows);

/* Needs the members' bases, and to know which rows are under the limit. */
void rows_grow_trees(struct rows *rows);

#endif
