// SPDX-License-Identifier: GPL-2.0
#include "symbols/ranges.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)
#define FEW_RANGES 64

void ranges_deinit(struct ranges *ranges)
{
	vec_free(&ranges->all);
	free(ranges->outer);
	ranges->outer = NULL;
}

static void insertion_sort(struct range *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct range moved = items[i];
		size_t at = i;

		for (; at && items[at - 1].start > moved.start; at--)
			items[at] = items[at - 1];
		items[at] = moved;
	}
}

static void radix_pass(const struct range *from, struct range *to, size_t count, unsigned int shift)
{
	u32 next[DIGITS] = { 0 }, total = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i].start >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		total += next[digit];
		next[digit] = total - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

static void radix_sort(struct ranges *ranges)
{
	struct range *items = ranges->all.items, *spare;
	size_t count = ranges->all.count;
	bool in_order = true;
	u64 varying = 0;

	for (size_t i = 1; i < count; i++) {
		varying |= items[i].start ^ items[0].start;
		in_order &= items[i].start >= items[i - 1].start;
	}
	if (in_order)
		return;
	spare = xreallocarray(NULL, count, sizeof(*spare));
	while (varying) {
		unsigned int shift = __builtin_ctzll(varying);
		struct range *sorted = spare;

		radix_pass(items, sorted, count, shift);
		spare = items;
		items = sorted;
		varying &= ~((u64)(DIGITS - 1) << shift);
	}
	free(spare);
	ranges->all.items = items;
	ranges->all.capacity = count;
}

/* Written so that a range at the top of the address space does not wrap. */
static bool ends_later(const struct range *earlier, const struct range *later)
{
	u64 gap = later->start - earlier->start;

	return earlier->size > gap && earlier->size - gap > later->size;
}

void ranges_sort(struct ranges *ranges)
{
	const struct range *items;

	if (ranges->all.count <= FEW_RANGES)
		insertion_sort(ranges->all.items, ranges->all.count);
	else
		radix_sort(ranges);
	items = ranges->all.items;
	ranges->outer = xreallocarray(ranges->outer, ranges->all.count + 1, sizeof(u32));
	for (u32 i = 0; i < ranges->all.count; i++) {
		u32 outer = i - 1;

		while (outer != NO_RANGE && !ends_later(&items[outer], &items[i]))
			outer = ranges->outer[outer];
		ranges->outer[i] = outer;
	}
}

u32 ranges_before(const struct ranges *ranges, u64 address)
{
	const struct range *found = ranges->all.items;
	size_t count = ranges->all.count;

	if (!count || found->start > address)
		return NO_RANGE;
	for (; count > 1; count -= count / 2)
		found += found[count / 2].start <= address ? count / 2 : 0;
	return found - ranges->all.items;
}

u32 ranges_holding(const struct ranges *ranges, u32 last, u64 address)
{
	const struct range *items = ranges->all.items;

	while (last != NO_RANGE && address - items[last].start >= items[last].size)
		last = ranges->outer[last];
	return last;
}
