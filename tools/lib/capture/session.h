/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the sources for a plan, and runs them as one. */
#ifndef BRPERF_CAPTURE_SESSION_H
#define BRPERF_CAPTURE_SESSION_H

#include "capture/diagnosis.h"
#include "capture/plan.h"

struct session {
	struct plan *plan;
	struct source *software; /* or NULL */
	struct source *pmu; /* or NULL */
	struct sink *sink;
	struct sink samples_only; /* for the software source, where the kernel tells of the tasks */
	u64 software_time; /* of the latest of those samples */
	u64 round_time; /* when the last round ended */
	struct diagnosis refusal; /* why the PMU would not do, if it was asked and would not */
};

/* @plan is complete, and ends up as what is really recorded. On failure nothing is left open. */
int session_open(struct session *session, struct plan *plan, struct error *error);
void session_close(struct session *session);

/* These are as in struct source. Starting also describes the kernel, if it can be sampled. */
int session_start(struct session *session, struct sink *sink, struct error *error);
int session_poll(struct session *session, struct error *error);
int session_stop(struct session *session, struct error *error);

/* After a poll: whether a round, as writer_end_round() has it, ends here. */
bool session_end_round(struct session *session);

#endif
