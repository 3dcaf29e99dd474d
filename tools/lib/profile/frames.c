// SPDX-License-Identifier: GPL-2.0
#include "profile/frames.h"

#include "profile/model/instruction.h"
#include "profile/unwound.h"
#include "symbols/elf_file.h"

#define LONGEST_CALL 8

struct collector {
	frame_vec *frames;
	struct resolver *resolver;
	const struct address_space *space;
	unsigned int cpumode;
	bool has_leaf; /* in this context, so that what follows are return addresses */
};

static void add_frame(const struct collector *collector, u64 ip)
{
	resolve(collector->resolver, collector->space, collector->cpumode, ip,
		&vec_add(collector->frames)->location);
}

/*
 * Chains also hold addresses that no call left: where a signal handler returns to, and in the
 * kernel where it was interrupted. Only the code tells these apart.
 */
static bool follows_call(struct symbols *symbols, const struct location *before)
{
	const struct elf_file *file = symbols_file(symbols, before->mapping);
	u64 end = before->place.address + 1;

	if (!file)
		return before->cpumode == PERF_RECORD_MISC_USER;
	for (size_t length = 2; length <= min(end, LONGEST_CALL) && end <= file->size; length++) {
		struct instruction found = instruction_decode(file->header.e_machine,
							      file->bytes + end - length, length);

		if (found.length == length && (found.class == PERF_BRANCH_CLASS_CALL ||
					       found.class == PERF_BRANCH_CLASS_IND_CALL))
			return true;
	}
	return false;
}

/* After a call that does not return, the return address may lie in the next function. */
static void add_caller(const struct collector *collector, u64 ip)
{
	struct location *location, before;

	add_frame(collector, ip);
	location = &vec_last(collector->frames).location;
	if (likely(location->place.symbol &&
		   location->place.address > location->place.symbol->start)) {
		location->is_return = true;
		return;
	}
	resolve(collector->resolver, collector->space, collector->cpumode, ip - 1, &before);
	if (!before.mapping || (before.place.symbol != location->place.symbol &&
				!follows_call(collector->resolver->symbols, &before)))
		return;
	*location = before;
	location->ip++;
	location->place.address++;
	location->is_return = true;
}

static void add_leaf(const struct collector *collector, const struct sample *sample, u64 ip,
		     u64 next)
{
	u64 caller;

	add_frame(collector, ip);
	if (collector->cpumode != PERF_RECORD_MISC_USER ||
	    likely(!event_has(sample->event, PERF_SAMPLE_REGS_USER)))
		return;
	caller = unwound_leaf_caller(collector->resolver, collector->space, sample, ip);
	/* As for any unwound frame, the address is within the call. */
	if (caller && caller != next)
		add_frame(collector, caller - 1);
}

/* Returns false for a marker that shows the chain to be damaged. */
static bool enter_context(struct collector *collector, u64 marker)
{
	if (marker == PERF_CONTEXT_HV)
		collector->cpumode = PERF_RECORD_MISC_HYPERVISOR;
	else if (marker == PERF_CONTEXT_KERNEL)
		collector->cpumode = PERF_RECORD_MISC_KERNEL;
	else if (marker == PERF_CONTEXT_USER)
		collector->cpumode = PERF_RECORD_MISC_USER;
	else
		return false;
	collector->has_leaf = false;
	return true;
}

size_t frames_lbr_start(const struct sample *sample, unsigned int max_stack)
{
	if (!sample->branches ||
	    !(sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		return sample->nr_callchain;
	for (size_t i = 0; i < min(sample->nr_callchain, max_stack); i++) {
		if (sample->callchain[i] == PERF_CONTEXT_USER)
			return i;
	}
	return sample->nr_callchain;
}

void frames_collect(frame_vec *frames, struct resolver *resolver, const struct task *task,
		    const struct sample *sample, const struct frame_options *options)
{
	struct collector collector = { frames, resolver, task->space, PERF_RECORD_MISC_USER,
				       false };
	size_t first = frames->count, end = frames_lbr_start(sample, options->max_stack);

	for (size_t i = 0; i < end && frames->count - first < options->max_stack; i++) {
		u64 ip = sample->callchain[i];

		if (ip == CONTEXT_USER_DEFERRED)
			break;
		if (ip < PERF_CONTEXT_MAX) {
			if (collector.has_leaf || (options->lacks_leaf && frames->count == first))
				add_caller(&collector, ip);
			else
				add_leaf(&collector, sample, ip,
					 i + 1 < end ? sample->callchain[i + 1] : 0);
			collector.has_leaf = true;
		} else if (!enter_context(&collector, ip)) {
			frames->count = first;
			return;
		}
	}
	frames->count = min(frames->count, first + options->max_stack);
	resolver->chain_ends.were_used = true;
	unwound_collect(frames, resolver, task->space, sample, options);
	if (end == sample->nr_callchain || !sample->nr_branches)
		return;
	collector.cpumode = PERF_RECORD_MISC_USER;
	add_frame(&collector, sample->branches[0].to);
	for (size_t i = 0; i < sample->nr_branches; i++)
		add_frame(&collector, sample->branches[i].from);
}
