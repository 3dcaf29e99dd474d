// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/placement.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/soft/clock.h"

#define CPUS_MAX 8192 /* as in Linux */
/* Beside the thread that is stopped, no more than this share of the other CPUs may be busy. */
#define BUSY_SHARE 0.25
/* Idle time is given in hundredths of a second. */
#define SURVEY_SPAN (100 * MILLISECOND)

struct cpus {
	cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
};

/* Those that the recorder may use. */
static int allowed_cpus(struct cpus *cpus)
{
	*cpus = (struct cpus){};
	sched_getaffinity(getpid(), sizeof(*cpus), cpus->set);
	return CPU_COUNT_S(sizeof(*cpus), cpus->set);
}

/* In seconds, over all CPUs; or 0. */
static double idle_time(void)
{
	struct outbuf text = {};
	struct error unused;
	double idle = 0;

	if (!read_file("/proc/uptime", &text, &unused))
		idle = strtod(strchrnul(outbuf_string(&text), ' '), NULL);
	outbuf_deinit(&text);
	return idle;
}

void placement_survey(struct placement *placement)
{
	u64 now = clock_now(), span = now - placement->surveyed_at;
	double idle, busy_cpus;
	struct cpus cpus;
	int others;

	if (span < SURVEY_SPAN)
		return;
	idle = idle_time();
	others = allowed_cpus(&cpus) - 1;
	busy_cpus = get_nprocs() - (idle - placement->idle_time) * NSEC_PER_SEC / (double)span;
	placement->is_roomy =
		placement->surveyed_at && others > 0 && busy_cpus <= 1 + others * BUSY_SHARE;
	placement->idle_time = idle;
	placement->surveyed_at = now;
}

bool placement_keep_to(unsigned int cpu)
{
	struct cpus cpus = {};

	CPU_SET_S(cpu, sizeof(cpus), cpus.set);
	return !sched_setaffinity(0, sizeof(cpus), cpus.set);
}

/*
 * Left to itself, Linux moves us at our next wake-up if a CPU is idle just then, and if we have not
 * run beyond our share. A forced move is certain, but may end on a busy CPU.
 */
bool placement_make_way(const struct placement *placement, unsigned int cpu)
{
	struct cpus cpus;

	allowed_cpus(&cpus);
	if (placement->is_roomy)
		CPU_CLR_S(cpu, sizeof(cpus), cpus.set);
	else
		CPU_SET_S(cpu, sizeof(cpus), cpus.set);
	return !sched_setaffinity(0, sizeof(cpus), cpus.set);
}
