/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a roster, which roster.c and debts.c share. These functions need its lock held. */
#ifndef BRPERF_CAPTURE_SOFT_MEMBERS_H
#define BRPERF_CAPTURE_SOFT_MEMBERS_H

#include "capture/soft/roster.h"

struct member {
	pid_t pid, tid;
	u64 born;
	u64 time; /* that it has been credited with */
	u64 charged; /* as in its last entry, which several CPUs may bring */
	u64 alarmed_on[CLOCK_KINDS]; /* a bit for each CPU, modulo 64 */
	u64 progress; /* towards its next stop, which is at WHOLE_WAY */
	u8 ended_early; /* a bit for each of its last runs */
	enum omission excuse;
	char heir_name[THREAD_NAME_BYTES]; /* while it shares debts with its namesakes */
	u64 awake_at; /* when it was last known to be */
	struct debt debt;
	struct ledger ledger;
};

struct process {
	pid_t pid;
	u64 serial;
	u64 last_birth;
	u64 user_time;
	u64 spell; /* in which that was read */
	u32 workers; /* threads besides the first that have had more than a brief time */
	struct caution caution;
	struct ledger ledger;
};

static inline void unlock(struct roster **roster)
{
	pthread_mutex_unlock(&(*roster)->lock);
}

/* Until the end of the block. */
#define LOCK(roster)                                                       \
	struct roster *locked __attribute__((cleanup(unlock))) = (roster); \
	lock_awake(&locked->lock)

static inline struct member *find_thread(const struct roster *roster, pid_t tid)
{
	size_t at = vec_first_from(&roster->threads, ->tid, tid);

	return at < roster->threads.count && roster->threads.items[at]->tid == tid ?
		       roster->threads.items[at] :
		       NULL;
}

static inline struct process *find_process(const struct roster *roster, pid_t pid)
{
	size_t at = vec_first_from(&roster->processes, .pid, pid);

	return at < roster->processes.count && roster->processes.items[at].pid == pid ?
		       &roster->processes.items[at] :
		       NULL;
}

struct member *roster_add_member(struct roster *roster, pid_t pid, pid_t tid, u64 born);

/* As a thread joins, and as it leaves. */
void debts_open(struct roster *roster, struct member *member);
void debts_close(struct roster *roster, struct member *member);
void debts_pass_on_stale(struct roster *roster);

#endif
