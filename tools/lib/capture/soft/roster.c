// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/roster.h"

#include <errno.h>
#include <signal.h>

#include "capture/soft/members.h"

#define SWEPT_AT_LEAST 8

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

struct member *roster_add_member(struct roster *roster, pid_t pid, pid_t tid, u64 born)
{
	size_t thread_at = vec_first_from(&roster->threads, ->tid, tid);
	size_t process_at = vec_first_from(&roster->processes, .pid, pid);
	struct member *member = xnew(struct member);

	member->pid = pid;
	member->tid = tid;
	debts_open(roster, member);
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

	return !find_thread(roster, tid) && roster_add_member(roster, pid, tid, born);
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

static void remove_thread(struct roster *roster, size_t at)
{
	struct member *member = roster->threads.items[at];

	debts_close(roster, member);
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

	legacy_take_stale(roster);
	roster->additions = 0;
	roster->spell += !enabled;
	for (size_t i = 0; !enabled && i < roster->processes.count; i++)
		ledger_close(&roster->processes.items[i].ledger);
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

	if (process)
		caution_merge(&process->caution, caution);
}
