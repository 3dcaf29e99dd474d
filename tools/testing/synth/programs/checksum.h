/* SPDX-License-Identifier: GPL-2.0 */
/* The fixtures call nothing in libc, so that a walk of their control flow never leaves them. */
#ifndef CHECKSUM_H
#define CHECKSUM_H

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
extern "C" {
#endif

unsigned int checksum(const unsigned int *values, int count);

#ifdef __cplusplus
}
#endif

INLINE unsigned int rotate(unsigned int value, int bits)
{
	return value << bits | value >> (32 - bits);
}

INLINE unsigned int next_random(unsigned int *state)
{
	*state = *state * 1664525 + 1013904223;
	return rotate(*state, 16);
}

INLINE long parse_rounds(int argc, char **argv)
{
	long rounds = 0;

	if (argc < 2)
		return 1000;
	for (const char *digit = argv[1]; *digit; digit++)
		rounds = rounds * 10 + *digit - '0';
	return rounds;
}

#endif
