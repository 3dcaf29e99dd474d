/* SPDX-License-Identifier: GPL-2.0 */
/* pprof's profile.proto, compressed with gzip. */
#ifndef BRPERF_VIEWS_PPROF_H
#define BRPERF_VIEWS_PPROF_H

#include "profile/call_stacks.h"

/* @is_clock: the event's periods are nanoseconds of CPU time. */
void print_pprof(struct outbuf *out, const struct call_stacks *stacks, const char *event,
		 bool is_clock);

#endif
