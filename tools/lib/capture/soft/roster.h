/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes and threads that are recorded, and how much of each thread's time in user mode
 * still lacks its samples. Any of our threads may call any of these.
 */
#ifndef BRPERF_CAPTURE_SOFT_ROSTER_H
#define BRPERF_CAPTURE_SOFT_ROSTER_H

#include "base/vec.h"
#include "capture/soft/caution.h"
#include "capture/soft/ledger.h"
#include "capture/soft/lock.h"
#include "capture/soft/sighting.h"

/*
 * The kernel's CPU clock begins each thread with a whole period, so it would sample short lives at
 * the same ages, or never. For so long after its birth, a thread is sampled by the tick instead.
 */
#define YOUTH (100 * MILLISECOND)
/* Of stops, unless they are thrifty or the period is longer. */
#define SPACING_MAX (48 * MILLISECOND)
#define STACKS_A_STOP_MAX 128
#define PLACES_MAX 32

/* Why time went without samples. */
enum omission {
	OMITTED_NOT_CAUGHT,
	OMITTED_PRIVILEGED,
	OMITTED_TRACED,
	OMITTED_FOREIGN,
	OMITTED_FOR_BYSTANDER,
	OMITTED_NO_FILES,
	OMITTED_UNREAD,
	OMISSION_COUNT,
};

struct omissions {
	u64 all_time; /* sampled or not */
	u64 time[OMISSION_COUNT];
	char program[OMISSION_COUNT][THREAD_NAME_BYTES]; /* one that it befell, if any */
};

/* What a stop is to make up for. */
struct debt {
	u64 time;
	u32 most_stacks;
	bool was_put_off;
	bool runs_end_early; /* as some of the thread's last ones did */
	u32 nr_places;
	u64 places[PLACES_MAX]; /* where the kernel's clock found the thread meanwhile */
};

/* The debts that threads of one name have left, as they ended or slept on before they were stopped. */
struct legacy {
	u64 time;
	char name[THREAD_NAME_BYTES];
};

typedef VEC(pid_t) pid_list;

struct roster {
	pthread_mutex_t lock;
	VEC(struct member *) threads; /* by tid */
	VEC(struct process) processes; /* by pid */
	bool closed; /* only the threads that were added are recorded */
	u64 period; /* of stacks */
	u64 stop_cost; /* a running average */
	u16 ended_early; /* a bit for each of the last stops */
	bool may_be_thrifty;
	u64 brief_until; /* in all_time: so long, some thread may be about to work only briefly */
	u64 sparing_until; /* likewise: so long, stops are to be few */
	u64 seed;
	u64 serial; /* of the latest news of a process */
	u64 last_birth;
	size_t additions; /* since the last sweep */
	size_t swept, debtors_swept;
	u64 grown_and_gone; /* threads that have ended after their youth */
	u64 user_time; /* at least this much has passed while sampling was on, as sweeps have found */
	u64 spell; /* raised while it is off */
	struct legacy legacy;
	struct omissions omissions;
};

void roster_init(struct roster *roster, u64 period, bool closed);
void roster_deinit(struct roster *roster);

/* @born is 0 for a thread that is older than the recording. Returns whether it is new. */
bool roster_add(struct roster *roster, pid_t pid, pid_t tid, u64 born);
void roster_make_young(struct roster *roster, pid_t tid, u64 born);
void roster_make_grown(struct roster *roster, pid_t tid);
void roster_remove(struct roster *roster, pid_t tid);
/* Whether the process is ours, and has had a new thread at @since or later. */
bool roster_has_process(struct roster *roster, pid_t pid, u64 since);
/* Adds those processes that are new, or have a new thread, since *@serial. Updates that. */
void roster_list_news(struct roster *roster, u64 *serial, pid_list *news);
u64 roster_last_birth(struct roster *roster);
/* Looks at some, more if many were added, and lists the threads and processes that have gone. */
void roster_sweep(struct roster *roster, bool enabled, pid_list *threads, pid_list *processes);
bool roster_have_ended(struct roster *roster);

enum clock_kind {
	CLOCK_SLOW,
	CLOCK_FAST,
	CLOCK_KINDS,
};

/* Of the kernel's CPU clock. */
struct clock_sample {
	pid_t pid, tid;
	unsigned int cpu;
	enum clock_kind kind;
	u64 period; /* 0 if it counts for no time */
	u64 place;
	bool in_crowd;
};

enum age {
	AGE_ANY,
	AGE_YOUNG,
	AGE_GROWN,
};

/*
 * These count time for a thread that was seen in user mode, if it is of this @age. The first
 * returns as roster_due_in(), or NEVER if it was not counted; the second, whether a stop is due.
 */
u64 roster_credit_alarm(struct roster *roster, const struct clock_sample *sample, enum age age);
bool roster_credit_tick(struct roster *roster, const struct sighting *seen, enum age age,
			const struct ledger_entry *entry);
/* How much more time makes a stop due: 0 if one is. */
u64 roster_due_in(struct roster *roster, pid_t tid);
/* The time between the stops of a thread. */
u64 roster_spacing(struct roster *roster);
/* Says whether stops may be half as many, since a clock tells well enough where time goes. */
void roster_allow_thrift(struct roster *roster, bool allowed);
/* Whether there are threads, besides a process's first, that have hardly run yet. */
bool roster_has_brief_threads(struct roster *roster);
/* Whether @enough time has been seen, and a clock of this @period would miss little and nobody. */
bool roster_is_settled(struct roster *roster, u64 enough, u64 period);
/* A signal that the program ignores has come. Among those, each stop has a risk. */
void roster_spare_stops(struct roster *roster);
/* An address may no longer mean what it did. */
void roster_forget_places(struct roster *roster, pid_t tid);
/* Leaves the debt for the next stop, unless the last one has done so. Returns whether it has. */
bool roster_put_off(struct roster *roster, pid_t tid);
struct debt roster_take_debt(struct roster *roster, pid_t tid);
/* After a stop that took @cost, and left @unpaid time of the debt. */
void roster_note_stop(struct roster *roster, const struct sighting *seen, u64 unpaid,
		      bool ended_early, u64 cost);
/* Why the thread, which need not be known, could not be stopped. */
void roster_excuse(struct roster *roster, pid_t tid, enum omission why, const char *name);
struct omissions roster_omissions(struct roster *roster);

struct caution roster_caution(struct roster *roster, pid_t pid);
void roster_note_caution(struct roster *roster, pid_t pid, const struct caution *caution);

#endif
