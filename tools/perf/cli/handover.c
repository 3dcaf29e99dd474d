// SPDX-License-Identifier: GPL-2.0
#include "cli/handover.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/table.h"
#include "cli/output.h"

/*
 * The next perf may be another copy of brperf, or a script that runs this one. So
 * each hop leaves, in the environment, the programs that this command line has met.
 */
#define TRAIL_VARIABLE "BRPERF_HANDOVER_TRAIL"

static void start_trail(struct outbuf *trail, char **argv)
{
	const char *inherited = getenv(TRAIL_VARIABLE);
	u64 hash = 0;

	while (*++argv)
		hash = hash_mix(hash, hash_bytes(*argv, strlen(*argv)));
	outbuf_printf(trail, "%016" PRIx64, hash);
	if (inherited && !strncmp(inherited, trail->data, trail->length))
		outbuf_puts(trail, inherited + trail->length);
}

/* Returns false if @path is no program, or is on the trail already. */
static bool extend_trail(struct outbuf *trail, const char *path)
{
	struct stat status;
	char mark[48];

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return false;
	snprintf(mark, sizeof(mark), "<%jx:%jx>", (uintmax_t)status.st_dev,
		 (uintmax_t)status.st_ino);
	if (strstr(outbuf_string(trail), mark))
		return false;
	outbuf_puts(trail, mark);
	return true;
}

static char *find_next_perf(struct outbuf *trail)
{
	for (const char *entry = getenv("PATH") ?: "/usr/bin:/bin";; entry++) {
		int length = (int)strcspn(entry, ":");
		char *path = length ? xasprintf("%.*s/perf", length, entry) : xstrdup("./perf");

		if (extend_trail(trail, path))
			return path;
		free(path);
		entry += length;
		if (!*entry)
			return NULL;
	}
}

int handover_exec(char **argv, bool announce, struct error *error)
{
	const char *fallback = getenv("BRPERF_FALLBACK");
	const struct error missing = *error;
	struct outbuf trail = {};
	char *next;
	int err;

	if (fallback && !strcmp(fallback, "0"))
		return error_set(
			error, ENOSYS,
			"brperf lacks %s, and BRPERF_FALLBACK=0 forbids handing over to another perf",
			missing.message);
	start_trail(&trail, argv);
	extend_trail(&trail, "/proc/self/exe");
	next = find_next_perf(&trail);
	if (next) {
		if (announce)
			message("brperf lacks %s; handing over to %s", missing.message, next);
		setenv(TRAIL_VARIABLE, outbuf_string(&trail), 1);
		argv[0] = "perf";
		execv(next, argv);
		err = error_errno(error, "brperf lacks %s, and cannot run %s", missing.message,
				  next);
	} else {
		err = error_set(
			error, ENOSYS,
			"brperf lacks %s, and there is no other perf on PATH; check the spelling, or install Linux's perf (Debian: linux-perf)",
			missing.message);
	}
	free(next);
	outbuf_deinit(&trail);
	return err;
}
