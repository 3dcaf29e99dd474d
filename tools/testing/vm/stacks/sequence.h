/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop in assembly whose taken branches are known. Whenever a sample is taken, its entries
 * within the loop must be an unbroken run of those branches.
 */
#ifndef BRPERF_STACKS_SEQUENCE_H
#define BRPERF_STACKS_SEQUENCE_H

#include "sampler.h"

/* Three 64-bit words, so that assembly can make a table of them. */
struct step {
	__u64 from;
	__u64 to;
	__u64 class;
};

/* A system call that starts each round. Its last argument is XORed with @toggle each time. */
struct kernel_call {
	long number;
	long arguments[3];
	long toggle;
};

extern const struct kernel_call call_getppid;
/* Moves the caller to CPU 0 and CPU 1 in turn. */
extern const struct kernel_call call_migrate;

struct sequence {
	void (*run)(long rounds, const struct kernel_call *call);
	/* No branch but the steps has its source in here. */
	__u64 start, end;
	/* In the order of a round, with COND, UNCOND, IND, CALL, IND_CALL and RET among them. */
	const struct step *steps, *steps_end;
};

/* ARCH/stack_test.c has three copies of one loop. The first makes no system call. */
extern const struct sequence plain_loop, calling_loop, other_loop;

struct tally {
	unsigned int samples; /* those that were taken within the loop */
	unsigned int cut_short; /* of those, the ones with a run of under half the depth */
	unsigned int longest;
};

bool sequence_holds(const struct sequence *sequence, __u64 address);

/* Fails at an entry that @filter forbids, or that breaks the run. Returns the run's length. */
unsigned int check_entries(const struct sequence *sequence, __u64 filter,
			   const struct perf_branch_entry *entries, size_t count);

/* Checks every sample. The loop must have been entered only once since the event started. */
struct tally check_samples(const struct sequence *sequence, struct sampler *sampler);

/* The same, and nearly all runs must be long. */
struct tally check_long_runs(const struct sequence *sequence, struct sampler *sampler);

/* Starts the sampler, runs the loop, and disables the sampler. */
void sample_loop(struct sampler *sampler, const struct sequence *sequence, long rounds,
		 const struct kernel_call *call);

#endif
