// SPDX-License-Identifier: GPL-2.0
#include "profile/edges.h"

#include "perfdata/software_source.h"
#include "symbols/build_id.h"

/* In place of a binary's id. */
#define UNMAPPED UINT32_MAX
#define NOT_AN_EDGE (UINT32_MAX - 1)
/* In place of a trace's end. */
#define END_UNKNOWN (OUTSIDE - 1)

#define BATCH_SIZE 32

/* An edge with the range that follows it, so that an entry costs one look-up. */
struct trace_key {
	u64 from, to, end;
	u64 binaries; /* the ids of the source's, above the target's */
};

struct trace {
	struct trace_key key;
	u64 count, mispredicted;
};

struct pending {
	struct trace_key key;
	u32 hash;
	u32 mispredicted;
};

struct ip_key {
	u64 at, binary;
};

struct ip_entry {
	struct ip_key key;
	u64 count;
};

struct edge_worker {
	struct table traces, ips;
	struct stack_totals totals;
} __attribute__((aligned(64)));

struct edge_counter {
	unsigned int nr_workers;
	struct edge_worker *workers;
};

/* The mapping that was last used. */
struct window {
	u64 start, size;
	u64 offset; /* of @start */
	u32 binary;
};

struct spot {
	u64 offset;
	u32 binary;
};

struct identified {
	const char *identity;
	struct binary_counts *counts;
};

const char *stack_filter_gap(const struct event *event)
{
	const u64 selective = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			      PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX |
			      PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX |
			      PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
			      PERF_SAMPLE_BRANCH_CALL;
	u64 filter = event->attr.branch_sample_type;

	if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
		return "call-stack mode keeps only the calls that have not returned";
	/* Some old recorders left the filter 0. */
	if ((filter & PERF_SAMPLE_BRANCH_ANY) || !(filter & selective))
		return NULL;
	return "its branch filter keeps only some kinds of branch";
}

struct edge_counter *edge_counter_create(unsigned int threads)
{
	struct edge_counter *counter = xnew(struct edge_counter);

	counter->workers = xcalloc_aligned(threads, sizeof(*counter->workers));
	counter->nr_workers = threads;
	for (unsigned int i = 0; i < threads; i++) {
		table_init(&counter->workers[i].traces, sizeof(struct trace_key),
			   sizeof(struct trace));
		table_init(&counter->workers[i].ips, sizeof(struct ip_key),
			   sizeof(struct ip_entry));
	}
	return counter;
}

void edge_counter_destroy(struct edge_counter *counter)
{
	for (unsigned int i = 0; i < counter->nr_workers; i++) {
		table_deinit(&counter->workers[i].traces);
		table_deinit(&counter->workers[i].ips);
	}
	free(counter->workers);
	free(counter);
}

static struct window window_at(const struct address_space *space, u64 address)
{
	const struct mapping *mapping = space_find(space, PERF_RECORD_MISC_USER, address) ?:
						space_find(space, PERF_RECORD_MISC_KERNEL, address);
	const struct binary *binary;

	if (!mapping)
		return (struct window){ .start = address, .binary = UNMAPPED };
	binary = mapping->binary;
	return (struct window){
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = binary->kind == BINARY_KERNEL ?
				  mapping->start - binary->reference_address :
				  mapping->pgoff,
		.binary = binary->id,
	};
}

static __always_inline struct spot locate(struct window *window, const struct address_space *space,
					  u64 address)
{
	if (unlikely(address - window->start >= window->size))
		*window = window_at(space, address);
	return (struct spot){ address - window->start + window->offset, window->binary };
}

/* Each loop starts the cache misses that the next would wait for, so that they overlap. */
static void count_batch(struct table *traces, const struct pending *batch, size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_prefetch_entry(traces, batch[i].hash);
	for (size_t i = 0; i < count; i++) {
		const struct trace_key *key = &batch[i].key;
		struct trace *trace = table_probe(traces, key, sizeof(*key), batch[i].hash) ?:
					      table_append(traces, key, batch[i].hash);

		trace->count++;
		trace->mispredicted += batch[i].mispredicted;
	}
}

static void count_stack(struct edge_worker *worker, struct window window,
			const struct address_space *space, const struct sample *sample)
{
	/* The source of the next younger entry, where this one's range ends. */
	struct spot end = { .binary = NOT_AN_EDGE };
	struct pending batch[BATCH_SIZE];
	size_t waiting = 0;

	for (u32 i = 0; i < sample->nr_branches; i++) {
		const struct branch *entry = &sample->branches[i];
		struct spot from = { .binary = NOT_AN_EDGE }, to;
		struct pending *next = &batch[waiting];

		if (unlikely(PERF_BRANCH_GET(SPEC, entry->flags) == PERF_BR_SPEC_WRONG_PATH)) {
			worker->totals.wrong_path++;
			end = from;
			continue;
		}
		to = locate(&window, space, entry->to);
		if (unlikely(!entry->from || !entry->to))
			worker->totals.incomplete++;
		else if (unlikely(branch_is_interruption(entry)))
			worker->totals.interruptions++;
		else
			from = locate(&window, space, entry->from);
		if (end.binary != to.binary)
			end.offset = end.binary == NOT_AN_EDGE ? END_UNKNOWN : OUTSIDE;

		next->key = (struct trace_key){ from.offset, to.offset, end.offset,
						(u64)from.binary << 32 |
							(entry->to ? to.binary : UNMAPPED) };
		next->hash = hash_words(&next->key, sizeof(next->key));
		next->mispredicted = PERF_BRANCH_GET(MISPRED, entry->flags);
		table_prefetch_slot(&worker->traces, next->hash);
		end = from;
		if (++waiting == BATCH_SIZE) {
			count_batch(&worker->traces, batch, waiting);
			waiting = 0;
		}
	}
	count_batch(&worker->traces, batch, waiting);
}

void edge_counter_visit(struct edge_counter *counter, const struct visit *visit)
{
	struct edge_worker *worker = &counter->workers[visit->worker];
	const struct address_space *space = visit->task->space;
	const struct sample *sample = &visit->sample;
	struct stack_totals *totals = &worker->totals;
	struct window window = {};
	struct spot ip;

	totals->samples++;
	ip = locate(&window, space, sample->ip);
	if (ip.binary == UNMAPPED) {
		totals->unmapped_samples++;
	} else {
		struct ip_key key = { ip.offset, ip.binary };

		((struct ip_entry *)table_insert(&worker->ips, &key, NULL))->count++;
	}
	if (!sample->nr_branches || stack_filter_gap(sample->event))
		return;
	totals->stacks++;
	totals->entries += sample->nr_branches;
	totals->deepest = max(totals->deepest, sample->nr_branches);
	count_stack(worker, window, space, sample);
}

void edge_counts_init(struct edge_counts *counts)
{
	*counts = (struct edge_counts){};
	strset_init(&counts->names);
	table_init(&counts->by_identity, sizeof(const char *), sizeof(struct identified));
}

void edge_counts_deinit(struct edge_counts *counts)
{
	vec_for_each(binary, &counts->binaries) {
		table_deinit(&(*binary)->edges);
		table_deinit(&(*binary)->ranges);
		table_deinit(&(*binary)->ips);
		free(*binary);
	}
	vec_free(&counts->binaries);
	vec_free(&counts->hardware_events);
	vec_free(&counts->software_events);
	vec_free(&counts->gapped_events);
	strset_deinit(&counts->names);
	table_deinit(&counts->by_identity);
}

static const char *keep(struct edge_counts *counts, const char *text)
{
	return text ? strset_add(&counts->names, text, strlen(text)) : NULL;
}

static struct binary_counts *binary_counts_create(struct edge_counts *counts,
						  const struct binary *binary)
{
	struct binary_counts *created = xnew(struct binary_counts);

	created->binary = *binary;
	created->binary.id = counts->binaries.count;
	created->binary.path = keep(counts, binary->path);
	created->binary.name = keep(counts, binary->name);
	created->binary.reference_symbol =
		binary->reference_address ? keep(counts, binary->reference_symbol) : NULL;
	created->binary.label = keep(counts, binary->label);
	created->binary.kernel = NULL;
	table_init(&created->edges, offsetof(struct edge_count, count), sizeof(struct edge_count));
	table_init(&created->ranges, offsetof(struct range_count, count),
		   sizeof(struct range_count));
	table_init(&created->ips, offsetof(struct ip_count, count), sizeof(struct ip_count));
	vec_push(&counts->binaries, created);
	return created;
}

struct merge {
	struct edge_counts *counts;
	const struct timeline *timeline;
	struct binary_counts **by_id; /* of the timeline's binaries */
};

static struct binary_counts *counts_of(const struct merge *merge, u32 id)
{
	const struct binary *binary;
	char build_id[BUILD_ID_TEXT_SIZE];
	struct identified *entry;
	const char *identity;
	char *text;

	if (id == UNMAPPED || id == NOT_AN_EDGE)
		return NULL;
	if (merge->by_id[id])
		return merge->by_id[id];

	binary = timeline_binary(merge->timeline, id);
	build_id_text(&binary->build_id, build_id);
	text = xasprintf("%s %s %s", build_id,
			 binary->reference_address ? binary->reference_symbol ?: "" : "",
			 binary->path);
	identity = keep(merge->counts, text);
	free(text);
	entry = table_insert(&merge->counts->by_identity, &identity, NULL);
	entry->counts = entry->counts ?: binary_counts_create(merge->counts, binary);
	return merge->by_id[id] = entry->counts;
}

static void add_edge(struct binary_counts *binary, u64 from, u64 to, const struct trace *trace)
{
	const u64 key[] = { from, to };
	struct edge_count *edge = table_insert(&binary->edges, &key, NULL);

	edge->count += trace->count;
	edge->mispredicted += trace->mispredicted;
	binary->branches += trace->count;
}

static void merge_trace(const struct merge *merge, const struct trace *trace)
{
	const struct trace_key *key = &trace->key;
	struct binary_counts *source = counts_of(merge, key->binaries >> 32);
	struct binary_counts *target = counts_of(merge, (u32)key->binaries);
	u64 entered_from = source == target ? key->from : OUTSIDE;

	if (key->binaries >> 32 != NOT_AN_EDGE) {
		if (target)
			add_edge(target, entered_from, key->to, trace);
		if (source && source != target)
			add_edge(source, key->from, OUTSIDE, trace);
		if (!source || !target)
			merge->counts->totals.unmapped += trace->count;
	}
	if (target && key->end != END_UNKNOWN) {
		const u64 range_key[] = { key->to, key->end, entered_from };
		struct range_count *range = table_insert(&target->ranges, &range_key, NULL);

		range->count += trace->count;
	}
}

static void merge_worker(const struct merge *merge, const struct edge_worker *worker)
{
	struct stack_totals *totals = &merge->counts->totals;

	table_for_each(struct trace, trace, &worker->traces)
		merge_trace(merge, trace);
	table_for_each(struct ip_entry, entry, &worker->ips) {
		struct binary_counts *binary = counts_of(merge, entry->key.binary);
		struct ip_count *ip = table_insert(&binary->ips, &entry->key.at, NULL);

		ip->count += entry->count;
		binary->samples += entry->count;
	}
	totals->samples += worker->totals.samples;
	totals->unmapped_samples += worker->totals.unmapped_samples;
	totals->stacks += worker->totals.stacks;
	totals->deepest = max(totals->deepest, worker->totals.deepest);
	totals->entries += worker->totals.entries;
	totals->wrong_path += worker->totals.wrong_path;
	totals->interruptions += worker->totals.interruptions;
	totals->incomplete += worker->totals.incomplete;
}

static void note_event(struct edge_counts *counts, const struct event *event)
{
	const char *name = keep(counts, event->name), *gap = stack_filter_gap(event);
	name_vec *list = &counts->hardware_events;

	if (!event_has(event, PERF_SAMPLE_BRANCH_STACK) || event_is_dummy(event))
		return;
	if (gap)
		list = &counts->gapped_events;
	else if (attr_is_software_source(&event->attr))
		list = &counts->software_events;
	counts->gap = counts->gap ?: gap;
	vec_for_each(known, list) {
		if (*known == name)
			return;
	}
	vec_push(list, name);
}

static int busiest_first(const void *left, const void *right)
{
	const struct binary_counts *a = *(struct binary_counts *const *)left;
	const struct binary_counts *b = *(struct binary_counts *const *)right;

	if (a->branches != b->branches)
		return compare(b->branches, a->branches);
	if (a->samples != b->samples)
		return compare(b->samples, a->samples);
	return strcmp(a->binary.path, b->binary.path) ?:
		       memcmp(&a->binary.build_id, &b->binary.build_id, sizeof(struct build_id));
}

void edge_counts_add(struct edge_counts *counts, const struct edge_counter *counter,
		     const struct recording *recording, const struct timeline *timeline)
{
	const struct merge merge = {
		.counts = counts,
		.timeline = timeline,
		.by_id = xcalloc(timeline_binary_count(timeline), sizeof(struct binary_counts *)),
	};

	for (unsigned int i = 0; i < counter->nr_workers; i++)
		merge_worker(&merge, &counter->workers[i]);
	free(merge.by_id);
	vec_sort(&counts->binaries, busiest_first);

	vec_for_each(event, &recording->events)
		note_event(counts, *event);
	counts->lost += timeline_lost(timeline_totals(timeline));
}
