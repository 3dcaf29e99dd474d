/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stream from the tracer to the recorder: a greeting, records, and a farewell. The tracer
 * never waits for the recorder to read. The recorder closes its direction to ask for the end.
 */
#ifndef BRPERF_CAPTURE_SOFT_CHANNEL_H
#define BRPERF_CAPTURE_SOFT_CHANNEL_H

#include "base/outbuf.h"
#include "capture/soft/sampler.h"

/* The type of a greeting or farewell. No record has it. */
#define REPORT_TYPE 0

struct tracer_report {
	struct perf_event_header header;
	int err;
	bool lingers; /* to see a system call to its end, which may take any time */
	u64 foreign_programs;
	struct stack_counts counts;
	struct error error;
};

struct channel {
	struct sink sink;
	int fd;
	struct outbuf pending;
	u64 due; /* when it is next sent */
};

void channel_init(struct channel *channel, int fd);

/* Whether so much is unread that samples should be left out. */
bool channel_is_clogged(const struct channel *channel);
/* Sends what the recorder will take, if it is time for that. */
void channel_send(struct channel *channel, u64 now);
/* Sends all that is pending and then @report, however long that takes. */
void channel_report(struct channel *channel, struct tracer_report *report);

#endif
