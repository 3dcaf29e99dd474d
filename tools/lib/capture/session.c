// SPDX-License-Identifier: GPL-2.0
#include "capture/session.h"

#include "capture/branch_filter.h"
#include "capture/pmu/pmu_source.h"
#include "capture/procfs.h"
#include "capture/soft/clock.h"
#include "capture/soft/soft.h"
#include "capture/synthesize.h"

#define POLL_MS 100
/* Nothing wakes us for the rings while we wait on the software source. */
#define SHARED_POLL_MS 10
/* With several events: after the header, the identifier, the ip and the task. */
#define SAMPLE_TIME_WORD 4

static int check_tasks(const pid_t *ids, size_t count, const char *kind, struct error *error)
{
	struct task_status status;

	for (size_t i = 0; i < count; i++)
		if (procfs_read_status(ids[i], &status) == -ESRCH)
			return error_set(error, ESRCH, "there is no %s %d", kind, ids[i]);
	return 0;
}

static void diagnose(const struct plan *plan, const struct refusal *refusal,
		     struct diagnosis *diagnosis)
{
	const struct capture_event *event = refusal->event;

	if (event->missing && (!has_branch_stack(event) || host_branch_pmu(plan->host)))
		diagnose_missing_event(plan->host, event->missing, diagnosis);
	else
		diagnose_refusal(plan->host, &event->attr, event->name, plan->target->system_wide,
				 refusal->errnum, diagnosis);
}

static int open_pmu(struct session *session, struct refusal *refusal, struct error *error)
{
	struct diagnosis *diagnosis = &session->refusal;
	int err = pmu_source_open(session->plan, &session->pmu, refusal, error);

	if (!refusal->event)
		return err;
	diagnose(session->plan, refusal, diagnosis);
	return error_set(error, refusal->errnum, "cannot record %s'%s': %s; %s",
			 has_branch_stack(refusal->event) ? "branch stacks with " : "",
			 refusal->event->name, diagnosis->cause, diagnosis->remedy);
}

static int open_software(struct session *session, struct error *error)
{
	struct plan *plan = session->plan;
	int err = plan_use_software(plan, error);
	const struct capture_event *event = &plan->events.items[0];

	if (err)
		return err;
	return soft_source_open(plan->target, &event->attr, event->ids.items[0], plan->warnings,
				&session->software, error);
}

static int open_sources(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	enum branch_source wanted = plan->options->branch_source;
	struct refusal refusal;
	int err;

	if (wanted == BRANCH_SOURCE_SOFTWARE) {
		err = open_software(session, error);
	} else {
		struct error obstacle;

		err = open_pmu(session, &refusal, error);
		if (!refusal.event || !has_branch_stack(refusal.event) ||
		    wanted == BRANCH_SOURCE_HARDWARE)
			return err;
		err = open_software(session, &obstacle);
		if (err) {
			struct error first = *error;

			error_format(error, "%s.\nSoftware cannot step in: %s", first.message,
				     obstacle.message);
		}
	}
	if (!err && plan->events.count > 1)
		err = open_pmu(session, &refusal, error);
	return err;
}

int session_open(struct session *session, struct plan *plan, struct error *error)
{
	const struct target *target = plan->target;
	int err;

	*session = (struct session){ .plan = plan };
	err = check_tasks(target->pids, target->nr_pids, "process", error);
	err = err ?: check_tasks(target->tids, target->nr_tids, "thread", error);
	err = err ?: open_sources(session, error);
	if (err)
		session_close(session);
	else if (plan->options->branch_depth && !session->software)
		warning(plan->warnings,
			"--branch-depth has no effect on hardware, which gives all the entries that it has");
	return err;
}

void session_close(struct session *session)
{
	if (session->pmu)
		session->pmu->destroy(session->pmu);
	if (session->software)
		session->software->destroy(session->software);
	session->pmu = session->software = NULL;
}

static int describe_kernel(const struct plan *plan, struct sink *sink, struct error *error)
{
	struct emitter emitter = { .sink = sink };
	bool sampled = false;
	int result;

	vec_for_each(event, &plan->events) {
		sampled |= !event->attr.exclude_kernel ||
			   event->attr.branch_sample_type & BRANCH_PRIVILEGED_LEVELS;
		if (event->attr.mmap && event->ids.count) {
			emitter.attr = &event->attr;
			emitter.id = event->ids.items[0];
		}
	}
	result = sampled && emitter.attr ? synthesize_kernel(&emitter, error) : 0;
	if (result != KERNEL_ADDRESSES_HIDDEN)
		return result;
	warning(plan->warnings,
		"/proc/kallsyms hides the kernel's addresses, so kernel samples will have no symbols; see sysctl kernel.kptr_restrict");
	return 0;
}

static int pass_samples(struct sink *sink, const struct perf_event_header *record,
			struct error *error)
{
	struct session *session = container_of(sink, struct session, samples_only);

	switch (record->type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return 0;
	case PERF_RECORD_SAMPLE:
		session->software_time = ((const u64 *)record)[SAMPLE_TIME_WORD];
		break;
	}
	return session->sink->write(session->sink, record, error);
}

int session_start(struct session *session, struct sink *sink, struct error *error)
{
	int err = describe_kernel(session->plan, sink, error);

	session->sink = sink;
	session->samples_only.write = pass_samples;
	if (!err && session->software)
		err = session->software->start(session->software,
					       session->pmu ? &session->samples_only : sink, error);
	if (!err && session->pmu)
		err = session->pmu->start(session->pmu, sink, error);
	return err;
}

int session_poll(struct session *session, struct error *error)
{
	struct source *software = session->software, *pmu = session->pmu;

	if (!software)
		return pmu->poll(pmu, POLL_MS, error);
	if (!pmu)
		return software->poll(software, POLL_MS, error);
	return software->poll(software, SHARED_POLL_MS, error) ?: pmu->poll(pmu, 0, error);
}

/* The software source's records come in order, but late by as long as its tracer is held up. */
bool session_end_round(struct session *session)
{
	if (session->software && session->pmu && session->software_time < session->round_time)
		return false;
	session->round_time = clock_now();
	return true;
}

int session_stop(struct session *session, struct error *error)
{
	int err = session->software ? session->software->stop(session->software, error) : 0;

	return err || !session->pmu ? err : session->pmu->stop(session->pmu, error);
}
