// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/roster.h"

#include <signal.h>
#include <stdio.h>

/*
 * Starting a run costs more than going on with it. Stops are spaced, and give that many more
 * stacks, so that they take this share of the time at up to 1,000 stacks a second.
 */
#define COST_ONE_IN 32
#define COST_A_STACK (MILLISECOND / COST_ONE_IN)
/* Few stops would make a profile of chance, and miss a thread that works only briefly. */
#define SPACING_MAX (16 * MILLISECOND)
/* These come at every sighting, so that a short program is seen in more places. */
#define FIRST_STOPS 40
/* A debt beyond this, or beyond a few periods, is written off. One stop cannot stand for it. */
#define DEBT_MAX (100 * MILLISECOND)
#define DEBT_PERIODS_MAX 4
#define SWEPT_AT_LEAST 8
#define WHOLE_WAY BIT(20)

struct member {
	pid_t pid, tid;
	u64 born;
	u64 progress; /* towards its next stop, which is at WHOLE_WAY */
	u8 ended_early; /* a bit for each of its last runs */
	enum omission excuse;
	char young_name[THREAD_NAME_BYTES]; /* once a tick has found it in its youth */
	struct debt debt;
};

struct process {
	pid_t pid;
	u64 serial;
	u64 last_birth;
	u64 user_time;
	u64 spell; /* in which that was read */
	struct caution caution;
};

static void unlock(struct roster **roster)
{
	pthread_mutex_unlock(&(*roster)->lock);
}

/* Until the end of the block. */
#define LOCK(roster)                                                       \
	struct roster *locked __attribute__((cleanup(unlock))) = (roster); \
	lock_awake(&locked->lock)

void roster_init(struct roster *roster, u64 period, bool closed)
{
	*roster = (struct roster){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .closed = closed,
				   .period = period,
				   .seed = clock_now() };
}

void roster_deinit(struct roster *roster)
{
	vec_for_each(member, &roster->threads)
		free(*member);
	vec_free(&roster->threads);
	vec_free(&roster->processes);
}

static struct member *find_thread(const struct roster *roster, pid_t tid)
{
	size_t at = vec_first_from(&roster->threads, ->tid, tid);

	return at < roster->threads.count && roster->threads.items[at]->tid == tid ?
		       roster->threads.items[at] :
		       NULL;
}

static struct process *find_process(const struct roster *roster, pid_t pid)
{
	size_t at = vec_first_from(&roster->processes, .pid, pid);

	return at < roster->processes.count && roster->processes.items[at].pid == pid ?
		       &roster->processes.items[at] :
		       NULL;
}

static u64 spacing(const struct roster *roster)
{
	u64 stacks = 1 + roster->stop_cost / max(COST_A_STACK, roster->period / COST_ONE_IN);

	if (roster->stops < FIRST_STOPS)
		return roster->period;
	stacks = min(stacks, min(SPACING_MAX / roster->period, STACKS_A_STOP_MAX / 2));
	return roster->period * max(stacks, 1);
}

static void note_birth(struct roster *roster, struct member *member, u64 born)
{
	struct process *process = find_process(roster, member->pid);

	member->born = born;
	roster->last_birth = max(roster->last_birth, born);
	if (!process)
		return;
	process->serial = ++roster->serial;
	process->last_birth = max(process->last_birth, born);
}

static struct member *add_thread(struct roster *roster, pid_t pid, pid_t tid, u64 born)
{
	size_t thread_at = vec_first_from(&roster->threads, ->tid, tid);
	size_t process_at = vec_first_from(&roster->processes, .pid, pid);
	struct member *member = xnew(struct member);

	member->pid = pid;
	member->tid = tid;
	/* Thus a thread of any lifetime, at any spacing, is sampled with the right probability. */
	member->progress = hash_mix(hash_mix(0, ++roster->seed), 0) % WHOLE_WAY;
	vec_insert(&roster->threads, thread_at, member);
	if (!find_process(roster, pid))
		vec_insert(&roster->processes, process_at,
			   (struct process){ .pid = pid, .spell = born ? roster->spell : NEVER });
	note_birth(roster, member, born);
	roster->additions++;
	return member;
}

bool roster_add(struct roster *roster, pid_t pid, pid_t tid, u64 born)
{
	LOCK(roster);

	return !find_thread(roster, tid) && add_thread(roster, pid, tid, born);
}

void roster_make_young(struct roster *roster, pid_t tid, u64 born)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (member)
		note_birth(roster, member, born);
}

void roster_make_grown(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (member)
		member->born = 0;
}

static bool is_young(const struct member *member, u64 now)
{
	return member->born && now - member->born < YOUTH;
}

static void bequeath(struct roster *roster, struct member *member)
{
	struct legacy *legacy = &roster->legacy;

	if (strcmp(legacy->name, member->young_name) != 0 || legacy->time > DEBT_MAX) {
		roster->omissions.time[OMITTED_NOT_CAUGHT] += legacy->time;
		legacy->time = 0;
		memcpy(legacy->name, member->young_name, sizeof(legacy->name));
	}
	legacy->time += member->debt.time;
	member->debt.time = 0;
}

void roster_inherit(struct roster *roster, pid_t tid, const char *name)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (!member)
		return;
	if (!is_young(member, clock_now())) {
		member->young_name[0] = '\0';
		return;
	}
	/* A parent that keeps forking stays young, but is found again and again. */
	if (member->young_name[0])
		return;
	snprintf(member->young_name, sizeof(member->young_name), "%s", name);
	if (!strcmp(roster->legacy.name, name)) {
		member->debt.time += roster->legacy.time;
		roster->legacy.time = 0;
	}
}

static void remove_thread(struct roster *roster, size_t at)
{
	struct member *member = roster->threads.items[at];

	if (member->debt.time && member->young_name[0] && member->excuse == OMITTED_NOT_CAUGHT)
		bequeath(roster, member);
	roster->omissions.time[member->excuse] += member->debt.time;
	free(member);
	vec_remove(&roster->threads, at);
}

void roster_remove(struct roster *roster, pid_t tid)
{
	LOCK(roster);

	if (find_thread(roster, tid))
		remove_thread(roster, vec_first_from(&roster->threads, ->tid, tid));
}

bool roster_has_process(struct roster *roster, pid_t pid, u64 since)
{
	LOCK(roster);
	const struct process *process = find_process(roster, pid);

	return process && process->last_birth >= since;
}

void roster_list_news(struct roster *roster, u64 *serial, pid_list *news)
{
	LOCK(roster);

	if (*serial == roster->serial)
		return;
	vec_for_each(process, &roster->processes)
		if (process->serial > *serial)
			vec_push(news, process->pid);
	*serial = roster->serial;
}

u64 roster_last_birth(struct roster *roster)
{
	LOCK(roster);

	return roster->last_birth;
}

static bool has_gone(pid_t id)
{
	return kill(id, 0) && errno == ESRCH;
}

/* Returns false if the process has gone. */
static bool count_user_time(struct roster *roster, struct process *process)
{
	u64 time;

	if (!read_cpu_clock(process->pid, CLOCK_USER_TICKS, &time))
		return false;
	if (process->spell == roster->spell && !roster->closed)
		roster->user_time += time - min(time, process->user_time);
	process->user_time = time;
	process->spell = roster->spell;
	return true;
}

void roster_sweep(struct roster *roster, bool enabled, pid_list *threads, pid_list *processes)
{
	LOCK(roster);
	size_t count = SWEPT_AT_LEAST + 2 * roster->additions;

	roster->additions = 0;
	roster->spell += !enabled;
	for (size_t i = 0; i < count; i++) {
		size_t thread = roster->swept % max(roster->threads.count, 1);
		size_t process = roster->swept % max(roster->processes.count, 1);

		if (i < roster->threads.count && has_gone(roster->threads.items[thread]->tid)) {
			vec_push(threads, roster->threads.items[thread]->tid);
			remove_thread(roster, thread);
		}
		if (i < roster->processes.count &&
		    !count_user_time(roster, &roster->processes.items[process])) {
			vec_push(processes, roster->processes.items[process].pid);
			vec_remove(&roster->processes, process);
		}
		roster->swept++;
	}
}

bool roster_have_ended(struct roster *roster)
{
	LOCK(roster);

	if (roster->closed && !roster->threads.count)
		return true;
	vec_for_each(process, &roster->processes)
		if (!process_has_ended(process->pid))
			return false;
	return true;
}

static void add_debt(struct roster *roster, struct member *member, u64 time)
{
	u64 most = max(DEBT_MAX, DEBT_PERIODS_MAX * roster->period);

	roster->omissions.all_time += time;
	member->debt.time += time;
	if (member->debt.time > most) {
		roster->omissions.time[member->excuse] += member->debt.time - most;
		member->debt.time = most;
	}
}

static void add_place(struct debt *debt, u64 place)
{
	if (debt->nr_places == PLACES_MAX)
		memmove(debt->places, debt->places + 1, --debt->nr_places * sizeof(place));
	debt->places[debt->nr_places++] = place;
}

u64 roster_credit(struct roster *roster, pid_t pid, pid_t tid, enum age age, u64 time, u64 place)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);
	u64 now = clock_now(), apart = spacing(roster);

	/* The kernel tells of each birth. It is silent about a program that has gained privileges. */
	if (!member && (roster->closed || age == AGE_YOUNG))
		return NEVER;
	member = member ?: add_thread(roster, pid, tid, now);
	if (age != AGE_ANY && (age == AGE_YOUNG) != is_young(member, now))
		return NEVER;
	if (place)
		add_place(&member->debt, place);
	member->progress += (u64)((double)time / (double)apart * WHOLE_WAY);
	add_debt(roster, member, member->progress / WHOLE_WAY * apart);
	member->progress %= WHOLE_WAY;
	if (member->debt.time)
		return 0;
	return 1 + (u64)((double)(WHOLE_WAY - member->progress) / WHOLE_WAY * (double)apart);
}

bool roster_is_owed(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	const struct member *member = find_thread(roster, tid);

	return member && member->debt.time;
}

u64 roster_spacing(struct roster *roster)
{
	LOCK(roster);

	return spacing(roster);
}

void roster_forget_places(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (member)
		member->debt.nr_places = 0;
}

struct debt roster_take_debt(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);
	struct debt debt = {};

	if (member) {
		debt = member->debt;
		debt.runs_end_early = __builtin_popcount(member->ended_early) > 1;
		member->debt = (struct debt){};
	}
	return debt;
}

void roster_note_stop(struct roster *roster, pid_t tid, u64 unpaid, bool ended_early, u64 cost)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	roster->stops++;
	roster->stop_cost += ((s64)cost - (s64)roster->stop_cost) / 8;
	if (!member)
		return;
	member->debt.time += unpaid;
	member->ended_early = member->ended_early << 1 | ended_early;
	member->excuse = OMITTED_NOT_CAUGHT;
}

void roster_excuse(struct roster *roster, pid_t tid, enum omission why, const char *name)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (member)
		member->excuse = why;
	snprintf(roster->omissions.program[why], THREAD_NAME_BYTES, "%s", name);
}

struct omissions roster_omissions(struct roster *roster)
{
	LOCK(roster);
	struct omissions omissions = roster->omissions;

	omissions.time[OMITTED_NOT_CAUGHT] += roster->legacy.time;
	vec_for_each(member, &roster->threads)
		omissions.time[(*member)->excuse] += (*member)->debt.time;
	if (roster->user_time > omissions.all_time) {
		omissions.time[OMITTED_NOT_CAUGHT] += roster->user_time - omissions.all_time;
		omissions.all_time = roster->user_time;
	}
	return omissions;
}

struct caution roster_caution(struct roster *roster, pid_t pid)
{
	LOCK(roster);
	const struct process *process = find_process(roster, pid);

	return process ? process->caution : (struct caution){};
}

void roster_note_caution(struct roster *roster, pid_t pid, const struct caution *caution)
{
	LOCK(roster);
	struct process *process = find_process(roster, pid);
	struct caution *kept;

	if (!process)
		return;
	kept = &process->caution;
	kept->fragile_call = max(kept->fragile_call, caution->fragile_call);
	kept->bare_wait = max(kept->bare_wait, caution->bare_wait);
	kept->unproven_run = max(kept->unproven_run, caution->unproven_run);
	kept->ignored_signal = max(kept->ignored_signal, caution->ignored_signal);
	if (caution->doubtful_run > kept->doubtful_run) {
		kept->doubtful_run = caution->doubtful_run;
		kept->doubtful_time = caution->doubtful_time;
	}
}
