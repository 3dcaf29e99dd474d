/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a function's control-flow graph that was seen to run. */
#ifndef BRPERF_PROFILE_FLOW_GRAPH_H
#define BRPERF_PROFILE_FLOW_GRAPH_H

#include "profile/flow_functions.h"

/* A call does not end a block. Offsets are those of points. */
struct graph_block {
	u64 start, last; /* @last is within its last instruction */
	u64 count;
	u64 falls_through; /* how often it ran on into the next block */
	size_t first_site, nr_sites; /* in the function's */
};

/* By address. */
typedef VEC(struct graph_block) block_vec;

void flow_graph_blocks(block_vec *blocks, const struct flow_functions *functions,
		       const struct function *function);

#endif
