/* SPDX-License-Identifier: GPL-2.0 */
/* Runs ahead of a stopped thread: the interpreter, with the memory and code that it works on. */
#ifndef BRPERF_CAPTURE_SOFT_RUNNER_H
#define BRPERF_CAPTURE_SOFT_RUNNER_H

#include "capture/soft/isa.h"

struct runner {
	struct machine *machine; /* run it between runner_begin() and runner_end() */
	struct code code;
	struct memory memory;
};

int runner_create(struct runner **created, struct error *error);
void runner_destroy(struct runner *runner);

/* The part that needs no registers, which Linux gives only once the thread has left its CPU. */
void runner_prepare(struct runner *runner, struct regions *regions, pid_t tid,
		    const struct page_history *history);
void runner_begin(struct runner *runner, const struct user_regs_struct *regs);

/*
 * The thread may have been let go by now. Returns whether the run stands, that is, whether the
 * mappings and code that it took on trust prove right. If not, the next run knows better.
 */
bool runner_end(struct runner *runner, struct page_history *history);

/* Between runs: makes room in the caches, or empties them if they have grown too large. */
int runner_trim(struct runner *runner, struct error *error);

#endif
