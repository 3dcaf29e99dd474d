/* SPDX-License-Identifier: GPL-2.0 */
/* Turns one stop of a thread into a sample. */
#ifndef BRPERF_CAPTURE_SOFT_SAMPLER_H
#define BRPERF_CAPTURE_SOFT_SAMPLER_H

#include "capture/soft/runner.h"
#include "capture/soft/tasks.h"

#define CALLCHAIN_MAX 1024
#define STACK_COPY_MAX (64 * KIB)

struct stack_counts {
	u64 stacks;
	u64 cut_short[RUN_END_COUNT];
};

struct sampler {
	const struct emitter *emitter;
	struct runner *runner;
	u32 classes;
	u32 depth;
	struct stack_counts counts;

	/* The sample that is being taken. */
	enum run_end end;
	struct trail trail;
	struct user_sample sample;
	u64 callchain[CALLCHAIN_MAX];
	u64 regs[64];
	u8 stack[STACK_COPY_MAX];
};

/* Fails for a filter that no stack of ours could ever match. */
int sampler_check_filter(const struct perf_event_attr *attr, struct error *error);

int sampler_init(struct sampler *sampler, const struct emitter *emitter, struct error *error);

/* Only what needs the thread to stand still. */
void sampler_run_ahead(struct sampler *sampler, struct task *task,
		       const struct user_regs_struct *regs, u64 random);
/* The rest. Returns false, and emits no sample, if the run proves to have rested on stale code. */
bool sampler_finish(struct sampler *sampler, struct task *task);

#endif
