/* SPDX-License-Identifier: GPL-2.0 */
/* How perf writes small values that several views show. */
#ifndef BRPERF_VIEWS_NOTATION_H
#define BRPERF_VIEWS_NOTATION_H

#include "base/outbuf.h"

/* Stands for the details of a record that does not hold what its type promises. */
#define DAMAGED_RECORD_TEXT ": too short for its contents\n"

/* Two digits a byte, each pair after @prefix. */
void print_hex_bytes(struct outbuf *out, const char *prefix, const u8 *bytes, size_t size);

/* "4K", "1024K", "2M": the largest unit that leaves at least 2. */
void print_byte_size(struct outbuf *out, u64 size);
/* The same, but "N/A" for 0. */
void print_page_size(struct outbuf *out, u64 size);

/* Writes rising numbers as "0-3,8". Start with only @out set. */
struct number_list {
	struct outbuf *out;
	u64 count;
	s64 first, last;
};

void number_list_add(struct number_list *list, s64 number);
/* Adds @base plus the position of each bit that is set. */
void number_list_add_bits(struct number_list *list, s64 base, u64 bits);
void number_list_end(struct number_list *list);

#endif
