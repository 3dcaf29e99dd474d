// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/hold.h"

#ifdef ISA_SUPPORTED
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* With this option's mark it is no valid signal, so our death at such a stop delivers none. */
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define PENDING_SIGNALS_MAX 8

int hold_attach(struct hold *hold, pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD))
		return -errno;
	*hold = (struct hold){ .tid = tid, .state = HOLD_RUNNING };
	return 0;
}

void hold_interrupt(struct hold *hold)
{
	ptrace(PTRACE_INTERRUPT, hold->tid, NULL, NULL);
}

void hold_advance(struct hold *hold)
{
	hold->in_call = hold->state == HOLD_ENTERING_CALL;
	hold->seeks_call = !hold->in_call;
	hold->state = HOLD_RUNNING;
	ptrace(PTRACE_SYSCALL, hold->tid, NULL, NULL);
}

bool hold_is_before_call(const struct hold *hold)
{
	return hold->state == HOLD_ENTERING_CALL ||
	       (hold->state == HOLD_RUNNING && hold->seeks_call);
}

void hold_put_back_call(struct hold *hold)
{
	isa_put_back_syscall(hold->tid, &hold->regs);
	hold->has_put_back = true;
	hold_advance(hold);
}

bool hold_check(struct hold *hold, bool wait)
{
	siginfo_t info = {};
	int signal, event;

	if (hold->state != HOLD_RUNNING)
		return hold->state != HOLD_NONE;
	/* Collecting a stop would drop its signal, should we die before passing that on. */
	if (waitid(P_PID, hold->tid, &info,
		   WSTOPPED | WEXITED | WNOWAIT | __WALL | (wait ? 0 : WNOHANG)) ||
	    !info.si_pid) {
		hold->has_died = errno == ECHILD && wait;
		return false;
	}
	hold->has_died = info.si_code != CLD_TRAPPED ||
			 (!hold->has_put_back && !isa_get_registers(hold->tid, &hold->regs));
	if (hold->has_died)
		return false;
	signal = info.si_status & 0xff;
	event = info.si_status >> 8;
	hold->signal = event || signal == SYSCALL_STOP ? 0 : signal;
	if (signal == SYSCALL_STOP)
		hold->state = hold->in_call ? HOLD_LEFT_CALL : HOLD_ENTERING_CALL;
	else
		hold->state = event && signal == SIGTRAP ? HOLD_STOPPED : HOLD_SIGNALLED;
	return true;
}

bool hold_has_result(const struct hold *hold)
{
	struct syscall_state call;
	s64 result;

	return hold->state == HOLD_LEFT_CALL && isa_get_syscall(&hold->regs, &call, &result) &&
	       result != -EINTR && (result > -ERESTARTSYS || result < -ERESTART_RESTARTBLOCK);
}

static bool is_pending(pid_t tid, u32 queue, u64 signals)
{
	struct __ptrace_peeksiginfo_args request = { .flags = queue, .nr = PENDING_SIGNALS_MAX };
	siginfo_t pending[PENDING_SIGNALS_MAX];
	long count = ptrace(PTRACE_PEEKSIGINFO, tid, &request, pending);

	for (long i = 0; i < count; i++)
		if (signals & SIGNAL_BIT(pending[i].si_signo))
			return true;
	return false;
}

bool hold_sees_signal(const struct hold *hold, u64 signals)
{
	return is_pending(hold->tid, PTRACE_PEEKSIGINFO_SHARED, signals);
}

bool hold_takes_signal(const struct hold *hold, u64 signals)
{
	return hold->signal && (signals & SIGNAL_BIT(hold->signal));
}

/* Whether a signal has come meanwhile that would have ended the wait anyway. */
static bool is_due_to_wake(const struct hold *hold, u64 ignored)
{
	u64 blocked = 0;

	ptrace(PTRACE_GETSIGMASK, hold->tid, sizeof(blocked), &blocked);
	return is_pending(hold->tid, 0, ~(ignored | blocked)) ||
	       hold_sees_signal(hold, ~(ignored | blocked));
}

static void undo_wake_up(struct hold *hold, u64 ignored)
{
	if (isa_was_interrupted(&hold->regs) &&
	    (ISA_RESTART_YIELDS_TO_HANDLER || !is_due_to_wake(hold, ignored)))
		isa_restart_syscall(hold->tid, &hold->regs);
}

bool hold_release(struct hold *hold, u64 ignored)
{
	if (!hold_check(hold, false))
		return hold->state == HOLD_NONE;
	/*
	 * Detaching leaves a thread as if a signal were pending, which a call must not find. It will
	 * wait for our exit at the end of this call, and so begin no other while it is traced.
	 */
	if (hold->state == HOLD_ENTERING_CALL) {
		hold_advance(hold);
		return false;
	}
	if (hold->has_put_back)
		isa_put_back_syscall(hold->tid, &hold->regs);
	else if (hold->state != HOLD_SIGNALLED || hold_takes_signal(hold, ignored))
		undo_wake_up(hold, ignored);
	hold->state = ptrace(PTRACE_DETACH, hold->tid, NULL, (long)hold->signal) ? HOLD_RUNNING :
										   HOLD_NONE;
	return hold->state == HOLD_NONE;
}
#endif
