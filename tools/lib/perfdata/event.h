/* SPDX-License-Identifier: GPL-2.0 */
/* A recorded event: what was counted, and how its records are laid out. */
#ifndef BRPERF_PERFDATA_EVENT_H
#define BRPERF_PERFDATA_EVENT_H

#include "base/vec.h"
#include "perfdata/format.h"

#define ATTR_SIZE_KEPT 256

struct event {
	/* In our byte order, and zero beyond what the file holds. attr.size is the file's. */
	union {
		struct perf_event_attr attr;
		u8 attr_bytes[ATTR_SIZE_KEPT]; /* for fields newer than the system's header */
	};
	unsigned int index; /* in recording->events */
	char *name;
	VEC(u64) ids;

	const struct event *leader; /* itself, unless it is a later member of a group */
	unsigned int nr_members; /* in a leader: the group's size, or 0 for no group */
	char *group_name; /* in a leader; NULL for an anonymous group */

	/* Byte offsets in a sample, and the size of the id after other records; 0 for absent. */
	u16 ip_at, tid_at, time_at, id_at, period_at;
	u16 trailer_size;
	/* The same, counted back from the end of any other record. */
	u16 trailer_time_at, trailer_id_at;
	u16 fixed_size; /* of a sample's fields up to its period */
	bool is_flat; /* its samples have an address, and no fields after those */
	bool has_branch_counters; /* it, or another event of its group, asked for them */
	bool defers_chains; /* its samples' user frames may follow in records of their own */
};

static inline bool event_has(const struct event *event, u64 sample_bits)
{
	return event->attr.sample_type & sample_bits;
}

static inline bool event_is_page_fault(const struct event *event)
{
	u64 config = event->attr.config;

	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* Such an event only carries side-band records. */
static inline bool event_is_dummy(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Makes an event from @size bytes of an attr as recorded. */
struct event *event_create(const void *attr, size_t size, bool swap);
void event_destroy(struct event *event);

#endif
