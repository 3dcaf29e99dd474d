// SPDX-License-Identifier: GPL-2.0
/* Threads are credited with their true time, however unevenly ticks find them. */
#include "capture/soft/ledger.h"
#include "check.h"

#define TICK (4 * MILLISECOND)
#define THREADS_MAX 200

struct model {
	struct ledger process, threads[THREADS_MAX];
	u64 process_time, times[THREADS_MAX];
	u64 credits[THREADS_MAX];
};

static void work(struct model *model, size_t thread, u64 time)
{
	model->times[thread] += time;
	model->process_time += time;
}

static u64 find(struct model *model, size_t thread)
{
	struct ledger_entry entry = {
		.time = TICK,
		.thread_time = model->times[thread] / STAT_TIME_UNIT * STAT_TIME_UNIT,
		.process_time = model->process_time,
	};
	u64 credit = ledger_enter(&model->threads[thread], &model->process, &entry);

	model->credits[thread] += credit;
	return credit;
}

static bool is_near(u64 part, u64 whole, double share)
{
	return __builtin_fabs((double)part / (double)whole - share) < 0.03;
}

/* The first thread does half of the work, and is found at 15 to 85% of the ticks. */
static void shares_are_true_however_ticks_fall(u64 seed)
{
	static struct model model;
	size_t others = 1 + next_random(&seed) % (THREADS_MAX - 1);
	u64 percent = 15 + next_random(&seed) % 71, all = 0;

	model = (struct model){};
	for (size_t tick = 0; tick < 1000; tick++) {
		work(&model, 0, TICK / 2);
		work(&model, 1 + tick % others, TICK / 2);
		all += find(&model, next_random(&seed) % 100 < percent ? 0 : 1 + tick % others);
	}
	CHECK(is_near(model.credits[0], all, 0.5));
	CHECK(is_near(all, model.process_time, 1));
}

static void a_thread_that_runs_on_gets_just_its_ticks(void)
{
	static struct model model;

	work(&model, 0, TICK / 3);
	for (int tick = 0; tick < 1000; tick++) {
		CHECK(find(&model, 0) == TICK);
		work(&model, 0, TICK);
	}
}

static void time_while_it_was_closed_is_not_made_up_for(void)
{
	static struct model model;

	for (size_t tick = 0; tick < 400; tick++) {
		if (tick == 200) {
			ledger_close(&model.process);
			work(&model, 0, NSEC_PER_SEC);
		}
		work(&model, tick % 2, TICK);
		CHECK(find(&model, tick % 2) == TICK);
	}
}

static void a_stretch_without_looks_is_not_moved_to_what_follows(void)
{
	static struct model model;

	for (size_t tick = 0; tick < 400; tick++) {
		work(&model, 0, tick == 200 ? NSEC_PER_SEC : TICK);
		find(&model, 0);
	}
	CHECK(model.credits[0] < 440 * TICK);
}

int main(void)
{
	for (u64 seed = 0; seed < 300; seed++)
		shares_are_true_however_ticks_fall(seed);
	a_thread_that_runs_on_gets_just_its_ticks();
	time_while_it_was_closed_is_not_made_up_for();
	a_stretch_without_looks_is_not_moved_to_what_follows();
	return 0;
}
