// SPDX-License-Identifier: GPL-2.0
#include "perfdata/event.h"

#include "base/cursor.h"

#define ATTR_FLAGS_AT 40
#define ATTR_PRECISE_IP_BIT 15
#define ATTR_DEFER_CALLCHAIN_BIT 38

/* The widths of an attr's fields in bytes, as far as we know them. The rest are taken as 8. */
static const u8 attr_widths[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };

/* The other byte order fills bit-fields from the other end; only precise_ip has two bits. */
static u64 mirror_flags(u64 foreign)
{
	unsigned int precise = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ATTR_PRECISE_IP_BIT :
									   62 - ATTR_PRECISE_IP_BIT;
	u64 flags = 0;

	for (unsigned int bit = 0; bit < 64; bit++)
		flags |= (foreign >> bit & 1) << (63 - bit);
	return (flags & ~(3ULL << precise)) | (foreign >> (62 - precise) & 3) << precise;
}

static void swap_attr(u8 *bytes)
{
	unaligned_u64 *flags = (unaligned_u64 *)(bytes + ATTR_FLAGS_AT);

	for (size_t at = 0, field = 0; at < ATTR_SIZE_KEPT; field++) {
		size_t width = field < ARRAY_SIZE(attr_widths) ? attr_widths[field] : 8;

		reverse_bytes(bytes + at, width);
		at += width;
	}
	*flags = mirror_flags(*flags);
}

/* For a flag that is newer than the system's header. */
static bool has_flag(const struct event *event, unsigned int bit)
{
	u64 flags = *(const unaligned_u64 *)(event->attr_bytes + ATTR_FLAGS_AT);

	return flags & BIT(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? bit : 63 - bit);
}

/* Where @field is among @fields, which are 8 bytes each and all come before it; or 0. */
static u16 position(const struct event *event, u64 field, u64 fields)
{
	return event_has(event, field) ?
		       8 + 8 * __builtin_popcountll(event->attr.sample_type & fields) :
		       0;
}

static void find_fields(struct event *event)
{
	const u64 before_tid = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
	const u64 before_id = before_tid | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const u64 after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	const u64 trailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | after_id;
	const u64 fixed = before_id | trailer | PERF_SAMPLE_PERIOD;
	u16 identifier = position(event, PERF_SAMPLE_IDENTIFIER, 0);

	event->ip_at = position(event, PERF_SAMPLE_IP, PERF_SAMPLE_IDENTIFIER);
	event->period_at = position(event, PERF_SAMPLE_PERIOD, fixed & ~PERF_SAMPLE_PERIOD);
	event->is_flat = event->ip_at && !event_has(event, ~fixed);
	event->tid_at = position(event, PERF_SAMPLE_TID, before_tid);
	event->time_at = position(event, PERF_SAMPLE_TIME, before_tid | PERF_SAMPLE_TID);
	event->id_at = identifier ?: position(event, PERF_SAMPLE_ID, before_id);
	event->fixed_size = 8 * __builtin_popcountll(event->attr.sample_type & fixed);
	if (!event->attr.sample_id_all)
		return;
	event->trailer_size = 8 * __builtin_popcountll(event->attr.sample_type & trailer);
	event->trailer_time_at = position(event, PERF_SAMPLE_TIME, PERF_SAMPLE_ID | after_id);
	event->trailer_id_at = identifier ?: position(event, PERF_SAMPLE_ID, after_id);
}

struct event *event_create(const void *attr, size_t size, bool swap)
{
	struct event *event = xnew(struct event);

	memcpy(event->attr_bytes, attr, min(size, sizeof(event->attr_bytes)));
	if (swap)
		swap_attr(event->attr_bytes);
	event->leader = event;
	event->has_branch_counters = event->attr.branch_sample_type & SAMPLE_BRANCH_COUNTERS;
	event->defers_chains = has_flag(event, ATTR_DEFER_CALLCHAIN_BIT);
	find_fields(event);
	return event;
}

void event_destroy(struct event *event)
{
	if (!event)
		return;
	vec_free(&event->ids);
	free(event->name);
	free(event->group_name);
	free(event);
}
