// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#include "perfdata/software_source.h"
#include "profile/stack_end.h"
#include "profile/trace_text.h"

#define ADDRESS_KEYS                                                                         \
	(COLUMN_BIT(SYMOFF) | COLUMN_BIT(ADDR) | COLUMN_BIT(SRCLINE) | COLUMN_BIT(SRCFILE) | \
	 COLUMN_BIT(ADDR_FROM) | COLUMN_BIT(ADDR_TO) | COLUMN_BIT(SRCLINE_FROM) |            \
	 COLUMN_BIT(SRCLINE_TO))
#define SAMPLE_KEYS (COLUMN_BIT(CPU) | COLUMN_BIT(TIME) | COLUMN_BIT(TRACE))
#define SYMBOL_KEYS \
	(COLUMN_BIT(SYMBOL) | COLUMN_BIT(IPC) | COLUMN_BIT(SYMBOL_FROM) | COLUMN_BIT(SYMBOL_TO))

/* Spares resolving an address that was sampled before. */
struct known_sample {
	struct sampled_key key;
	u64 entry;
};

/* What points_are_joined() has said. */
struct known_run {
	struct {
		u64 start, end;
		const struct address_space *space;
	} key;
	u64 is_joined;
};

void tally_init(struct tally *tally, const struct report *report, struct resolver *resolver)
{
	const struct report_options *options = report->options;

	*tally = (struct tally){ .options = options, .report = report, .resolver = resolver };
	table_init(&tally->contexts, sizeof(struct row_context), sizeof(struct row_context));
	sites_init(&tally->sites);
	table_init(&tally->entries, sizeof(struct entry_key), sizeof(struct entry));
	table_init(&tally->stacks, sizeof(struct stack_key), sizeof(struct stack));
	branch_tally_init(&tally->branches, options->columns.present);
	strset_init(&tally->strings);
	cache_init(&tally->runs, sizeof(struct known_run), 2 * MIB);
	cache_init(&tally->sampled, sizeof(struct known_sample), 2 * MIB);
	chain_builder_init(&tally->builder, &options->chain, resolver, &tally->sites);
}

void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->contexts);
	table_deinit(&tally->sites);
	table_deinit(&tally->entries);
	free(tally->context_ids);
	free(tally->site_ids);
	table_deinit(&tally->stacks);
	branch_tally_deinit(&tally->branches);
	strset_deinit(&tally->strings);
	cache_deinit(&tally->runs);
	cache_deinit(&tally->sampled);
	arena_deinit(&tally->arena);
	outbuf_deinit(&tally->text);
	chain_builder_deinit(&tally->builder);
}

static __attribute__((noinline)) u32 add_context(struct tally *tally, const struct visit *visit,
						 bool filtered_out)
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
		trace_text_put(&tally->text, tally->report->tracepoints, tally->report->recording,
			       tally->resolver, visit);
		context.trace = strset_add(&tally->strings, outbuf_string(&tally->text),
					   tally->text.length);
	}
	tally->last_task = filtered_out || (keys & SAMPLE_KEYS) ? NULL : visit->task;
	tally->last_event = sample->event;
	return table_id_again(&tally->contexts, &context, &tally->last_context);
}

static u32 find_context(struct tally *tally, const struct visit *visit, bool filtered_out)
{
	if (visit->task == tally->last_task && visit->sample.event == tally->last_event &&
	    !filtered_out)
		return tally->last_context;
	return add_context(tally, visit, filtered_out);
}

u32 tally_row_site(struct tally *tally, const struct location *location, enum site_role role)
{
	u64 keys = tally->options->columns.present;
	struct site site = site_of(location, role);

	if (!(keys & ADDRESS_KEYS) &&
	    ((site.place.symbol && !site.place.symbol->is_data) || !(keys & SYMBOL_KEYS)))
		site.ip = site.place.address = 0;
	return table_index_again(&tally->sites, &site, SITE_KEY_SIZE, sizeof(site),
				 &tally->last_site);
}

static u32 find_entry(struct tally *tally, const struct entry_key *key, u64 first,
		      const struct thread *thread, char level)
{
	bool created;
	struct entry *entry = table_insert(&tally->entries, key, &created);

	if (created) {
		entry->first = first;
		entry->thread = thread;
		entry->level = level;
	}
	return entry - tally_entry(tally, 0);
}

/* A frame without a mapping keeps the level of the one before. */
static u32 *add_frame_entries(struct tally *tally, const struct visit *visit, u32 context,
			      const struct chain_count *chain)
{
	u32 *entries = arena_alloc(&tally->arena, chain->length * sizeof(u32));
	char level = sample_level(&visit->sample);

	for (u32 i = 0; i < chain->length; i++) {
		struct entry_key key = { context, chain->links[i].site };
		struct site site = *sites_at(&tally->sites, key.site);
		u64 bias = chain_bias(chain, i);

		if (site.binary)
			level = site_level(&site);
		site.ip += bias;
		if (bias)
			key.site = sites_add(&tally->sites, &site);
		entries[i] = find_entry(tally, &key, place_in_recording(visit->sequence, i + 1),
					visit->task->thread, level);
	}
	return entries;
}

static void count_chain(struct tally *tally, const struct visit *visit, u32 context, u32 entry)
{
	struct chain_builder *builder = &tally->builder;
	size_t size = chain_build(builder, visit->task, &visit->sample);
	struct stack_key key = { .entry = entry };
	struct stack *stack;
	bool created;

	if (!size)
		return;
	key.links = strset_add(&tally->strings, (const char *)builder->links.items, size);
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

static size_t start_look_up(const struct tally *tally, const struct sampled_key *key)
{
	u64 mixed = key->ip ^ (uintptr_t)key->space << 16 ^ key->context_and_mode << 32;

	return cache_start(&tally->sampled, struct known_sample, hash_mix(0, mixed));
}

static __attribute__((noinline)) u32 add_sampled_entry(struct tally *tally,
						       const struct plain_sample *sample)
{
	u8 cpumode = sample->key.context_and_mode;
	struct location location;
	struct entry_key key;

	resolve_afresh(tally->resolver, sample->key.space, cpumode, sample->key.ip, &location);
	key = (struct entry_key){ sample->key.context_and_mode >> 8,
				  tally_row_site(tally, &location, SITE_SAMPLED) };
	return find_entry(tally, &key, place_in_recording(sample->sequence, 0), sample->thread,
			  cpumode_level(cpumode));
}

/* Each loop starts the cache misses that the next would wait for. Gives each sample's entry. */
static __always_inline void count_batch(struct tally *tally, const struct plain_sample *samples,
					size_t count, u32 *entries)
{
	size_t at[CACHE_BATCH];

	if (cache_is_full(&tally->sampled))
		cache_reset(&tally->sampled);
	for (size_t i = 0; i < count; i++)
		at[i] = start_look_up(tally, &samples[i].key);
	for (size_t i = 0; i < count; i++) {
		bool created;
		struct known_sample *known = cache_finish(&tally->sampled, struct known_sample,
							  at[i], &samples[i].key, &created);

		if (unlikely(created))
			known->entry = add_sampled_entry(tally, &samples[i]);
		entries[i] = known->entry;
		prefetch(&tally_entry(tally, entries[i])->counts.period);
	}
	for (size_t i = 0; i < count; i++)
		row_counts_add(&tally_entry(tally, entries[i])->counts, 1, samples[i].period,
			       cpumode_level(samples[i].key.context_and_mode));
}

void tally_flush(struct tally *tally)
{
	u32 entries[CACHE_BATCH];

	if (tally->nr_waiting)
		count_batch(tally, tally->waiting, tally->nr_waiting, entries);
	tally->nr_waiting = 0;
}

/* Of the sample after the waiting ones. */
static __attribute__((noinline)) void count_with_chain(struct tally *tally,
						       const struct visit *visit, u32 context)
{
	u32 entry;

	count_batch(tally, &tally->waiting[tally->nr_waiting], 1, &entry);
	count_chain(tally, visit, context, entry);
}

static void count_sample(struct tally *tally, const struct visit *visit, u32 context,
			 bool wants_chain)
{
	const struct sample *sample = &visit->sample;

	tally->waiting[tally->nr_waiting] = (struct plain_sample){
		.key = { sample->ip, (u64)context << 8 | sample->cpumode, visit->task->space },
		.period = sample->period,
		.sequence = visit->sequence,
		.thread = visit->task->thread,
	};
	if (wants_chain)
		count_with_chain(tally, visit, context);
	else if (++tally->nr_waiting == CACHE_BATCH)
		tally_flush(tally);
}

static struct point point_of(const struct visit *visit, u64 address)
{
	const struct address_space *space = visit->task->space;
	const struct mapping *mapping =
		space_find(space, branch_cpumode(space, visit->sample.cpumode, address), address);

	return mapping ? (struct point){ mapping->binary, mapping_offset(mapping, address) } :
			 (struct point){ NULL, address };
}

static bool leads_to_sample(struct tally *tally, const struct visit *visit,
			    const struct stack_end *end)
{
	struct known_run wanted = { .key = { end->target, end->resumed, visit->task->space } },
			 *run;
	bool created;

	run = cache_find(&tally->runs, struct known_run, &wanted.key, &created);
	if (created)
		run->is_joined =
			points_are_joined(tally->resolver->symbols, point_of(visit, end->target),
					  point_of(visit, end->resumed));
	return run->is_joined;
}

/* A stack that does not lead to its sample counts where it ends, without the call chain. */
static void move_to_stack_end(struct tally *tally, struct visit *visit)
{
	struct sample *sample = &visit->sample;
	struct stack_end end;

	if (stack_end_of(sample, &end) && !leads_to_sample(tally, visit, &end)) {
		sample->cpumode = branch_cpumode(visit->task->space, sample->cpumode, end.target);
		sample->ip = end.target;
		sample->nr_callchain = 0;
		sample->stack_size = 0;
		sample->user_regs.abi = PERF_SAMPLE_REGS_ABI_NONE;
	}
	if (end.later) {
		sample->branches += end.later;
		sample->nr_branches -= end.later;
	}
}

/* Returns false if the sample does not exist for the report. A rejected one stays in totals. */
static __attribute__((noinline)) bool apply_filters(struct tally *tally, const struct visit *visit,
						    bool *passes)
{
	const struct report_options *options = tally->options;
	const struct sample *sample = &visit->sample;
	const struct filter *filter = tally->report->filter;
	struct location location = {};

	if (!filter_passes_time(filter, sample->time) || !filter_passes_cpu(filter, sample->cpu))
		return false;
	if (options->chain.hide_unresolved || filter_needs_location(filter))
		resolve(tally->resolver, visit->task->space, sample->cpumode, sample->ip,
			&location);
	if (options->chain.hide_unresolved && !location.place.symbol)
		return false;
	*passes &= filter_passes_task(filter, visit->task, sample->pid) &&
		   filter_passes_location(filter, &location);
	return true;
}

static void count_visit(struct tally *tally, const struct visit *visit)
{
	const struct report_options *options = tally->options;
	const struct sample *sample = &visit->sample;
	bool passes = !sample_is_guest(sample);
	u32 context;

	if ((tally->report->filter || options->chain.hide_unresolved) &&
	    !apply_filters(tally, visit, &passes))
		return;
	context = find_context(tally, visit, !passes);
	if (!options->branches)
		count_sample(tally, visit, context,
			     passes && (options->children || options->tree.style != TREE_NONE));
	else if (sample->nr_branches)
		branch_tally_add(tally, visit, context);
}

/* The copy of a visit is large, and so stays out of the frame of the usual path. */
static __attribute__((noinline)) void count_at_stack_end(struct tally *tally,
							 const struct visit *visit)
{
	struct visit moved = *visit;

	move_to_stack_end(tally, &moved);
	count_visit(tally, &moved);
}

static __attribute__((noinline)) void count_at_place_of_time(struct tally *tally,
							     const struct visit *visit)
{
	struct visit moved = *visit;

	moved.sample = sample_at_place_of_time(&visit->sample);
	count_visit(tally, &moved);
}

void tally_sample(struct tally *tally, const struct visit *visit)
{
	const struct report_options *options = tally->options;

	if (options->chain.branches && !options->branches && !options->joins_any_stack &&
	    !sample_is_guest(&visit->sample))
		count_at_stack_end(tally, visit);
	else if (sample_has_place_of_time(&visit->sample) && !options->chain.branches &&
		 !options->branches)
		count_at_place_of_time(tally, visit);
	else
		count_visit(tally, visit);
}

static bool counts_places_alone(const struct tally *tally)
{
	const struct report_options *options = tally->options;

	return !tally->report->filter && !options->chain.hide_unresolved &&
	       !options->chain.branches && !report_reads_stacks(options);
}

size_t tally_samples_alike(struct tally *tally, const struct visit *last, const struct step *steps,
			   size_t count)
{
	const struct event *event = last->sample.event;
	const struct task *task = last->task;
	const u64 context = (u64)tally->last_context << 8;
	size_t done;

	if (task != tally->last_task || event != tally->last_event || !counts_places_alone(tally))
		return 0;
	for (done = 0; done < count; done++) {
		const struct record *record = &steps[done].record;
		const unaligned_u64 *words = (const unaligned_u64 *)record->bytes;

		if (steps[done].task != task || record->event != event ||
		    record->header->type != PERF_RECORD_SAMPLE ||
		    record->header->size < sizeof(*record->header) + event->fixed_size ||
		    record_cpumode(record) != last->sample.cpumode)
			break;
		tally->waiting[tally->nr_waiting] = (struct plain_sample){
			.key = { words[event->ip_at / 8], context | last->sample.cpumode,
				 task->space },
			.period = event->period_at ? words[event->period_at / 8] :
						     event->attr.sample_period,
			.sequence = last->sequence + 1 + done,
			.thread = task->thread,
		};
		if (++tally->nr_waiting == CACHE_BATCH)
			tally_flush(tally);
	}
	return done;
}
