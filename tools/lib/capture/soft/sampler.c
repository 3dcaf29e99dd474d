// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/sampler.h"

#include <sys/mman.h>

#include "perfdata/software_source.h"

/*
 * Interrupts land just after slow instructions, such as mispredicted branches. Passing over a
 * random number of taken branches first spreads the stacks over the branches around them.
 */
#define SKIP_MAX 64
/* Instructions in one run. It bounds the stop when the filter matches few branches. */
#define RUN_BUDGET 16384
/* Enough for a function to set up its frame. */
#define PROLOGUE_INSTRUCTIONS 3
#define DEFAULT_CALLCHAIN_DEPTH 127

#define CLASS(name) BIT(PERF_BRANCH_CLASS_##name)
#define UNMATCHABLE \
	(PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_CALL_STACK)
#define BRANCH_COUNTERS BIT(19) /* Linux 6.8 */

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
	if (attr->branch_sample_type & (UNMATCHABLE | BRANCH_COUNTERS))
		return error_set(error, EOPNOTSUPP,
				 "the filters abort_tx, in_tx, stack and counter need branch hardware; leave them out");
	return 0;
}

int sampler_init(struct sampler *sampler, const struct emitter *emitter, struct error *error)
{
	sampler->emitter = emitter;
	sampler->classes = classes_of(emitter->attr->branch_sample_type);
	sampler->depth = min(software_source_depth(emitter->attr), TRAIL_DEPTH_MAX);
	return runner_create(&sampler->runner, error);
}

/* Follows the frame pointers for as long as they lead up the stack and return to code. */
static void walk_frames(struct sampler *sampler, const struct machine_position *position)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	size_t most = 1 + (attr->sample_max_stack ?: DEFAULT_CALLCHAIN_DEPTH), count = 0;
	struct memory *memory = &sampler->runner->memory;
	u64 frame = position->frame, lowest = position->stack;

	sampler->callchain[count++] = PERF_CONTEXT_USER;
	sampler->callchain[count++] = position->ip;
	while (count < min(most, CALLCHAIN_MAX) && frame && frame >= lowest) {
		u64 link[2];

		if (memory_load(memory, frame, link, sizeof(link)) != ACCESS_KNOWN ||
		    !regions_find(memory->regions, link[1], PROT_EXEC))
			break;
		sampler->callchain[count++] = link[1];
		lowest = frame + sizeof(link);
		frame = link[0];
	}
	sampler->sample.callchain = sampler->callchain;
	sampler->sample.nr_callchain = count;
}

static void copy_stack(struct sampler *sampler, u64 stack)
{
	size_t wanted = min(sampler->emitter->attr->sample_stack_user, STACK_COPY_MAX), done = 0;

	while (done < wanted) {
		size_t part = min(wanted - done, PAGE_BYTES - (stack + done) % PAGE_BYTES);

		if (memory_load(&sampler->runner->memory, stack + done, sampler->stack + done,
				part) != ACCESS_KNOWN)
			break;
		done += part;
	}
	sampler->sample.stack = sampler->stack;
	sampler->sample.stack_size = done / 8 * 8;
}

/* At a function's first instruction, the frame pointer is still its caller's. */
static void pass_prologue(struct sampler *sampler)
{
	enum perf_branch_class youngest = trail_entry(&sampler->trail, 0)->class;

	if (youngest != PERF_BRANCH_CLASS_COND && youngest != PERF_BRANCH_CLASS_RET)
		machine_run(sampler->runner->machine, &sampler->trail, PROLOGUE_INSTRUCTIONS);
}

void sampler_run_ahead(struct sampler *sampler, struct task *task,
		       const struct user_regs_struct *regs, u64 random)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	bool chain = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user;
	struct machine *machine = sampler->runner->machine;
	struct machine_position position;

	runner_begin(sampler->runner, &task->process->regions, task->tid, regs, &task->history);
	trail_start(&sampler->trail, sampler->classes, random % SKIP_MAX, sampler->depth);
	sampler->end = machine_run(machine, &sampler->trail, RUN_BUDGET);
	if (chain && sampler->end == RUN_FULL)
		pass_prologue(sampler);

	position = machine_position(machine);
	sampler->sample = (struct user_sample){ .ip = position.ip, .period = attr->sample_period };
	regions_find(&task->process->regions, position.ip, PROT_EXEC);
	if (chain)
		walk_frames(sampler, &position);
	if ((attr->sample_type & PERF_SAMPLE_REGS_USER) &&
	    machine_sample_registers(machine, attr->sample_regs_user, sampler->regs)) {
		sampler->sample.regs = sampler->regs;
		copy_stack(sampler, position.stack);
	}
}

bool sampler_finish(struct sampler *sampler, struct task *task)
{
	bool stands = runner_end(sampler->runner, &task->history);
	u32 count = min(sampler->trail.kept, sampler->depth);
	struct stamp stamp = task_stamp(task);
	u64 entries[TRAIL_DEPTH_MAX][3];
	struct error unused;

	regions_announce(&task->process->regions, sampler->emitter, &stamp);
	if (!stands)
		return false;
	for (u32 age = 0; age < count; age++) {
		const struct trail_entry *entry = trail_entry(&sampler->trail, age);

		entries[age][0] = entry->from;
		entries[age][1] = entry->to;
		entries[age][2] = PERF_BRANCH_PREP(TYPE, perf_branch_class_type(entry->class)) |
				  PERF_BRANCH_PREP(PRIV, PERF_BR_PRIV_USER);
	}
	sampler->sample.branches = entries;
	sampler->sample.nr_branches = count;
	stamp = task_stamp(task);
	emit_sample(sampler->emitter, &stamp, &sampler->sample, &unused);
	sampler->sample.branches = NULL;
	sampler->counts.stacks++;
	sampler->counts.cut_short[sampler->end] += count < sampler->depth;
	return true;
}
