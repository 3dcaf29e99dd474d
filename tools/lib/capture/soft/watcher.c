// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/watcher.h"

#ifdef ISA_SUPPORTED
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/soft/stop.h"

#define POKE SIGRTMIN
/* Records are built on the stack, and under ThreadSanitizer a megabyte of its own lies there. */
#define STACK_BYTES (2 * MIB)
/* A wait for a stop sees the end of the recording this soon. */
#define RECHECK_TIME (50 * MILLISECOND)
/* A thread stops when it next gets a CPU, which takes long where many wait for one. */
#define LINGERING_TIME NSEC_PER_SEC
#define SEARCH_TIME (400 * MICROSECOND)
/* A look that is preempted in a crowd leaves the post unmanned for many times its own length. */
#define CROWD_LOOK_IN_INTERRUPTS 40

static void on_poke(int number)
{
}

void watchers_prepare(void)
{
	sigaction(POKE, &(struct sigaction){ .sa_handler = on_poke }, NULL);
}

void watcher_poke(const struct post *post)
{
	if (post->is_manned && post->watcher > 0)
		tgkill(getpid(), post->watcher, POKE);
}

bool watcher_await(struct watcher *watcher, struct hold *hold, u64 patience)
{
	struct timespec step = timespec_of(min(patience, RECHECK_TIME));
	struct itimerspec often = { step, step };
	u64 deadline = clock_now() + patience;
	bool stopped;

	if (hold_check(hold, false))
		return true;
	timer_settime(watcher->timer, 0, &often, NULL);
	do
		stopped = hold_check(hold, true);
	while (!stopped && !hold->has_died && !watcher->post->watch->ending &&
	       clock_now() < deadline);
	timer_settime(watcher->timer, 0, &(struct itimerspec){}, NULL);
	return stopped;
}

bool watcher_linger(struct watcher *watcher, struct hold *hold)
{
	bool stopped;

	watcher_hand_over(watcher);
	watcher->post->lingering++;
	stopped = watcher_await(watcher, hold, LINGERING_TIME);
	watcher->post->lingering--;
	return stopped;
}

static bool sight_by_alarm(struct post *post, struct waking *waking, struct sighting *seen)
{
	struct clock_alarm alarm = clock_ring_drain(post->ring);
	struct clues clues = { .ran_then = true };

	*seen = (struct sighting){ .pid = alarm.pid, .tid = alarm.tid };
	post->alarm = alarm;
	return !alarm.due_in && was_woken_by_alarm(waking, alarm.time) &&
	       thread_read_schedule(&post->schedule_file, seen->tid, &seen->schedule) &&
	       sighting_locate(seen, &waking->arrival, clues) == DISPLACED;
}

static void find_news(void *context)
{
	struct watch *watch = context;

	if (!watch->has_events && !watch->roster.closed)
		family_update(&watch->family);
}

static bool sight_by_tick(struct post *post, struct waking *waking, struct sighting *seen)
{
	u64 now = clock_now(), budget = CROWD_LOOK_IN_INTERRUPTS * waking->arrival.interrupt_time;
	struct tick_look look = { .arrival = &waking->arrival,
				  .age = post->ring ? AGE_YOUNG : AGE_ANY,
				  .finds_all = ticks_find_all(post, now),
				  .until = waking->in_crowd ? now + budget : NEVER,
				  .find_news = find_news,
				  .context = post->watch };

	*seen = (struct sighting){ .in_crowd = waking->in_crowd };
	if (post->ring)
		clock_events_drain(&post->watch->events);
	return ticks_look(&post->ticks, &look, seen);
}

void watcher_end_search(struct watcher *watcher)
{
	watcher->post->watch->searching -= watcher->searches;
	watcher->searches = false;
}

/* A CPU that falls idle takes over a waiting thread, such as one that a watcher has displaced. */
static void keep_cpu_busy(const struct watch *watch)
{
	for (u64 until = clock_now() + SEARCH_TIME; watch->searching && clock_now() < until;)
		continue;
}

static void come_back(struct watcher *watcher)
{
	if (watcher->may_be_away)
		placement_keep_to(watcher->post->cpu);
	watcher->may_be_away = false;
}

/* The thread's clock has stood still, and its debt is paid if the stop has come about. */
static void renew_alarm(struct post *post)
{
	post->alarm.time = clock_now();
	post->alarm.due_in = roster_due_in(&post->watch->roster, post->alarm.tid);
}

static void keep_post(struct watcher *watcher)
{
	struct post *post = watcher->post;

	while (!watcher->relieved && !post->watch->ending) {
		bool should_stay = false;
		struct sighting seen;
		struct waking waking;

		if (!vigil_sleep(&watcher->vigil, &waking))
			continue;
		watcher->serves_once = waking.in_crowd;
		watcher->searches = waking.at_tick;
		post->watch->searching += waking.at_tick;
		if (waking.at_tick && sight_by_tick(post, &waking, &seen)) {
			stop_and_sample(watcher, &seen);
		} else if (post->ring && sight_by_alarm(post, &waking, &seen)) {
			stop_and_sample(watcher, &seen);
			if (!watcher->relieved)
				renew_alarm(post);
		} else {
			should_stay = waking.at_tick && post->ticks.sees_others_churn;
		}
		watcher_end_search(watcher);
		come_back(watcher);
		if (watcher->serves_once)
			watcher_hand_over(watcher);
		else if (should_stay)
			keep_cpu_busy(post->watch);
	}
}

static void *watch(void *argument)
{
	struct sigevent poke = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = POKE };
	struct watcher watcher = { .post = argument,
				   .vigil = { .post = argument, .tid = gettid() } };
	struct watch *shared = watcher.post->watch;

	poke._sigev_un._tid = watcher.vigil.tid;
	watcher.post->watcher = watcher.vigil.tid;
	if (!timer_create(CLOCK_MONOTONIC, &poke, &watcher.timer)) {
		keep_post(&watcher);
		timer_delete(watcher.timer);
	}
	vigil_end(&watcher.vigil);
	shared->watchers--;
	return NULL;
}

/* A thread inherits its CPU, its scheduling and its signal mask. */
static int start_thread(struct post *post, void *(*body)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;
	int err;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	post->watch->watchers++;
	err = -pthread_create(&thread, &attributes, body, post);
	post->watch->watchers -= err != 0;
	pthread_attr_destroy(&attributes);
	return err;
}

void watcher_abandon(struct watcher *watcher)
{
	watcher->relieved = true;
	watcher->post->watcher = 0;
}

void watcher_hand_over(struct watcher *watcher)
{
	if (watcher->relieved)
		return;
	watcher->relieved = true;
	come_back(watcher);
	vigil_close(&watcher->vigil);
	/* Without a successor this one exits all the same, and the tracer mans the post again. */
	if (start_thread(watcher->post, watch))
		watcher->post->watcher = 0;
}

static void *take_up_post(void *argument)
{
	struct post *post = argument;
	struct watch *shared = post->watch;
	bool arrived = placement_keep_to(post->cpu);
	sigset_t poke;

	sigemptyset(&poke);
	sigaddset(&poke, POKE);
	pthread_sigmask(SIG_UNBLOCK, &poke, NULL);
	ask_to_go_first(post);
	post->watcher = gettid();
	if (!post->is_manned) {
		post->is_manned = arrived;
		if (arrived)
			ticks_init(&post->ticks, &shared->roster, &shared->pace,
				   shared->spare_files);
		sem_post(&shared->ready);
	}
	if (arrived) {
		/* This thread has not come from the last one, and so has not inherited its event. */
		tripwire_close(&post->tripwire);
		if (shared->has_events)
			tripwire_open(&post->tripwire, post->cpu);
		prctl(PR_SET_TIMERSLACK, post->ticks.timing.doubt + 2 * MICROSECOND);
		return watch(post);
	}
	shared->watchers--;
	return NULL;
}

int watcher_start(struct post *post)
{
	return start_thread(post, take_up_post);
}
#endif
