// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

/* Raw branches are folded into their entries before the table outgrows 10 MB, or a count 32 bits. */
#define MAX_RAW_BRANCHES (BIT(18) - BIT(12))
#define MAX_PENDING BIT(31)
#define POSITION_BITS 16

#define CLASS_FLAGS (PERF_BRANCH_MASK(TYPE) | PERF_BRANCH_MASK(NEW_TYPE))

#define ADDRESS_KEYS                                                                         \
	(COLUMN_BIT(SYMOFF) | COLUMN_BIT(ADDR) | COLUMN_BIT(SRCLINE) | COLUMN_BIT(SRCFILE) | \
	 COLUMN_BIT(ADDR_FROM) | COLUMN_BIT(ADDR_TO) | COLUMN_BIT(SRCLINE_FROM) |            \
	 COLUMN_BIT(SRCLINE_TO))
#define SYMBOL_KEYS \
	(COLUMN_BIT(SYMBOL) | COLUMN_BIT(IPC) | COLUMN_BIT(SYMBOL_FROM) | COLUMN_BIT(SYMBOL_TO))

/* Samples of one scope turn equal branches into the same entry. */
struct scope {
	const struct address_space *space;
	u64 context;
};

struct raw_branch {
	struct branch key; /* with its scope's number in the reserved bits */
	u32 entry;
	u32 count;
};

#define NO_ENTRY UINT32_MAX

static u64 flags_of_keys(u64 columns)
{
	static const u64 flags[NR_COLUMNS] = {
		[COLUMN_MISPREDICT] = PERF_BRANCH_MASK(MISPRED) | PERF_BRANCH_MASK(PREDICTED),
		[COLUMN_IN_TX] = PERF_BRANCH_MASK(IN_TX),
		[COLUMN_ABORT] = PERF_BRANCH_MASK(ABORT),
		[COLUMN_CYCLES] = PERF_BRANCH_MASK(CYCLES),
		[COLUMN_BRANCH_TYPE] = CLASS_FLAGS,
		[COLUMN_BRANCH_PRIV] = PERF_BRANCH_MASK(PRIV),
	};
	u64 mask = 0;

	for (; columns; columns &= columns - 1)
		mask |= flags[__builtin_ctzll(columns)];
	return mask;
}

void tally_init(struct tally *tally, const struct report_options *options,
		const struct filter *filter, struct resolver *resolver)
{
	*tally = (struct tally){
		.options = options,
		.filter = filter,
		.resolver = resolver,
		.key_flags = flags_of_keys(options->columns.present),
	};
	table_init(&tally->contexts, sizeof(struct row_context), sizeof(struct row_context));
	sites_init(&tally->sites);
	table_init(&tally->entries, sizeof(struct entry_key), sizeof(struct entry));
	table_init(&tally->stacks, sizeof(struct stack_key), sizeof(struct stack));
	table_init(&tally->scopes, sizeof(struct scope), sizeof(struct scope));
	table_init(&tally->branches, sizeof(struct branch), sizeof(struct raw_branch));
	strset_init(&tally->strings);
	chain_builder_init(&tally->builder, &options->chain, resolver, &tally->sites);
}

void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->contexts);
	table_deinit(&tally->sites);
	table_deinit(&tally->entries);
	table_deinit(&tally->stacks);
	table_deinit(&tally->scopes);
	table_deinit(&tally->branches);
	strset_deinit(&tally->strings);
	arena_deinit(&tally->arena);
	outbuf_deinit(&tally->text);
	chain_builder_deinit(&tally->builder);
}

static u32 add_context(struct tally *tally, const struct visit *visit, bool filtered_out)
{
	const struct report_options *options = tally->options;
	const struct sample *sample = &visit->sample;
	struct row_context context = { .event = sample->event, .filtered_out = filtered_out };
	u64 keys = filtered_out ? 0 : options->columns.present;

	if (keys & COLUMN_BIT(COMM)) {
		context.comm = visit->task->comm;
		context.unnamed = visit->task->named ? NULL : visit->task->thread;
	}
	if (keys & COLUMN_BIT(PID))
		context.tid = visit->task->thread->tid;
	if (keys & COLUMN_BIT(CPU))
		context.cpu = sample->cpu;
	if (keys & COLUMN_BIT(TIME))
		context.time = sample->time - sample->time % options->time_quantum;
	if ((keys & COLUMN_BIT(TRACE)) && sample->event->attr.type == PERF_TYPE_TRACEPOINT) {
		tally->text.length = 0;
		options->describe(options->describe_context, sample, &tally->text);
		context.trace = strset_add(&tally->strings, outbuf_string(&tally->text),
					   tally->text.length);
	}
	return (struct row_context *)table_insert(&tally->contexts, &context, NULL) -
	       (struct row_context *)tally->contexts.entries;
}

static char sample_level(const struct sample *sample)
{
	if (sample->cpumode == PERF_RECORD_MISC_KERNEL)
		return 'k';
	return sample->cpumode == PERF_RECORD_MISC_USER ? '.' : 'H';
}

static u32 add_entry(struct tally *tally, const struct entry_key *key, const struct visit *visit,
		     size_t position, char level)
{
	bool created;
	struct entry *entry = table_insert(&tally->entries, key, &created);

	if (created) {
		entry->first =
			visit->sequence << POSITION_BITS | min(position, BIT(POSITION_BITS) - 1);
		entry->thread = visit->task->thread;
		entry->level = level;
	}
	return entry - (struct entry *)tally->entries.entries;
}

static void count(struct tally *tally, u32 entry, u64 samples, u64 period, char level)
{
	struct row_counts *counts = &((struct entry *)table_at(&tally->entries, entry))->counts;

	counts->samples += samples;
	counts->period += period;
	counts->kernel += level == 'k' ? period : 0;
	counts->user += level == '.' ? period : 0;
}

/* Forgets an address that no key needs, so that a function's branches share their sites. */
static bool add_branch_site(struct tally *tally, const struct address_space *space, u64 ip, u32 *id)
{
	u64 keys = tally->options->columns.present;
	struct location location;
	struct site site;

	resolve_branch(tally->resolver, space, PERF_RECORD_MISC_USER, ip, &location);
	site = site_of(&location, SITE_BRANCH);
	if (!(keys & ADDRESS_KEYS) &&
	    ((site.place.symbol && !site.place.symbol->is_data) || !(keys & SYMBOL_KEYS)))
		site.ip = site.place.address = 0;
	*id = sites_add(&tally->sites, &site);
	return site.place.symbol || !tally->options->chain.hide_unresolved;
}

static __attribute__((noinline)) u32 resolve_raw_branch(struct tally *tally,
							const struct visit *visit, u32 context,
							const struct branch *branch)
{
	struct entry_key key = { .context = context, .flags = branch->flags & tally->key_flags };

	if (!add_branch_site(tally, visit->task->space, branch->from, &key.from) ||
	    !add_branch_site(tally, visit->task->space, branch->to, &key.at))
		return NO_ENTRY;
	return add_entry(tally, &key, visit, branch - visit->sample.branches,
			 sample_level(&visit->sample));
}

/* A scope's context also has the sample's level, above the context's number. */
static void count_branches(struct tally *tally, const struct visit *visit, u32 context)
{
	const struct sample *sample = &visit->sample;
	struct scope scope = { visit->task->space, (u64)sample_level(sample) << 32 | context };
	const struct branch *end = sample->branches + sample->nr_branches;
	u64 mask = tally->key_flags | CLASS_FLAGS, scope_bits;

	if (tally->branches.count > MAX_RAW_BRANCHES || tally->pending > MAX_PENDING)
		tally_flush(tally);
	tally->pending += sample->nr_branches;
	scope_bits = PERF_BRANCH_PREP(RESERVED,
				      (struct scope *)table_insert(&tally->scopes, &scope, NULL) -
					      (struct scope *)tally->scopes.entries);

	for (const struct branch *branch = sample->branches; branch < end; branch++) {
		struct branch key = { branch->from, branch->to,
				      (branch->flags & mask) | scope_bits };
		bool created;
		struct raw_branch *raw = table_insert(&tally->branches, &key, &created);

		if (unlikely(created))
			raw->entry = resolve_raw_branch(tally, visit, context, branch);
		raw->count++;
	}
}

void tally_flush(struct tally *tally)
{
	table_for_each(struct raw_branch, raw, &tally->branches) {
		const struct scope *scope =
			table_at(&tally->scopes, PERF_BRANCH_GET(RESERVED, raw->key.flags));

		if (raw->entry == NO_ENTRY)
			continue;
		count(tally, raw->entry, raw->count, raw->count, (char)(scope->context >> 32));
		branch_stats_add(&tally->branch_stats, &raw->key, raw->count);
	}
	table_clear(&tally->branches);
	table_clear(&tally->scopes);
	tally->pending = 0;
}

/* A frame without a mapping keeps the level of the one before. */
static u32 *add_frame_entries(struct tally *tally, const struct visit *visit, u32 context,
			      const struct chain_count *chain)
{
	u32 *entries = arena_alloc(&tally->arena, chain->length * sizeof(u32));
	char level = sample_level(&visit->sample);

	for (u32 i = 0; i < chain->length; i++) {
		struct entry_key key = { .context = context, .at = chain->links[i].site };
		const struct site *site = sites_at(&tally->sites, key.at);

		if (site->binary)
			level = site_level(site);
		entries[i] = add_entry(tally, &key, visit, i + 1, level);
	}
	return entries;
}

static void count_chain(struct tally *tally, const struct visit *visit, u32 context, u32 entry)
{
	struct chain_builder *builder = &tally->builder;
	struct stack_key key = { .entry = entry };
	struct stack *stack;
	bool created;

	chain_build(builder, visit->task, &visit->sample);
	if (!builder->links.count)
		return;
	key.links = strset_add(&tally->strings, (const char *)builder->links.items,
			       builder->links.count * sizeof(struct chain_link));
	stack = table_insert(&tally->stacks, &key, &created);
	if (created) {
		stack->chain.links = key.links;
		stack->chain.length = builder->links.count;
		stack->chain.first = visit->sequence;
		if (tally->options->children)
			stack->entries = add_frame_entries(tally, visit, context, &stack->chain);
	}
	stack->chain.last = visit->sequence;
	stack->chain.weight.samples++;
	stack->chain.weight.period += visit->sample.period;
}

static void count_sample(struct tally *tally, const struct visit *visit, u32 context,
			 const struct location *location, bool wants_chain)
{
	struct site site = site_of(location, SITE_SAMPLED);
	struct entry_key key = { .context = context, .at = sites_add(&tally->sites, &site) };
	char level = sample_level(&visit->sample);
	u32 entry = add_entry(tally, &key, visit, 0, level);

	count(tally, entry, 1, visit->sample.period, level);
	if (wants_chain)
		count_chain(tally, visit, context, entry);
}

static bool is_guest(const struct sample *sample)
{
	return sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	       sample->cpumode == PERF_RECORD_MISC_GUEST_USER;
}

/* Samples of other times and CPUs do not exist. Those that other filters reject stay in totals. */
void tally_sample(struct tally *tally, const struct visit *visit)
{
	const struct report_options *options = tally->options;
	const struct sample *sample = &visit->sample;
	const struct filter *filter = tally->filter;
	struct location location = {};
	bool passes;
	u32 context;

	if (!filter_passes_time(filter, sample->time) || !filter_passes_cpu(filter, sample->cpu))
		return;
	if (!options->branches || options->chain.hide_unresolved || filter_needs_location(filter))
		resolve(tally->resolver, visit->task->space, sample->cpumode, sample->ip,
			&location);
	if (options->chain.hide_unresolved && !location.place.symbol)
		return;
	passes = !is_guest(sample) && filter_passes_task(filter, visit->task, sample->pid) &&
		 filter_passes_location(filter, &location);

	context = add_context(tally, visit, !passes);
	if (!options->branches)
		count_sample(tally, visit, context, &location,
			     passes && (options->children || options->tree.style != TREE_NONE));
	else if (sample->nr_branches)
		count_branches(tally, visit, context);
}
