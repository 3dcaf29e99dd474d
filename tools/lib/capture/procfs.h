/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says about running tasks. A task that has gone gives -ESRCH. */
#ifndef BRPERF_CAPTURE_PROCFS_H
#define BRPERF_CAPTURE_PROCFS_H

#include <sys/types.h>

#include "capture/emit.h"

struct task_status {
	char name[16];
	pid_t pid; /* of its process */
	pid_t parent;
	pid_t tracer; /* 0 if none */
	u64 caught_signals; /* those with a handler; signal 1 is the lowest bit */
};

int procfs_read_status(pid_t tid, struct task_status *status);

/* These stop at the first visit that returns non-zero, and return that value. */
int procfs_for_each_process(int (*visit)(void *context, pid_t pid), void *context);
int procfs_for_each_thread(pid_t pid, int (*visit)(void *context, pid_t tid), void *context);
/* Every mapping, executable or not, by address. The path lasts for the visit. */
int procfs_for_each_region(pid_t tid,
			   int (*visit)(void *context, const struct mapped_region *region),
			   void *context);

#endif
