// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/sighting.h"

#include "capture/soft/clock.h"

/* Linux keeps the time of a load average in whole units of 1,024 ns. */
#define WEIGHING_DOUBT 1023
/* A thread hardly makes calls with so small a share of system time, and its process with this. */
#define HARDLY_ONE_IN 32
#define SELDOM_ONE_IN 8

/*
 * If a wake-up takes the CPU from a thread, Linux does not read its clock again for the switch. No
 * delay thus proves that the thread has not gone on. A short one is mostly the rest of the
 * interrupt, and kernels that preempt lazily always show one. But it would be enough to enter a
 * call, and to leave the CPU there: to sleep, or for a thread that the call has woken.
 */
enum whereabouts sighting_judge(const struct arrival *arrival, u64 delay, struct clues clues)
{
	bool is_exact = delay < MICROSECOND;

	if (delay >= arrival->interrupt_time || clues.may_be_in_kernel)
		return WENT_FIRST;
	switch (clues.departure) {
	case LEFT_FOR_US:
		return DISPLACED;
	case LEFT_FOR_ANOTHER:
		return is_exact || clues.hardly_calls ? DISPLACED : WENT_FIRST;
	default:
		/* It can be a false impression, where the CPU runs below its full speed. */
		return is_exact && clues.hardly_calls ? DISPLACED : WENT_FIRST;
	}
}

static bool read_own_schedule(const struct arrival *arrival, struct schedule *now)
{
	return thread_read_schedule(arrival->own_schedule_file, arrival->tid, now);
}

/* Since then we have either run or waited. */
static bool find_wake_time(struct arrival *arrival)
{
	struct cpu_reading own;
	struct schedule now;

	if (arrival->woken_by_cpu)
		return true;
	if (!thread_read_cpu_reading(arrival->own_switch_file, arrival->tid, &own) ||
	    !read_own_schedule(arrival, &now))
		return false;
	arrival->woken_by_cpu = own.time - (own.runtime - arrival->schedule.runtime) -
				(now.waited - arrival->schedule.waited) - arrival->waited;
	arrival->weighed = own.weighed;
	return true;
}

static bool have_others_run(const struct arrival *arrival)
{
	struct schedule now;

	return arrival->waited >= arrival->interrupt_time ||
	       (read_own_schedule(arrival, &now) && now.turns != arrival->schedule.turns);
}

/*
 * A thread that went to sleep in a call, and was woken at once, waits for the CPU as a displaced one
 * does. But it was weighed again at the wake-up, while we were last weighed as we arrived.
 */
static enum departure departure_of(const struct arrival *arrival, const struct cpu_reading *left)
{
	u64 arrived = arrival->woken_by_cpu + arrival->waited;
	u64 between = arrived - min(arrived, left->time);

	if (left->weighed && left->weighed + between > arrival->weighed + WEIGHING_DOUBT)
		return LEFT_TO_SLEEP;
	return between < MICROSECOND ? LEFT_FOR_US : LEFT_FOR_ANOTHER;
}

/* A thread's own times are too coarse while it is new. One tick is for the process's start. */
static bool hardly_calls(const struct sighting *seen)
{
	u64 user, all;

	return seen->stat.system_time <= seen->stat.user_time / HARDLY_ONE_IN &&
	       read_cpu_clock(seen->pid, CLOCK_USER_TICKS, &user) &&
	       read_cpu_clock(seen->pid, CLOCK_ALL_TICKS, &all) &&
	       all - user <= user / SELDOM_ONE_IN + tick_length();
}

/* Others may have gone before us, but a displaced thread has left when we began to wait. */
enum whereabouts sighting_locate(struct sighting *seen, struct arrival *arrival, struct clues clues)
{
	struct cpu_reading left;
	bool was_there;

	if (!thread_read_stat(arrival->stat_file, seen->tid, &seen->stat) || seen->stat.exiting ||
	    seen->stat.cpu != arrival->cpu || (!seen->stat.runnable && !have_others_run(arrival)))
		return ELSEWHERE;
	was_there = seen->stat.runnable && clues.ran_then;
	if ((was_there && arrival->waited < MICROSECOND) || !find_wake_time(arrival) ||
	    !thread_read_cpu_reading(arrival->switch_file, seen->tid, &left))
		return was_there ? sighting_judge(arrival, arrival->waited, clues) : ELSEWHERE;
	if (left.time + MICROSECOND < arrival->woken_by_cpu)
		return ELSEWHERE;
	if (!seen->stat.runnable)
		return WENT_FIRST;
	clues.departure = departure_of(arrival, &left);
	clues.hardly_calls = clues.departure != LEFT_FOR_US && hardly_calls(seen);
	return sighting_judge(arrival, left.time - min(left.time, arrival->woken_by_cpu), clues);
}
