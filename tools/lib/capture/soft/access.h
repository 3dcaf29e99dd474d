/* SPDX-License-Identifier: GPL-2.0 */
/* Whether, and from where, the software source may trace its target. */
#ifndef BRPERF_CAPTURE_SOFT_ACCESS_H
#define BRPERF_CAPTURE_SOFT_ACCESS_H

#include "capture/host.h"
#include "capture/source.h"

#define TRACER_NAME "perf-tracer"

enum trial {
	TRIAL_NOT_MADE,
	TRIAL_PASSED,
	TRIAL_FAILED,
};

bool may_trace(pid_t tid);
/*
 * Whether the thread would survive a system call that we make it skip. A seccomp filter sees that as
 * call -1. We can try only our own filters, which a descendant has too. That takes a fork, once.
 */
bool may_skip_call(pid_t tid, bool is_descendant, _Atomic enum trial *trial);
/* Fails with cause and remedy. No thread notices the check. */
int access_check(const struct target *target, struct error *error);

/* Whether only an ancestor may attach to what a command starts, as Yama has it on Ubuntu. */
bool access_needs_ancestry(struct host *host);

#endif
