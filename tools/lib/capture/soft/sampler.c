// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/sampler.h"

#include <sys/mman.h>

#include "capture/soft/clock.h"
#include "perfdata/format.h"
#include "perfdata/software_source.h"

/*
 * Interrupts land just after slow instructions, such as mispredicted branches. A stop's stacks
 * are spread over so many taken branches, by passing over a random number first if need be.
 */
#define SPREAD 384U
/* All interrupts that were held up by the way out of the kernel land on one instruction. */
#define SPREAD_AFTER_KERNEL 2048U
#define RUNS_AGAIN_MAX 5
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
		{ PERF_SAMPLE_BRANCH_ANY_CALL, CLASS(CALL) | CLASS(IND_CALL) | TRAIL_ENTRIES },
		{ PERF_SAMPLE_BRANCH_ANY_RETURN, CLASS(RET) | CLASS(ERET) },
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
	classes = classes ?: UINT32_MAX;
	return filter & PERF_SAMPLE_BRANCH_KERNEL ? classes : classes & ~TRAIL_CROSSINGS;
}

int sampler_check_filter(const struct perf_event_attr *attr, struct error *error)
{
	if (attr->branch_sample_type & (UNMATCHABLE | SAMPLE_BRANCH_COUNTERS))
		return error_set(
			error, EOPNOTSUPP,
			"the filters abort_tx, in_tx, stack and counter need branch hardware; leave them out");
	return 0;
}

int sampler_create(const struct emitter *emitter, struct sampler **created, struct error *error)
{
	struct sampler *sampler = xnew(struct sampler);
	int err = runner_create(&sampler->runner, error);

	sampler->emitter = emitter;
	sampler->classes = classes_of(emitter->attr->branch_sample_type);
	sampler->depth = min(software_source_depth(emitter->attr), TRAIL_DEPTH_MAX);
	sampler->seed = clock_now();
	if (err)
		sampler_destroy(sampler);
	else
		*created = sampler;
	return err;
}

void sampler_destroy(struct sampler *sampler)
{
	if (sampler)
		runner_destroy(sampler->runner);
	free(sampler);
}

/* Follows the frame pointers for as long as they lead up the stack and return to code. */
static void walk_frames(struct sampler *sampler, struct draft_sample *draft,
			const struct interpreter_position *position)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	size_t most = 1 + (attr->sample_max_stack ?: DEFAULT_CALLCHAIN_DEPTH), count = 0;
	struct memory *memory = &sampler->runner->memory;
	u64 frame = position->frame, lowest = position->stack;

	draft->callchain[count++] = PERF_CONTEXT_USER;
	draft->callchain[count++] = position->ip;
	while (count < min(most, CALLCHAIN_MAX) && frame && frame >= lowest) {
		u64 link[2];

		if (!memory_read_stack(memory, frame, link, sizeof(link)))
			break;
		link[1] = isa_return_target(link[1]);
		if (!regions_find(memory->regions, link[1], PROT_EXEC))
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

		if (!memory_read_stack(&sampler->runner->memory, stack + done, draft->stack + done,
				       part))
			break;
		done += part;
	}
	draft->sample.stack = draft->stack;
	draft->sample.stack_size = done / 8 * 8;
}

static bool wants_chain(const struct sampler *sampler)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;

	return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user;
}

/* Describes the place that the run has reached. */
static void draft_place(struct sampler *sampler, struct draft_sample *draft)
{
	const struct perf_event_attr *attr = sampler->emitter->attr;
	struct interpreter *interpreter = sampler->runner->interpreter;
	struct interpreter_position position = interpreter_position(interpreter);

	draft->sample = (struct user_sample){ .ip = position.ip };
	regions_find(sampler->runner->memory.regions, position.ip, PROT_EXEC);
	if (wants_chain(sampler))
		walk_frames(sampler, draft, &position);
	if ((attr->sample_type & PERF_SAMPLE_REGS_USER) &&
	    interpreter_sample_registers(interpreter, attr->sample_regs_user, draft->regs)) {
		draft->sample.regs = draft->regs;
		copy_stack(sampler, draft, position.stack);
	}
}

/* At a function's first instruction, the frame pointer is still its caller's. */
static void pass_prologue(struct sampler *sampler)
{
	struct trail *trail = &sampler->progress.trail;
	enum perf_branch_class youngest = trail_entry(trail, 0)->class;

	if (youngest != PERF_BRANCH_CLASS_COND && youngest != PERF_BRANCH_CLASS_RET)
		interpreter_run(sampler->runner->interpreter, trail, PROLOGUE_INSTRUCTIONS);
}

static void draft_stack(struct sampler *sampler, enum run_end end)
{
	struct draft_sample *draft = &sampler->drafts[sampler->progress.nr_full];
	const struct trail *trail = &sampler->progress.trail;

	if (end == RUN_FULL && wants_chain(sampler))
		pass_prologue(sampler);
	draft_place(sampler, draft);
	draft->end = end;
	draft->sample.branches = draft->entries;
	draft->sample.nr_branches = trail->kept;
	for (u32 age = 0; age < trail->kept; age++) {
		const struct trail_entry *entry = trail_entry(trail, age);

		draft->entries[age][0] = entry->from;
		draft->entries[age][1] = entry->to;
		draft->entries[age][2] =
			PERF_BRANCH_PREP(TYPE, perf_branch_class_type(entry->class)) |
			PERF_BRANCH_PREP(PRIV, BIT(entry->class) & TRAIL_ENTRIES ?
						       PERF_BR_PRIV_KERNEL :
						       PERF_BR_PRIV_USER);
	}
}

void sampler_begin(struct sampler *sampler, const struct debt *debt, const struct thread_regs *regs)
{
	u32 spread = isa_has_just_returned(regs) ? SPREAD_AFTER_KERNEL : SPREAD;
	u64 stacks = debt->time / sampler->emitter->attr->sample_period;
	u32 length, skip;

	sampler->wanted = max(min(stacks, debt->most_stacks), 1);
	length = sampler->wanted * sampler->depth;
	skip = hash_mix(hash_mix(0, ++sampler->seed), 0) %
	       max(spread - min(length, spread), sampler->depth);
	/*
	 * Whatever a run passes over is lost to the code after a place where runs end. And
	 * llvm-profgen misreads a recording whose first stack is empty.
	 */
	if (debt->runs_end_early || !sampler->has_sampled)
		skip = 0;
	sampler->counts = (struct stack_counts){};
	sampler->progress = (struct progress){};
	trail_start(&sampler->progress.trail, sampler->classes, skip, sampler->depth);
}

static void begin_next_stack(struct sampler *sampler)
{
	sampler->progress.nr_full++;
	trail_start(&sampler->progress.trail, sampler->classes, 0, sampler->depth);
}

static enum run_end run_once(struct sampler *sampler)
{
	struct progress *progress = &sampler->progress;

	if (!progress->runs++)
		draft_place(sampler, &sampler->stop);
	while (progress->nr_full < sampler->wanted) {
		enum run_end end =
			interpreter_run(sampler->runner->interpreter, &progress->trail, RUN_BUDGET);

		draft_stack(sampler, end);
		if (end != RUN_FULL) {
			progress->has_short = progress->trail.kept || !progress->nr_full;
			return end;
		}
		begin_next_stack(sampler);
	}
	return RUN_FULL;
}

enum run_end sampler_run(struct sampler *sampler, struct run_space *space, pid_t tid,
			 const struct thread_regs *regs)
{
	enum run_verdict verdict = RUN_STALE;
	struct progress before;

	sampler->progress.has_short = false;
	before = sampler->progress;
	for (int runs = 0; runs < RUNS_AGAIN_MAX; runs++) {
		enum run_end end;

		if (verdict == RUN_STALE)
			runner_prepare(sampler->runner, space, tid);
		runner_begin(sampler->runner, regs);
		end = run_once(sampler);
		verdict = runner_end(sampler->runner, space);
		if (verdict == RUN_STANDS)
			return end;
		sampler->progress = before;
	}
	return RUN_FAULT;
}

void sampler_break(struct sampler *sampler)
{
	if (!sampler->progress.trail.kept)
		return;
	sampler->progress.has_short = false;
	begin_next_stack(sampler);
}

/* The kernel's samples since the last stop tell more than this one place, but have no callers. */
static struct user_sample place_of_time(const struct sampler *sampler, const struct debt *debt,
					u32 number, u32 count)
{
	if (!debt->nr_places || (sampler->emitter->attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return sampler->stop.sample;
	return (struct user_sample){
		.ip = debt->places[(number * debt->nr_places + sampler->seed % debt->nr_places) /
				   count]
	};
}

bool sampler_finish(struct sampler *sampler, const struct debt *debt, struct stamp stamp)
{
	u32 count = sampler->progress.nr_full + sampler->progress.has_short;
	struct error unused;

	if (!runner_confirm_code(sampler->runner) || !count || !debt->time)
		return false;
	sampler->has_sampled = true;
	for (u32 i = 0; i < count; i++) {
		struct user_sample place = place_of_time(sampler, debt, i, count);
		struct draft_sample *draft = &sampler->drafts[i];

		draft->sample.period = debt->time / count;
		draft->sample.place_of_time = &place;
		stamp.time++;
		emit_sample(sampler->emitter, &stamp, &draft->sample, &unused);
		sampler->counts.stacks++;
		sampler->counts.cut_short[draft->end] += draft->sample.nr_branches < sampler->depth;
	}
	return true;
}
