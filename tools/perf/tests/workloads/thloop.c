// SPDX-License-Identifier: GPL-2.0
/* Threads that spin in test_loop, the main one among them, for some seconds of wall time. */
#include <pthread.h>

#include "base/vec.h"
#include "capture/soft/clock.h"
#include "tests/workloads/workloads.h"

#define SPINS_PER_CLOCK_READ 100000

static void *test_loop(void *deadline)
{
	while (clock_now() < *(const u64 *)deadline)
		for (int spin = 0; spin < SPINS_PER_CLOCK_READ; spin++)
			;
	return NULL;
}

int thloop(const double *seconds_and_threads, struct error *error)
{
	u64 deadline = clock_now() + (u64)(seconds_and_threads[0] * NSEC_PER_SEC);
	VEC(pthread_t) threads = {};
	int err = 0;

	while (!err && threads.count + 1 < (size_t)seconds_and_threads[1]) {
		pthread_t thread;

		errno = pthread_create(&thread, NULL, test_loop, &deadline);
		if (errno)
			err = error_errno(error, "cannot start a thread");
		else
			vec_push(&threads, thread);
	}
	test_loop(&deadline);
	vec_for_each(thread, &threads)
		pthread_join(*thread, NULL);
	vec_free(&threads);
	return err;
}
