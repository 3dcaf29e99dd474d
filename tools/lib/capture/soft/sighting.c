// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/sighting.h"

#include "capture/soft/clock.h"

/*
 * If a wake-up takes the CPU from a thread, Linux does not read its clock again for the switch. No
 * delay thus proves that the thread has not gone on. A short one is mostly the rest of the
 * interrupt, but would be enough to enter a call. Kernels that preempt lazily always show one in
 * user mode. In a call they may not, so only user mode tells which kind this kernel is.
 */
enum whereabouts sighting_judge(const struct arrival *arrival, u64 delay, struct clues clues)
{
	bool is_exact = delay < MICROSECOND;

	if (delay >= arrival->interrupt_time || clues.may_be_in_kernel)
		return WENT_FIRST;
	*arrival->exact_departures = *arrival->exact_departures << 1 | is_exact;
	return is_exact || clues.seldom_calls || !*arrival->exact_departures ? DISPLACED :
									       WENT_FIRST;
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
	return true;
}

static bool have_others_run(const struct arrival *arrival)
{
	struct schedule now;

	return arrival->waited >= arrival->interrupt_time ||
	       (read_own_schedule(arrival, &now) && now.turns != arrival->schedule.turns);
}

/* Others may have gone before us, but a displaced thread has left when we began to wait. */
enum whereabouts sighting_locate(struct sighting *seen, struct arrival *arrival, struct clues clues)
{
	struct cpu_reading left;

	if (!thread_read_stat(arrival->stat_file, seen->tid, &seen->stat) || seen->stat.exiting ||
	    seen->stat.cpu != arrival->cpu || (!seen->stat.runnable && !have_others_run(arrival)))
		return ELSEWHERE;
	if (seen->stat.runnable && clues.ran_then && arrival->waited < arrival->interrupt_time)
		return sighting_judge(arrival, arrival->waited, clues);
	if (!find_wake_time(arrival) ||
	    !thread_read_cpu_reading(arrival->switch_file, seen->tid, &left) ||
	    left.time + MICROSECOND < arrival->woken_by_cpu)
		return ELSEWHERE;
	if (!seen->stat.runnable)
		return WENT_FIRST;
	return sighting_judge(arrival, left.time - min(left.time, arrival->woken_by_cpu), clues);
}
