// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/stop.h"

#ifdef ISA_SUPPORTED
#include <sched.h>
#include <signal.h>

#include "capture/soft/access.h"
#include "capture/soft/follow.h"
#include "capture/workload.h"

#define LINGERING_MAX 128
/* Two switches between threads take longer than this many looks. */
#define LAST_LOOK_SLOWNESS 4
#define LAST_LOOKS_MAX 4
#define CALLS_FOLLOWED_MAX 8
/* Stopping it, and the program's own two switches. */
#define UNSEEN_COST (25 * MICROSECOND)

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

static bool await_stop(struct stop *stop)
{
	if (!stop->watcher->serves_once) {
		stop->watcher->may_be_away =
			placement_make_way(&stop->post->watch->placement, stop->post->cpu);
		if (watcher_await(stop->watcher, &stop->hold, STOP_PATIENCE))
			return true;
	}
	return watcher_linger(stop->watcher, &stop->hold);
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

/* Its caches go cold, by half as much again as our work takes, or by as much if we use its CPU. */
static u64 cost_to_program(const struct stop *stop, u64 work)
{
	bool shares_cpu = sched_getcpu() == (int)stop->post->cpu;

	return work + (shares_cpu ? work : work / 2) + UNSEEN_COST;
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
			 cost_to_program(stop, own_cpu_time() - began));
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
		follow_keep_out_of_call(&stop);
	if (!release(&stop))
		watcher_hand_over(watcher);
	/* Starting that thread took a while, and our exit would undo no wake-up. */
	if (watcher->relieved)
		release(&stop);
	if (seen->stat.threads > 1)
		roster_note_caution(stop.roster, seen->pid, &stop.caution);
}
#endif
