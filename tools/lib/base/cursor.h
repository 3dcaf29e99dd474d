/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checked reading of untrusted bytes, in either byte order.
 *
 * A read past the end yields zero or NULL, sets @failed, and makes every later
 * read fail too, so one check after a run of reads is enough.
 */
#ifndef BRPERF_BASE_CURSOR_H
#define BRPERF_BASE_CURSOR_H

#include <string.h>

#include "types.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool swap;
	bool failed;
};

static inline void reverse_bytes(void *data, size_t size)
{
	u8 *bytes = data;

	for (size_t i = 0; i < size / 2; i++) {
		u8 low = bytes[i];

		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = low;
	}
}

static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
	return (struct cursor){ .at = data, .left = size, .swap = swap };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

static inline const void *cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (unlikely(size > cursor->left || !start || cursor->failed)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline const void *cursor_array(struct cursor *cursor, u64 count, size_t item_size)
{
	u64 size;

	return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? -1ULL : size);
}

static inline u8 cursor_u8(struct cursor *cursor)
{
	const u8 *value = cursor_take(cursor, sizeof(*value));

	return value ? *value : 0;
}

static inline u16 cursor_u16(struct cursor *cursor)
{
	const unaligned_u16 *value = cursor_take(cursor, sizeof(*value));

	return !value ? 0 : cursor->swap ? __builtin_bswap16(*value) : *value;
}

static inline u32 cursor_u32(struct cursor *cursor)
{
	const unaligned_u32 *value = cursor_take(cursor, sizeof(*value));

	return !value ? 0 : cursor->swap ? __builtin_bswap32(*value) : *value;
}

static inline u64 cursor_u64(struct cursor *cursor)
{
	const unaligned_u64 *value = cursor_take(cursor, sizeof(*value));

	return !value ? 0 : cursor->swap ? __builtin_bswap64(*value) : *value;
}

/* Returns @count if that many items of @least_size bytes or more can follow; else fails. */
static inline u64 cursor_count(struct cursor *cursor, u64 count, size_t least_size)
{
	if (count <= cursor->left / least_size)
		return count;
	cursor_fail(cursor);
	return 0;
}

/* Takes a field of @size bytes that holds a NUL-terminated string. Returns "" on failure. */
static inline const char *cursor_text(struct cursor *cursor, u64 size)
{
	const char *text = cursor_take(cursor, size);

	if (text && memchr(text, 0, size))
		return text;
	if (size)
		cursor_fail(cursor);
	return "";
}

/* A string as perf.data stores it: a 32-bit size, then that many bytes. */
static inline const char *cursor_string(struct cursor *cursor)
{
	return cursor_text(cursor, cursor_u32(cursor));
}

#endif
