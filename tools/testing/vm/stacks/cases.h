/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guest's stack_test program, which checks a branch-stack driver through perf_event_open().
 * Each case runs in a process of its own, as root and on CPU 0.
 */
#ifndef BRPERF_STACKS_CASES_H
#define BRPERF_STACKS_CASES_H

#include <stdbool.h>
#include <sys/types.h>

struct test_case {
	const char *name;
	void (*run)(void);
};

/* Both end with an empty entry. The second is in ARCH/stack_test.c. */
extern const struct test_case common_cases[], arch_cases[];

_Noreturn __attribute__((format(printf, 1, 2))) void fail(const char *format, ...);
_Noreturn void skip(const char *reason);

#define EXPECT(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
/* For a call that is no part of what the case tests. */
#define MUST(condition) EXPECT(condition, "%s: %m", #condition)

/* A @pid of 0 is the caller. */
void pin(pid_t pid, int cpu);
void set_online(int cpu, bool online);
/* Returns -1 if the PMU has no such capability. */
long read_cap(const char *name);
pid_t must_fork(void);
/* Fails unless the child exits with 0. */
void reap(pid_t child);

#endif
