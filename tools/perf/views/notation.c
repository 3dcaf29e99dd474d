// SPDX-License-Identifier: GPL-2.0
#include "views/notation.h"

void print_hex_bytes(struct outbuf *out, const char *prefix, const u8 *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	size_t prefix_length = strlen(prefix);
	char *at = outbuf_reserve(out, size * (prefix_length + 2));

	for (size_t i = 0; i < size; i++) {
		for (size_t j = 0; j < prefix_length; j++)
			*at++ = prefix[j];
		*at++ = digits[bytes[i] >> 4];
		*at++ = digits[bytes[i] & 15];
	}
	outbuf_commit(out, at);
}

void print_byte_size(struct outbuf *out, u64 size)
{
	const char *unit = "BKMG";

	for (; size >= 2 * KIB && unit[1]; unit++)
		size /= KIB;
	outbuf_dec(out, size, 0);
	outbuf_putc(out, *unit);
}

void print_page_size(struct outbuf *out, u64 size)
{
	if (size)
		print_byte_size(out, size);
	else
		outbuf_puts(out, "N/A");
}

void number_list_add(struct number_list *list, s64 number)
{
	if (!list->count || number != list->last + 1) {
		number_list_end(list);
		outbuf_fill(list->out, ',', !!list->count);
		outbuf_signed(list->out, number, 0);
		list->first = number;
	}
	list->last = number;
	list->count++;
}

void number_list_add_bits(struct number_list *list, s64 base, u64 bits)
{
	for (; bits; bits &= bits - 1)
		number_list_add(list, base + __builtin_ctzll(bits));
}

void number_list_end(struct number_list *list)
{
	if (list->last != list->first)
		outbuf_printf(list->out, "-%" PRId64, list->last);
}
