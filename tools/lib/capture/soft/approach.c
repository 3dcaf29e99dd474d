// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/approach.h"

#include "capture/soft/clock.h"

/* So many of a thread's last 8 ticks in the kernel are suspect. */
#define SUSPECT_TICKS 3
#define APPROACHED_TICKS 100
/* Our arrival meets the same race, so the thread must get well away from it. */
#define HEAD_START (50 * MICROSECOND)

void approach_note_tick(struct approach *approach, bool in_kernel)
{
	approach->in_kernel = approach->in_kernel << 1 | in_kernel;
	if (__builtin_popcount(approach->in_kernel) >= SUSPECT_TICKS)
		approach->ticks_left = APPROACHED_TICKS;
	else if (approach->ticks_left)
		approach->ticks_left--;
}

bool approach_cpu(unsigned int cpu, cpu_set_t *former)
{
	cpu_set_t only;

	if (cpu == (unsigned int)sched_getcpu() || sched_getaffinity(0, sizeof(*former), former) ||
	    !CPU_ISSET(cpu, former))
		return false;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = HEAD_START }, NULL);
	return true;
}

void approach_leave(const cpu_set_t *former)
{
	sched_setaffinity(0, sizeof(*former), former);
}
