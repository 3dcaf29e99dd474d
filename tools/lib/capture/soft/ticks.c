// SPDX-License-Identifier: GPL-2.0
/* A look at a tick: the search for the thread that it has charged. */
#include "capture/soft/ticks.h"

#include <unistd.h>

#include "base/table.h"
#include "capture/procfs.h"

/* A process that has run for so many ticks without meeting one may be out of step with them. */
#define EVADED_TICKS 3
#define EVASION_CHECK_ONE_IN 4
/* Threads are searched until no more than this of their process's time is left to explain. */
#define NEGLIGIBLE (10 * MICROSECOND)

struct suspect_thread {
	pid_t tid;
	u64 runtime;
	struct thread_file schedule_file;
};

/* A process as this CPU last saw it. Its clocks all start at 0. */
struct suspect {
	pid_t pid;
	u64 user, system, runtime;
	u64 charged_then, runtime_then; /* when it was last known to meet ticks */
	s64 unexplained; /* runtime that none of its threads has been seen to have had */
	VEC(struct suspect_thread) threads; /* the last one seen first */
};

struct search {
	struct ticks *ticks;
	const struct tick_look *look;
	struct sighting *seen;
	struct suspect *suspect;
	u64 user, system; /* what its clocks have gained */
	bool charges_count; /* none that is new to us comes from a tick that was left out */
	bool has_news; /* of processes or threads */
	u64 gain; /* in the runtime of the thread that is seen */
	enum whereabouts whereabouts;
};

void ticks_init(struct ticks *ticks, struct roster *roster, struct tick_pace *pace,
		size_t spare_files)
{
	struct cpu_reading unused;

	*ticks = (struct ticks){ .roster = roster, .spare_files = spare_files, .pace = pace };
	if (thread_read_cpu_reading(NULL, gettid(), &unused))
		ticks->timing = tick_timing_find();
}

static void forget_thread(struct ticks *ticks, struct suspect *suspect, size_t at)
{
	struct thread_file *file = &suspect->threads.items[at].schedule_file;

	ticks->spare_files += file->tid != 0;
	thread_file_close(file);
	vec_remove(&suspect->threads, at);
}

static void forget_suspect(struct ticks *ticks, size_t at)
{
	struct suspect *suspect = ticks->suspects.items[at];

	while (suspect->threads.count)
		forget_thread(ticks, suspect, suspect->threads.count - 1);
	vec_free(&suspect->threads);
	free(suspect);
	vec_remove(&ticks->suspects, at);
}

void ticks_deinit(struct ticks *ticks)
{
	while (ticks->suspects.count)
		forget_suspect(ticks, ticks->suspects.count - 1);
	vec_free(&ticks->suspects);
}

static bool read_schedule(struct ticks *ticks, struct suspect_thread *thread,
			  struct schedule *schedule)
{
	struct thread_file *file = &thread->schedule_file;
	bool read;

	ticks->spare_files += file->tid != 0;
	read = thread_read_schedule(ticks->spare_files ? file : NULL, thread->tid, schedule);
	ticks->spare_files -= file->tid != 0;
	return read;
}

static u64 user_part(u64 time, u64 user, u64 system)
{
	return system ? (u64)((double)time * (double)user / (double)(user + system)) : time;
}

static struct ledger_entry weigh(const struct search *search)
{
	const struct suspect *suspect = search->suspect;
	const struct ticks *ticks = search->ticks;
	struct ledger_entry entry = {
		.time = ticks->weight,
		.thread_time = search->seen->stat.user_time * STAT_TIME_UNIT,
		.process_time = user_part(suspect->runtime, suspect->user, suspect->system),
		.charged = search->seen->stat.threads == 1 ? suspect->user : 0,
	};

	/* The ticks that have passed meanwhile have had no look. */
	if (search->whereabouts == WENT_FIRST)
		entry.time += min(search->look->arrival->waited, search->gain) /
			      ticks->timing.length * ticks->timing.length;
	/* Where both totals moved, by other threads or at ticks that we left out, we cannot tell. */
	entry.time = user_part(entry.time, search->user, search->system);
	return entry;
}

/*
 * A short command can end before its own CPU's watcher has had the time to find it. With a single
 * thread, its charge tells any watcher that the tick was its own.
 */
static void credit_from_afar(const struct search *search)
{
	const struct sighting *seen = search->seen;
	struct ledger_entry entry = weigh(search);

	if (search->charges_count && search->user && entry.charged)
		roster_credit_tick(search->ticks->roster, seen, search->look->age, &entry);
}

/* Returns whether the thread has run. Sets the search's whereabouts. */
static bool examine(struct search *search, struct suspect_thread *thread)
{
	struct clues clues = { .may_be_in_kernel = search->system };
	struct sighting *seen = search->seen;

	search->gain = seen->schedule.runtime - thread->runtime;
	if (!search->gain)
		return false;
	thread->runtime += search->gain;
	search->suspect->unexplained -= (s64)search->gain;
	seen->tid = thread->tid;
	seen->stat.threads = 0; /* if it has gone */
	search->whereabouts = sighting_locate(seen, search->look->arrival, clues);
	if (search->whereabouts == ELSEWHERE)
		credit_from_afar(search);
	return true;
}

static bool has_time(const struct search *search)
{
	return search->look->until == NEVER || clock_now() < search->look->until;
}

/* From both ends: a thread mostly runs again at once, or else when all others have had a turn. */
static bool search_threads(struct search *search, size_t front)
{
	struct suspect *suspect = search->suspect;
	size_t end = suspect->threads.count;

	for (bool from_end = false; front < end && !search->whereabouts &&
				    suspect->unexplained > (s64)NEGLIGIBLE && has_time(search);
	     from_end = !from_end) {
		size_t at = from_end ? end - 1 : front;
		struct suspect_thread *thread = &suspect->threads.items[at];

		if (!read_schedule(search->ticks, thread, &search->seen->schedule)) {
			forget_thread(search->ticks, suspect, at);
			end--;
		} else if (examine(search, thread)) {
			struct suspect_thread moved = *thread;

			vec_remove(&suspect->threads, at);
			vec_insert(&suspect->threads, 0, moved);
			front++;
		} else if (from_end) {
			end--;
		} else {
			front++;
		}
	}
	return search->whereabouts;
}

struct listing {
	struct suspect *suspect;
	struct table known;
};

static int add_if_new(void *context, pid_t tid)
{
	struct listing *listing = context;

	if (!table_find(&listing->known, &(u64){ tid }))
		vec_push(&listing->suspect->threads, (struct suspect_thread){ .tid = tid });
	return 0;
}

static bool search_new_threads(struct search *search)
{
	struct suspect *suspect = search->suspect;
	struct listing listing = { .suspect = suspect };
	size_t first_new = suspect->threads.count;

	if (!has_time(search))
		return false;
	table_init(&listing.known, sizeof(u64), sizeof(u64));
	vec_for_each(thread, &suspect->threads)
		table_insert(&listing.known, &(u64){ thread->tid }, NULL);
	procfs_for_each_thread(suspect->pid, add_if_new, &listing);
	table_deinit(&listing.known);
	if (search_threads(search, first_new))
		return true;
	/* What is left was the time of threads that have exited. */
	if (has_time(search))
		suspect->unexplained = min(suspect->unexplained, 0);
	return false;
}

enum finding {
	FOUND_NOTHING,
	FOUND_THREAD,
	FOUND_NO_SUSPECT,
};

static bool read_totals(struct search *search, struct suspect *suspect)
{
	u64 user, all;

	/* In this order, a tick on another CPU between the two can only pass for system time. */
	if (!read_cpu_clock(suspect->pid, CLOCK_USER_TICKS, &user) ||
	    !read_cpu_clock(suspect->pid, CLOCK_ALL_TICKS, &all))
		return false;
	search->user = user - suspect->user;
	search->system = max(all - user, suspect->system) - suspect->system;
	suspect->user = user;
	suspect->system = all - user;
	return true;
}

static void check_evasion(struct ticks *ticks, struct suspect *suspect)
{
	u64 charged = suspect->user + suspect->system, runtime;

	if (!read_cpu_clock(suspect->pid, CLOCK_RUNTIME, &runtime))
		return;
	if (charged == suspect->charged_then) {
		if (runtime - suspect->runtime_then <= EVADED_TICKS * ticks->timing.length)
			return;
		ticks->pace->unsteady_at = ticks->due;
	}
	suspect->charged_then = charged;
	suspect->runtime_then = runtime;
}

static enum finding search_process(struct search *search, struct suspect *suspect)
{
	struct ticks *ticks = search->ticks;
	u64 since = search->look->finds_all ? 0 : ticks->due - YOUTH;
	u64 runtime;

	if (!read_totals(search, suspect))
		return FOUND_NO_SUSPECT;
	if (!search->user && !search->system && ticks->looks % EVASION_CHECK_ONE_IN == 0)
		check_evasion(ticks, suspect);
	if (!search->user && (!search->system || suspect->threads.count > 1))
		return FOUND_NOTHING;
	search->suspect = suspect;
	search->seen->pid = suspect->pid;
	if (!roster_has_process(ticks->roster, suspect->pid, since) ||
	    !read_cpu_clock(suspect->pid, CLOCK_RUNTIME, &runtime))
		return FOUND_NO_SUSPECT;
	suspect->unexplained += (s64)(runtime - suspect->runtime);
	suspect->runtime = runtime;
	return search_threads(search, 0) || (suspect->unexplained > (s64)NEGLIGIBLE &&
					     search_new_threads(search)) ?
		       FOUND_THREAD :
		       FOUND_NOTHING;
}

static bool search_processes(struct search *search, size_t at)
{
	struct ticks *ticks = search->ticks;

	while (at < ticks->suspects.count && has_time(search)) {
		struct suspect *suspect = ticks->suspects.items[at];

		switch (search_process(search, suspect)) {
		case FOUND_THREAD:
			vec_remove(&ticks->suspects, at);
			vec_insert(&ticks->suspects, 0, suspect);
			return true;
		case FOUND_NO_SUSPECT:
			forget_suspect(ticks, at);
			break;
		case FOUND_NOTHING:
			at++;
		}
	}
	return false;
}

static void add_suspect(struct ticks *ticks, pid_t pid)
{
	struct suspect *suspect;

	vec_for_each(known, &ticks->suspects)
		if ((*known)->pid == pid)
			return;
	suspect = xnew(struct suspect);
	suspect->pid = pid;
	vec_push(&suspect->threads, (struct suspect_thread){ .tid = pid });
	vec_push(&ticks->suspects, suspect);
}

static void add_new_suspects(struct search *search)
{
	struct ticks *ticks = search->ticks;
	pid_list news = {};

	search->look->find_news(search->look->context);
	roster_list_news(ticks->roster, &ticks->serial, &news);
	vec_for_each(pid, &news)
		add_suspect(ticks, *pid);
	search->has_news = news.count;
	vec_free(&news);
}

static bool search_new_processes(struct search *search)
{
	size_t first_new = search->ticks->suspects.count;

	add_new_suspects(search);
	return search_processes(search, first_new);
}

static void read_totals_only(struct search *search)
{
	struct ticks *ticks = search->ticks;

	ticks->totals_read_at = ticks->due;
	add_new_suspects(search);
	for (size_t at = ticks->suspects.count; at--;)
		if (!read_totals(search, ticks->suspects.items[at]))
			forget_suspect(ticks, at);
}

bool ticks_look(struct ticks *ticks, const struct tick_look *look, struct sighting *seen)
{
	struct search search = { .ticks = ticks, .look = look, .seen = seen };
	u64 started = clock_now();
	struct ledger_entry entry;
	bool hit;

	search.charges_count = ticks->plan.stride == 1 ||
			       ticks->totals_read_at + ticks->timing.length == ticks->due;
	ticks->sees_others_churn = false;
	/* Processes that had grown up are to be heard of again. */
	if (look->finds_all && !ticks->found_all)
		ticks->serial = 0;
	ticks->found_all = look->finds_all;
	if (!ticks->weight && !ticks->pursues) {
		read_totals_only(&search);
		return false;
	}
	hit = search_processes(&search, 0) || search_new_processes(&search);
	ticks_learn(ticks, &(struct look_outcome){ .found = hit ? seen->tid : 0,
						   .has_news = search.has_news,
						   .has_system_time = search.system,
						   .in_crowd = seen->in_crowd,
						   .cost = clock_now() - started });
	if (!hit)
		return false;
	entry = weigh(&search);
	return roster_credit_tick(ticks->roster, seen, look->age, &entry) &&
	       search.whereabouts == DISPLACED;
}
