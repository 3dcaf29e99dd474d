// SPDX-License-Identifier: GPL-2.0
/* Nested inlines, loops, recursion, a jump table and indirect calls. */
#include "checksum.h"

#define COUNT 24

typedef int (*order_fn)(unsigned int a, unsigned int b);

volatile unsigned int sink;

static NOINLINE int ascending(unsigned int a, unsigned int b)
{
	return a < b;
}

static NOINLINE int by_low_byte(unsigned int a, unsigned int b)
{
	if ((a & 0xff) == (b & 0xff))
		sink++;
	return (a & 0xff) < (b & 0xff);
}

INLINE int find_place(unsigned int *values, int place, unsigned int value, order_fn before)
{
	while (place > 0 && before(value, values[place - 1])) {
		values[place] = values[place - 1];
		place--;
	}
	return place;
}

INLINE void insert(unsigned int *values, int count, order_fn before)
{
	unsigned int value = values[count];

	values[find_place(values, count, value, before)] = value;
}

NOINLINE void sort(unsigned int *values, int count, order_fn before)
{
	for (int i = 1; i < count; i++)
		insert(values, i, before);
}

NOINLINE unsigned int collatz(unsigned int value, int limit)
{
	if (value <= 1 || !limit)
		return 0;
	sink = collatz(value & 1 ? 3 * value + 1 : value / 2, limit - 1);
	return sink + 1;
}

NOINLINE unsigned int evaluate(const unsigned int *codes, int count)
{
	unsigned int value = 1;

	for (int i = 0; i < count; i++) {
		switch (codes[i] % 11) {
		case 0:
			value += codes[i];
			break;
		case 1:
			value = rotate(value, 7);
			break;
		case 2:
			value ^= collatz(codes[i], 4);
			break;
		case 3:
			value *= 33;
			break;
		case 4:
			value -= sink;
			break;
		case 5:
			sink = value;
			break;
		default:
			value++;
		}
	}
	return value;
}

NOINLINE void play_round(unsigned int *state)
{
	unsigned int values[COUNT];

	for (int i = 0; i < COUNT; i++)
		values[i] = next_random(state);
	sort(values, COUNT, values[0] % 4 ? ascending : by_low_byte);
	sink = evaluate(values, COUNT);
	sink = checksum(values, COUNT);
}

int main(int argc, char **argv)
{
	unsigned int state = 1;

	for (long round = parse_rounds(argc, argv); round > 0; round--)
		play_round(&state);
	return 0;
}
