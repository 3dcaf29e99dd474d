// SPDX-License-Identifier: GPL-2.0
/* The calls, returns and jumps that Linux's test_brstack.sh looks for. */
#include "tests/workloads/workloads.h"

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
	for (u64 left = (u64)*loops; left; left--) {
		/* The first arm ends in an unconditional jump. */
		if (left & 1)
			brstack_bench(true, brstack_foo);
		else
			brstack_bench(false, brstack_foo);
	}
	return 0;
}
