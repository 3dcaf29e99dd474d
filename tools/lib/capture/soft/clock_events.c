// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/clock_events.h"

#include <elf.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/pmu/open.h"
#include "perfdata/record.h"

#define RING_BYTES (256 * KIB)
#define SMALLEST_RING_BYTES (32 * KIB)
/* An interrupt costs a virtual machine 10 to 60 us, so at high rates one serves two stacks. */
#define CHEAP_PERIOD (2 * MILLISECOND)

#define SLOW_PERIODS 4
/* With so many samples, two standard errors of any share are within 3 points, at any pace after. */
#define ENOUGH_SAMPLES 1500
/* Each fork copies every event of every CPU. With more, a second clock could cost what it saves. */
#define FAST_CLOCK_CPUS_MAX 8

/* What ends each record but a sample. */
struct trailer {
	u32 pid, tid;
	u64 time;
};

struct sample_body {
	u64 ip;
	pid_t pid, tid;
	u64 time;
	u64 period;
};

static void take_sample(struct clock_ring *ring, const struct sample_body *body)
{
	struct clock_events *events = ring->events;
	enum clock_kind kind =
		body->period == events->periods[CLOCK_FAST] ? CLOCK_FAST : CLOCK_SLOW;
	enum clock_kind counting = events->counting;
	struct clock_alarm alarm = { .time = body->time,
				     .pid = body->pid,
				     .tid = body->tid,
				     .period = events->periods[counting],
				     .due_in = NEVER,
				     .is_repeat = body->tid == ring->alarm.tid };
	struct clock_sample sample = { .pid = body->pid,
				       .tid = body->tid,
				       .cpu = ring->cpu,
				       .kind = kind,
				       .period = kind == counting ? alarm.period : 0,
				       .place = body->ip,
				       .in_crowd = ring->is_crowded };

	if (*events->enabled)
		alarm.due_in = roster_credit_alarm(events->roster, &sample,
						   ring->leaves_the_young ? AGE_GROWN : AGE_ANY);
	if (alarm.due_in == NEVER)
		ring->last_young_alarm = alarm.time;
	else
		ring->last_grown_alarm = alarm.time;
	ring->alarm = alarm;
}

/* While one thread has the CPU, only the sample that makes its stop due need wake us. */
u64 clock_quiet_until(const struct clock_alarm *alarm)
{
	if (!alarm->is_repeat || alarm->due_in == NEVER || alarm->due_in <= 2 * alarm->period)
		return 0;
	return alarm->time + (alarm->due_in - 1) / alarm->period * alarm->period +
	       alarm->period / 2;
}

static bool has_gained_privileges(pid_t pid)
{
	u64 vector[128] = {};

	if (!thread_read_text(NULL, pid, "auxv", (char *)vector, sizeof(vector)))
		return errno == EACCES;
	for (size_t i = 0; i < ARRAY_SIZE(vector); i += 2)
		if (vector[i] == AT_SECURE)
			return vector[i + 1];
	return false;
}

/* Linux takes the events from a program that gains privileges, and reports that as its exit. */
static void note_exit(struct roster *roster, const struct task_record *exit)
{
	struct thread_stat stat;

	roster_remove(roster, exit->tid);
	if (exit->tid == exit->pid && getpgid(exit->pid) >= 0 &&
	    thread_read_stat(NULL, exit->pid, &stat) && !stat.exiting &&
	    has_gained_privileges(exit->pid))
		roster_excuse(roster, exit->tid, OMITTED_PRIVILEGED, stat.name);
}

static int take_record(struct sink *sink, const struct perf_event_header *header,
		       struct error *error)
{
	struct clock_ring *ring = container_of(sink, struct clock_ring, sink);
	const struct trailer *trailer =
		(const void *)((const u8 *)header + header->size) - sizeof(*trailer);
	struct stamp stamp = { trailer->pid, trailer->tid, trailer->time, ring->cpu };
	struct record record = { .bytes = (const u8 *)header };
	struct roster *roster = ring->events->roster;

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(ring, (const void *)(header + 1));
		return 0;
	case PERF_RECORD_FORK:
		if (roster->closed)
			return 0;
		roster_add(roster, record.task->pid, record.task->tid, stamp.time);
		/* To save work, Linux may swap their events, and the parent's period begins again. */
		roster_make_young(roster, record.task->ptid, stamp.time);
		break;
	case PERF_RECORD_EXIT:
		note_exit(roster, record.task);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
		roster_forget_places(roster, (pid_t)stamp.tid);
		break;
	case PERF_RECORD_LOST:
		return emit_lost_samples(ring->events->emitter, &stamp, record.lost->lost, error);
	default:
		return 0;
	}
	return emit_restamped(ring->events->emitter, &stamp, header,
			      header->size - sizeof(*trailer), error);
}

struct clock_alarm clock_ring_drain(struct clock_ring *ring)
{
	struct clock_alarm alarm;
	struct error unused;

	lock_awake(&ring->lock);
	ring_drain(&ring->ring, &ring->sink, &unused);
	alarm = ring->alarm;
	pthread_mutex_unlock(&ring->lock);
	return alarm;
}

void clock_events_drain(struct clock_events *events)
{
	vec_for_each(ring, &events->rings)
		if (!ring_is_empty(&(*ring)->ring))
			clock_ring_drain(*ring);
}

/* It belongs to an event on ourselves, since one on a thread that has exited cannot be polled. */
static int open_ring(struct clock_events *events, unsigned int cpu)
{
	struct perf_event_attr owner = pmu_software_event(PERF_COUNT_SW_DUMMY);
	int fd = pmu_open(&owner, 0, (int)cpu), err = -EPERM;
	struct clock_ring *ring;

	if (fd < 0)
		return fd;
	vec_push(&events->fds, fd);
	ring = xnew(struct clock_ring);
	*ring = (struct clock_ring){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .events = events,
				     .sink = { take_record },
				     .fd = fd,
				     .cpu = cpu };
	vec_push(&events->rings, ring);
	for (size_t size = RING_BYTES; err == -EPERM && size >= SMALLEST_RING_BYTES; size /= 2)
		err = ring_init(&ring->ring, fd, size / sysconf(_SC_PAGESIZE));
	return err;
}

static int open_clock(struct clock_events *events, const struct target *target, pid_t tid,
		      enum clock_kind kind)
{
	const struct clock_ring *ring = vec_last(&events->rings);
	struct perf_event_attr attr = pmu_software_event(PERF_COUNT_SW_CPU_CLOCK);
	int fd;

	attr.sample_period = events->periods[kind];
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	attr.sample_id_all = attr.wakeup_events = 1;
	if (kind == CLOCK_SLOW) {
		attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
		attr.mmap_data = (events->emitter->attr->sample_type & PERF_SAMPLE_STACK_USER) != 0;
	}
	attr.inherit = target->inherit;
	attr.disabled = attr.enable_on_exec = target_is_workload(target);
	fd = pmu_open(&attr, tid, (int)ring->cpu);
	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	vec_push(&events->fds, fd);
	if (kind == CLOCK_FAST)
		vec_push(&events->fast_fds, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;
}

static void choose_periods(struct clock_events *events, unsigned int nr_cpus)
{
	u64 period = min(2 * events->roster->period, max(events->roster->period, CHEAP_PERIOD));
	bool has_two = period <= CHEAP_PERIOD && nr_cpus <= FAST_CLOCK_CPUS_MAX;

	/* A little short of the round number, so as not to keep step with a program's own timers. */
	events->period = period -= period / 89;
	events->periods[CLOCK_SLOW] = has_two ? period * SLOW_PERIODS : period;
	/* Nor with each other. */
	events->periods[CLOCK_FAST] =
		has_two ? (period + period / 61) * SLOW_PERIODS / (SLOW_PERIODS - 1) : 0;
	events->counting = has_two ? CLOCK_FAST : CLOCK_SLOW;
}

size_t clock_events_files(size_t nr_threads, unsigned int nr_cpus)
{
	return (1 + nr_threads * (nr_cpus <= FAST_CLOCK_CPUS_MAX ? CLOCK_KINDS : 1)) * nr_cpus;
}

int clock_events_open(struct clock_events *events, const struct target *target,
		      const pid_list *threads, unsigned int nr_cpus)
{
	int err = 0;

	choose_periods(events, nr_cpus);
	for (unsigned int cpu = 0; !err && cpu < nr_cpus; cpu++) {
		err = open_ring(events, cpu);
		for (size_t i = 0; !err && i < threads->count; i++)
			for (enum clock_kind kind = 0; !err && kind <= events->counting; kind++)
				err = open_clock(events, target, threads->items[i], kind);
	}
	if (err)
		clock_events_close(events);
	return err;
}

void clock_events_close(struct clock_events *events)
{
	vec_for_each(ring, &events->rings) {
		ring_deinit(&(*ring)->ring);
		free(*ring);
	}
	vec_for_each(fd, &events->fds)
		close(*fd);
	vec_free(&events->rings);
	vec_free(&events->fds);
	vec_free(&events->fast_fds);
}

static bool needs_fast_clock(const struct clock_events *events)
{
	vec_for_each(ring, &events->rings)
		if ((*ring)->is_crowded)
			return true;
	return !roster_is_settled(events->roster, ENOUGH_SAMPLES * events->period,
				  events->periods[CLOCK_SLOW]);
}

/* Stops give them for call chains, which the clock's samples lack, and for young threads. */
static bool gives_all_places(const struct clock_events *events)
{
	vec_for_each(ring, &events->rings)
		if ((*ring)->leaves_the_young)
			return false;
	return events->rings.count && !(events->emitter->attr->sample_type & PERF_SAMPLE_CALLCHAIN);
}

void clock_events_adapt(struct clock_events *events)
{
	bool is_settled = !needs_fast_clock(events), fast = events->fast_fds.count && !is_settled;
	enum clock_kind wanted = fast ? CLOCK_FAST : CLOCK_SLOW;

	roster_allow_thrift(events->roster, is_settled && gives_all_places(events));
	/* A task that is being forked just now keeps the old state, so it is done twice. */
	if (wanted != events->counting)
		events->switchings_left = 2;
	if (!events->switchings_left)
		return;
	events->switchings_left--;
	vec_for_each(fd, &events->fast_fds)
		ioctl(*fd, fast ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	events->counting = wanted;
}
