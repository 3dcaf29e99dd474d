// SPDX-License-Identifier: GPL-2.0
/* Sorted ranges against a search through all of them. */
#include "check.h"
#include "symbols/ranges.h"

#define MOST 300

/* The one that starts last, and of those the one that was added last. */
static u32 plain_search(const struct range *all, size_t count, u64 address)
{
	u32 best = NO_RANGE;

	for (u32 i = 0; i < count; i++) {
		if (address >= all[i].start && address - all[i].start < all[i].size &&
		    (best == NO_RANGE || all[i].start >= all[best].start))
			best = i;
	}
	return best;
}

int main(void)
{
	u64 seed = 1;

	for (int round = 0; round < 400; round++) {
		size_t count = next_random(&seed) % MOST;
		u64 mask = UINT64_MAX >> next_random(&seed) % 60;
		u64 base = round % 2 ? ~mask : 0;
		struct ranges ranges = { 0 };
		struct range all[MOST];

		for (u32 i = 0; i < count; i++) {
			u32 size = (u32)next_random(&seed) >> next_random(&seed) % 32;

			all[i] = (struct range){ base + (next_random(&seed) & mask), size, i };
			ranges_add(&ranges, all[i].start, size, i);
		}
		ranges_sort(&ranges);
		CHECK(count || ranges_find(&ranges, base) == NO_RANGE);
		for (size_t i = 0; i < 4 * count; i++) {
			u64 address =
				all[i / 4].start + (i & 1 ? all[i / 4].size : 0) - (i & 2) / 2;
			u32 found = ranges_find(&ranges, address);

			CHECK(plain_search(all, count, address) ==
			      (found == NO_RANGE ? NO_RANGE : ranges.all.items[found].item));
		}
		ranges_deinit(&ranges);
	}
	return 0;
}
