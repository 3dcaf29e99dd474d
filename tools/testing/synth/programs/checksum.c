// SPDX-License-Identifier: GPL-2.0
#include "checksum.h"

static NOINLINE unsigned int count_bits(unsigned int value)
{
	unsigned int bits = 0;

	for (; value; value >>= 3)
		bits += value & 1;
	return bits;
}

INLINE unsigned int mix(unsigned int sum, unsigned int value)
{
	if (value % 5 == 0)
		return sum + count_bits(value);
	return rotate(sum, 5) ^ value;
}

unsigned int checksum(const unsigned int *values, int count)
{
	unsigned int sum = 0;

	for (int i = 0; i < count; i++)
		sum = mix(sum, values[i]);
	return sum;
}
