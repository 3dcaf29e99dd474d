// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/follow.h"

#ifdef ISA_SUPPORTED
#include "capture/soft/access.h"
#include "capture/soft/calls.h"

static bool advance_to(struct stop *stop, enum hold_state state)
{
	bystanders_await(&stop->bystanders, &stop->hold, &stop->caution);
	hold_advance(&stop->hold);
	return watcher_await(stop->watcher, &stop->hold, STOP_PATIENCE) &&
	       stop->hold.state == state;
}

static bool enters_plain_call(const struct hold *hold)
{
	struct syscall_state call;
	s64 unused;

	return isa_get_syscall(&hold->regs, &call, &unused) &&
	       call_nature(hold->tid, &call) == CALL_PLAIN;
}

static bool can_turn_back(struct stop *stop)
{
	struct watch *watch = stop->post->watch;

	stop->can_turn_back = stop->can_turn_back ||
			      may_skip_call(stop->hold.tid, watch->has_command, &watch->skip_trial);
	return stop->can_turn_back;
}

/* The time or another thread can lead a thread off its run's way, and to any other call. */
static bool may_stray(const struct runner *runner)
{
	return interpreter_has_read_clock(runner->interpreter) || memory_may_move(&runner->memory);
}

bool follow_call(struct stop *stop)
{
	struct sampler *sampler = stop->desk->sampler;
	struct hold *hold = &stop->hold;
	struct syscall_state call;
	bool foreseen;

	/* Each time that the thread goes on, it could take a signal that another was woken for. */
	if (stop->bystanders.may_wait)
		return false;
	if (!interpreter_next_syscall(sampler->runner->interpreter, &call) ||
	    call_nature(hold->tid, &call) != CALL_PLAIN)
		return false;
	if ((may_stray(sampler->runner) && !can_turn_back(stop)) ||
	    !advance_to(stop, HOLD_ENTERING_CALL))
		return false;
	foreseen = interpreter_foresaw(sampler->runner->interpreter, &hold->regs);
	if ((!foreseen && !enters_plain_call(hold)) || !advance_to(stop, HOLD_LEFT_CALL))
		return false;
	if (!hold_has_result(hold)) {
		/* Only at the signal can it be told whether the call would have ended alone too. */
		advance_to(stop, HOLD_SIGNALLED);
		return false;
	}
	if (!foreseen)
		sampler_break(sampler);
	return true;
}

static bool await_patiently(struct stop *stop)
{
	return watcher_await(stop->watcher, &stop->hold, STOP_PATIENCE) ||
	       watcher_linger(stop->watcher, &stop->hold);
}

void follow_keep_out_of_call(struct stop *stop)
{
	struct hold *hold = &stop->hold;

	if (!hold_check(hold, false)) {
		hold_interrupt(hold);
		await_patiently(stop);
	}
	if (hold->state != HOLD_ENTERING_CALL || enters_plain_call(hold) || !can_turn_back(stop))
		return;
	hold_put_back_call(hold);
	while (!await_patiently(stop) && !hold->has_died)
		continue;
}
#endif
