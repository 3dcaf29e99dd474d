/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Being attached to one thread, for a moment.
 *
 * Linux lets go of a thread that is not stopped only when the tracing thread exits. Whatever state
 * a hold is in, that exit, or the death of our whole process, leaves the thread running freely.
 */
#ifndef BRPERF_CAPTURE_SOFT_HOLD_H
#define BRPERF_CAPTURE_SOFT_HOLD_H

#include "capture/soft/isa.h"

enum hold_state {
	HOLD_NONE,
	HOLD_RUNNING, /* or asleep, or dead */
	HOLD_STOPPED, /* on its way to user mode, with no signal */
	HOLD_SIGNALLED, /* the same, about to take a signal or to stop for job control */
	HOLD_ENTERING_CALL,
	HOLD_LEFT_CALL,
};

/* It starts zeroed. */
struct hold {
	pid_t tid;
	enum hold_state state;
	int signal; /* the one that it is about to take, or 0 */
	bool in_call; /* it has entered a system call under our eyes */
	bool seeks_call; /* it has been let go on until it enters one */
	bool has_died;
	bool has_put_back; /* its call, at whose entry @regs are kept */
	struct thread_regs regs; /* while it is stopped */
};

/* Attaches, which neither stops nor wakes the thread. Returns 0 or a negative errno. */
int hold_attach(struct hold *hold, pid_t tid);
/* Has it stop. This would wake a thread in a system call, so the caller knows it to be in none. */
void hold_interrupt(struct hold *hold);
/* Lets a stopped thread go on, until it next enters or leaves a system call. */
void hold_advance(struct hold *hold);
/* Whether it is on its way to a system call, or at the entry. Our exit there would wake that call. */
bool hold_is_before_call(const struct hold *hold);

/* Takes note of a stop, and tells if there is one. A signal handler ends the @wait. */
bool hold_check(struct hold *hold, bool wait);
/* Whether a stopped thread has left a system call with a result that it will really see. */
bool hold_has_result(const struct hold *hold);
/* Whether one of the @signals is on its way to any thread of a stopped thread's process. */
bool hold_sees_signal(const struct hold *hold, u64 signals);
/* Whether a stopped thread is about to take one of them itself. */
bool hold_takes_signal(const struct hold *hold, u64 signals);

/* At the entry of a call: has the thread go past it, to make it again once it is let go. */
void hold_put_back_call(struct hold *hold);

/*
 * Detaches, or returns false if only the caller's exit can. Alone, the thread would not have been
 * woken for the @ignored signals, so a wait that one of them has ended begins again.
 */
bool hold_release(struct hold *hold, u64 ignored);

#endif
