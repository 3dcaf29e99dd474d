/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Control flow across all binaries at once, for people to look at: every branch with its
 * class and figures, the ranges between them, and a fair share of the stacks themselves.
 */
#ifndef BRPERF_PROFILE_FLOW_H
#define BRPERF_PROFILE_FLOW_H

#include "profile/pipeline.h"
#include "profile/resolver.h"

#define FLOW_MAX_STACKS 32768
#define FLOW_STACK_DEPTH 32

/* A place in the code, wherever it was loaded. */
struct point {
	const struct binary *binary; /* NULL if it is in no mapping */
	u64 offset; /* in the file; the address itself where there is no file */
};

struct branch_figures {
	u64 count;
	u64 judged, mispredicted; /* those whose prediction was recorded, and was wrong */
	u64 timed, cycles; /* those with a cycle count, and its sum */
};

struct flow_branch {
	struct point from, to;
	u64 class;
	struct branch_figures figures;
};

/* Code that ran from @start up to a branch at @end, in the same binary. */
struct flow_range {
	struct point start;
	u64 end;
	u64 count;
};

struct flow_hit {
	struct point at;
	u64 count;
};

/* A sample's ip, then the sources of its branches, youngest first. */
struct flow_stack {
	u64 lot;
	u32 depth;
	struct point points[1 + FLOW_STACK_DEPTH];
};

struct flow {
	struct table branches, ranges, hits;
	VEC(struct flow_stack) stacks; /* drawn by lot, so the same at any thread count */
	unsigned int halvings; /* one stack in 2^@halvings is kept */
	u64 samples, nr_stacks, deepest, wrong_path;
	u64 by_priv[PERF_BRANCH_MAX(PRIV) + 1];
	VEC(const struct mapping *) mappings; /* any one of each binary, by id */
} __attribute__((aligned(CACHE_LINE)));

void flow_init(struct flow *flow);
void flow_deinit(struct flow *flow);
void flow_visit(struct flow *flow, const struct visit *visit);
/* Adds another worker's counts. */
void flow_merge(struct flow *flow, const struct flow *other);

void flow_locate(const struct flow *flow, struct symbols *symbols, struct point point,
		 struct location *location);
int point_compare(const struct point *a, const struct point *b);
void branch_figures_add(struct branch_figures *sum, const struct branch_figures *more);

#endif
