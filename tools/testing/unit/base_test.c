// SPDX-License-Identifier: GPL-2.0
/* Numbers against printf, and the tables against plain arrays. */
#include "base/outbuf.h"
#include "base/strset.h"
#include "check.h"

#define KEYS 5000

static void check_numbers(u64 seed)
{
	struct outbuf ours = {}, expected = {};

	for (int i = 0; i < 20000; i++) {
		u64 shift = next_random(&seed) % 64,
		    value = i ? next_random(&seed) >> shift : BIT(63);
		int width = (int)(next_random(&seed) % 100) - 50;

		outbuf_hex(&ours, value, width);
		outbuf_dec(&ours, value, width);
		outbuf_signed(&ours, (s64)-value, width);
		outbuf_dec_zeros(&ours, value, abs(width));
		outbuf_printf(&expected, "%*" PRIx64 "%*" PRIu64 "%*" PRId64 "%0*" PRIu64, width,
			      value, width, value, width, (s64)-value, abs(width), value);
	}
	CHECK(!strcmp(outbuf_string(&ours), outbuf_string(&expected)));
	outbuf_deinit(&ours);
	outbuf_deinit(&expected);
}

static void check_tables(u64 seed)
{
	static const char *copies[KEYS];
	static u64 counts[KEYS];
	struct counted {
		u64 key, count;
	} * entry;
	struct strset strings;
	struct table table;

	table_init(&table, sizeof(u64), sizeof(*entry));
	strset_init(&strings);
	for (int i = 0; i < 4 * KEYS; i++) {
		u64 index = next_random(&seed) % KEYS, key = index << 40;
		char text[32];
		int length = snprintf(text, sizeof(text), "%0*" PRIu64, (int)(index % 20), index);
		bool created;

		CHECK(strset_find(&strings, text, length) == copies[index]);
		copies[index] = strset_add(&strings, text, length);
		CHECK(!strcmp(copies[index], text));
		entry = table_insert(&table, &key, &created);
		CHECK(created == !counts[index]);
		CHECK(entry->count++ == counts[index]++);
	}
	CHECK(table.count == strings.table.count);
	table_deinit(&table);
	strset_deinit(&strings);
}

int main(void)
{
	check_numbers(1);
	check_tables(2);
	return 0;
}
