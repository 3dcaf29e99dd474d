/* SPDX-License-Identifier: GPL-2.0 */
/* What `perf test` runs. */
#ifndef BRPERF_TESTS_TESTS_H
#define BRPERF_TESTS_TESTS_H

#include "base/outbuf.h"

/* These are also the exit statuses of a shell test. */
enum test_result {
	TEST_OK,
	TEST_FAILED,
	TEST_SKIP
};

struct test {
	const char *description;
	/* Appends what it has to say to @log; for a skip, the last line is the reason. */
	enum test_result (*run)(const struct test *test, unsigned int verbose, struct outbuf *log);
	const char *script;
	enum {
		AS_CALLER,
		AS_ROOT,
		AS_ORDINARY_USER
	} user;
};

enum test_result test_symbols(const struct test *test, unsigned int verbose, struct outbuf *log);
enum test_result test_script(const struct test *test, unsigned int verbose, struct outbuf *log);

/* Runs a built-in test in a process of its own, so that a crash is only a failure. */
enum test_result test_in_child(const struct test *test, unsigned int verbose, struct outbuf *log);

/* The files of shell/, which the program carries so that it can test itself anywhere. */
extern const char record_script[], filters_script[], levels_script[];

int run_workload(const char *name, int count, char **words, struct error *error);

#endif
