/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks as " 0xFROM/0xTO/P/-/-/CYCLES/CLASS/SPEC ", in vector code where there is some. */
#ifndef BRPERF_VIEWS_BRSTACK_H
#define BRPERF_VIEWS_BRSTACK_H

#include "base/outbuf.h"
#include "perfdata/branch.h"

/* The most that put_branch_flags() writes. */
#define BRANCH_FLAGS_TEXT_MAX 64
#define SHORT_CYCLES 256

/* Text is copied in pieces of a fixed size, and what is too much is then overwritten. */
struct brstack_format {
	struct piece {
		char text[15];
		u8 length;
	} short_endings[16]; /* "/CLASS/- ", by type */
	struct piece openings[16 * SHORT_CYCLES]; /* "/P/-/-/CYCLES", by opening_index() */
	struct {
		char text[47]; /* "/CLASS/SPEC " */
		u8 length;
	} endings[PERF_BRANCH_CLASS_COUNT][4];
	char *(*put_stack)(const struct brstack_format *format, char *at,
			   const struct branch *branches, size_t count);
} __attribute__((aligned(CACHE_LINE)));

enum simd {
	SIMD_NONE,
	SIMD_128,
	SIMD_BEST
};

/* Uses no more than @limit, and no more than the CPU has. */
void brstack_format_init(struct brstack_format *format, bool arm64, enum simd limit);

void brstack_print(struct outbuf *out, const struct brstack_format *format,
		   const struct branch *branches, size_t count);

char *put_unusual_branch_flags(const struct brstack_format *format, char *at, u64 flags);

static __always_inline size_t opening_index(u64 flags)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	return flags % (16 * SHORT_CYCLES);
#else
	return flags >> PERF_BRANCH_SHIFT(ABORT) |
	       PERF_BRANCH_GET(CYCLES, flags) % SHORT_CYCLES * 16;
#endif
}

static __always_inline char *put_branch_flags(const struct brstack_format *format, char *at,
					      u64 flags)
{
	const u64 unusual = PERF_BRANCH_PREP(CYCLES, -SHORT_CYCLES) | PERF_BRANCH_MASK(SPEC) |
			    PERF_BRANCH_MASK(NEW_TYPE);
	const struct piece *piece;
	size_t length;

	if (unlikely(flags & unusual))
		return put_unusual_branch_flags(format, at, flags);
	piece = &format->openings[opening_index(flags)];
	length = piece->length;
	memcpy(at, piece, sizeof(*piece));
	at += length;
	piece = &format->short_endings[PERF_BRANCH_GET(TYPE, flags)];
	length = piece->length;
	memcpy(at, piece, sizeof(*piece));
	return at + length;
}

#endif
