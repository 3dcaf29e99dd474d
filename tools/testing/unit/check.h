/* SPDX-License-Identifier: GPL-2.0 */
/* What the unit tests share. Each is a program that exits 0, EXIT_SKIP, or fails. */
#ifndef BRPERF_UNIT_CHECK_H
#define BRPERF_UNIT_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"

#define EXIT_SKIP 77

#define CHECK(condition)                                                                        \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
			exit(EXIT_FAILURE);                                                     \
		}                                                                               \
	} while (0)

/* The next number of the sequence that *@seed stands for. */
static inline u64 next_random(u64 *seed)
{
	*seed += 0x9e3779b97f4a7c15;
	return hash_mix(hash_mix(0, *seed), *seed);
}

#endif
