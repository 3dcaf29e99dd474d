/* SPDX-License-Identifier: GPL-2.0 */
/* Which pages of a mapped recording are resident: those about to be read, and few others. */
#ifndef BRPERF_TIMELINE_PAGING_H
#define BRPERF_TIMELINE_PAGING_H

#include "base/io.h"

struct reader;

/* Zeroed but for @reader at first. */
struct paging {
	struct reader *reader;
	u64 touched; /* bytes read plus bytes delivered, of pages that are still resident */
	u64 round_ends[3]; /* offsets, the latest first */
	u64 spent; /* the offset up to which pages were given back */
};

/* Slow work, which any thread may do at any time, and for which none should wait. */
struct page_chores {
	struct page_range coming, spent;
	const struct reader *drops_all; /* or NULL */
};

void paging_touch(struct paging *paging, u64 bytes);
/* For a recording of one file, once all that was ready has been delivered. */
void paging_end_round(struct paging *paging, u64 offset);

struct page_chores paging_take_chores(struct paging *paging);
void page_chores_do(const struct page_chores *chores);

#endif
