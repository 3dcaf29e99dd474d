// SPDX-License-Identifier: GPL-2.0
/* How far apart a thread's stops are, by what they cost and by what they could miss. */
#include "capture/soft/members.h"

/*
 * Starting a run costs more than going on with it. Stops are spaced, and give that many more
 * stacks, so that they take this share of the time at up to 1,000 stacks a second.
 */
#define COST_ONE_IN 32
#define COST_A_STACK (MILLISECOND / COST_ONE_IN)
/* Few stops would make a profile of chance, so none stands for more of the time so far. */
#define SPACING_ONE_IN 20
/* A thread that wakes once must not be missed. While any is not yet a worker, stops are closer. */
#define BRIEF_SPACING (16 * MILLISECOND)
#define BRIEF_MEMORY NSEC_PER_SEC
/* A grown thread can hide a period of its clock. All of them may hide this share of the time. */
#define HIDDEN_ONE_IN 32
#define SPARING_TIME (10 * NSEC_PER_SEC)
/* Thrifty stops take so many times less of the time, and give so many times as many stacks. */
#define THRIFT 2
#define THRIFT_EARLY_ENDS_MAX 8 /* of the last 16 stops */

/* Threads that have never run may be unknown to us, but Linux counts them. */
void spacing_note_threads(struct roster *roster, const struct sighting *seen)
{
	const struct process *process = find_process(roster, seen->pid);

	if (process && seen->stat.threads > 1 + process->workers)
		roster->brief_until = roster->omissions.all_time + BRIEF_MEMORY;
}

void spacing_note_stop(struct roster *roster, u64 cost, bool ended_early)
{
	roster->stop_cost += ((s64)cost - (s64)roster->stop_cost) / 8;
	roster->ended_early = roster->ended_early << 1 | ended_early;
}

static bool has_brief_threads(const struct roster *roster)
{
	return roster->omissions.all_time < roster->brief_until;
}

/* A higher rate asks for more stops. Where runs end early, longer ones would give no more stacks. */
static u32 thrift(const struct roster *roster)
{
	if (!roster->may_be_thrifty || roster->period < MILLISECOND ||
	    __builtin_popcount(roster->ended_early) > THRIFT_EARLY_ENDS_MAX)
		return 1;
	return THRIFT;
}

u32 spacing_most_stacks(const struct roster *roster)
{
	return STACKS_A_STOP_MAX / THRIFT * thrift(roster);
}

u64 spacing_of_stops(const struct roster *roster)
{
	u64 cost = roster->stop_cost * thrift(roster);
	u64 stacks = 1 + cost / max(COST_A_STACK, roster->period / COST_ONE_IN);
	u64 longest = min(roster->omissions.all_time / SPACING_ONE_IN,
			  has_brief_threads(roster) ? BRIEF_SPACING : SPACING_MAX * thrift(roster));
	/* The rest of a stop's stacks are for making up. */
	u64 most = min(longest / roster->period, spacing_most_stacks(roster) * 3 / 4);

	if (roster->omissions.all_time < roster->sparing_until)
		stacks = most;
	return roster->period * max(min(stacks, most), 1);
}

u64 roster_spacing(struct roster *roster)
{
	LOCK(roster);

	return spacing_of_stops(roster);
}

bool roster_has_brief_threads(struct roster *roster)
{
	LOCK(roster);

	return has_brief_threads(roster);
}

bool roster_is_settled(struct roster *roster, u64 enough, u64 period)
{
	LOCK(roster);
	u64 threads = roster->grown_and_gone + roster->threads.count;

	return !has_brief_threads(roster) &&
	       roster->omissions.all_time >= max(enough, threads * period * HIDDEN_ONE_IN);
}

void roster_spare_stops(struct roster *roster)
{
	LOCK(roster);

	roster->sparing_until = roster->omissions.all_time + SPARING_TIME;
}

void roster_allow_thrift(struct roster *roster, bool allowed)
{
	LOCK(roster);

	roster->may_be_thrifty = allowed;
}
