// SPDX-License-Identifier: GPL-2.0
#include "capture/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/io.h"

#define PROC_PATH_MAX 64

static int open_failure(void)
{
	return errno == ENOENT ? -ESRCH : -errno;
}

static int read_task_file(pid_t tid, const char *name, struct outbuf *text)
{
	char path[PROC_PATH_MAX];
	struct error unused;
	int err;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	text->length = 0;
	err = read_file(path, text, &unused);
	return err == -ENOENT ? -ESRCH : err;
}

static u64 status_field(const char *text, const char *label, int base)
{
	const char *field = strstr(text, label);

	return field ? strtoull(field + strlen(label), NULL, base) : 0;
}

int procfs_read_status(pid_t tid, struct task_status *status)
{
	struct outbuf text = {};
	int err = read_task_file(tid, "status", &text);

	if (!err) {
		const char *fields = outbuf_string(&text);

		status->pid = (pid_t)status_field(fields, "\nTgid:", 10);
		status->parent = (pid_t)status_field(fields, "\nPPid:", 10);
		status->tracer = (pid_t)status_field(fields, "\nTracerPid:", 10);
		status->caught_signals = status_field(fields, "\nSigCgt:", 16);
		/* The name in "status" has escapes. */
		err = read_task_file(tid, "comm", &text);
	}
	if (!err) {
		text.length -= text.length > 0;
		snprintf(status->name, sizeof(status->name), "%s", outbuf_string(&text));
	}
	outbuf_deinit(&text);
	return err;
}

static int for_each_number(const char *path, int (*visit)(void *, pid_t), void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	int result = 0;

	if (!folder)
		return open_failure();
	while (!result && (entry = readdir(folder)))
		if (isdigit((unsigned char)entry->d_name[0]))
			result = visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return result;
}

int procfs_for_each_process(int (*visit)(void *context, pid_t pid), void *context)
{
	return for_each_number("/proc", visit, context);
}

int procfs_for_each_thread(pid_t pid, int (*visit)(void *context, pid_t tid), void *context)
{
	char path[PROC_PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return for_each_number(path, visit, context);
}

/* Takes a number and the separator after it. */
static u64 take_number(char **at, int base)
{
	u64 value = strtoull(*at, at, base);

	*at += **at != '\0';
	return value;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_region(char *at, struct mapped_region *region)
{
	const size_t permissions = strlen("rwxp");

	region->start = take_number(&at, 16);
	region->length = take_number(&at, 16) - region->start;
	if (strnlen(at, permissions) < permissions)
		return false;
	region->prot = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
		       (at[2] == 'x' ? PROT_EXEC : 0);
	region->flags = at[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	at += permissions;
	region->offset = take_number(&at, 16);
	region->major = take_number(&at, 16);
	region->minor = take_number(&at, 16);
	region->inode = take_number(&at, 10);
	at += strspn(at, " ");
	region->path = *at ? at : "//anon";
	return true;
}

int procfs_for_each_region(pid_t tid,
			   int (*visit)(void *context, const struct mapped_region *region),
			   void *context)
{
	struct outbuf text = {};
	int result = read_task_file(tid, "maps", &text);
	char *rest;

	outbuf_string(&text);
	for (rest = text.data; !result && rest;) {
		struct mapped_region region;

		if (parse_region(strsep(&rest, "\n"), &region))
			result = visit(context, &region);
	}
	outbuf_deinit(&text);
	return result;
}
