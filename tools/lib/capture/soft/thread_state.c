// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/thread_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PF_EXITING 4
#define IGNORED_BY_DEFAULT \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

/* Numbered as in proc_pid_stat(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_GROUP,
	STAT_SESSION,
	STAT_FLAGS = 9,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME,
	STAT_THREADS = 20,
	STAT_SIZE = 23,
	STAT_CODE = 26,
	STAT_STACK = 28,
	STAT_BLOCKED = 32,
	STAT_IGNORED,
	STAT_CAUGHT,
	STAT_EXIT_SIGNAL = 38,
	STAT_CPU,
	STAT_FIELDS,
};

int thread_open(pid_t tid, const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void thread_file_close(struct thread_file *file)
{
	if (file->tid)
		close(file->fd);
	file->tid = 0;
}

bool thread_read_text(struct thread_file *file, pid_t tid, const char *name, char *text,
		      size_t size)
{
	struct thread_file once = {};
	ssize_t length;

	file = file ?: &once;
	if (file->tid != tid) {
		thread_file_close(file);
		file->fd = thread_open(tid, name);
		if (file->fd < 0)
			return false;
		file->tid = tid;
	}
	length = pread(file->fd, text, size - 1, 0);
	if (length < 0 || file == &once)
		thread_file_close(file);
	text[max(length, 0)] = '\0';
	return length >= 0;
}

/* "TID (NAME) STATE NUMBER..." */
bool thread_read_stat(struct thread_file *file, pid_t tid, struct thread_stat *stat)
{
	u64 fields[STAT_FIELDS];
	char text[1024], state;
	char *name, *at;

	if (!thread_read_text(file, tid, "stat", text, sizeof(text)))
		return false;
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at || at < name || strlen(at) < strlen(") R"))
		return false;
	*at = '\0';
	state = at[2];
	at += strlen(") R");
	for (int field = STAT_PARENT; field < STAT_FIELDS; field++)
		fields[field] = strtoull(at, &at, 10);
	*stat = (struct thread_stat){
		.runnable = state == 'R',
		.is_held = state == 't',
		.exiting = fields[STAT_FLAGS] & PF_EXITING,
		.parent = (pid_t)fields[STAT_PARENT],
		.group = (pid_t)fields[STAT_GROUP],
		.session = (pid_t)fields[STAT_SESSION],
		.exit_signal = (int)fields[STAT_EXIT_SIGNAL],
		.threads = fields[STAT_THREADS],
		.cpu = fields[STAT_CPU],
		.user_time = fields[STAT_USER_TIME],
		.system_time = fields[STAT_SYSTEM_TIME],
		.mapped_bytes = fields[STAT_SIZE],
		.program = { fields[STAT_CODE], fields[STAT_STACK] },
		.blocked = fields[STAT_BLOCKED],
		.ignored = fields[STAT_IGNORED] | (IGNORED_BY_DEFAULT & ~fields[STAT_CAUGHT]),
	};
	snprintf(stat->name, sizeof(stat->name), "%s", name + 1);
	return true;
}

bool thread_read_schedule(struct thread_file *file, pid_t tid, struct schedule *schedule)
{
	char text[80], *at = text;

	if (!thread_read_text(file, tid, "schedstat", text, sizeof(text)))
		return false;
	schedule->runtime = strtoull(at, &at, 10);
	schedule->waited = strtoull(at, &at, 10);
	schedule->turns = strtoull(at, &at, 10);
	return true;
}

/* "NAME : MILLISECONDS.NANOSECONDS" or "NAME : NANOSECONDS" */
static bool parse_sched_time(const char *text, const char *name, u64 *time)
{
	char *at = strstr(text, name);

	at = at ? strchr(at, ':') : NULL;
	if (!at)
		return false;
	*time = strtoull(at + 1, &at, 10);
	if (*at == '.')
		*time = *time * MILLISECOND + strtoull(at + 1, NULL, 10);
	return true;
}

bool thread_read_cpu_reading(struct thread_file *file, pid_t tid, struct cpu_reading *reading)
{
	char text[4096];

	if (!thread_read_text(file, tid, "sched", text, sizeof(text)))
		return false;
	reading->weighed = 0;
	parse_sched_time(text, "\nse.avg.last_update_time   ", &reading->weighed);
	return parse_sched_time(text, "\nse.exec_start   ", &reading->time) &&
	       parse_sched_time(text, "\nse.sum_exec_runtime   ", &reading->runtime);
}

pid_t thread_last_child(struct thread_file *file, pid_t tid)
{
	char text[4096], *at = text;
	pid_t last = 0;

	if (!thread_read_text(file, tid, "children", text, sizeof(text)))
		return 0;
	for (pid_t child; (child = (pid_t)strtol(at, &at, 10));)
		last = child;
	return last;
}

u64 thread_shared_signals(pid_t tid)
{
	static const char label[] = "\nShdPnd:";
	const char *line = NULL;
	char text[4096];

	if (thread_read_text(NULL, tid, "status", text, sizeof(text)))
		line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

int thread_count_filters(pid_t tid)
{
	static const char label[] = "\nSeccomp_filters:";
	const char *line;
	char text[4096];

	if (!thread_read_text(NULL, tid, "status", text, sizeof(text)))
		return -1;
	if (strstr(text, "\nSeccomp:\t0"))
		return 0;
	line = strstr(text, label);
	return (line ? (int)strtol(line + strlen(label), NULL, 10) : 0) ?: -1;
}

/* "running", or "NUMBER ARGUMENT... SP IP" */
bool thread_read_call(pid_t tid, struct syscall_state *call)
{
	char text[256], *at;

	if (!thread_read_text(NULL, tid, "syscall", text, sizeof(text)))
		return false;
	call->number = strtol(text, &at, 10);
	if (at == text)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		call->args[i] = strtoull(at, &at, 16);
	return true;
}

bool process_has_ended(pid_t pid)
{
	struct thread_stat stat;

	if (!thread_read_stat(NULL, pid, &stat))
		return errno != EMFILE && errno != ENFILE;
	return stat.exiting && stat.threads <= 1;
}
