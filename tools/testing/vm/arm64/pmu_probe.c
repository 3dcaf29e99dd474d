// SPDX-License-Identifier: GPL-2.0
/* Prints what the generic `branches` event counts, and where branch stacks are to be had. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUNDS 100000

static int open_event(struct perf_event_attr attr, int cpu)
{
	attr.type = PERF_TYPE_HARDWARE;
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	return (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, 0);
}

/* Each round has two branches, of which one is taken. */
static void probe_branches(void)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS };
	int event = open_event(attr, -1);
	long rounds = ROUNDS, count = 0;

	if (event >= 0)
		__asm__ volatile("1: cbnz xzr, 1b; subs %0, %0, #1; b.ne 1b" : "+r"(rounds)::"cc");
	if (event < 0 || read(event, &count, sizeof(count)) < 0)
		printf("branches: %s\n", strerrorname_np(errno));
	else
		printf("branches: %ld a round\n", count / ROUNDS);
}

static void probe_stacks(const char *where, int cpu)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = ROUNDS,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
	};

	printf("stacks on %s: %s\n", where,
	       open_event(attr, cpu) < 0 ? strerrorname_np(errno) : "yes");
}

int main(void)
{
	probe_branches();
	probe_stacks("CPU 0", 0);
	probe_stacks("CPU 1", 1);
	probe_stacks("any CPU", -1);
	return 0;
}
