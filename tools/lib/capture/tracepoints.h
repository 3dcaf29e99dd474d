/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints: finding them in tracefs, and describing their records to a reader. */
#ifndef BRPERF_CAPTURE_TRACEPOINTS_H
#define BRPERF_CAPTURE_TRACEPOINTS_H

#include "base/outbuf.h"
#include "capture/event_list.h"

/* Appends those that match "SYSTEM:NAME", with wildcards. Like perf, mounts tracefs if need be. */
int tracepoints_add(struct event_list *list, struct host *host, const char *pattern,
		    struct error *error);

/* Appends the body of FEATURE_TRACING_DATA for the list's tracepoints. */
int tracepoints_describe(const struct event_list *list, struct host *host, struct outbuf *out,
			 struct error *error);

#endif
