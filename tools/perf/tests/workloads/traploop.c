// SPDX-License-Identifier: GPL-2.0
/* Exceptions and their returns: on arm64 the kernel emulates reads of the ID registers. */
#include "tests/workloads/workloads.h"

static void trap_bench(void)
{
#ifdef __aarch64__
	u64 features;

	__asm__ volatile("mrs %0, ID_AA64ISAR0_EL1" : "=r"(features));
#endif
}

int traploop(const double *loops, struct error *error)
{
	for (u64 left = (u64)*loops; left; left--)
		trap_bench();
	return 0;
}
