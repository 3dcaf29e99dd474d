/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Mends the system calls that tracing disturbs.
 *
 * Our interrupts wake a thread as a signal would, and so does a signal that it ignores, which the
 * kernel throws away only for a thread that nobody traces. Most calls then restart by themselves.
 * Those that fail with EINTR instead are restarted here, and those that return a part of what
 * they would have transferred are carried on until they are whole.
 */
#ifndef BRPERF_CAPTURE_SOFT_CALLS_H
#define BRPERF_CAPTURE_SOFT_CALLS_H

#include "capture/soft/isa.h"

/* The call that a thread is making again. A zeroed one is none. */
struct mended_call {
	enum {
		CALL_NONE,
		CALL_WAIT,
		CALL_TRANSFER
	} kind;
	/* A wait: a restart begins its timeout anew, so we end it at the first one's time, if any. */
	u64 deadline;
	u64 next_try;
	s64 timeout_result;
	/* A transfer: the registers with which it would return if it got no further. */
	struct user_regs_struct regs;
	u64 piece; /* how many bytes the thread is now asked for */
	u32 watched; /* how many of the thread's next calls are followed in any case */
};

/* If so, the thread must be resumed with PTRACE_SYSCALL. */
static inline bool call_is_followed(const struct mended_call *call)
{
	return call->kind != CALL_NONE || call->watched;
}

/* At a stop on the way to user mode: ours if @signal is 0, or else before that signal. */
void call_mend(struct mended_call *call, pid_t pid, pid_t tid, struct user_regs_struct *regs,
	       int signal);
/* At a stop on entering or leaving a system call. Returns whether it has asked for another. */
bool call_follow(struct mended_call *call, pid_t pid, pid_t tid);

/* For a thread that need not be stopped. False if it runs. */
bool read_sleeping_call(pid_t tid, struct syscall_state *state);
/* Whether the thread sleeps in a call that a signal ends with EINTR, for @least more or for ever. */
bool call_is_long_wait(pid_t tid, u64 least);

/* Whether the thread has a handler for any of the @signals, of which 1 is the lowest bit. */
bool signals_are_caught(pid_t tid, u64 signals);

#endif
