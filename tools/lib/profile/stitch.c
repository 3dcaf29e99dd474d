// SPDX-License-Identifier: GPL-2.0
#include "profile/stitch.h"

/* Recursion can look like a stack that deepens with every sample. */
#define MAX_STITCHED 4096UL

struct stitched_stack {
	const struct thread *thread;
	VEC(struct branch) calls; /* innermost first */
	u64 recorded; /* how many of them came from the ring */
	u64 top; /* the register of the innermost */
};

void stitcher_init(struct stitcher *stitcher, unsigned int depth)
{
	stitcher->depth = depth;
	table_init(&stitcher->stacks, sizeof(void *), sizeof(struct stitched_stack));
}

void stitcher_deinit(struct stitcher *stitcher)
{
	table_for_each(struct stitched_stack, stack, &stitcher->stacks)
		vec_free(&stack->calls);
	table_deinit(&stitcher->stacks);
}

/*
 * Where the register of @sample's outermost call held the same call last time, its callers are
 * taken to be the same too. Returns the place of the first in @last, or else @last's length.
 */
static size_t first_caller(const struct stitched_stack *last, const struct sample *sample,
			   u64 depth)
{
	u64 base = sample->hw_idx + 1 + depth - sample->nr_branches;
	u64 at = last->top - base + (last->top > base ? 0 : depth);

	if (!sample->nr_branches || at >= last->recorded ||
	    memcmp(&last->calls.items[at], &sample->branches[sample->nr_branches - 1],
		   sizeof(struct branch)) != 0)
		return last->calls.count;
	return at + 1;
}

void stitch_calls(struct stitcher *stitcher, const struct thread *thread, struct sample *sample)
{
	struct stitched_stack *stack = table_insert_sized(&stitcher->stacks, &thread, 8, NULL);
	size_t first = first_caller(stack, sample, stitcher->depth), own = sample->nr_branches;
	size_t kept = min(stack->calls.count - first, MAX_STITCHED);

	vec_reserve(&stack->calls, own + 1);
	memmove(stack->calls.items + own, stack->calls.items + first, kept * sizeof(struct branch));
	memcpy(stack->calls.items, sample->branches, own * sizeof(struct branch));
	stack->calls.count = own + kept;
	stack->recorded = own;
	stack->top = sample->hw_idx;

	sample->branches = stack->calls.items;
	sample->nr_branches = stack->calls.count;
}
