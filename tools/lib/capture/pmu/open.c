// SPDX-License-Identifier: GPL-2.0
#include "capture/pmu/open.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/branch_filter.h"

struct perf_event_attr pmu_software_event(u64 config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int pmu_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	/* The kernel writes to it, should it find the size wrong. */
	struct perf_event_attr copy = *attr;
	long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static bool is_unsupported(int result)
{
	return result == -EINVAL || result == -EOPNOTSUPP || result == -ENOENT ||
	       result == -ENODEV || result == -ENXIO;
}

static int open_precisely(struct perf_event_attr *attr, bool precise_max, pid_t tid, int cpu)
{
	int result = pmu_open(attr, tid, cpu);

	while (is_unsupported(result) && precise_max && attr->precise_ip) {
		attr->precise_ip--;
		result = pmu_open(attr, tid, cpu);
	}
	return result;
}

/*
 * Tries with and without two things that the user did not ask for: the count of lost samples,
 * which came with Linux 6.0, and exclude_guest, which some PMUs need and others refuse.
 */
static int open_leniently(struct capture_event *event, pid_t tid, int cpu)
{
	enum {
		NO_LOST_COUNT = 1,
		NO_EXCLUDE_GUEST = 2,
		ATTEMPTS = 4
	};
	int result = -EINVAL;

	for (int attempt = 0; attempt < ATTEMPTS && is_unsupported(result); attempt++) {
		struct perf_event_attr attr = event->attr;

		attr.read_format = attempt & NO_LOST_COUNT ? 0 : PERF_FORMAT_LOST;
		if (attempt & NO_EXCLUDE_GUEST && !event->guest_given)
			attr.exclude_guest = 0;
		result = open_precisely(&attr, event->precise_max, tid, cpu);
		if (result >= 0)
			event->attr = attr;
	}
	return result;
}

static bool may_drop_kernel(const struct capture_event *event)
{
	return !event->levels_given && !is_tracepoint(event) &&
	       !(event->attr.branch_sample_type & BRANCH_PRIVILEGED_LEVELS);
}

/* Newer kernels forbid an ordinary user even to ask. */
static bool asks_needlessly_for_kernel_chain(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       !attr->exclude_callchain_kernel;
}

static bool may_use_clock(const struct capture_event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE &&
	       (u32)event->attr.config == PERF_COUNT_HW_CPU_CYCLES && !has_branch_stack(event);
}

/* What follows the name or the terms, with any colon. */
static const char *modifiers_of(const char *name)
{
	const char *slash = strrchr(name, '/');

	return slash ? slash + 1 : strchrnul(name, ':');
}

int pmu_negotiate(const struct plan *plan, struct capture_event *event, pid_t tid, int cpu)
{
	bool dropped_kernel = false;
	int result;

	for (;;) {
		const char *modifiers = modifiers_of(event->name);

		result = open_leniently(event, tid, cpu);
		if (result == -EACCES && !event->attr.exclude_kernel && may_drop_kernel(event)) {
			event->attr.exclude_kernel = event->attr.exclude_hv = 1;
			event->name = host_format(plan->host, "%s%su", event->name,
						  strpbrk(event->name, ":/") ? "" : ":");
			dropped_kernel = true;
		} else if (result == -EACCES && asks_needlessly_for_kernel_chain(&event->attr)) {
			event->attr.exclude_callchain_kernel = 1;
		} else if (is_unsupported(result) && may_use_clock(event)) {
			event->attr.type = PERF_TYPE_SOFTWARE;
			event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
			event->attr.precise_ip = 0;
			event->name =
				host_format(plan->host, "cpu-clock%s%s",
					    *modifiers && *modifiers != ':' ? ":" : "", modifiers);
		} else {
			break;
		}
	}
	if (result >= 0 && dropped_kernel && has_branch_stack(event) &&
	    !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_USER))
		warning(plan->warnings, "recording user branches only: perf_event_paranoid is %d",
			plan->host->paranoid);
	return result;
}
