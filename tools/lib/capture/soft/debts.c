// SPDX-License-Identifier: GPL-2.0
/* The roster's accounts: when each thread's next stop is due, and for how much time it stands. */
#include <stdio.h>

#include "base/table.h"
#include "capture/soft/members.h"

#define DEBT_STOPS_MAX 4
#define WHOLE_WAY BIT(20)

void debts_open(struct roster *roster, struct member *member)
{
	/* Thus a thread of any lifetime, at any spacing, is sampled with the right probability. */
	member->progress = hash_mix(hash_mix(0, ++roster->seed), 0) % WHOLE_WAY;
}

void debts_close(struct roster *roster, struct member *member)
{
	struct process *process = find_process(roster, member->pid);

	if (process && process->workers)
		process->workers -= is_worker(member);
	roster->grown_and_gone += !is_young(member, clock_now());
	legacy_leave(roster, member);
	roster->omissions.time[member->excuse] += member->debt.time;
}

static void add_debt(struct roster *roster, struct member *member, u64 stops, u64 apart)
{
	u64 time = stops * apart, most = max(DEBT_MAX, DEBT_STOPS_MAX * apart);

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

static u64 due_in(const struct member *member, u64 apart)
{
	if (member->debt.time)
		return 0;
	return 1 + (u64)((double)(WHOLE_WAY - member->progress) / WHOLE_WAY * (double)apart);
}

/* The kernel tells of each birth. It is silent about a program that has gained privileges. */
static struct member *admit(struct roster *roster, pid_t pid, pid_t tid, enum age age)
{
	struct member *member = find_thread(roster, tid);

	if (member || roster->closed || age == AGE_YOUNG)
		return member;
	return roster_add_member(roster, pid, tid, clock_now());
}

static bool is_of_age(const struct member *member, enum age age)
{
	return age == AGE_ANY || (age == AGE_YOUNG) == is_young(member, clock_now());
}

static u64 credit(struct roster *roster, struct process *process, struct member *member, u64 time,
		  bool in_crowd)
{
	bool was_worker = is_worker(member), is_first_time = !member->time;
	u64 apart = spacing_of_stops(roster);

	member->time += time;
	if (process)
		process->workers += is_worker(member) - was_worker;
	/* It may have few chances of a stop, so a small one is due from the first. */
	if (in_crowd && is_first_time && member->tid != member->pid) {
		add_debt(roster, member, 1, time);
		return due_in(member, apart);
	}
	member->progress += (u64)((double)time / (double)apart * WHOLE_WAY);
	add_debt(roster, member, member->progress / WHOLE_WAY, apart);
	member->progress %= WHOLE_WAY;
	return due_in(member, apart);
}

/*
 * A thread has a clock on each CPU, and will leave half a period there that gives no sample. If
 * that clock has run in its youth, the first period that counts is as much too long.
 */
static u64 time_of_alarm(struct member *member, const struct clock_sample *sample)
{
	u64 *alarmed_on = &member->alarmed_on[sample->kind];
	bool is_first = !(*alarmed_on & BIT(sample->cpu % 64));

	*alarmed_on |= BIT(sample->cpu % 64);
	return sample->period + (is_first ? sample->period / 2 : 0);
}

u64 roster_credit_alarm(struct roster *roster, const struct clock_sample *sample, enum age age)
{
	LOCK(roster);
	struct member *member = admit(roster, sample->pid, sample->tid, age);
	struct process *process = find_process(roster, sample->pid);
	u64 time;

	if (!member)
		return NEVER;
	time = time_of_alarm(member, sample);
	if (!is_of_age(member, age))
		return NEVER;
	if (process)
		ledger_close(&process->ledger);
	member->heir_name[0] = '\0';
	add_place(&member->debt, sample->place);
	return credit(roster, process, member, time, sample->in_crowd);
}

bool roster_credit_tick(struct roster *roster, const struct sighting *seen, enum age age,
			const struct ledger_entry *entry)
{
	LOCK(roster);
	struct member *member = admit(roster, seen->pid, seen->tid, age);
	struct process *process = find_process(roster, seen->pid);
	u64 time;

	if (!member)
		return false;
	if (!is_of_age(member, age) || (entry->charged && entry->charged <= member->charged))
		return member->debt.time;
	member->charged = entry->charged;
	spacing_note_threads(roster, seen);
	legacy_inherit(roster, member, seen->stat.name);
	/* In a closed roster, a process's time may be that of threads that are not recorded. */
	time = process && !roster->closed ? ledger_enter(&member->ledger, &process->ledger, entry) :
					    entry->time;
	credit(roster, process, member, time, seen->in_crowd);
	return member->debt.time;
}

u64 roster_due_in(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	const struct member *member = find_thread(roster, tid);

	return member ? due_in(member, spacing_of_stops(roster)) : NEVER;
}

void roster_forget_places(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (member)
		member->debt.nr_places = 0;
}

bool roster_put_off(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);

	if (!member || member->debt.was_put_off)
		return false;
	member->debt.was_put_off = true;
	return true;
}

/* Branches are counted by the stack, so a large debt is paid in parts. But time must not move far. */
static u64 part_for_later(const struct roster *roster, u64 debt)
{
	u64 part = spacing_most_stacks(roster) * roster->period;

	return min(debt - min(debt, part), min(2 * part, SPACING_MAX));
}

struct debt roster_take_debt(struct roster *roster, pid_t tid)
{
	LOCK(roster);
	struct member *member = find_thread(roster, tid);
	struct debt debt = {};

	if (member) {
		debt = member->debt;
		debt.most_stacks = spacing_most_stacks(roster);
		debt.runs_end_early = __builtin_popcount(member->ended_early) > 1;
		debt.time -= part_for_later(roster, debt.time);
		member->debt = (struct debt){ .time = member->debt.time - debt.time };
	}
	return debt;
}

void roster_note_stop(struct roster *roster, const struct sighting *seen, u64 unpaid,
		      bool ended_early, u64 cost)
{
	LOCK(roster);
	struct member *member = find_thread(roster, seen->tid);

	spacing_note_threads(roster, seen);
	spacing_note_stop(roster, cost, ended_early);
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
