/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns one stop of a thread into samples.
 *
 * Most of what a stop costs is in getting started: stopping the thread, fetching its pages,
 * warming our caches. At high rates, one run therefore gives a few stacks, end to end, and
 * stops are that many periods apart.
 */
#ifndef BRPERF_CAPTURE_SOFT_SAMPLER_H
#define BRPERF_CAPTURE_SOFT_SAMPLER_H

#include "capture/soft/runner.h"
#include "capture/soft/tasks.h"

#define STACKS_A_STOP_MAX 8
#define CALLCHAIN_MAX 1024
#define STACK_COPY_MAX (64 * KIB)

struct stack_counts {
	u64 stacks;
	u64 cut_short[RUN_END_COUNT];
};

/* A sample that waits for its run to be confirmed. */
struct draft_sample {
	struct user_sample sample;
	enum run_end end;
	u64 entries[TRAIL_DEPTH_MAX][3];
	u64 regs[64];
	u64 callchain[CALLCHAIN_MAX];
	u8 stack[STACK_COPY_MAX];
};

struct sampler {
	const struct emitter *emitter;
	struct runner *runner;
	u32 classes;
	u32 depth;
	u32 stacks_a_stop;
	u64 tick; /* the CPU time between stops; sampler_finish() may lengthen it */
	u64 stops;
	struct stack_counts counts;
	struct trail trail;
	u32 nr_drafts; /* of this run; only the last @stacks_a_stop are kept */
	struct draft_sample drafts[STACKS_A_STOP_MAX];
};

/* Fails for a filter that no stack of ours could ever match. */
int sampler_check_filter(const struct perf_event_attr *attr, struct error *error);

int sampler_init(struct sampler *sampler, const struct emitter *emitter, struct error *error);

/* These two, in this order, do only what needs the thread to stand still. */
void sampler_prepare(struct sampler *sampler, struct task *task);
void sampler_run_ahead(struct sampler *sampler, const struct user_regs_struct *regs, u64 random);
/* The rest. Returns false, and emits nothing, if the run proves to have rested on stale code. */
bool sampler_finish(struct sampler *sampler, struct task *task);

#endif
