/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of numbers, parsed from perf's syntax for ids, CPUs and times. */
#ifndef BRPERF_PROFILE_SPANS_H
#define BRPERF_PROFILE_SPANS_H

#include "perfdata/recording.h"

struct span {
	u64 first, last;
};

typedef VEC(struct span) span_vec;

bool spans_contain(const span_vec *spans, u64 value);

/* "1,4-6". */
int spans_parse_numbers(span_vec *spans, const char *list, struct error *error);

/* "START,STOP ..." in seconds, either of which may be left out; or "10%/2,30%-40%". */
int spans_parse_times(span_vec *spans, const char *list, const struct recording *recording,
		      struct error *error);

#endif
