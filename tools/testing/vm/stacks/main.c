// SPDX-License-Identifier: GPL-2.0
/* Usage: stack_test [CASE...]. Prints a line "PASS|FAIL|SKIP CASE[: reason]" for each case. */
#include <glob.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define EXIT_SKIP 77

static const char *current_case;

void fail(const char *format, ...)
{
	char reason[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	printf("FAIL %s: %s\n", current_case, reason);
	exit(EXIT_FAILURE);
}

void skip(const char *reason)
{
	printf("SKIP %s: %s\n", current_case, reason);
	exit(EXIT_SKIP);
}

void pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(!sched_setaffinity(pid, sizeof(set), &set));
}

void set_online(int cpu, bool online)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	file = fopen(path, "w");
	MUST(file && fprintf(file, "%d", online) > 0 && !fclose(file));
}

long read_cap(const char *name)
{
	char text[128];
	glob_t found;
	FILE *file;

	snprintf(text, sizeof(text), "/sys/bus/event_source/devices/*/caps/%s", name);
	if (glob(text, 0, NULL, &found))
		return -1;
	file = fopen(found.gl_pathv[0], "r");
	MUST(file && fgets(text, sizeof(text), file) && !fclose(file));
	globfree(&found);
	return strtol(text, NULL, 10);
}

pid_t must_fork(void)
{
	pid_t child = fork();

	MUST(child >= 0);
	return child;
}

void reap(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		fail("a child died of signal %d", WTERMSIG(status));
	/* The child has given its reason. */
	if (status)
		exit(WEXITSTATUS(status));
}

/* Returns whether the case failed. */
static bool run_case(const struct test_case *test)
{
	pid_t child;
	int status;

	current_case = test->name;
	child = must_fork();
	if (!child) {
		pin(0, 0);
		test->run();
		printf("PASS %s\n", test->name);
		exit(EXIT_SUCCESS);
	}
	MUST(waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("FAIL %s: died of signal %d\n", test->name, WTERMSIG(status));
	return status && WEXITSTATUS(status) != EXIT_SKIP;
}

/* Runs the case called @name, or all if that is NULL. Returns whether any failed. */
static bool run_cases(const char *name)
{
	const struct test_case *const tables[] = { common_cases, arch_cases };
	bool found = false, failed = false;

	for (int i = 0; i < 2; i++) {
		for (const struct test_case *test = tables[i]; test->name; test++) {
			if (name && strcmp(name, test->name) != 0)
				continue;
			found = true;
			failed |= run_case(test);
		}
	}
	if (!found)
		printf("FAIL %s: there is no such case\n", name);
	return failed || !found;
}

int main(int argc, char **argv)
{
	bool failed = false;

	/* On a host, the cases would take CPUs offline and change the kernel's settings. */
	if (access("/guest/command", R_OK)) {
		fputs("this test runs only in a guest; see docs/emulation.md\n", stderr);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc == 1)
		return run_cases(NULL);
	for (int i = 1; i < argc; i++)
		failed |= run_cases(argv[i]);
	return failed;
}
