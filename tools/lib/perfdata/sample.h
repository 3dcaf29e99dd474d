/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of a sample. Arrays point into the record. */
#ifndef BRPERF_PERFDATA_SAMPLE_H
#define BRPERF_PERFDATA_SAMPLE_H

#include "base/error.h"
#include "perfdata/branch.h"
#include "perfdata/record.h"

struct sample_regs {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_NONE where there are none */
	u64 mask;
	const unaligned_u64 *values; /* one for each bit of @mask, lowest first */
};

/* PERF_SAMPLE_READ: @count values; use sample_read_value(). */
struct sample_read {
	u64 time_enabled, time_running;
	u64 count;
	const unaligned_u64 *values;
};

struct read_value {
	u64 value, id, lost;
};

/* A field that the event lacks is zero, unless its comment says otherwise. */
struct sample {
	const struct event *event;
	u64 ip, addr;
	s32 pid, tid, cpu; /* -1 */
	u16 misc;
	u8 cpumode;
	bool has_hw_idx;
	u64 time, id, stream_id; /* -1 */
	u64 period; /* the event's fixed period */

	u32 nr_callchain, nr_branches;
	const unaligned_u64 *callchain; /* leaf first, with PERF_CONTEXT_* markers */
	const struct branch *branches; /* youngest first; NULL only if the event has no stacks */
	const unaligned_u64 *branch_counters; /* one for each branch */
	u64 hw_idx;

	u32 raw_size, stack_size;
	const u8 *raw; /* in the recording's byte order, as is the stack */
	const u8 *stack; /* of user space, from its stack pointer up */

	/* What follows is valid only if the event has the field. */
	struct sample_read read;
	struct sample_regs user_regs, intr_regs;
	u64 weight; /* for PERF_SAMPLE_WEIGHT_STRUCT, all three parts */
	u64 data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	u64 aux_size;
};

static inline bool sample_is_guest(const struct sample *sample)
{
	return sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	       sample->cpumode == PERF_RECORD_MISC_GUEST_USER;
}

/* Parses a sample, or the id that follows any other kernel record. Thread-safe. */
int sample_parse(struct sample *sample, const struct record *record, struct error *error);

/* Brings that same part of a record from the other byte order into ours, as far as it is whole. */
void sample_swap(const struct event *event, struct record_header *header);

struct read_value sample_read_value(const struct sample *sample, size_t index);

#endif
