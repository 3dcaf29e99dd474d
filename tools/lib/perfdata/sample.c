// SPDX-License-Identifier: GPL-2.0
/*
 * One walk over a sample serves both to parse it and to swap it. A swapping cursor
 * here means that each field is turned around in place before it is read.
 */
#include "perfdata/sample.h"

#include "base/cursor.h"

#define FIXED_FIELDS_BYTES_MAX (9 * sizeof(u64))
#define RARE_FIELDS                                                                 \
	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT_TYPE | \
	 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR |   \
	 PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |  \
	 PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_AUX)

static __always_inline const unaligned_u64 *take_words(struct cursor *cursor, u64 count)
{
	unaligned_u64 *words = (unaligned_u64 *)cursor_array(cursor, count, sizeof(u64));

	for (u64 i = 0; cursor->swap && words && i < count; i++)
		words[i] = __builtin_bswap64(words[i]);
	return words;
}

static __always_inline u64 take_u64(struct cursor *cursor)
{
	const unaligned_u64 *word = take_words(cursor, 1);

	return word ? *word : 0;
}

static __always_inline u32 take_u32(struct cursor *cursor)
{
	unaligned_u32 *word = (unaligned_u32 *)cursor_take(cursor, sizeof(u32));

	if (cursor->swap && word)
		*word = __builtin_bswap32(*word);
	return word ? *word : 0;
}

static __always_inline void take_field(struct cursor *cursor, u64 present, u64 *value)
{
	if (likely(present))
		*value = take_u64(cursor);
}

static __always_inline void take_pair(struct cursor *cursor, u64 present, s32 *first, s32 *second)
{
	if (likely(present)) {
		*first = (s32)take_u32(cursor);
		*second = (s32)take_u32(cursor);
	}
}

static unsigned int words_per_value(u64 format)
{
	return 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
}

static unsigned int time_words(u64 format)
{
	return !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
	       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* A lone counter has its times between its value and its id. */
static __always_inline void take_read(struct cursor *cursor, u64 format, struct sample_read *read)
{
	const unaligned_u64 *first = take_words(cursor, 1);

	*read = (struct sample_read){ .count = 1, .values = first };
	take_field(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED, &read->time_enabled);
	take_field(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING, &read->time_running);
	if (format & PERF_FORMAT_GROUP) {
		read->count = cursor_count(cursor, first ? *first : 0, sizeof(u64));
		read->values = take_words(cursor, read->count * words_per_value(format));
	} else {
		take_words(cursor, words_per_value(format) - 1);
	}
}

struct read_value sample_read_value(const struct sample *sample, size_t index)
{
	u64 format = sample->event->attr.read_format;
	const unaligned_u64 *word = sample->read.values + index * words_per_value(format);
	struct read_value result = { .value = *word++ };

	if (!(format & PERF_FORMAT_GROUP))
		word += time_words(format);
	if (format & PERF_FORMAT_ID)
		result.id = *word++;
	if (format & PERF_FORMAT_LOST)
		result.lost = *word;
	return result;
}

static void pass_regs(struct cursor *cursor, u64 mask)
{
	if (cursor_u64(cursor) != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_array(cursor, __builtin_popcountll(mask), sizeof(u64));
}

/* Whether the fields that follow a branch stack fill @rest exactly. It swaps nothing in place. */
static bool holds_rare_fields(struct cursor rest, const struct event *event)
{
	u64 type = event->attr.sample_type, room;

	if (type & PERF_SAMPLE_REGS_USER)
		pass_regs(&rest, event->attr.sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER && (room = cursor_u64(&rest))) {
		cursor_take(&rest, room);
		cursor_u64(&rest);
	}
	cursor_array(&rest,
		     !!(type & PERF_SAMPLE_WEIGHT_TYPE) +
			     __builtin_popcountll(type &
						  (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)),
		     sizeof(u64));
	if (type & PERF_SAMPLE_REGS_INTR)
		pass_regs(&rest, event->attr.sample_regs_intr);
	cursor_array(&rest,
		     __builtin_popcountll(type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
						  PERF_SAMPLE_DATA_PAGE_SIZE |
						  PERF_SAMPLE_CODE_PAGE_SIZE)),
		     sizeof(u64));
	if (type & PERF_SAMPLE_AUX)
		cursor_take(&rest, cursor_u64(&rest));
	return !rest.failed && !rest.left;
}

/* Kernels write an index for an empty stack, but the count alone for a sample without a stack. */
static __cold bool empty_stack_has_index(struct cursor rest, const struct event *event)
{
	struct cursor after_index = rest;

	cursor_u64(&after_index);
	return holds_rare_fields(after_index, event) || !holds_rare_fields(rest, event);
}

static __always_inline void take_branches(struct cursor *cursor, struct sample *sample)
{
	u64 count = cursor_count(cursor, take_u64(cursor), sizeof(struct branch));
	struct branch *branches;

	sample->has_hw_idx = sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX;
	if (sample->has_hw_idx && (count || empty_stack_has_index(*cursor, sample->event)))
		sample->hw_idx = take_u64(cursor);
	branches = (struct branch *)take_words(cursor, count * 3);
	for (u64 i = 0; cursor->swap && branches && i < count; i++)
		branches[i].flags = branch_flags_from_foreign(branches[i].flags);
	sample->branches = branches;
	sample->nr_branches = count;
	if (sample->event->has_branch_counters)
		sample->branch_counters = take_words(cursor, count);
}

static __always_inline void take_regs(struct cursor *cursor, u64 mask, struct sample_regs *regs)
{
	*regs = (struct sample_regs){ .abi = take_u64(cursor) };
	if (regs->abi != PERF_SAMPLE_REGS_ABI_NONE) {
		regs->mask = mask;
		regs->values = take_words(cursor, __builtin_popcountll(mask));
	}
}

static __always_inline void take_stack(struct cursor *cursor, struct sample *sample)
{
	u64 room = take_u64(cursor), used;

	sample->stack = cursor_take(cursor, room);
	if (!room)
		return;
	used = take_u64(cursor);
	sample->stack_size = used;
	if (used > room)
		cursor_fail(cursor);
}

static __always_inline void take_rare_fields(struct cursor *cursor, struct sample *sample, u64 type)
{
	if (type & PERF_SAMPLE_REGS_USER)
		take_regs(cursor, sample->event->attr.sample_regs_user, &sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(cursor, sample);
	take_field(cursor, type & PERF_SAMPLE_WEIGHT_TYPE, &sample->weight);
	take_field(cursor, type & PERF_SAMPLE_DATA_SRC, &sample->data_src);
	take_field(cursor, type & PERF_SAMPLE_TRANSACTION, &sample->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_regs(cursor, sample->event->attr.sample_regs_intr, &sample->intr_regs);
	take_field(cursor, type & PERF_SAMPLE_PHYS_ADDR, &sample->phys_addr);
	take_field(cursor, type & PERF_SAMPLE_CGROUP, &sample->cgroup);
	take_field(cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE, &sample->data_page_size);
	take_field(cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE, &sample->code_page_size);
	if (type & PERF_SAMPLE_AUX) {
		sample->aux_size = take_u64(cursor);
		cursor_take(cursor, sample->aux_size);
	}
}

static __always_inline void take_fixed_fields(struct cursor *cursor, struct sample *sample,
					      u64 type)
{
	s32 reserved;

	take_field(cursor, type & PERF_SAMPLE_IDENTIFIER, &sample->id);
	take_field(cursor, type & PERF_SAMPLE_IP, &sample->ip);
	take_pair(cursor, type & PERF_SAMPLE_TID, &sample->pid, &sample->tid);
	take_field(cursor, type & PERF_SAMPLE_TIME, &sample->time);
	take_field(cursor, type & PERF_SAMPLE_ADDR, &sample->addr);
	take_field(cursor, type & PERF_SAMPLE_ID, &sample->id);
	take_field(cursor, type & PERF_SAMPLE_STREAM_ID, &sample->stream_id);
	take_pair(cursor, type & PERF_SAMPLE_CPU, &sample->cpu, &reserved);
	take_field(cursor, type & PERF_SAMPLE_PERIOD, &sample->period);
}

static __always_inline void take_sample(struct cursor *cursor, struct sample *sample, u64 type)
{
	/* The compiler sees that no read of this one can fail, and drops the checks. */
	struct cursor ample = cursor_over(cursor->at, FIXED_FIELDS_BYTES_MAX, cursor->swap);

	if (unlikely(!cursor_take(cursor, sample->event->fixed_size)))
		return;
	take_fixed_fields(&ample, sample, type);
	if (unlikely(type & PERF_SAMPLE_READ))
		take_read(cursor, sample->event->attr.read_format, &sample->read);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_callchain = cursor_count(cursor, take_u64(cursor), sizeof(u64));
		sample->callchain = take_words(cursor, sample->nr_callchain);
	}
	if (unlikely(type & PERF_SAMPLE_RAW)) {
		sample->raw_size = take_u32(cursor);
		sample->raw = cursor_take(cursor, sample->raw_size);
	}
	if (likely(type & PERF_SAMPLE_BRANCH_STACK))
		take_branches(cursor, sample);
	if (unlikely(type & RARE_FIELDS))
		take_rare_fields(cursor, sample, type);
}

static __always_inline void take_trailer(struct cursor *cursor, struct sample *sample, u64 type)
{
	s32 reserved;

	cursor_take(cursor, cursor->left - sample->event->trailer_size);
	take_pair(cursor, type & PERF_SAMPLE_TID, &sample->pid, &sample->tid);
	take_field(cursor, type & PERF_SAMPLE_TIME, &sample->time);
	take_field(cursor, type & PERF_SAMPLE_ID, &sample->id);
	take_field(cursor, type & PERF_SAMPLE_STREAM_ID, &sample->stream_id);
	take_pair(cursor, type & PERF_SAMPLE_CPU, &sample->cpu, &reserved);
	take_field(cursor, type & PERF_SAMPLE_IDENTIFIER, &sample->id);
}

static __always_inline bool walk(struct sample *sample, const struct event *event,
				 const struct record_header *header, bool swap)
{
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header), swap);

	/* Field by field, since memset() of this size becomes a slow string instruction. */
	sample->ip = sample->addr = sample->hw_idx = 0;
	sample->nr_callchain = sample->nr_branches = sample->raw_size = sample->stack_size = 0;
	sample->callchain = sample->branch_counters = NULL;
	sample->raw = sample->stack = NULL;
	sample->branches = NULL;
	sample->has_hw_idx = false;
	sample->event = event;
	sample->pid = sample->tid = sample->cpu = -1;
	sample->time = sample->id = sample->stream_id = -1ULL;
	sample->period = event->attr.sample_period;
	sample->misc = header->misc;
	sample->cpumode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (likely(header->type == PERF_RECORD_SAMPLE))
		take_sample(&cursor, sample, event->attr.sample_type);
	else if (event->trailer_size)
		take_trailer(&cursor, sample, event->attr.sample_type);
	return !cursor.failed;
}

int sample_parse(struct sample *sample, const struct record *record, struct error *error)
{
	if (likely(walk(sample, record->event, record->header, false)))
		return 0;
	return error_set(
		error, EBADMSG,
		"a record of %u bytes is too short for the fields of event '%s'; the file is damaged, so record again",
		record->header->size, record->event->name);
}

void sample_swap(const struct event *event, struct record_header *header)
{
	struct sample ignored;

	walk(&ignored, event, header, true);
}
