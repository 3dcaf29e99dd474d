// SPDX-License-Identifier: GPL-2.0
#include "profile/frames.h"

#include "profile/unwound.h"

struct collector {
	frame_vec *frames;
	struct resolver *resolver;
	const struct address_space *space;
	unsigned int cpumode;
};

static void add_frame(const struct collector *collector, u64 ip)
{
	resolve(collector->resolver, collector->space, collector->cpumode, ip,
		&vec_add(collector->frames)->location);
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
	struct collector collector = { frames, resolver, task->space, PERF_RECORD_MISC_USER };
	size_t first = frames->count, end = frames_lbr_start(sample, options->max_stack);

	for (size_t i = 0; i < end && frames->count - first < options->max_stack; i++) {
		u64 ip = sample->callchain[i];

		if (ip == CONTEXT_USER_DEFERRED)
			break;
		if (ip < PERF_CONTEXT_MAX) {
			add_frame(&collector, ip);
		} else if (!enter_context(&collector, ip)) {
			frames->count = first;
			return;
		}
	}
	unwound_collect(frames, resolver, task->space, sample, options);
	if (end == sample->nr_callchain || !sample->nr_branches)
		return;
	collector.cpumode = PERF_RECORD_MISC_USER;
	add_frame(&collector, sample->branches[0].to);
	for (size_t i = 0; i < sample->nr_branches; i++)
		add_frame(&collector, sample->branches[i].from);
}
