// SPDX-License-Identifier: GPL-2.0
#include "profile/flow_graph.h"

/* Without the code, a target this close behind a branch is taken for the next instruction. */
#define USUAL_BRANCH_LENGTH 6

/* A place where the count may change. */
struct cut {
	u64 at;
	u64 starting, ending; /* the ranges that start here, and that end just before */
	bool after_jump, after_call;
	bool is_target; /* of a jump within the function */
};

typedef VEC(struct cut) cut_vec;

static int by_place(const void *left, const void *right)
{
	return compare(((const struct cut *)left)->at, ((const struct cut *)right)->at);
}

static void collect_cuts(cut_vec *cuts, const struct flow_functions *functions,
			 const struct function *function)
{
	vec_for_each(range, &function->ranges)
		vec_push(cuts, (struct cut){ .at = range->start.offset, .starting = range->count });
	vec_for_each(item, &function->sites) {
		const struct branch_site *site = *item;
		bool is_call = class_is_call(site->class);

		if (!class_is_ordinary(site->class))
			continue;
		vec_push(cuts,
			 (struct cut){ .at = site->at.offset +
					     (instruction_at(functions, site->at).length ?: 1),
				       .ending = site->taken,
				       .after_jump = !is_call,
				       .after_call = is_call });
		for (size_t i = 0;
		     i < site->nr_targets && !is_call && site->class != PERF_BRANCH_CLASS_RET;
		     i++) {
			struct point to = site->targets[i].to;

			if (to.binary == function->start.binary &&
			    to.offset - function->start.offset < function->size)
				vec_push(cuts, (struct cut){ .at = to.offset, .is_target = true });
		}
	}
	vec_sort(cuts, by_place);
}

/* Joins the cuts that stand for one place, and returns how many are left. */
static size_t join_cuts(cut_vec *cuts, bool has_code)
{
	size_t count = 0;

	vec_for_each(cut, cuts) {
		struct cut *last = count ? &cuts->items[count - 1] : NULL;
		bool ends_branch = last && (last->after_jump || last->after_call) &&
				   !last->starting && !last->is_target;

		if (!last || (cut->at != last->at &&
			      (has_code || !ends_branch || cut->after_jump || cut->after_call ||
			       cut->at - last->at >= USUAL_BRANCH_LENGTH))) {
			cuts->items[count++] = *cut;
			continue;
		}
		last->at = cut->at;
		last->starting += cut->starting;
		last->ending += cut->ending;
		last->after_jump |= cut->after_jump;
		last->after_call |= cut->after_call;
		last->is_target |= cut->is_target;
	}
	return count;
}

static void assign_sites(block_vec *blocks, const struct function *function)
{
	size_t next = 0;

	vec_for_each(block, blocks) {
		while (next < function->sites.count &&
		       function->sites.items[next]->at.offset < block->start)
			next++;
		block->first_site = next;
		while (next < function->sites.count &&
		       function->sites.items[next]->at.offset <= block->last)
			next++;
		block->nr_sites = next - block->first_site;
	}
}

void flow_graph_blocks(block_vec *blocks, const struct flow_functions *functions,
		       const struct function *function)
{
	struct graph_block *open = NULL;
	cut_vec cuts = {};
	u64 running = 0;

	blocks->count = 0;
	collect_cuts(&cuts, functions, function);
	cuts.count = join_cuts(&cuts, instruction_at(functions, function->start).length);
	vec_for_each(cut, &cuts) {
		running -= min(cut->ending, running);
		if (open) {
			open->last = cut->at - 1;
			open->falls_through = running;
		}
		running += cut->starting;
		if (open && (cut->after_jump || cut->is_target || !running)) {
			/* What returns from a call goes on from there. */
			if (cut->after_call)
				open->falls_through = min(open->count, running);
			open = NULL;
		}
		if (!open && running) {
			open = vec_add(blocks);
			open->start = open->last = cut->at;
		}
		if (open)
			open->count = max(open->count, running);
	}
	vec_free(&cuts);
	assign_sites(blocks, function);
}
