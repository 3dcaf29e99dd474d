// SPDX-License-Identifier: GPL-2.0
#include "timeline/paging.h"

#include "base/alloc.h"
#include "perfdata/reader.h"

/* Where rounds are long or unmarked, all pages are given back after so much was touched. */
#define TOUCHED_BYTES_MAX (96 * MIB)
/* A slow worker may bring back pages that were spent, so each range goes over earlier ones. */
#define OVERLAP_BYTES (32 * MIB)

/* Pages are dropped here only where one chunk takes a great deal of reading. */
void paging_touch(struct paging *paging, u64 bytes)
{
	paging->touched += bytes;
	if (unlikely(paging->touched > TOUCHED_BYTES_MAX + TOUCHED_BYTES_MAX / 16)) {
		reader_drop_pages(paging->reader);
		paging->touched = 0;
	}
}

void paging_end_round(struct paging *paging, u64 offset)
{
	memmove(paging->round_ends + 1, paging->round_ends, 2 * sizeof(u64));
	paging->round_ends[0] = offset;
}

/* Only records of the last two rounds can still be waiting for their turn. */
static struct page_range take_spent_pages(struct paging *paging)
{
	const struct stream *stream = paging->reader->streams.items;
	u64 end = min(paging->round_ends[2], stream->map_size) / HUGE_PAGE * HUGE_PAGE;
	u64 start = paging->spent - min(paging->spent, OVERLAP_BYTES);

	if (end <= paging->spent)
		return (struct page_range){};
	paging->touched -= min(paging->touched, 2 * (end - paging->spent));
	paging->spent = end;
	return (struct page_range){ stream->map + start, end - start };
}

struct page_chores paging_take_chores(struct paging *paging)
{
	struct page_chores chores = { reader_claim_pages(paging->reader), take_spent_pages(paging),
				      NULL };

	if (paging->touched > TOUCHED_BYTES_MAX) {
		chores.drops_all = paging->reader;
		paging->touched = 0;
	}
	return chores;
}

void page_chores_do(const struct page_chores *chores)
{
	if (chores->drops_all)
		reader_drop_pages(chores->drops_all);
	page_range_fault_in(chores->coming);
	page_range_drop(chores->spent);
}
