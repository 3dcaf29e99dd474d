/* SPDX-License-Identifier: GPL-2.0 */
/* The threads and processes that are being traced, and the records of their lives. */
#ifndef BRPERF_CAPTURE_SOFT_TASKS_H
#define BRPERF_CAPTURE_SOFT_TASKS_H

#include "capture/soft/approach.h"
#include "capture/soft/calls.h"
#include "capture/soft/pace.h"

struct process {
	pid_t pid;
	pid_t parent;
	u32 threads;
	struct regions regions;
};

struct task {
	pid_t tid;
	struct process *process;
	bool interrupted; /* we have asked for a stop, and none has come yet */
	u64 retakes; /* runs in a row that did not stand */
	char name[TASK_NAME_BYTES]; /* as the records have it */
	struct pace pace;
	struct approach approach;
	struct mended_call call;
	struct page_history history;
};

struct tasks {
	VEC(struct task *) list;
	const struct emitter *emitter;
	u64 period; /* of ticks */
	u64 seed;
};

u64 tasks_random(struct tasks *tasks);
/* The next tick of every thread moves to match. */
void tasks_set_period(struct tasks *tasks, u64 period);

struct task *tasks_find(const struct tasks *tasks, pid_t tid);

/* A thread that ran before the recording, and that the recorder describes. NULL if it has gone. */
struct task *tasks_add_existing(struct tasks *tasks, pid_t tid);
/* A thread that a traced one has created. NULL if it has gone. */
struct task *tasks_add_child(struct tasks *tasks, pid_t tid);
/* The thread that was @former has executed a program, and is now the only one of @pid. */
struct task *tasks_exec(struct tasks *tasks, pid_t pid, pid_t former);
void tasks_exit(struct tasks *tasks, struct task *task);
void tasks_forget(struct tasks *tasks, struct task *task);

/* Emits a COMM record if the last look at the thread showed a new name. */
void tasks_note_name(struct tasks *tasks, struct task *task);

struct stamp task_stamp(const struct task *task);

#endif
