// SPDX-License-Identifier: GPL-2.0
/* Runs a test in a child: a shell test in a folder of its own, with this program as `perf`. */
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"
#include "tests/tests.h"
#include "embed.h"

#define NOBODY 65534
#define MAX_OPEN_FOLDERS 8

EMBED(library_script, "tools/perf/tests/shell/lib.sh");
EMBED(record_script, "tools/perf/tests/shell/record.sh");
EMBED(filters_script, "tools/perf/tests/shell/filters.sh");
EMBED(levels_script, "tools/perf/tests/shell/levels.sh");

static int create(const char *name, const void *data, size_t size, struct error *error)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
	int err = fd < 0 || write_all(fd, data, size) ?
			  error_errno(error, "cannot write %s", name) :
			  0;

	if (fd >= 0)
		close(fd);
	return err;
}

/* The program is copied, since its own path may be closed to the test's user. */
static int enter(const struct test *test, const char *folder, struct error *error)
{
	struct outbuf program = {};
	int err = read_file("/proc/self/exe", &program, error);

	if (!err && chdir(folder))
		err = error_errno(error, "cannot enter %s", folder);
	if (!err && test->user == AS_ORDINARY_USER && !geteuid() &&
	    (chown(".", NOBODY, NOBODY) || setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		err = error_errno(error, "cannot become user %d", NOBODY);
	err = err ?: create("perf", program.data, program.length, error);
	err = err ?: create("lib.sh", library_script, strlen(library_script), error);
	err = err ?: create("test.sh", test->script, strlen(test->script), error);
	outbuf_deinit(&program);
	return err;
}

static void __noreturn exec_script(const struct test *test, const char *folder, int output)
{
	char *path = xasprintf("%s:%s", folder, getenv("PATH") ?: "/usr/bin:/bin");
	struct error error;

	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	setenv("PATH", path, 1);
	setenv("HOME", folder, 1);
	setenv("BRPERF_FALLBACK", "0", 1);
	if (!enter(test, folder, &error)) {
		execlp("bash", "bash", "./test.sh", NULL);
		error_format_errno(&error, "cannot run bash");
	}
	fprintf(stderr, "%s\n", error.message);
	_exit(TEST_FAILED);
}

/* Runs the script in @folder; without one, the built-in test. */
static enum test_result fork_test(const struct test *test, unsigned int verbose, const char *folder,
				  struct outbuf *log)
{
	int output[2], status = -1;
	ssize_t got;
	pid_t pid;

	if (pipe2(output, O_CLOEXEC))
		return TEST_FAILED;
	pid = fork();
	if (!pid && folder)
		exec_script(test, folder, output[1]);
	if (!pid) {
		enum test_result result = test->run(test, verbose, log);

		_exit(write_all(output[1], log->data, log->length) ? TEST_FAILED : result);
	}
	close(output[1]);
	while ((got = read_some(output[0], outbuf_reserve(log, KIB), KIB)) > 0)
		log->length += got;
	close(output[0]);
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status))
		return TEST_FAILED;
	return WEXITSTATUS(status) <= TEST_SKIP ? WEXITSTATUS(status) : TEST_FAILED;
}

enum test_result test_in_child(const struct test *test, unsigned int verbose, struct outbuf *log)
{
	return fork_test(test, verbose, NULL, log);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

enum test_result test_script(const struct test *test, unsigned int verbose, struct outbuf *log)
{
	enum test_result result = TEST_FAILED;
	const char *parent = getenv("TMPDIR");
	char *folder;

	if (test->user == AS_ROOT && geteuid()) {
		outbuf_puts(log, "needs root\n");
		return TEST_SKIP;
	}
	/* Root's TMPDIR may be closed to others. */
	if (!parent || *parent != '/' || (test->user == AS_ORDINARY_USER && !geteuid()))
		parent = "/tmp";
	folder = xasprintf("%s/brperf-test.XXXXXX", parent);
	if (mkdtemp(folder)) {
		result = fork_test(test, verbose, folder, log);
		nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	} else {
		outbuf_printf(log, "cannot create %s: %s\n", folder, strerror(errno));
	}
	free(folder);
	return result;
}
