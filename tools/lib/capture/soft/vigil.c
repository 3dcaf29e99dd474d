// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/vigil.h"

#ifdef ISA_SUPPORTED
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/*
 * Linux 6.12 lets a thread with a shorter slice than the running one's go first, and in a crowd the
 * shortest. But its end can cut a tick's search short.
 */
#define TIME_SLICE (600 * MICROSECOND)
#define CROWD_TICK_SLICE (300 * MICROSECOND)
#define CROWD_ALARM_SLICE (150 * MICROSECOND)
#define NICE_ADVANTAGE 15
/* The rest of the interrupt that wakes us takes no longer than this, or than so many looks. */
#define INTERRUPT_TIME (30 * MICROSECOND)
#define INTERRUPT_LOOKS 15
/* It may come late, by so many times as long. */
#define LATENESS_IN_INTERRUPTS 5
/* Beside perf events, ticks are watched for so long after the last birth. */
#define BIRTH_MEMORY NSEC_PER_SEC
#define YOUNG_ALARM_MEMORY (25 * MILLISECOND)
#define GROWN_ALARM_MEMORY (50 * MILLISECOND)
/* So long a wait for the CPU shows a crowd, which is then taken to stay for a while. */
#define CROWD_WAIT (5 * MILLISECOND)
#define CROWD_MEMORY (250 * MILLISECOND)
/* Even a new thread has run a little. In a crowd, alarms any closer than this come too soon. */
#define CROWD_ALARM_PERIOD MILLISECOND

/* This needs no privilege. */
static void ask_for_slice(struct post *post, u64 slice)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 slice, deadline, period;
	} request = { .size = sizeof(request), .slice = slice };

	request.nice = getpriority(PRIO_PROCESS, 0);
	syscall(SYS_sched_setattr, 0, &request, 0);
	post->time_slice = slice;
}

/* A lower nice value may be refused. */
void ask_to_go_first(struct post *post)
{
	ask_for_slice(post, TIME_SLICE);
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - NICE_ADVANTAGE);
}

bool ticks_find_all(const struct post *post, u64 now)
{
	return !post->ring ||
	       (now < post->crowded_until && post->watch->events.period < CROWD_ALARM_PERIOD);
}

static bool wants_ticks(struct post *post, u64 now)
{
	struct watch *watch = post->watch;
	bool wanted = post->ticks.timing.length && watch->enabled &&
		      (ticks_find_all(post, now) ||
		       roster_last_birth(&watch->roster) + BIRTH_MEMORY > now);

	if (post->ring)
		post->ring->leaves_the_young = wanted;
	return wanted;
}

/*
 * Each wake-up lets the scheduler choose again. On a crowded CPU, a young thread that got its turn
 * at one tick would lose it at its next alarm, and no tick would ever find it.
 */
static bool runs_only_the_young(const struct clock_ring *ring, u64 now)
{
	return ring->last_young_alarm + YOUNG_ALARM_MEMORY > now &&
	       ring->last_grown_alarm + GROWN_ALARM_MEMORY < now;
}

/*
 * A timeout counts from the call, and so may miss the tick's interrupt. But only a timeout has the
 * slack to meet a tick whose time is in doubt.
 */
static void sleep_until(struct post *post, int ring, u64 until, u64 now)
{
	bool is_timed = until != NEVER, has_slack = post->ticks.timing.doubt;
	struct timespec timeout = timespec_of(until - now);
	struct pollfd files[] = {
		{ .fd = ring, .events = POLLIN },
		{ .fd = is_timed && !has_slack ? post->timer : -1, .events = POLLIN },
	};

	/* A nanosecond puts it after the tick's own timer. */
	if (files[1].fd >= 0 && post->timer_due != until) {
		timerfd_settime(post->timer, TFD_TIMER_ABSTIME,
				&(struct itimerspec){ .it_value = timespec_of(until + 1) }, NULL);
		post->timer_due = until;
	}
	ppoll(files, ARRAY_SIZE(files), is_timed && has_slack ? &timeout : NULL, NULL);
}

/* Notes what could wake us. Another interrupt, just after a tick or an alarm, must not pass for that. */
static void sleep_on_ring_or_timer(struct post *post, bool ticking, u64 now, struct waking *waking)
{
	bool ticks_suffice =
		ticking && (ticks_find_all(post, now) || runs_only_the_young(post->ring, now));
	bool listens = post->ring && post->watch->enabled && !ticks_suffice;
	u64 quiet_until = clock_quiet_until(&post->alarm);
	bool naps = listens && quiet_until > now;
	u64 crowd_slice = listens ? CROWD_ALARM_SLICE : CROWD_TICK_SLICE;
	u64 slice = now < post->crowded_until ? crowd_slice : TIME_SLICE;
	u64 until = naps ? quiet_until : NEVER;

	if (slice != post->time_slice)
		ask_for_slice(post, slice);
	if (ticking) {
		ticks_plan(&post->ticks, now, now < post->crowded_until);
		until = min(until, max(ticks_next_wake(&post->ticks, now), now));
	}
	waking->at_tick = ticking && until >= post->ticks.due - post->ticks.timing.doubt;
	waking->listened_from = listens && !naps ? now : NEVER;
	post->sleeps_on = ticking ? SLEEP_TICK : listens ? SLEEP_ALARM : SLEEP_OFF;
	sleep_until(post, listens && !naps ? post->ring->fd : -1, until, now);
}

/* Whether it was a timer that was due at @time that woke us. */
static bool was_woken_at(const struct arrival *arrival, u64 time)
{
	return arrival->woken - time < LATENESS_IN_INTERRUPTS * arrival->interrupt_time;
}

bool was_woken_by_alarm(const struct waking *waking, u64 time)
{
	return time > waking->listened_from && was_woken_at(&waking->arrival, time);
}

static void note_schedule(struct vigil *vigil, u64 now)
{
	u64 waited = vigil->schedule.waited;

	thread_read_schedule(&vigil->schedule_file, vigil->tid, &vigil->schedule);
	if (vigil->schedule.waited - waited > CROWD_WAIT)
		vigil->post->crowded_until = now + CROWD_MEMORY;
}

bool vigil_sleep(struct vigil *vigil, struct waking *waking)
{
	struct post *post = vigil->post;
	bool ticking = wants_ticks(post, clock_now());
	u64 started = clock_now(), now, waited;
	struct schedule before;

	note_schedule(vigil, started);
	before = vigil->schedule;
	now = clock_now();
	post->quickest_look = min(post->quickest_look, now - started);
	sleep_on_ring_or_timer(post, ticking, now, waking);
	now = clock_now();
	note_schedule(vigil, now);
	waited = vigil->schedule.waited - before.waited;
	waking->arrival = (struct arrival){
		.tid = vigil->tid,
		.cpu = post->cpu,
		.schedule = vigil->schedule,
		.woken = now - waited,
		.waited = waited,
		.interrupt_time = max(INTERRUPT_TIME, INTERRUPT_LOOKS * post->quickest_look),
		.own_schedule_file = &vigil->schedule_file,
		.own_switch_file = &vigil->switch_file,
		.stat_file = &post->stat_file,
		.switch_file = &post->switch_file,
	};
	waking->at_tick &= was_woken_at(&waking->arrival, post->ticks.due);
	waking->in_crowd = now < post->crowded_until;
	if (post->ring)
		post->ring->is_crowded = waking->in_crowd;
	vigil->first_turn = before.turns + 1;
	return vigil->schedule.turns >= vigil->first_turn;
}

bool vigil_has_held_cpu(struct vigil *vigil)
{
	struct schedule now;

	return thread_read_schedule(&vigil->schedule_file, vigil->tid, &now) &&
	       now.turns == vigil->first_turn;
}

void vigil_close(struct vigil *vigil)
{
	thread_file_close(&vigil->schedule_file);
	thread_file_close(&vigil->switch_file);
}

void vigil_end(struct vigil *vigil)
{
	note_schedule(vigil, clock_now());
	vigil_close(vigil);
}
#endif
