// SPDX-License-Identifier: GPL-2.0
/* A tripwire signals once for each time that it is armed, and only if we then leave the CPU. */
#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/soft/placement.h"
#include "capture/soft/thread_state.h"
#include "capture/soft/tripwire.h"
#include "check.h"

/* More than the ring holds. */
#define ROUNDS 300

static struct tripwire tripwire;
static sigset_t caught;

static bool has_signalled_in_a_nap(void)
{
	usleep(100);
	return sigtimedwait(&caught, NULL, &(struct timespec){}) == SIGURG;
}

static void *check_tripwire(void *unused)
{
	int unswitched = 0;

	tripwire_aim(&tripwire, gettid(), SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGTSTP));
	for (int round = 0; round < ROUNDS; round++) {
		bool tripped;

		CHECK(!has_signalled_in_a_nap());
		tripwire_arm(&tripwire);
		CHECK(has_signalled_in_a_nap() && !has_signalled_in_a_nap());
		CHECK(tripwire_disarm(&tripwire));

		tripwire_arm(&tripwire);
		tripped = tripwire_disarm(&tripwire);
		CHECK(has_signalled_in_a_nap() == tripped);
		unswitched += !tripped;
	}
	CHECK(unswitched > ROUNDS / 2);

	tripwire_aim(&tripwire, gettid(), SIGNAL_BIT(SIGTSTP));
	tripwire_arm(&tripwire);
	CHECK(!has_signalled_in_a_nap() && !tripwire_disarm(&tripwire));
	return NULL;
}

static pthread_t successor;

static void *open_and_hand_over(void *unused)
{
	tripwire_open(&tripwire, sched_getcpu());
	if (!tripwire.ring.control) {
		puts("perf events are denied here");
		exit(EXIT_SKIP);
	}
	check_tripwire(NULL);
	CHECK(!pthread_create(&successor, NULL, check_tripwire, NULL));
	return NULL;
}

int main(void)
{
	struct utsname system;
	pthread_t first;

	CHECK(!uname(&system));
	if (strverscmp(system.release, "6.10") < 0) {
		puts("Linux before 6.10 sends no signal for a context switch");
		return EXIT_SKIP;
	}
	sigemptyset(&caught);
	sigaddset(&caught, SIGURG);
	pthread_sigmask(SIG_BLOCK, &caught, NULL);
	CHECK(placement_keep_to(sched_getcpu()));
	CHECK(!pthread_create(&first, NULL, open_and_hand_over, NULL));
	pthread_join(first, NULL);
	pthread_join(successor, NULL);
	tripwire_close(&tripwire);
	return 0;
}
