/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a roster, shared by its files. These functions need its lock held. */
#ifndef BRPERF_CAPTURE_SOFT_MEMBERS_H
#define BRPERF_CAPTURE_SOFT_MEMBERS_H

#include "capture/soft/roster.h"

/* A debt beyond this, or beyond a few stops' worth, is written off. One stop cannot stand for it. */
#define DEBT_MAX (100 * MILLISECOND)
#define WORKER_TIME (100 * MILLISECOND)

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
	u32 workers; /* threads besides the first that have had WORKER_TIME */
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

static inline bool is_worker(const struct member *member)
{
	return member->tid != member->pid && member->time >= WORKER_TIME;
}

static inline bool is_young(const struct member *member, u64 now)
{
	return member->born && now - member->born < YOUTH;
}

struct member *roster_add_member(struct roster *roster, pid_t pid, pid_t tid, u64 born);

/* As a thread joins, and as it leaves. */
void debts_open(struct roster *roster, struct member *member);
void debts_close(struct roster *roster, struct member *member);

/* As a tick finds a thread, as one leaves, and at each sweep. */
void legacy_inherit(struct roster *roster, struct member *member, const char *name);
void legacy_leave(struct roster *roster, struct member *member);
void legacy_take_stale(struct roster *roster);

void spacing_note_threads(struct roster *roster, const struct sighting *seen);
void spacing_note_stop(struct roster *roster, u64 cost, bool ended_early);
u64 spacing_of_stops(const struct roster *roster);
/* For one stop, with those that make up for others. */
u32 spacing_most_stacks(const struct roster *roster);

#endif
