// SPDX-License-Identifier: GPL-2.0
/* The calls, returns and jumps that Linux's test_brstack.sh looks for. */
#include "tests/workloads/workloads.h"

#define LOOPS_PER_CLOCK_READ 999999
#define ENOUGH_CPU_SECONDS 0.2

static void brstack_bar(void)
{
}

static void brstack_foo(void)
{
	brstack_bar();
}

static void brstack_bench(bool also_directly, void (*indirect)(void))
{
	brstack_bar();
	indirect();
	if (also_directly)
		brstack_foo();
}

int brstack(const double *loops, struct error *error)
{
	bool by_time = *loops == ENOUGH_LOOPS;
	double end = cpu_time() + ENOUGH_CPU_SECONDS;

	do {
		for (u64 left = by_time ? LOOPS_PER_CLOCK_READ : (u64)*loops; left; left--) {
			/* The first arm ends in an unconditional jump. */
			if (left & 1)
				brstack_bench(true, brstack_foo);
			else
				brstack_bench(false, brstack_foo);
		}
	} while (by_time && cpu_time() < end);
	return 0;
}
