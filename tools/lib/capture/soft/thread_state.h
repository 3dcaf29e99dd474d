/* SPDX-License-Identifier: GPL-2.0 */
/* Quick looks at a thread through /proc, none of which it can notice. */
#ifndef BRPERF_CAPTURE_SOFT_THREAD_STATE_H
#define BRPERF_CAPTURE_SOFT_THREAD_STATE_H

#include <signal.h>
#include <sys/types.h>

#include "capture/soft/clock.h"

#define THREAD_NAME_BYTES 16
#define STAT_TIME_UNIT (10 * MILLISECOND)
#define SIGNAL_BIT(number) BIT((number)-1)

/* It changes with an exec. */
struct program_id {
	u64 code;
	u64 stack;
};

struct thread_stat {
	char name[THREAD_NAME_BYTES];
	bool runnable; /* on a CPU, or waiting for one */
	bool is_held; /* by a tracer */
	bool exiting;
	pid_t parent;
	pid_t group;
	pid_t session;
	int exit_signal; /* -1 for any thread but a process's first */
	u32 threads;
	u32 cpu;
	u64 user_time; /* these two in STAT_TIME_UNITs */
	u64 system_time;
	u64 mapped_bytes;
	struct program_id program;
	u64 blocked;
	u64 ignored; /* also by default */
};

struct schedule {
	u64 runtime;
	u64 waited; /* for a CPU */
	u64 turns; /* how often it has been given one */
};

/* Linux brings these up to date when a thread gets or leaves a CPU, and now and then between. */
struct cpu_reading {
	u64 time; /* by that CPU's own clock */
	u64 runtime;
	u64 weighed; /* when its load was last averaged, as at a wake-up too; by another clock, or 0 */
};

struct syscall_state {
	long number; /* -1 for none */
	u64 args[6];
};

/* One of a thread's files, which is opened when first read. */
struct thread_file {
	pid_t tid; /* 0 while closed */
	int fd;
};

int thread_open(pid_t tid, const char *name);
void thread_file_close(struct thread_file *file);

/* These fail, with errno, if the thread has gone. They keep @file open, unless it is NULL. */
bool thread_read_text(struct thread_file *file, pid_t tid, const char *name, char *text,
		      size_t size);
bool thread_read_stat(struct thread_file *file, pid_t tid, struct thread_stat *stat);
bool thread_read_schedule(struct thread_file *file, pid_t tid, struct schedule *schedule);
bool thread_read_cpu_reading(struct thread_file *file, pid_t tid, struct cpu_reading *reading);
/* The newest of its children, or 0. */
pid_t thread_last_child(struct thread_file *file, pid_t tid);
/* The signals that wait for any thread of its process to take them. */
u64 thread_shared_signals(pid_t tid);
/* Of seccomp; -1 if that is not known, as it is for any but 0 before Linux 5.9. */
int thread_count_filters(pid_t tid);
/* False unless it sleeps. */
bool thread_read_call(pid_t tid, struct syscall_state *call);

/* Whether no thread of it can run again. */
bool process_has_ended(pid_t pid);

/* Those that reach it only if it is traced. SIGCONT follows a stop, which has woken it anyway. */
static inline u64 needless_signals(const struct thread_stat *stat)
{
	return stat->ignored & ~stat->blocked & ~SIGNAL_BIT(SIGCONT);
}

static inline bool same_program(const struct program_id *a, const struct program_id *b)
{
	return a->code == b->code && a->stack == b->stack;
}

#endif
