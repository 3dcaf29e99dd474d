/* SPDX-License-Identifier: GPL-2.0 */
/* How many records of each type a recording has, and how many samples of each event. */
#ifndef BRPERF_VIEWS_RECORD_COUNTS_H
#define BRPERF_VIEWS_RECORD_COUNTS_H

#include "base/outbuf.h"
#include "perfdata/recording.h"

/* Types from here on are counted together. */
#define RECORD_TYPES_COUNTED 128

struct event_counts {
	u64 samples, lost, dropped;
};

struct record_counts {
	u64 by_type[RECORD_TYPES_COUNTED + 1];
	struct event_counts *by_event; /* by index */
};

/* The text of --stats. */
void record_counts_print(struct outbuf *out, const struct recording *recording,
			 const struct record_counts *counts);

#endif
