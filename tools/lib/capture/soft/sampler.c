// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/sampler.h"

#include <sys/mman.h>

#include "capture/soft/clock.h"
#include "perfdata/format.h"
#include "perfdata/software_source.h"

/*
 * Interrupts land just after slow instructions, such as mispredicted branches. Passing over a
 * random number of taken branches first spreads the stacks over the branches around them.
 */
#define SKIP_MAX 256
/* Stops that are this far apart cost little, and give one stack each. */
#define CHEAP_TICK (8 * MILLISECOND)
/* A recording's first stops are twice as close, so that a short program is seen in more places. */
#define FIRST_STOPS 50
/* Instructions for one stack. It bounds the stop when the filter matches few branches. */
#define RUN_BUDGET 16384
/* Enough for a function to set up its frame. */
#define PROLOGUE_INSTRUCTIONS 3
#define DEFAULT_CALLCHAIN_DEPTH 127

#define CLASS(name) BIT(PERF_BRANCH_CLASS_##name)
#define UNMATCHABLE \
	(PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_CALL_STACK)

static u32 classes_of(u64 filter)
{
	static const struct {
		u64 filter;
		u32 classes;
	} table[] = {
		{ PERF_SAMPLE_BRANCH_ANY, UINT32_MAX },
		{ PERF_SAMPLE_BRANCH_ANY_CALL, CLASS(CALL) | CLASS(IND_CALL) },
		{ PERF_SAMPLE_BRANCH_ANY_RETURN, CLASS(RET) },
		{ PERF_SAMPLE_BRANCH_CALL, CLASS(CALL) },
		{ PERF_SAMPLE_BRANCH_COND, CLASS(COND) },
		{ PERF_SAMPLE_BRANCH_IND_CALL, CLASS(IND_CALL) },
		{ PERF_SAMPLE_BRANCH_IND_JUMP, CLASS(IND) },
	};
	u32 classes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (filter & table[i].filter)
			classes |= table[i].classes;
	/* no_tx alone: no branch that a run passes is in a transaction. */
	return classes ?: UINT32_MAX;
}

int sampler_check_filter(const struct perf_event_attr *attr, struct error *error)
{
	if (attr->branch_sample_type & (UNMATCHABLE | SAMPLE_BRANCH_COUNTERS))
		return error_set(
			error, EOPNOTSUPP,
			"the filters abort_tx, in_tx, stack and counter need branch hardware; leave them out");
	return 0;
}

static void space_stops(struct sampler *sampler)
{
	u64 period = sampler->emitter->attr->sample_period;
	u32 stacks = min(CHEAP_TICK / period, STACKS_A_STOP_MAX);

	sampler->stacks_a_stop = max(sampler->stops < FIRST_STOPS ? stacks / 2 : stacks, 1);
	sampler->tick = period * sampler->stacks_a_stop;
}

int sampler_init(struct sampler *sampler, const struct emitter *emitter, struct error *error)
{
	sampler->emitter = emitter;
	space_stops(sampler);
	sampler->classes = classes_of(emitter->attr->branch_sample_type);
	sampler->depth = min(software_source_depth(emitter->attr), TRAIL_DEPTH_MAX);
	return runner_create(&sampler->runner, error);
}

/* Follows the frame pointers for as long as they lead up the stack and return to code. */
static void walk_frames(struct sampler *sampler, struct draft_sample *draft,
			const struct machine_position *position)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	size_t most = 1 + (attr->sample_max_stack ?: DEFAULT_CALLCHAIN_DEPTH), count = 0;
	struct memory *memory = &sampler->runner->memory;
	u64 frame = position->frame, lowest = position->stack;

	draft->callchain[count++] = PERF_CONTEXT_USER;
	draft->callchain[count++] = position->ip;
	while (count < min(most, CALLCHAIN_MAX) && frame && frame >= lowest) {
		u64 link[2];

		if (memory_load(memory, frame, link, sizeof(link)) != ACCESS_KNOWN ||
		    !regions_find(memory->regions, link[1], PROT_EXEC))
			break;
		draft->callchain[count++] = link[1];
		lowest = frame + sizeof(link);
		frame = link[0];
	}
	draft->sample.callchain = draft->callchain;
	draft->sample.nr_callchain = count;
}

static void copy_stack(struct sampler *sampler, struct draft_sample *draft, u64 stack)
{
	size_t wanted = min(sampler->emitter->attr->sample_stack_user, STACK_COPY_MAX), done = 0;

	while (done < wanted) {
		size_t part = min(wanted - done, PAGE_BYTES - (stack + done) % PAGE_BYTES);

		if (memory_load(&sampler->runner->memory, stack + done, draft->stack + done,
				part) != ACCESS_KNOWN)
			break;
		done += part;
	}
	draft->sample.stack = draft->stack;
	draft->sample.stack_size = done / 8 * 8;
}

/* At a function's first instruction, the frame pointer is still its caller's. */
static void pass_prologue(struct sampler *sampler)
{
	enum perf_branch_class youngest = trail_entry(&sampler->trail, 0)->class;

	if (youngest != PERF_BRANCH_CLASS_COND && youngest != PERF_BRANCH_CLASS_RET)
		machine_run(sampler->runner->machine, &sampler->trail, PROLOGUE_INSTRUCTIONS);
}

static void copy_entries(const struct sampler *sampler, struct draft_sample *draft)
{
	draft->sample.branches = draft->entries;
	draft->sample.nr_branches = min(sampler->trail.kept, sampler->depth);
	for (u32 age = 0; age < draft->sample.nr_branches; age++) {
		const struct trail_entry *entry = trail_entry(&sampler->trail, age);

		draft->entries[age][0] = entry->from;
		draft->entries[age][1] = entry->to;
		draft->entries[age][2] =
			PERF_BRANCH_PREP(TYPE, perf_branch_class_type(entry->class)) |
			PERF_BRANCH_PREP(PRIV, PERF_BR_PRIV_USER);
	}
}

static struct draft_sample *nth_draft(struct sampler *sampler, u32 number)
{
	return &sampler->drafts[number % sampler->stacks_a_stop];
}

/* Describes the place that the run has reached. */
static void draft_sample(struct sampler *sampler, enum run_end end)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	bool chain = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user;
	struct draft_sample *draft = nth_draft(sampler, sampler->nr_drafts++);
	struct machine *machine = sampler->runner->machine;
	struct machine_position position;

	if (chain && end == RUN_FULL)
		pass_prologue(sampler);
	position = machine_position(machine);
	draft->end = end;
	draft->sample = (struct user_sample){ .ip = position.ip };
	copy_entries(sampler, draft);
	regions_find(sampler->runner->memory.regions, position.ip, PROT_EXEC);
	if (chain)
		walk_frames(sampler, draft, &position);
	if ((attr->sample_type & PERF_SAMPLE_REGS_USER) &&
	    machine_sample_registers(machine, attr->sample_regs_user, draft->regs)) {
		draft->sample.regs = draft->regs;
		copy_stack(sampler, draft, position.stack);
	}
}

void sampler_prepare(struct sampler *sampler, struct task *task)
{
	runner_prepare(sampler->runner, &task->process->regions, task->tid, &task->history);
}

/* Stacks are drafted during the skip too. They stand in for those that a run does not reach. */
void sampler_run_ahead(struct sampler *sampler, const struct user_regs_struct *regs, u64 random)
{
	u32 skip = random % SKIP_MAX, wanted = sampler->stacks_a_stop;
	struct trail *trail = &sampler->trail;
	enum run_end end = RUN_FULL;

	runner_begin(sampler->runner, regs);
	sampler->nr_drafts = 0;
	while (end == RUN_FULL && wanted) {
		u32 odd = sampler->nr_drafts ? 0 : skip % sampler->depth;

		wanted -= skip == odd;
		trail_start(trail, sampler->classes, odd, sampler->depth);
		end = machine_run(sampler->runner->machine, trail, RUN_BUDGET);
		skip -= min(skip, trail->passed);
		if (!sampler->nr_drafts || trail->kept)
			draft_sample(sampler, end);
	}
}

bool sampler_finish(struct sampler *sampler, struct task *task)
{
	u32 count = min(sampler->nr_drafts, sampler->stacks_a_stop);
	struct stamp stamp = task_stamp(task);
	struct error unused;
	bool stands;

	/* A copy of the stack can lead a reader into code that no run has reached. */
	if (sampler->emitter->attr->sample_type & PERF_SAMPLE_STACK_USER)
		regions_load(&task->process->regions);
	stands = runner_end(sampler->runner, &task->history);
	regions_announce(&task->process->regions, sampler->emitter, &stamp);
	for (u32 i = sampler->nr_drafts - count; stands && i < sampler->nr_drafts; i++) {
		struct draft_sample *draft = nth_draft(sampler, i);

		draft->sample.period = sampler->tick / count;
		stamp = task_stamp(task);
		emit_sample(sampler->emitter, &stamp, &draft->sample, &unused);
		sampler->counts.stacks++;
		sampler->counts.cut_short[draft->end] += draft->sample.nr_branches < sampler->depth;
	}
	sampler->stops += stands;
	space_stops(sampler);
	return stands;
}
