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

char *put_dec(char *at, u64 value)
{
	char *end = at + 1;

	for (u64 rest = value; rest >= 10; rest /= 10)
		end++;
	for (char *digit = end; digit > at; value /= 10)
		*--digit = (char)('0' + value % 10);
	return end;
}

void outbuf_fill(struct outbuf *out, char c, long count)
{
	char *at;

	if (count <= 0)
		return;
	at = outbuf_reserve(out, count);
	/* Padding is nearly always short, and a store of fixed size needs no call. */
	if (count <= 32)
		memset(at, c, 32);
	else
		memset(at, c, count);
	out->length += count;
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

void outbuf_hex(struct outbuf *out, u64 value, int width)
{
	long digits = hex_digits(value);

	outbuf_fill(out, ' ', width - digits);
	outbuf_commit(out, put_hex(outbuf_reserve(out, digits), value));
	outbuf_fill(out, ' ', -width - digits);
}

static void put_number(struct outbuf *out, const char *text, long length, char pad, int width)
{
	outbuf_fill(out, pad, width - length);
	memcpy(outbuf_reserve(out, length), text, NUMBER_TEXT_MAX);
	out->length += length;
	outbuf_fill(out, ' ', -width - length);
}

void outbuf_dec(struct outbuf *out, u64 value, int width)
{
	char text[NUMBER_TEXT_MAX] = "";

	put_number(out, text, put_dec(text, value) - text, ' ', width);
}

void outbuf_signed(struct outbuf *out, s64 value, int width)
{
	char text[NUMBER_TEXT_MAX] = "-";
	char *end = value < 0 ? put_dec(text + 1, -(u64)value) : put_dec(text, value);

	put_number(out, text, end - text, ' ', width);
}

void outbuf_dec_zeros(struct outbuf *out, u64 value, int width)
{
	char text[NUMBER_TEXT_MAX] = "";

	put_number(out, text, put_dec(text, value) - text, '0', width);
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
