// SPDX-License-Identifier: GPL-2.0
#include "profile/flow.h"

#include "profile/edges.h"

struct finder {
	struct flow *flow;
	const struct address_space *space;
	const struct mapping *last;
};

void flow_init(struct flow *flow)
{
	*flow = (struct flow){};
	table_init(&flow->branches, offsetof(struct flow_branch, figures),
		   sizeof(struct flow_branch));
	table_init(&flow->ranges, offsetof(struct flow_range, count), sizeof(struct flow_range));
	table_init(&flow->hits, offsetof(struct flow_hit, count), sizeof(struct flow_hit));
}

void flow_deinit(struct flow *flow)
{
	table_deinit(&flow->branches);
	table_deinit(&flow->ranges);
	table_deinit(&flow->hits);
	vec_free(&flow->stacks);
	vec_free(&flow->mappings);
}

int point_compare(const struct point *a, const struct point *b)
{
	u32 a_id = a->binary ? a->binary->id : UINT32_MAX,
	    b_id = b->binary ? b->binary->id : UINT32_MAX;

	return compare(a_id, b_id) ?: compare(a->offset, b->offset);
}

void branch_figures_add(struct branch_figures *sum, const struct branch_figures *more)
{
	sum->count += more->count;
	sum->judged += more->judged;
	sum->mispredicted += more->mispredicted;
	sum->timed += more->timed;
	sum->cycles += more->cycles;
}

/* What to take from an address to get its point's offset. */
static u64 bias_of(const struct mapping *mapping)
{
	enum binary_kind kind = mapping->binary->kind;

	return kind == BINARY_KERNEL || kind == BINARY_JIT || kind == BINARY_ANON ?
		       0 :
		       mapping->start - mapping->pgoff;
}

static void remember(struct flow *flow, const struct mapping *mapping)
{
	while (flow->mappings.count <= mapping->binary->id)
		vec_push(&flow->mappings, NULL);
	flow->mappings.items[mapping->binary->id] = mapping;
}

static struct point find_point(struct finder *finder, u64 address)
{
	const struct mapping *mapping = finder->last;

	if (unlikely(!mapping || address < mapping->start || address >= mapping->end)) {
		mapping = space_find(finder->space,
				     branch_cpumode(finder->space, PERF_RECORD_MISC_USER, address),
				     address);
		if (!mapping)
			return (struct point){ NULL, address };
		remember(finder->flow, mapping);
		finder->last = mapping;
	}
	return (struct point){ mapping->binary, address - bias_of(mapping) };
}

void flow_locate(const struct flow *flow, struct symbols *symbols, struct point point,
		 struct location *location)
{
	*location = (struct location){ .ip = point.offset, .place.address = point.offset };
	if (!point.binary)
		return;
	location->mapping = flow->mappings.items[point.binary->id];
	location->ip += bias_of(location->mapping);
	symbols_locate(symbols, location->mapping, location->ip, &location->place);
}

static bool wins_lot(const struct flow *flow, u64 lot)
{
	return !(lot & (BIT(flow->halvings) - 1));
}

static void thin_stacks(struct flow *flow)
{
	for (;; flow->halvings++) {
		size_t kept = 0;

		vec_for_each(stack, &flow->stacks) {
			if (wins_lot(flow, stack->lot))
				flow->stacks.items[kept++] = *stack;
		}
		flow->stacks.count = kept;
		if (kept <= FLOW_MAX_STACKS)
			return;
	}
}

static void count_branch(struct flow *flow, struct point from, struct point to, u64 flags)
{
	const struct flow_branch key = { .from = from, .to = to, .class = branch_class(flags) };
	struct flow_branch *branch = table_insert_sized(
		&flow->branches, &key, offsetof(struct flow_branch, figures), NULL);
	u64 wrong = PERF_BRANCH_GET(MISPRED, flags), cycles = PERF_BRANCH_GET(CYCLES, flags);

	branch_figures_add(&branch->figures,
			   &(struct branch_figures){ 1, wrong | PERF_BRANCH_GET(PREDICTED, flags),
						     wrong, !!cycles, cycles });
	flow->by_priv[PERF_BRANCH_GET(PRIV, flags)]++;
}

static void add_range(struct flow *flow, struct flow_range more)
{
	struct flow_range *range =
		table_insert_sized(&flow->ranges, &more, offsetof(struct flow_range, count), NULL);

	range->count += more.count;
}

static void add_hit(struct flow *flow, struct flow_hit more)
{
	((struct flow_hit *)table_insert(&flow->hits, &more.at, NULL))->count += more.count;
}

static void count_stack(struct finder *finder, const struct sample *sample, struct flow_stack *kept)
{
	bool has_ranges = !stack_filter_gap(sample->event);
	struct flow *flow = finder->flow;
	struct point end = {}; /* of the range after this entry; it has a binary if it is known */

	for (size_t i = 0; i < sample->nr_branches; i++) {
		const struct branch *entry = &sample->branches[i];
		struct point from, to;

		if (PERF_BRANCH_GET(SPEC, entry->flags) == PERF_BR_SPEC_WRONG_PATH ||
		    !(entry->from | entry->to)) {
			flow->wrong_path += entry->from || entry->to;
			end.binary = NULL;
			continue;
		}
		to = find_point(finder, entry->to);
		from = find_point(finder, entry->from);
		count_branch(flow, from, to, entry->flags);
		if (has_ranges && end.binary && end.binary == to.binary && to.offset <= end.offset)
			add_range(flow, (struct flow_range){ to, end.offset, 1 });
		end = branch_is_interruption(entry) ? (struct point){} : from;
		if (kept->depth < ARRAY_SIZE(kept->points))
			kept->points[kept->depth++] = from;
	}
}

void flow_visit(struct flow *flow, const struct visit *visit)
{
	struct finder finder = { .flow = flow, .space = visit->task->space };
	const struct sample *sample = &visit->sample;
	struct flow_stack stack;

	stack.lot = hash_mix(hash_mix(0, visit->sequence), 0);
	stack.points[0] = find_point(&finder, sample->ip);
	stack.depth = 1;
	flow->samples++;
	add_hit(flow, (struct flow_hit){ stack.points[0], 1 });
	count_stack(&finder, sample, &stack);
	if (stack.depth == 1)
		return;
	flow->nr_stacks++;
	flow->deepest = max(flow->deepest, sample->nr_branches);
	if (wins_lot(flow, stack.lot))
		vec_push(&flow->stacks, stack);
	if (flow->stacks.count > FLOW_MAX_STACKS)
		thin_stacks(flow);
}

void flow_merge(struct flow *flow, const struct flow *other)
{
	table_for_each(struct flow_branch, more, &other->branches) {
		struct flow_branch *branch = table_insert_sized(
			&flow->branches, more, offsetof(struct flow_branch, figures), NULL);

		branch_figures_add(&branch->figures, &more->figures);
	}
	table_for_each(struct flow_range, range, &other->ranges)
		add_range(flow, *range);
	table_for_each(struct flow_hit, hit, &other->hits)
		add_hit(flow, *hit);
	vec_for_each(mapping, &other->mappings) {
		if (*mapping)
			remember(flow, *mapping);
	}
	vec_for_each(stack, &other->stacks)
		vec_push(&flow->stacks, *stack);
	flow->halvings = max(flow->halvings, other->halvings);
	thin_stacks(flow);

	flow->samples += other->samples;
	flow->nr_stacks += other->nr_stacks;
	flow->wrong_path += other->wrong_path;
	flow->deepest = max(flow->deepest, other->deepest);
	for (size_t priv = 0; priv < ARRAY_SIZE(flow->by_priv); priv++)
		flow->by_priv[priv] += other->by_priv[priv];
}
