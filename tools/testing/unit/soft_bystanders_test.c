// SPDX-License-Identifier: GPL-2.0
/* When the other threads of a process keep its first one from being stopped. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/soft/bystanders.h"
#include "check.h"

#define TICK (4 * MILLISECOND)

/* A busy thread's times, as Linux splits its runtime by the ticks that have met it. */
struct accounts {
	u64 now, runtime, user_ticks, system_ticks, user_time, system_time;
	struct caution caution;
};

/* It runs for a tick's length, on a third of a CPU. Returns whether a transfer is then feared. */
static bool run_and_look(struct accounts *of, bool meets_tick, bool in_kernel)
{
	u64 split;

	of->now += 3 * TICK;
	of->runtime += TICK;
	*(in_kernel ? &of->system_ticks : &of->user_ticks) += meets_tick;
	split = of->runtime * of->system_ticks / (of->system_ticks + of->user_ticks);
	of->user_time = max(of->user_time, of->runtime - max(split, of->system_time));
	of->system_time = of->runtime - of->user_time;
	return caution_fears_transfer(
		&of->caution,
		&(struct doubts){ .system_time = of->system_time / STAT_TIME_UNIT,
				  .user_time = of->user_time / STAT_TIME_UNIT,
				  .is_busy = true },
		of->now);
}

static void transfers_are_feared_though_half_of_the_ticks_miss_them(u64 *seed)
{
	struct accounts accounts = {};
	u64 missed = 0;

	for (u64 ticks = 50 + next_random(seed) % 100; ticks--;)
		CHECK(!run_and_look(&accounts, true, false));
	while (accounts.system_time < STAT_TIME_UNIT)
		run_and_look(&accounts, true, true);
	for (int ticks = 0; ticks < 100; ticks++) {
		missed = missed < 3 && next_random(seed) % 2 ? missed + 1 : 0;
		CHECK(run_and_look(&accounts, !missed, true));
	}
	for (int ticks = 0; ticks < 30; ticks++)
		run_and_look(&accounts, true, false);
	CHECK(!run_and_look(&accounts, true, false));
}

static void a_little_system_time_leaves_most_of_the_time_free(void)
{
	struct accounts accounts = {};
	int feared = 0;

	for (int ticks = 1; ticks <= 1000; ticks++)
		feared += run_and_look(&accounts, true, ticks % 20 == 0);
	CHECK(feared > 0 && feared < 250);
}

#ifdef ISA_SUPPORTED
static void *tell_tid_and_sleep(void *end)
{
	pid_t tid = gettid();
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	CHECK(write(*(int *)end, &tid, sizeof(tid)) == sizeof(tid));
	pause();
	return NULL;
}

static bool may_stop_first_thread(pid_t pid)
{
	struct sighting seen = { .pid = pid, .tid = pid, .schedule.runtime = NSEC_PER_SEC };
	struct bystanders bystanders;

	CHECK(thread_read_stat(NULL, pid, &seen.stat));
	return bystanders_guard(&bystanders, &seen, false, &(struct caution){});
}

/* It blocks every signal, but may unblock them as soon as it is let go. */
static void a_thread_that_a_tracer_holds_is_not_asleep(void)
{
	struct hold hold;
	pthread_t thread;
	pid_t pid, tid;
	int ends[2];

	CHECK(!pipe(ends));
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		CHECK(!pthread_create(&thread, NULL, tell_tid_and_sleep, &ends[1]));
		pause();
	}
	CHECK(read(ends[0], &tid, sizeof(tid)) == sizeof(tid));
	for (int tries = 0; !may_stop_first_thread(pid); usleep(1000))
		CHECK(++tries < 10000);
	if (hold_attach(&hold, tid)) {
		puts("ptrace is not allowed here");
		exit(EXIT_SKIP);
	}
	hold_interrupt(&hold);
	CHECK(hold_check(&hold, true));
	CHECK(!may_stop_first_thread(pid));
}
#endif

int main(void)
{
	u64 seed = 1;

	for (int round = 0; round < 1000; round++)
		transfers_are_feared_though_half_of_the_ticks_miss_them(&seed);
	a_little_system_time_leaves_most_of_the_time_free();
#ifdef ISA_SUPPORTED
	a_thread_that_a_tracer_holds_is_not_asleep();
#endif
	return 0;
}
