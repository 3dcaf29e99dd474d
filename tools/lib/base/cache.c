// SPDX-License-Identifier: GPL-2.0
#include "base/cache.h"

#include <sys/mman.h>

#include "base/alloc.h"

#define FIRST_SIZE (64 * KIB)

void cache_deinit(struct cache *cache)
{
	if (cache->slots)
		munmap(cache->slots, cache->size);
	cache->slots = NULL;
}

static char *map_zeroed(size_t size)
{
	size_t slack = size < HUGE_PAGE ? 0 : HUGE_PAGE, before;
	char *map = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);

	if (map == MAP_FAILED)
		out_of_memory();
	if (!slack)
		return map;
	before = -(uintptr_t)map % HUGE_PAGE;
	if (before)
		munmap(map, before);
	munmap(map + before + size, slack - before);
	madvise(map + before, size, MADV_HUGEPAGE);
	return map + before;
}

void cache_reset(struct cache *cache)
{
	if (cache_is_full(cache) && cache->size < cache->most) {
		cache_deinit(cache);
		cache->size = cache->size ? max(cache->size * 2, HUGE_PAGE) : FIRST_SIZE;
		cache->slots = map_zeroed(cache->size);
	} else {
		memset(cache->slots, 0, cache->size);
	}
	cache->room = cache->size / cache->slot_size / 2 - CACHE_BATCH;
}
