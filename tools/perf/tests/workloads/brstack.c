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

static void brstack_bench(u64 round, void (*indirect)(void))
{
	brstack_bar();
	indirect();
	if (round & 1)
		brstack_foo();
}

int brstack(const double *loops, struct error *error)
{
	u64 left = (u64)*loops;

	/* With the test in its middle, the loop closes with an unconditional jump. */
	for (;;) {
		brstack_bench(left, brstack_foo);
		if (!left--)
			return 0;
	}
}
