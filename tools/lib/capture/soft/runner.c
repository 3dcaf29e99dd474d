// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/runner.h"

/* Room for what a run seldom exceeds, so that the thread does not wait for our page faults. */
#define NEW_CODE_A_RUN (128 * KIB)

static int set_up(struct runner *runner, struct error *error)
{
	code_init(&runner->code, &runner->memory);
	return machine_create(&runner->code, &runner->machine, error);
}

static void tear_down(struct runner *runner)
{
	machine_destroy(runner->machine);
	runner->machine = NULL;
	code_deinit(&runner->code);
}

int runner_create(struct runner **created, struct error *error)
{
	struct runner *runner = xnew(struct runner);
	int err = set_up(runner, error);

	if (err)
		runner_destroy(runner);
	else
		*created = runner;
	return err;
}

void runner_destroy(struct runner *runner)
{
	if (!runner)
		return;
	tear_down(runner);
	memory_deinit(&runner->memory);
	free(runner);
}

void runner_prepare(struct runner *runner, struct regions *regions, pid_t tid,
		    const struct page_history *history)
{
	regions_begin_run(regions, tid);
	memory_begin_run(&runner->memory, regions, history);
	code_begin_run(&runner->code);
}

void runner_begin(struct runner *runner, const struct user_regs_struct *regs)
{
	machine_begin_run(runner->machine, runner->memory.regions->tid, regs);
}

bool runner_end(struct runner *runner, struct page_history *history)
{
	struct regions *regions = runner->memory.regions;

	machine_end_run(runner->machine);
	memory_note_history(&runner->memory, history);
	if (code_confirm(&runner->code))
		return regions_confirm(regions);
	regions_load(regions);
	return false;
}

int runner_trim(struct runner *runner, struct error *error)
{
	if (!machine_is_bloated(runner->machine)) {
		arena_touch_ahead(&runner->code.arena, NEW_CODE_A_RUN);
		return 0;
	}
	tear_down(runner);
	return set_up(runner, error);
}
