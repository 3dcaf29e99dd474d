// SPDX-License-Identifier: GPL-2.0
#include "profile/flow_functions.h"

#include "symbols/elf_file.h"

#define NO_SYMBOL UINT64_MAX

struct known_function {
	struct point start;
	struct function *function;
};

struct function *function_at(struct flow_functions *functions, struct point point)
{
	struct point start = { point.binary, NO_SYMBOL };
	struct known_function *known;
	const struct symbol *symbol;
	struct location location;

	known = table_find(&functions->by_start, &point);
	if (known)
		return known->function;
	flow_locate(functions->flow, functions->symbols, point, &location);
	symbol = location.place.symbol;
	if (symbol)
		start.offset = point.offset - (location.place.address - symbol->start);
	known = table_insert(&functions->by_start, &start, NULL);
	if (!known->function) {
		known->function = xnew(struct function);
		known->function->start = start;
		known->function->size = symbol ? symbol->end - symbol->start : 0;
		known->function->name = symbol ? symbol->name : "[unknown]";
		known->function->dso = point.binary ? point.binary->name : "[unknown]";
		vec_push(&functions->all, known->function);
	}
	return known->function;
}

struct instruction instruction_at(const struct flow_functions *functions, struct point point)
{
	const struct elf_file *file;

	if (!point.binary ||
	    (point.binary->kind != BINARY_FILE && point.binary->kind != BINARY_VDSO))
		return (struct instruction){};
	file = symbols_file(functions->symbols, functions->flow->mappings.items[point.binary->id]);
	if (!file || !elf_file_has_code(file) || point.offset >= file->size)
		return (struct instruction){};
	return instruction_decode(file->header.e_machine, file->bytes + point.offset,
				  file->size - point.offset);
}

/* Sites at one address are ordered by class, so the first is the ordinary branch if there is one. */
static size_t first_site_from(const struct flow_functions *functions, struct point point)
{
	size_t low = 0, high = functions->sites.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (point_compare(&functions->sites.items[middle].at, &point) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct branch_site *site_at(const struct flow_functions *functions, struct point point)
{
	size_t index = first_site_from(functions, point);

	if (index == functions->sites.count ||
	    point_compare(&functions->sites.items[index].at, &point))
		return NULL;
	return &functions->sites.items[index];
}

static int by_site_then_heat(const void *left, const void *right)
{
	const struct flow_branch *a = left, *b = right;

	return point_compare(&a->from, &b->from)		   ?:
		       compare(a->class, b->class)		   ?:
		       compare(b->figures.count, a->figures.count) ?:
								     point_compare(&a->to, &b->to);
}

static void gather_sites(struct flow_functions *functions)
{
	struct branch_site *site = NULL;

	table_for_each(struct flow_branch, branch, &functions->flow->branches)
		vec_push(&functions->branches, *branch);
	vec_sort(&functions->branches, by_site_then_heat);
	vec_for_each(branch, &functions->branches) {
		struct function *target = function_at(functions, branch->to);

		if (!site || point_compare(&site->at, &branch->from) ||
		    site->targets->class != branch->class) {
			site = vec_add(&functions->sites);
			site->at = branch->from;
			site->function = function_at(functions, branch->from);
			site->class =
				branch->class ?: instruction_at(functions, branch->from).class;
			site->targets = branch;
		}
		site->nr_targets++;
		branch_figures_add(&site->figures, &branch->figures);
		if (branch->to.offset == target->start.offset &&
		    (target != site->function || class_is_call(site->class)))
			target->entries += branch->figures.count;
	}
	vec_for_each(each, &functions->sites) {
		vec_push(&each->function->sites, each);
		branch_figures_add(&each->function->figures, &each->figures);
		branch_figures_add(&functions->figures, &each->figures);
		functions->by_class[each->class] += each->figures.count;
	}
}

/* Each range first marks where its count starts and stops, and then one sweep sums them. */
static void gather_ranges(struct flow_functions *functions)
{
	struct branch_site *sites = functions->sites.items;
	u64 passing = 0;

	table_for_each(struct flow_range, range, &functions->flow->ranges) {
		struct point end = { range->start.binary, range->end };
		struct function *function = function_at(functions, range->start);
		size_t last = first_site_from(functions, end);

		/* Code seldom runs on into another function; far more often a branch was lost. */
		if (sites[last].function != function)
			continue;
		vec_push(&function->ranges, *range);
		sites[first_site_from(functions, range->start)].not_taken += range->count;
		sites[last].not_taken -= range->count;
		sites[last].taken += range->count;
	}
	vec_for_each(site, &functions->sites)
		site->not_taken = passing += site->not_taken;
}

static int hottest_first(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left,
			      *b = *(struct function *const *)right;

	return compare(b->samples, a->samples)			   ?:
		       compare(b->figures.count, a->figures.count) ?:
		       point_compare(&a->start, &b->start);
}

void flow_functions_init(struct flow_functions *functions, const struct flow *flow,
			 struct symbols *symbols)
{
	*functions = (struct flow_functions){ .flow = flow, .symbols = symbols };
	table_init(&functions->by_start, sizeof(struct point), sizeof(struct known_function));
	table_for_each(struct flow_hit, hit, &flow->hits)
		function_at(functions, hit->at)->samples += hit->count;
	gather_sites(functions);
	gather_ranges(functions);
	vec_sort(&functions->all, hottest_first);
	for (size_t rank = 0; rank < functions->all.count; rank++)
		functions->all.items[rank]->rank = rank;
}

void flow_functions_deinit(struct flow_functions *functions)
{
	vec_for_each(function, &functions->all) {
		vec_free(&(*function)->sites);
		vec_free(&(*function)->ranges);
		free(*function);
	}
	vec_free(&functions->all);
	vec_free(&functions->sites);
	vec_free(&functions->branches);
	table_deinit(&functions->by_start);
}
