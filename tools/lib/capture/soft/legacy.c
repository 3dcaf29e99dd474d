// SPDX-License-Identifier: GPL-2.0
/* The debts of threads that were found but never stopped, which go to the next of the same name. */
#include <stdio.h>

#include "capture/soft/members.h"

#define DEBTORS_A_SWEEP 256
#define STALE_DEBT (100 * MILLISECOND)

static void bequeath(struct roster *roster, struct member *member)
{
	struct legacy *legacy = &roster->legacy;

	if (strcmp(legacy->name, member->heir_name) != 0 || legacy->time > DEBT_MAX) {
		roster->omissions.time[OMITTED_NOT_CAUGHT] += legacy->time;
		legacy->time = 0;
		memcpy(legacy->name, member->heir_name, sizeof(legacy->name));
	}
	legacy->time += member->debt.time;
	member->debt.time = 0;
}

/*
 * A stop that misses a regular thread is made up for later. One that is seldom found takes on what
 * its namesakes have left, or short jobs would count too seldom.
 */
void legacy_inherit(struct roster *roster, struct member *member, const char *name)
{
	bool is_first = member->tid == member->pid, was_heir = member->heir_name[0];

	member->awake_at = clock_now();
	if (is_first ? !is_young(member, member->awake_at) : ledger_is_regular(&member->ledger)) {
		member->heir_name[0] = '\0';
		return;
	}
	/* A parent that keeps forking stays young, but is found again and again. */
	if (is_first && was_heir)
		return;
	snprintf(member->heir_name, sizeof(member->heir_name), "%s", name);
	if (!strcmp(roster->legacy.name, name)) {
		member->debt.time += roster->legacy.time;
		roster->legacy.time = 0;
	}
}

static bool has_legacy(const struct member *member)
{
	return member->debt.time && member->heir_name[0] && member->excuse == OMITTED_NOT_CAUGHT;
}

void legacy_leave(struct roster *roster, struct member *member)
{
	if (has_legacy(member))
		bequeath(roster, member);
}

/* One that only waits for a CPU will be found again, or is about to stop. */
static bool sleeps_on(struct member *member, u64 now)
{
	struct thread_stat stat;

	if (member->awake_at + STALE_DEBT > now)
		return false;
	if (!thread_read_stat(NULL, member->tid, &stat) || !stat.runnable)
		return true;
	member->awake_at = now;
	return false;
}

/* In a large pool, a thread may not be found again before the end. */
void legacy_take_stale(struct roster *roster)
{
	const struct legacy *legacy = &roster->legacy;
	u64 now = clock_now();

	for (size_t i = 0; i < min(roster->threads.count, DEBTORS_A_SWEEP); i++) {
		struct member *member =
			roster->threads.items[roster->debtors_swept++ % roster->threads.count];

		if (has_legacy(member) && member->tid != member->pid && legacy->time < DEBT_MAX &&
		    (!legacy->time || !strcmp(legacy->name, member->heir_name)) &&
		    sleeps_on(member, now))
			bequeath(roster, member);
	}
}
