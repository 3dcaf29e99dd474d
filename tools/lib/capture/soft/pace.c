// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/pace.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/soft/clock.h"

/* Ticks that were missed are made up, at twice the rate, up to this many. */
#define DEBT_TICKS_MAX 16
#define STAT_FIELDS_FROM_STATE_TO_CPU 36

void pace_init(struct pace *pace, pid_t tid, u64 first)
{
	*pace = (struct pace){
		.due = clock_now() + first,
		.remaining = (s64)first,
		.stat_fd = -1,
		.schedstat_fd = -1,
		.tid = tid,
	};
}

void pace_deinit(struct pace *pace)
{
	if (pace->stat_fd >= 0)
		close(pace->stat_fd);
	if (pace->schedstat_fd >= 0)
		close(pace->schedstat_fd);
}

static bool read_task_file(pid_t tid, const char *name, int *fd, char *text, size_t size)
{
	ssize_t length;

	if (*fd < 0) {
		char path[64];

		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
		*fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	length = *fd < 0 ? -1 : pread(*fd, text, size - 1, 0);
	text[max(length, 0)] = '\0';
	return length > 0;
}

/* "RUNTIME WAITING SLICES". A kernel without CONFIG_SCHED_INFO does not tell. */
static bool read_schedule(struct pace *pace, struct schedule *schedule)
{
	char text[80], *at;

	if (!read_task_file(pace->tid, "schedstat", &pace->schedstat_fd, text, sizeof(text)))
		return false;
	schedule->runtime = strtoull(text, &at, 10);
	at = strrchr(at, ' ');
	schedule->slices = at ? strtoull(at, NULL, 10) : 0;
	return schedule->slices;
}

/* "TID (NAME) STATE ... CPU ..." */
bool pace_is_running(struct pace *pace)
{
	const char *name, *at;
	char text[1024];
	bool running;

	read_task_file(pace->tid, "stat", &pace->stat_fd, text, sizeof(text));
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at || at < name || !at[1])
		return false;
	snprintf(pace->name, sizeof(pace->name), "%.*s", (int)(at - name - 1), name + 1);
	running = at[2] == 'R';
	for (int field = 0; at && field <= STAT_FIELDS_FROM_STATE_TO_CPU; field++)
		at = strchr(at + 1, ' ');
	if (at)
		pace->cpu = strtoul(at, NULL, 10);
	return running;
}

void pace_start_now(struct pace *pace)
{
	struct schedule now;

	if (read_schedule(pace, &now))
		pace->counted = now.runtime;
}

enum activity pace_look(struct pace *pace)
{
	struct schedule now = {};

	if (read_schedule(pace, &now) && !memcmp(&now, &pace->resting, sizeof(now))) {
		pace->idle_looks++;
		return ACTIVITY_NONE;
	}
	pace->idle_looks = 0;
	if (pace_is_running(pace))
		return ACTIVITY_RUNNING;
	pace->resting = now;
	return ACTIVITY_ASLEEP;
}

void pace_plan_look(struct pace *pace, u64 now, u64 period, u64 idle_periods, u64 random)
{
	period *= min(1 + pace->idle_looks / 2, idle_periods);
	pace->last_look = now;
	pace->due = now + period / 2 + random % period;
}

bool pace_tick(struct pace *pace, u64 period)
{
	if (!read_schedule(pace, &pace->resting)) {
		pace->remaining = (s64)period;
		return true;
	}
	pace->remaining -= (s64)(pace->resting.runtime - pace->counted);
	pace->counted = pace->resting.runtime;
	if (pace->remaining > (s64)period / 2)
		return false;
	pace->remaining = max(pace->remaining + (s64)period, -DEBT_TICKS_MAX * (s64)period);
	return true;
}

u64 pace_delay(const struct pace *pace, u64 period, u64 random)
{
	return max(pace->remaining, (s64)period / 2) - period / 4 + random % (period / 2);
}
