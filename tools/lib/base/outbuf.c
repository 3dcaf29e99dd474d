// SPDX-License-Identifier: GPL-2.0
#include "base/outbuf.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/io.h"

void outbuf_deinit(struct outbuf *out)
{
	free(out->data);
	*out = (struct outbuf){};
}

void outbuf_grow(struct outbuf *out, size_t size)
{
	out->capacity = max(out->length + size + OUTBUF_SLACK, out->capacity * 2);
	out->data = xreallocarray(out->data, out->capacity, 1);
}

/* Spreads eight nibbles over eight bytes and turns them all into digits at once. */
static u64 eight_hex_digits(u32 value)
{
	const u64 ones = 0x0101010101010101;
	u64 nibbles = value;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0x0f * ones;
	return htobe64(nibbles + '0' * ones + ((nibbles + 6 * ones) >> 4 & ones) * ('a' - '9' - 1));
}

char *put_hex(char *at, u64 value)
{
	unsigned int digits = hex_digits(value);

	value <<= 64 - 4 * digits;
	((unaligned_u64 *)at)[0] = eight_hex_digits(value >> 32);
	((unaligned_u64 *)at)[1] = eight_hex_digits(value);
	return at + digits;
}

static __always_inline unsigned int dec_digits(u64 value)
{
	unsigned int digits = 1;

	for (u64 limit = 10; digits < NUMBER_TEXT_MAX && value >= limit; limit *= 10)
		digits++;
	return digits;
}

static __always_inline char *fill_digits(const char *start, char *end, u64 value)
{
	for (char *digit = end; digit > start; value /= 10)
		*--digit = (char)('0' + value % 10);
	return end;
}

char *put_dec(char *at, u64 value)
{
	return fill_digits(at, at + dec_digits(value), value);
}

static void put_padded(struct outbuf *out, const char *text, long length, int width)
{
	outbuf_fill(out, ' ', width - length);
	outbuf_put(out, text, length);
	outbuf_fill(out, ' ', -width - length);
}

void outbuf_text(struct outbuf *out, const char *text, int width)
{
	put_padded(out, text, (long)strlen(text), width);
}

/* Pads for a number of @length bytes, and returns where that goes. */
static __always_inline char *start_number(struct outbuf *out, long length, char pad, int width)
{
	outbuf_fill(out, pad, width - length);
	return outbuf_reserve(out, length);
}

static __always_inline void end_number(struct outbuf *out, long length, int width)
{
	out->length += length;
	outbuf_fill(out, ' ', -width - length);
}

void outbuf_hex(struct outbuf *out, u64 value, int width)
{
	long length = hex_digits(value);

	put_hex(start_number(out, length, ' ', width), value);
	end_number(out, length, width);
}

static __always_inline void put_decimal(struct outbuf *out, u64 value, bool minus, char pad,
					int width)
{
	long length = minus + dec_digits(value);
	char *at = start_number(out, length, pad, width);

	*at = '-';
	fill_digits(at + minus, at + length, value);
	end_number(out, length, width);
}

void outbuf_dec(struct outbuf *out, u64 value, int width)
{
	put_decimal(out, value, false, ' ', width);
}

void outbuf_signed(struct outbuf *out, s64 value, int width)
{
	put_decimal(out, value < 0 ? -(u64)value : (u64)value, value < 0, ' ', width);
}

void outbuf_dec_zeros(struct outbuf *out, u64 value, int width)
{
	put_decimal(out, value, false, '0', width);
}

int outbuf_printf(struct outbuf *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(outbuf_reserve(out, room), room, format, args);
		va_end(args);
		if (length < 0)
			return 0;
		if ((size_t)length < room) {
			out->length += length;
			return length;
		}
		room = length + 1UL;
	}
}

const char *outbuf_string(struct outbuf *out)
{
	*outbuf_reserve(out, 1) = '\0';
	return out->data;
}

int outbuf_flush(struct outbuf *out, int fd, const char *name, struct error *error)
{
	size_t length = out->length;

	out->length = 0;
	if (write_all(fd, out->data, length))
		return error_errno(error, "cannot write %s", name);
	return 0;
}
