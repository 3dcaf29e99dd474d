/* SPDX-License-Identifier: GPL-2.0 */
/* Where a sampled memory access found its data, in words. */
#ifndef BRPERF_VIEWS_DATA_SOURCE_H
#define BRPERF_VIEWS_DATA_SOURCE_H

#include "base/outbuf.h"
#include "perfdata/sample.h"

/* The recorded word, or else the one that stands for "not known". */
static inline u64 sample_data_source(const struct sample *sample)
{
	if (event_has(sample->event, PERF_SAMPLE_DATA_SRC))
		return sample->data_src;
	return PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) |
	       PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);
}

/* The level is recorded twice, as bits and as a number. perf 6.1 names both, and 6.12 one. */
enum data_source_wording {
	DATA_SOURCE_AS_6_12,
	DATA_SOURCE_AS_6_1
};

/* Writes "|OP LOAD|LVL L1 hit|..." for a union perf_mem_data_src. */
void data_source_print(struct outbuf *out, u64 word, enum data_source_wording wording);

#endif
