/* SPDX-License-Identifier: GPL-2.0 */
/* A borrowed view of one record. */
#ifndef BRPERF_PERFDATA_RECORD_H
#define BRPERF_PERFDATA_RECORD_H

#include "perfdata/event.h"

/*
 * The kernel's records are in our byte order. Those that format.h describes are
 * long enough for their struct, and their strings end in a NUL. Of a tool's
 * records (RECORD_FIRST_TOOL_TYPE and up) only the header is in our order: read
 * the rest through record_body().
 */
struct record {
	union {
		const u8 *bytes;
		const struct record_header *header;
		const struct mmap_record *mmap;
		const struct mmap2_record *mmap2;
		const struct comm_record *comm;
		const struct task_record *task;
		const struct lost_record *lost;
		const struct lost_samples_record *lost_samples;
		const struct ksymbol_record *ksymbol;
	};
	const struct event *event; /* NULL for a tool's record */
	u64 time; /* 0 where it has none */
	u64 offset : 47; /* in its file; for a compressed record, its wrapper's */
	u64 file : 16; /* index in recording->files */
	u64 in_block : 1; /* the reader's: it lies in a buffer, not in a mapped file */
};

static inline bool record_has_time(const struct record *record)
{
	return record->time && record->time != UINT64_MAX;
}

static inline unsigned int record_cpumode(const struct record *record)
{
	return record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

#endif
