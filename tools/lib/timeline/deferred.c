// SPDX-License-Identifier: GPL-2.0
#include "timeline/deferred.h"

#include "base/cursor.h"
#include "perfdata/sample.h"

struct waiting {
	const struct thread *thread;
	VEC(struct step) steps;
};

void deferred_init(struct deferred *deferred, struct block_pool *pool)
{
	*deferred = (struct deferred){ .pool = pool };
	table_init(&deferred->threads, sizeof(const struct thread *), sizeof(struct waiting));
}

void deferred_deinit(struct deferred *deferred)
{
	struct chunk rest = {};

	deferred_give_up(deferred, &rest);
	timeline_release(&rest);
	vec_free(&rest.steps);
	table_deinit(&deferred->threads);
	window_deinit(&deferred->joined);
}

/* The marker and the cookie that end the sample's chain, or NULL. */
static const unaligned_u64 *find_marker(const struct record *record, struct sample *sample)
{
	struct error ignored;

	if (sample_parse(sample, record, &ignored) || sample->nr_callchain < 2 ||
	    sample->callchain[sample->nr_callchain - 2] != CONTEXT_USER_DEFERRED)
		return NULL;
	return &sample->callchain[sample->nr_callchain - 2];
}

void deferred_hold_back(struct deferred *deferred, struct chunk *chunk, size_t first)
{
	struct waiting *waiting;
	struct sample sample;

	if (first == chunk->steps.count || !find_marker(&chunk->steps.items[first].record, &sample))
		return;
	waiting = table_insert(&deferred->threads, &chunk->steps.items[first].task->thread, NULL);
	for (size_t i = first; i < chunk->steps.count; i++)
		vec_push(&waiting->steps, chunk->steps.items[i]);
	chunk->steps.count = first;
}

static void join_frames(struct deferred *deferred, struct record *record, u64 cookie,
			const void *frames, size_t count)
{
	struct sample sample;
	const unaligned_u64 *marker = find_marker(record, &sample);
	size_t size = record->header->size + (count - 1) * sizeof(u64), before;
	u8 *copy, *at;

	if (!marker || marker[1] != cookie || size > UINT16_MAX)
		return;
	window_make_room(&deferred->joined, deferred->pool);
	copy = deferred->joined.end;
	before = (const u8 *)marker - record->bytes;
	at = mempcpy(copy, record->bytes, before);
	*(unaligned_u64 *)at = PERF_CONTEXT_USER;
	at = mempcpy(at + sizeof(u64), frames, count * sizeof(u64));
	memcpy(at, marker + 2, record->header->size - before - 2 * sizeof(u64));
	((struct record_header *)copy)->size = size;
	((unaligned_u64 *)(copy + before))[1 - (long)sample.nr_callchain] += count - 1;
	deferred->joined.at = deferred->joined.end += size;

	record_release(record);
	record->bytes = copy;
	record->in_block = true;
	record_hold(record);
}

static void hand_on(struct waiting *waiting, struct chunk *chunk)
{
	vec_for_each(step, &waiting->steps)
		vec_push(&chunk->steps, *step);
	vec_free(&waiting->steps);
}

void deferred_complete(struct deferred *deferred, struct chunk *chunk, const struct thread *thread,
		       const struct record *record)
{
	struct waiting *waiting = table_find(&deferred->threads, &thread);
	struct cursor body = cursor_over(record->header + 1,
					 record->header->size - sizeof(*record->header), false);
	u64 cookie = cursor_u64(&body), count = cursor_u64(&body);
	const void *frames = cursor_array(&body, count, sizeof(u64));

	if (!waiting || !frames)
		return;
	vec_for_each(step, &waiting->steps)
		join_frames(deferred, &step->record, cookie, frames, count);
	hand_on(waiting, chunk);
}

void deferred_give_up(struct deferred *deferred, struct chunk *chunk)
{
	table_for_each(struct waiting, waiting, &deferred->threads)
		hand_on(waiting, chunk);
	table_clear(&deferred->threads);
}
