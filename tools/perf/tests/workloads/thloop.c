// SPDX-License-Identifier: GPL-2.0
/* Threads that spin in test_loop, the main one among them, for some seconds of wall time. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "base/vec.h"
#include "tests/workloads/workloads.h"

#define USEC_PER_SEC 1000000

static _Atomic bool time_is_up;

static void end_loops(int number)
{
	time_is_up = true;
}

static void *test_loop(void *unused)
{
	while (!time_is_up)
		;
	return NULL;
}

int thloop(const double *seconds_and_threads, struct error *error)
{
	u64 microseconds = (u64)(seconds_and_threads[0] * USEC_PER_SEC) + 1;
	struct itimerval timer = { .it_value = { (time_t)(microseconds / USEC_PER_SEC),
						 (suseconds_t)(microseconds % USEC_PER_SEC) } };
	VEC(pthread_t) threads = {};
	int err = 0;

	signal(SIGALRM, end_loops);
	signal(SIGINT, end_loops);
	setitimer(ITIMER_REAL, &timer, NULL);
	while (!err && threads.count + 1 < (size_t)seconds_and_threads[1]) {
		pthread_t thread;

		errno = pthread_create(&thread, NULL, test_loop, NULL);
		if (errno) {
			err = error_errno(error, "cannot start a thread");
			time_is_up = true;
		} else {
			vec_push(&threads, thread);
		}
	}
	test_loop(NULL);
	vec_for_each(thread, &threads)
		pthread_join(*thread, NULL);
	vec_free(&threads);
	return err;
}
