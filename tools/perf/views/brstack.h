/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks as " 0xFROM/0xTO/P/-/-/CYCLES/CLASS/SPEC ", in vector code where there is some. */
#ifndef BRPERF_VIEWS_BRSTACK_H
#define BRPERF_VIEWS_BRSTACK_H

#include "base/outbuf.h"
#include "perfdata/branch.h"

/* The most that put_branch_flags() writes. */
#define BRANCH_FLAGS_TEXT_MAX 64
#define SHORT_CYCLES 1000

/* Each piece's last byte is its length. */
struct brstack_format {
	char *(*put_stack)(const struct brstack_format *format, char *at,
			   const struct branch *branches, size_t count);
	char marks[16][8]; /* "/P/-/-/", by the four one-bit flags */
	char cycles[SHORT_CYCLES][4];
	u8 ending_of[1024]; /* by type, spec and new_type */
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
	const char *ending =
		format->endings[format->ending_of[BRANCH_FIELDS(flags, TYPE, NEW_TYPE, 10)]];
	unsigned int cycles = PERF_BRANCH_GET(CYCLES, flags);

	memcpy(at, format->marks[BRANCH_FIELDS(flags, MISPRED, ABORT, 4)], 8);
	at += 7;
	if (likely(cycles < SHORT_CYCLES)) {
		memcpy(at, format->cycles[cycles], 4);
		at += format->cycles[cycles][3];
	} else {
		at = put_dec(at, cycles);
	}
	memcpy(at, ending, 16);
	if (ending[47] > 16)
		memcpy(at + 16, ending + 16, 32);
	return at + ending[47];
}

#endif
