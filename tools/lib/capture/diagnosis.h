/* SPDX-License-Identifier: GPL-2.0 */
/* Why something cannot be recorded here, and what to do: one wording for `record` and `doctor`. */
#ifndef BRPERF_CAPTURE_DIAGNOSIS_H
#define BRPERF_CAPTURE_DIAGNOSIS_H

#include <linux/perf_event.h>

#include "capture/host.h"

#define NO_FREEZE_CAUSE \
	"this AMD CPU cannot freeze its branch stack, so the interrupt handler overwrites kernel branches"

/* Each is a clause, without capital or full stop. */
struct diagnosis {
	char cause[384];
	char remedy[256];
};

/* For a machine that has no branch hardware to offer. */
void diagnose_no_branch_hardware(const struct host *host, struct diagnosis *diagnosis);

/* For an event that this machine is known to lack, for the reason @missing. */
void diagnose_missing_event(const struct host *host, const char *missing,
			    struct diagnosis *diagnosis);

/* For an event, called @name, that perf_event_open() refused with @errnum. */
void diagnose_refusal(struct host *host, const struct perf_event_attr *attr, const char *name,
		      bool system_wide, int errnum, struct diagnosis *diagnosis);

#endif
