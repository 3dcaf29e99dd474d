// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/bystanders.h"

#ifdef ISA_SUPPORTED
#include <dirent.h>
#include <signal.h>
#include <unistd.h>

#include "capture/soft/calls.h"
#include "capture/soft/clock.h"

#define CALL_MEMORY NSEC_PER_SEC
/* The first thread runs for this long before it is stopped beside others. */
#define PROBATION (30 * MILLISECOND)
/* Another has shown that it computes, with this much user time and little system time. */
#define PROVEN_HUNDREDTHS 10
/* Or else it sleeps, and has had little time beside the first, or none of late. */
#define LIGHT_ONE_IN 10
/* A wait that begins again is late, so that must not happen again and again. */
#define SIGNAL_MEMORY (10 * NSEC_PER_SEC)
#define AWAIT_TIME NSEC_PER_SEC
#define AWAIT_STEP_US 50
/* Linux passes over threads that block the signal. We look at so many in all. */
#define LOOKED_AT_MAX 8

static bool has_shown_that_it_computes(const struct thread_stat *stat)
{
	return stat->user_time >= PROVEN_HUNDREDTHS &&
	       stat->system_time <= stat->user_time / USER_TO_SYSTEM;
}

/* What it is doing, and whether it can be trusted not to turn to a fragile call during a stop. */
static enum call_nature nature_of(pid_t tid, const struct thread_stat *stat,
				  const struct sighting *seen, struct caution *caution,
				  struct doubts *doubts)
{
	struct syscall_state call;
	bool sleeps = !stat->runnable && thread_read_call(tid, &call);
	enum call_nature nature = sleeps ? call_nature(tid, &call) : CALL_BARE_WAIT;
	struct schedule schedule = {};

	if (nature == CALL_FRAGILE)
		caution->fragile_call = clock_now();
	if (nature == CALL_BARE_WAIT && sleeps)
		caution->bare_wait = clock_now();
	if (has_shown_that_it_computes(stat)) {
		doubts->system_time += stat->system_time;
		doubts->user_time += stat->user_time;
		doubts->is_busy |= stat->runnable;
		return nature;
	}
	if (!sleeps || !thread_read_schedule(NULL, tid, &schedule))
		return CALL_FRAGILE;
	if (schedule.runtime > seen->schedule.runtime / LIGHT_ONE_IN)
		doubts->runtime += schedule.runtime;
	return nature;
}

/* Fails while another of our watchers has it. That one may let go at any moment. */
static bool guard(struct bystanders *bystanders, pid_t tid)
{
	struct hold *guarded = &bystanders->guarded[bystanders->count];

	if (hold_attach(guarded, tid))
		return false;
	isa_note_wait(tid, &guarded->regs);
	bystanders->count++;
	return true;
}

/* In the order of their creation. A whole listing would take long where there are thousands. */
static size_t oldest_threads(pid_t pid, pid_t tids[LOOKED_AT_MAX])
{
	u64 entries[(LOOKED_AT_MAX + 2) * 4];
	int folder = thread_open(pid, "..");
	ssize_t size = folder < 0 ? 0 : getdents64(folder, entries, sizeof(entries));
	size_t count = 0;

	for (ssize_t at = 0; at < size && count < LOOKED_AT_MAX;) {
		const struct dirent64 *entry = (const void *)((const char *)entries + at);

		tids[count] = (pid_t)strtol(entry->d_name, NULL, 10);
		count += tids[count] > 0;
		at += entry->d_reclen;
	}
	if (folder >= 0)
		close(folder);
	return count;
}

bool bystanders_guard(struct bystanders *bystanders, const struct sighting *seen, bool has_children,
		      struct caution *caution)
{
	u64 aimed = seen->tid == seen->pid ? UINT64_MAX : has_children ? SIGNAL_BIT(SIGCHLD) : 0;
	u64 signals = aimed & needless_signals(&seen->stat);
	pid_t tids[LOOKED_AT_MAX], waiting[BYSTANDERS_MAX];
	size_t count, open = 0, nr_waiting = 0;
	bool has_met_signal = is_recent(caution->ignored_signal, SIGNAL_MEMORY, clock_now());
	struct doubts doubts = {};
	u64 now;

	*bystanders = (struct bystanders){};
	if (seen->stat.threads == 1 || !signals)
		return true;
	count = oldest_threads(seen->pid, tids);
	for (size_t i = 0; i < count && open < BYSTANDERS_MAX; i++) {
		struct thread_stat stat;
		enum call_nature nature;

		if (tids[i] == seen->tid || !thread_read_stat(NULL, tids[i], &stat))
			continue;
		/*
		 * Its mask says little: it may be about to unblock them, as every new thread is. If
		 * another of our watchers holds it, it may run on at any moment.
		 */
		if ((stat.runnable || stat.is_held) && !has_shown_that_it_computes(&stat))
			caution->unproven_run = clock_now();
		if (stat.exiting || !(signals & ~stat.blocked))
			continue;
		open++;
		bystanders->signals = signals;
		nature = nature_of(tids[i], &stat, seen, caution, &doubts);
		/* Attaching to the first thread would bring in every ignored signal. */
		if (nature == CALL_FRAGILE ||
		    (nature == CALL_BARE_WAIT &&
		     ((tids[i] == seen->pid && !stat.runnable) || has_met_signal)))
			return false;
		if (tids[i] != seen->pid)
			waiting[nr_waiting++] = tids[i];
	}
	now = clock_now();
	if (is_recent(caution->unproven_run, DORMANCY, now))
		return false;
	if (open &&
	    (caution_fears_transfer(caution, &doubts, now) || seen->schedule.runtime < PROBATION ||
	     is_recent(caution->fragile_call, CALL_MEMORY, now)))
		return false;
	bystanders->may_wait = open && is_recent(caution->bare_wait, CALL_MEMORY, now);
	for (size_t i = 0; i < nr_waiting; i++)
		if (!guard(bystanders, waiting[i]) && bystanders->may_wait)
			return false;
	return count;
}

static bool is_on_its_way(struct hold *guarded)
{
	struct thread_stat stat;

	return !hold_check(guarded, false) && thread_read_stat(NULL, guarded->tid, &stat) &&
	       stat.runnable;
}

static u64 turns_of(pid_t tid)
{
	struct schedule schedule;

	return thread_read_schedule(NULL, tid, &schedule) ? schedule.turns : 0;
}

static void note_waits(struct bystanders *bystanders)
{
	for (size_t i = 0; i < bystanders->count; i++) {
		pid_t tid = bystanders->guarded[i].tid;
		struct syscall_state call;

		bystanders->turns[i] = turns_of(tid);
		if (!thread_read_call(tid, &call) || call_nature(tid, &call) != CALL_BARE_WAIT)
			bystanders->turns[i] = 0;
	}
}

/* Were the held thread to take the signal, the woken one would return with no stop on its way. */
void bystanders_await(struct bystanders *bystanders, const struct hold *held,
		      struct caution *caution)
{
	u64 until = clock_now() + AWAIT_TIME;

	if (bystanders->may_wait)
		note_waits(bystanders);
	while (bystanders->signals && hold_sees_signal(held, bystanders->signals) &&
	       clock_now() < until) {
		bool may_be_woken = false;

		caution->ignored_signal = clock_now();
		for (size_t i = 0; i < bystanders->count; i++)
			may_be_woken |= is_on_its_way(&bystanders->guarded[i]);
		if (!may_be_woken)
			break;
		usleep(AWAIT_STEP_US);
	}
}

/* One that has not had a CPU since is still in its wait, so a stop can end nothing else. */
void bystanders_catch(struct bystanders *bystanders, struct caution *caution)
{
	u64 until = clock_now() + AWAIT_TIME;
	bool caught[BYSTANDERS_MAX] = {};

	for (size_t i = 0; i < bystanders->count; i++) {
		struct hold *guarded = &bystanders->guarded[i];

		caught[i] = bystanders->turns[i] && is_on_its_way(guarded) &&
			    (thread_shared_signals(guarded->tid) & bystanders->signals) &&
			    turns_of(guarded->tid) == bystanders->turns[i];
		if (caught[i]) {
			hold_interrupt(guarded);
			caution->ignored_signal = clock_now();
		}
	}
	for (size_t i = 0; i < bystanders->count; i++)
		while (caught[i] && is_on_its_way(&bystanders->guarded[i]) && clock_now() < until)
			usleep(AWAIT_STEP_US);
}

bool bystanders_release(struct bystanders *bystanders, struct caution *caution)
{
	bool released = true;

	for (size_t i = 0; i < bystanders->count; i++) {
		struct hold *guarded = &bystanders->guarded[i];

		if (hold_check(guarded, false) && hold_takes_signal(guarded, bystanders->signals))
			caution->ignored_signal = clock_now();
		released &= hold_release(guarded, bystanders->signals);
	}
	return released;
}
#endif
