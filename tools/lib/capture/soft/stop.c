// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/stop.h"

#ifdef ISA_SUPPORTED
#include <signal.h>

#include "capture/soft/access.h"
#include "capture/soft/calls.h"
#include "capture/workload.h"

/* For a thread that should stop at once, and for one of its calls. */
#define PATIENCE MILLISECOND
/* A thread stops when it next gets a CPU, which takes long where many wait for one. */
#define LINGERING_TIME NSEC_PER_SEC
#define LINGERING_MAX 128
/* Two switches between threads take longer than this many looks. */
#define LAST_LOOK_SLOWNESS 4
#define LAST_LOOKS_MAX 4
#define CALLS_FOLLOWED_MAX 8
/* Stopping it, and the program's own two switches. */
#define UNSEEN_COST (25 * MICROSECOND)
/* The program loses about half as much again as our work takes, to caches that it finds cold. */
#define WITH_COLD_CACHES(time) ((time)*3 / 2)

struct stop {
	struct watcher *watcher;
	struct post *post;
	struct roster *roster;
	const struct sighting *seen;
	struct hold hold;
	struct bystanders bystanders;
	struct caution caution;
	struct desk *desk;
	struct stamp stamp;
	bool can_turn_back; /* is known */
	bool has_tripped; /* so a signal that the thread meets may be ours */
};

static bool excuse(struct stop *stop, enum omission why)
{
	roster_excuse(stop->roster, stop->seen->tid, why, stop->seen->stat.name);
	return false;
}

/* LeakSanitizer traces its program from a child that, unlike a forked one, sends no SIGCHLD. */
static bool may_be_a_tracer(pid_t child)
{
	struct thread_stat stat;

	return child && thread_read_stat(NULL, child, &stat) && stat.exit_signal != SIGCHLD;
}

static bool may_stop(struct stop *stop)
{
	const struct sighting *seen = stop->seen;
	pid_t child;

	if (stop->post->watch->channel.clogged)
		return excuse(stop, OMITTED_UNREAD);
	if (stop->post->lingering >= LINGERING_MAX || !strcmp(seen->stat.name, WORKLOAD_HELD_NAME))
		return false;
	child = thread_last_child(&stop->post->children_file, seen->tid);
	if (may_be_a_tracer(child) ||
	    (seen->tid != seen->pid && may_be_a_tracer(thread_last_child(NULL, seen->pid))))
		return excuse(stop, OMITTED_TRACED);
	if (seen->stat.threads > 1)
		stop->caution = roster_caution(stop->roster, seen->pid);
	return bystanders_guard(&stop->bystanders, seen, child, &stop->caution) ||
	       excuse(stop, OMITTED_FOR_BYSTANDER);
}

static bool has_not_run(struct stop *stop)
{
	struct schedule now;

	if (!thread_read_schedule(&stop->post->schedule_file, stop->seen->tid, &now))
		return errno == EMFILE ? excuse(stop, OMITTED_NO_FILES) : false;
	return now.turns == stop->seen->schedule.turns;
}

/* A look can end with the loss of our CPU. Only the clock tells that without another call. */
static bool has_not_run_even_now(struct stop *stop)
{
	for (int tries = 0; tries < LAST_LOOKS_MAX; tries++) {
		u64 began = clock_now();

		if (!has_not_run(stop))
			break;
		if (clock_now() - began < LAST_LOOK_SLOWNESS * stop->post->quickest_look)
			return true;
	}
	return false;
}

/* Nothing may stand between a look and the call that relies on it. -EAGAIN if the thread has run. */
static int attach_and_interrupt(struct stop *stop)
{
	int err = has_not_run_even_now(stop) ? hold_attach(&stop->hold, stop->seen->tid) : -EAGAIN;

	if (err)
		return err;
	if (!has_not_run_even_now(stop))
		return -EAGAIN;
	hold_interrupt(&stop->hold);
	return 0;
}

static bool interrupt(struct stop *stop)
{
	struct tripwire *tripwire = &stop->post->tripwire;
	int err;

	tripwire_aim(tripwire, stop->seen->tid, needless_signals(&stop->seen->stat));
	if (!vigil_has_held_cpu(&stop->watcher->vigil) || !has_not_run(stop))
		return false;
	tripwire_arm(tripwire);
	err = attach_and_interrupt(stop);
	stop->has_tripped = tripwire_disarm(tripwire);
	/* A tracer may have let go by now, so the right to trace is tried by itself. */
	if (err == -EPERM)
		return excuse(stop,
			      may_trace(stop->seen->tid) ? OMITTED_TRACED : OMITTED_PRIVILEGED);
	/* If it runs on, then until we exit an ignored signal would cut its calls short. */
	if (err && stop->hold.state == HOLD_RUNNING && !hold_check(&stop->hold, false))
		watcher_abandon(stop->watcher);
	watcher_end_search(stop->watcher);
	return !err;
}

static bool linger(struct stop *stop)
{
	bool stopped;

	watcher_hand_over(stop->watcher);
	stop->post->lingering++;
	stopped = watcher_await(stop->watcher, &stop->hold, LINGERING_TIME);
	stop->post->lingering--;
	return stopped;
}

static bool await_stop(struct stop *stop)
{
	if (!stop->watcher->serves_once) {
		stop->watcher->may_be_away =
			placement_make_way(&stop->post->watch->placement, stop->post->cpu);
		if (watcher_await(stop->watcher, &stop->hold, PATIENCE))
			return true;
	}
	return linger(stop);
}

static bool advance_to(struct stop *stop, enum hold_state state)
{
	bystanders_await(&stop->bystanders, &stop->hold, &stop->caution);
	hold_advance(&stop->hold);
	return watcher_await(stop->watcher, &stop->hold, PATIENCE) && stop->hold.state == state;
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

/* A run only moves forward, so unless it goes on after a call, the code there is seen too seldom. */
static bool follow_call(struct stop *stop)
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

/* Returns whether the last run ended early. */
static bool run_ahead(struct stop *stop)
{
	struct run_space *space = desk_space(stop->desk, stop->seen);
	struct watch *watch = stop->post->watch;

	for (int calls = 0;; calls++) {
		enum run_end end =
			sampler_run(stop->desk->sampler, space, stop->hold.tid, &stop->hold.regs);

		if (!watch->has_events)
			journal_note(&watch->journal, stop->seen, &space->regions, &stop->stamp);
		if (end != RUN_SYSCALL)
			return end != RUN_FULL;
		if (calls == CALLS_FOLLOWED_MAX || !follow_call(stop))
			return true;
	}
}

static bool await_patiently(struct stop *stop)
{
	return watcher_await(stop->watcher, &stop->hold, PATIENCE) || linger(stop);
}

/* Any but a plain call must neither be made while we are attached, nor be left at its entry. */
static void keep_out_of_call(struct stop *stop)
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

/* Returns false if a thread is still attached. */
static bool release(struct stop *stop)
{
	bool is_held = hold_check(&stop->hold, false), released;
	u64 needless = needless_signals(&stop->seen->stat);

	if (is_held && !stop->has_tripped &&
	    (hold_takes_signal(&stop->hold, needless) || hold_sees_signal(&stop->hold, needless)))
		roster_spare_stops(stop->roster);
	if (is_held)
		bystanders_await(&stop->bystanders, &stop->hold, &stop->caution);
	released = hold_release(&stop->hold, stop->seen->stat.ignored);
	if (is_held)
		bystanders_catch(&stop->bystanders, &stop->caution);
	return bystanders_release(&stop->bystanders, &stop->caution) && released;
}

static u64 own_cpu_time(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static void sample(struct stop *stop)
{
	u64 began = own_cpu_time();
	struct desks *desks = &stop->post->watch->desks;
	const struct sighting *seen = stop->seen;
	bool ended_early, paid;
	struct debt debt;

	stop->desk = desks_take(desks, seen->tid);
	if (!stop->desk)
		return;
	debt = roster_take_debt(stop->roster, seen->tid);
	stop->stamp = (struct stamp){ seen->pid, seen->tid, stop->desk->taken_at, stop->post->cpu };
	sampler_begin(stop->desk->sampler, &debt, &stop->hold.regs);
	ended_early = run_ahead(stop);
	if (!hold_is_before_call(&stop->hold))
		release(stop);
	paid = sampler_finish(stop->desk->sampler, &debt, stop->stamp);
	desks_leave(desks, stop->desk);
	roster_note_stop(stop->roster, seen, paid ? 0 : debt.time, ended_early,
			 WITH_COLD_CACHES(own_cpu_time() - began) + UNSEEN_COST);
}

/*
 * Linux may deliver a signal that came with the timer's interrupt before it lets us have the CPU.
 * A thread that is in the same state at the next stop is taken to be busy there.
 */
static bool is_where_it_was_found(struct stop *stop)
{
	const struct thread_regs *regs = &stop->hold.regs;

	return !isa_in_syscall(regs) &&
	       !(isa_enters_handler(regs) && roster_put_off(stop->roster, stop->seen->tid));
}

void stop_and_sample(struct watcher *watcher, const struct sighting *seen)
{
	struct post *post = watcher->post;
	struct stop stop = {
		.watcher = watcher, .post = post, .roster = &post->watch->roster, .seen = seen
	};

	if (may_stop(&stop) && interrupt(&stop) && await_stop(&stop) &&
	    stop.hold.state == HOLD_STOPPED) {
		if (!isa_is_native(&stop.hold.regs))
			excuse(&stop, OMITTED_FOREIGN);
		else if (is_where_it_was_found(&stop))
			sample(&stop);
	}
	if (hold_is_before_call(&stop.hold))
		keep_out_of_call(&stop);
	if (!release(&stop))
		watcher_hand_over(watcher);
	/* Starting that thread took a while, and our exit would undo no wake-up. */
	if (watcher->relieved)
		release(&stop);
	if (seen->stat.threads > 1)
		roster_note_caution(stop.roster, seen->pid, &stop.caution);
}
#endif
