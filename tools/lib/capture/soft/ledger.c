// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/ledger.h"

/* What a thread does after its last sighting is never made up for, so that must be a small part. */
#define REGULAR_TIME (200 * MILLISECOND)
/* A tick counts for no more than so many times its time, and no less than this share. */
#define CORRECTION_MAX 5
/* The time of a longer stretch without looks must not all go to the code that follows. */
#define GAP_MAX ((s64)(100 * MILLISECOND))

static void note_sighting(struct ledger *ledger, u64 measured, u64 time)
{
	if (ledger->found)
		ledger->lag += min((s64)(measured - ledger->measured), GAP_MAX) - (s64)time;
	ledger->measured = measured;
	ledger->found += time;
}

/* Short lives stay within the tolerance, and so get just what chance gives them. */
static s64 correction_for(s64 lag, s64 time)
{
	s64 tolerance = (s64)STAT_TIME_UNIT + time;

	if (lag > tolerance)
		return min(lag - tolerance, time * CORRECTION_MAX - time);
	return lag < -tolerance ? max(lag + tolerance, time / CORRECTION_MAX - time) : 0;
}

bool ledger_is_regular(const struct ledger *thread)
{
	return thread->found >= REGULAR_TIME;
}

u64 ledger_enter(struct ledger *thread, struct ledger *process, const struct ledger_entry *entry)
{
	s64 correction;

	if (!entry->time)
		return 0;
	if (thread->edition != process->edition)
		*thread = (struct ledger){ .edition = process->edition };
	if (ledger_is_regular(thread))
		process->lag_of_regulars -= thread->lag;
	note_sighting(thread, entry->thread_time, entry->time);
	note_sighting(process, entry->process_time, entry->time);
	correction = correction_for(
		ledger_is_regular(thread) ? thread->lag : process->lag - process->lag_of_regulars,
		(s64)entry->time);
	thread->lag -= correction;
	process->lag -= correction;
	if (ledger_is_regular(thread))
		process->lag_of_regulars += thread->lag;
	return entry->time + correction;
}

void ledger_close(struct ledger *process)
{
	*process = (struct ledger){ .edition = process->edition + 1 };
}
