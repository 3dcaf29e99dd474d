// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/tracer.h"

#include "capture/soft/watcher.h"

#ifdef ISA_SUPPORTED
#include <poll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "capture/procfs.h"

#define ROUND_MS 25
/* A page can come from a thread that waits for the stopped one, through userfaultfd or FUSE. */
#define STUCK_ROUNDS (3000 / ROUND_MS)
#define PARTING_TIME (500 * MILLISECOND)
/* A watcher that has lingered may come to its stop while the next is at one. */
#define DESKS_A_POST 2
/* Descriptors that must be left: in all, and for each post. */
#define FILES_NEEDED 16
#define FILES_A_POST (12 + DESKS_A_POST * SPACES_KEPT)

struct tracer {
	struct watch watch;
	struct tracer_report report;
	unsigned int nr_posts;
	struct post *posts;
	u64 last_horizon;
	unsigned int stuck_rounds;
};

struct enrolment {
	struct roster *roster;
	pid_list threads;
	pid_t pid;
	u64 born;
};

static int enrol(void *context, pid_t tid)
{
	struct enrolment *enrolment = context;

	if (roster_add(enrolment->roster, enrolment->pid, tid, enrolment->born))
		vec_push(&enrolment->threads, tid);
	return 0;
}

static pid_list enrol_target(struct roster *roster, const struct target *target)
{
	struct enrolment enrolment = { .roster = roster };
	struct task_status status;

	if (target_is_workload(target)) {
		enrolment.born = clock_now();
		enrol(&enrolment, enrolment.pid = target->workload->pid);
		/* It is one of a kind, so no age is sampled twice, and alarms come more often. */
		roster_make_grown(roster, enrolment.pid);
	}
	for (size_t i = 0; i < target->nr_pids + target->nr_tids; i++) {
		bool whole = i < target->nr_pids;
		pid_t id = whole ? target->pids[i] : target->tids[i - target->nr_pids];

		if (procfs_read_status(id, &status))
			continue;
		enrolment.pid = status.pid;
		if (whole)
			procfs_for_each_thread(id, enrol, &enrolment);
		else
			enrol(&enrolment, id);
	}
	return enrolment.threads;
}

static size_t allow_many_files(void)
{
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	return min(files.rlim_cur, INT32_MAX);
}

/* Perf events take a descriptor for each CPU and each thread that is already there. */
static int choose_means(struct tracer *tracer, const struct target *target, struct error *error)
{
	struct watch *watch = &tracer->watch;
	size_t limit = allow_many_files(), needed = FILES_NEEDED + FILES_A_POST * tracer->nr_posts;
	pid_list threads = enrol_target(&watch->roster, target);
	size_t for_events = clock_events_files(threads.count, tracer->nr_posts);

	watch->events = (struct clock_events){ .emitter = &watch->emitter,
					       .roster = &watch->roster,
					       .enabled = &watch->enabled };
	watch->has_events = needed + for_events <= limit &&
			    !clock_events_open(&watch->events, target, &threads, tracer->nr_posts);
	family_init(&watch->family, &watch->roster, threads.count ? getpgid(threads.items[0]) : 0);
	journal_init(&watch->journal, &watch->emitter);
	vec_free(&threads);
	if (needed > limit)
		return error_set(
			error, EMFILE,
			"the software source needs %zu open files on %u CPUs, but ulimit -Hn is %zu; raise it",
			needed, tracer->nr_posts, limit);
	watch->spare_files = (limit - needed - watch->events.fds.count) / tracer->nr_posts;
	return 0;
}

static int man_posts(struct tracer *tracer, struct error *error)
{
	struct watch *watch = &tracer->watch;
	unsigned int started = 0;
	bool has_ticks = false;
	struct schedule own;
	int err = 0;

	if (!thread_read_schedule(NULL, gettid(), &own) || !own.turns)
		return error_set(
			error, EOPNOTSUPP,
			"the software source needs /proc/PID/schedstat, which this kernel lacks (CONFIG_SCHED_INFO)");
	watchers_prepare();
	while (!err && started < tracer->nr_posts) {
		struct post *post = &tracer->posts[started];

		post->ring = watch->has_events ? watch->events.rings.items[started] : NULL;
		post->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		err = post->timer < 0 ? -errno : watcher_start(post);
		started += !err;
	}
	for (unsigned int i = 0; i < started; i++)
		sem_wait(&watch->ready);
	if (err)
		return error_set(
			error, -err,
			"the software source cannot start a thread for each CPU (%s); see ulimit -u",
			strerror(-err));
	for (unsigned int i = 0; i < started; i++)
		has_ticks |= tracer->posts[i].ticks.timing.length != 0;
	if (!has_ticks && !watch->has_events)
		return error_set(
			error, EOPNOTSUPP,
			"the software source needs perf_event_open() where the kernel lacks /proc/PID/sched or counts time without ticks; allow it in the seccomp profile, or set sysctl kernel.perf_event_paranoid to 2");
	return 0;
}

static struct tracer *tracer_create(const struct tracer_orders *orders)
{
	struct tracer *tracer = xnew(struct tracer);
	struct watch *watch = &tracer->watch;

	channel_init(&watch->channel, orders->fd, &orders->attr);
	watch->emitter = (struct emitter){ &watch->channel.sink, &orders->attr, orders->id };
	roster_init(&watch->roster, orders->attr.sample_period, !orders->target->inherit);
	sem_init(&watch->ready, 0, 0);
	watch->enabled = true;
	watch->pace.unsteady_at = clock_now();
	watch->has_command = target_is_workload(orders->target);
	tracer->nr_posts = sysconf(_SC_NPROCESSORS_CONF);
	desks_init(&watch->desks, &watch->emitter, DESKS_A_POST * tracer->nr_posts);
	tracer->posts = xcalloc(tracer->nr_posts, sizeof(*tracer->posts));
	for (unsigned int cpu = 0; cpu < tracer->nr_posts; cpu++) {
		struct post *post = &tracer->posts[cpu];

		post->watch = watch;
		post->cpu = cpu;
		post->timer = -1;
		post->quickest_look = MILLISECOND;
	}
	return tracer;
}

static void tracer_destroy(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;

	for (struct post *post = tracer->posts; post < tracer->posts + tracer->nr_posts; post++) {
		ticks_deinit(&post->ticks);
		tripwire_close(&post->tripwire);
		if (post->timer >= 0)
			close(post->timer);
		thread_file_close(&post->schedule_file);
		thread_file_close(&post->stat_file);
		thread_file_close(&post->switch_file);
		thread_file_close(&post->children_file);
	}
	desks_deinit(&watch->desks);
	clock_events_close(&watch->events);
	family_deinit(&watch->family);
	journal_deinit(&watch->journal);
	roster_deinit(&watch->roster);
	channel_deinit(&watch->channel);
	free(tracer->posts);
	free(tracer);
}

static void sweep(struct watch *watch)
{
	pid_list threads = {}, processes = {};

	roster_sweep(&watch->roster, watch->enabled, &threads, &processes);
	vec_for_each(tid, &threads)
		journal_end_thread(&watch->journal, *tid);
	vec_for_each(pid, &processes)
		journal_end_process(&watch->journal, *pid);
	vec_free(&threads);
	vec_free(&processes);
}

/* Returns the time before which all records are in. */
static u64 gather(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;
	u64 horizon = desks_horizon(&watch->desks);

	if (watch->has_events)
		clock_events_drain(&watch->events);
	else if (!watch->roster.closed)
		family_update(&watch->family);
	sweep(watch);
	return horizon;
}

/* A watcher that sleeps without a timer does not know what has changed. */
static void tend_posts(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;
	bool has_young = roster_last_birth(&watch->roster) + YOUTH > clock_now();

	for (struct post *post = tracer->posts; post < tracer->posts + tracer->nr_posts; post++) {
		if (post->is_manned && !post->watcher) {
			post->watcher = -1;
			if (watcher_start(post))
				post->watcher = 0;
		} else if (watch->enabled && post->sleeps_on != SLEEP_TICK &&
			   (post->sleeps_on == SLEEP_OFF ||
			    (has_young && post->ticks.timing.length))) {
			watcher_poke(post);
		}
	}
}

/* Returns false once the recorder asks for the end. */
static bool take_orders(struct watch *watch)
{
	struct pollfd channel = { .fd = watch->channel.fd, .events = POLLIN };
	bool on;

	/* While records wait, the recorder's reading wakes us too. */
	channel.events |= watch->channel.pending.length ? POLLOUT : 0;
	if (poll(&channel, 1, ROUND_MS) <= 0 || channel.revents == POLLOUT)
		return true;
	if (read(channel.fd, &on, sizeof(on)) != sizeof(on))
		return false;
	watch->enabled = on;
	return true;
}

static void serve(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;

	while (!tracer->report.err && take_orders(watch)) {
		u64 horizon = gather(tracer);

		channel_send(&watch->channel, horizon);
		clock_events_adapt(&watch->events);
		tend_posts(tracer);
		placement_survey(&watch->placement);
		tracer->report.err =
			desks_report(&watch->desks, &tracer->report.counts, &tracer->report.error);
		tracer->stuck_rounds =
			horizon == tracer->last_horizon ? tracer->stuck_rounds + 1 : 0;
		tracer->last_horizon = horizon;
		if (tracer->stuck_rounds > STUCK_ROUNDS)
			tracer->report.err = error_set(
				&tracer->report.error, EDEADLK,
				"the software source waited too long for a page of the program, which may serve its own through userfaultfd or FUSE");
		if (!watch->has_command && roster_have_ended(&watch->roster))
			break;
	}
}

/* Returns false if one of them is stuck. */
static bool dismiss_watchers(struct tracer *tracer)
{
	u64 until = clock_now() + PARTING_TIME;

	tracer->watch.ending = true;
	while (tracer->watch.watchers && clock_now() < until) {
		for (unsigned int i = 0; i < tracer->nr_posts; i++)
			watcher_poke(&tracer->posts[i]);
		usleep(50);
	}
	return !tracer->watch.watchers;
}

void tracer_run(const struct tracer_orders *orders, bool must_clean_up)
{
	struct tracer *tracer = tracer_create(orders);
	struct tracer_report *report = &tracer->report;
	struct watch *watch = &tracer->watch;
	bool began, alone;

	report->err = choose_means(tracer, orders->target, &report->error) ?:
			      man_posts(tracer, &report->error);
	began = !report->err;
	channel_report(&watch->channel, report);
	if (began)
		serve(tracer);
	alone = dismiss_watchers(tracer);
	if (began) {
		gather(tracer);
		channel_send(&watch->channel, NEVER);
		report->err =
			report->err ?: desks_report(&watch->desks, &report->counts, &report->error);
		report->omissions = roster_omissions(&watch->roster);
		channel_report(&watch->channel, report);
	}
	if (alone && must_clean_up)
		tracer_destroy(tracer);
}
#endif
