/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks as " 0xFROM/0xTO/P/-/-/CYCLES/CLASS/SPEC ", in vector code where there is some. */
#ifndef BRPERF_VIEWS_BRSTACK_H
#define BRPERF_VIEWS_BRSTACK_H

#include "base/outbuf.h"
#include "perfdata/branch.h"

/* The most that put_branch_flags() writes. */
#define BRANCH_FLAGS_TEXT_MAX 64
#define SHORT_CYCLES 1000

struct brstack_format {
	char *(*put_stack)(const struct brstack_format *format, char *at,
			   const struct branch *branches, size_t count);
	char marks[16][8]; /* "/P/-/-/", by the four one-bit flags */
	u8 cycles[SHORT_CYCLES][4]; /* digits, and last their number */
	struct {
		u16 offset, length; /* within this struct */
	} ending_of[1024]; /* by type, spec and new_type */
	char endings[PERF_BRANCH_CLASS_COUNT * 4][48]; /* "/CLASS/SPEC " */
};

enum simd {
	SIMD_NONE,
	SIMD_128,
	SIMD_BEST
};

/* Uses no more than @limit, and no more than the CPU has. */
void brstack_format_init(struct brstack_format *format, bool arm64, enum simd limit);

void brstack_print(struct outbuf *out, const struct brstack_format *format,
		   const struct branch *branches, size_t count);

/* Neighbouring fields as one number. Their order within it depends on the byte order. */
#define BRANCH_FIELDS(flags, first, last, bits) \
	((flags) >> min(PERF_BRANCH_SHIFT(first), PERF_BRANCH_SHIFT(last)) & (BIT(bits) - 1))

static __always_inline char *put_branch_flags(const struct brstack_format *format, char *at,
					      u64 flags)
{
	size_t index = BRANCH_FIELDS(flags, TYPE, NEW_TYPE, 10),
	       length = format->ending_of[index].length;
	const char *ending = (const char *)format + format->ending_of[index].offset;
	size_t cycles = PERF_BRANCH_GET(CYCLES, flags);

	memcpy(at, format->marks[BRANCH_FIELDS(flags, MISPRED, ABORT, 4)], 8);
	if (likely(cycles < SHORT_CYCLES)) {
		size_t digits = format->cycles[cycles][3];

		memcpy(at + 7, format->cycles[cycles], 4);
		at += 7 + digits;
	} else {
		char *end = at + 12 - (cycles < 10000);

		for (char *digit = end; digit > at + 7; cycles /= 10)
			*--digit = (char)('0' + cycles % 10);
		at = end;
	}
	memcpy(at, ending, 16);
	if (unlikely(length > 16))
		memcpy(at + 16, ending + 16, 32);
	return at + length;
}

#endif
