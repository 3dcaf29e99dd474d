/* SPDX-License-Identifier: GPL-2.0 */
/* A flow's counts, gathered by function and by branch instruction. */
#ifndef BRPERF_PROFILE_FLOW_FUNCTIONS_H
#define BRPERF_PROFILE_FLOW_FUNCTIONS_H

#include "profile/flow.h"
#include "profile/instruction.h"

/* One branch instruction. */
struct branch_site {
	struct point at;
	struct function *function;
	unsigned int class; /* as recorded, or else as decoded */
	struct branch_figures figures;
	const struct flow_branch *targets; /* the hottest first */
	size_t nr_targets;
	/* Of the ranges that hold it, those that it ends and those that run past it. */
	u64 taken, not_taken;
};

/* All code of a binary that has no symbol counts as one function. */
struct function {
	struct point start;
	u64 size; /* 0 without a symbol */
	const char *name, *dso;
	u32 rank; /* in flow_functions.all */
	u64 samples, entries;
	struct branch_figures figures; /* of the branches in it */
	VEC(const struct branch_site *) sites; /* by address */
	VEC(struct flow_range) ranges;
};

struct flow_functions {
	const struct flow *flow;
	struct symbols *symbols;
	VEC(struct function *) all; /* the hottest first */
	VEC(struct branch_site) sites; /* by address */
	struct branch_figures figures;
	u64 by_class[PERF_BRANCH_CLASS_COUNT];

	/* Private. */
	struct table by_start;
	VEC(struct flow_branch) branches;
};

void flow_functions_init(struct flow_functions *functions, const struct flow *flow,
			 struct symbols *symbols);
void flow_functions_deinit(struct flow_functions *functions);

/* @point is one that the flow counted, or a function's start. */
struct function *function_at(struct flow_functions *functions, struct point point);
/* The ordinary branch at @point, or else the interruption there, or NULL. */
const struct branch_site *site_at(const struct flow_functions *functions, struct point point);
/* Of length 0 where the code is not at hand. */
struct instruction instruction_at(const struct flow_functions *functions, struct point point);

#endif
