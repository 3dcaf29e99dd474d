// SPDX-License-Identifier: GPL-2.0
/* Which threads may be stopped, by how and when they left the CPU after our wake-up. */
#include "capture/soft/clock.h"
#include "capture/soft/sighting.h"
#include "check.h"

static bool judge(u64 microseconds, struct clues clues)
{
	struct arrival arrival = { .interrupt_time = 30 * MICROSECOND };

	return sighting_judge(&arrival, microseconds * MICROSECOND, clues) == DISPLACED;
}

static bool may_stop(u64 microseconds, enum departure departure, bool hardly_calls)
{
	return judge(microseconds,
		     (struct clues){ .departure = departure, .hardly_calls = hardly_calls });
}

static void a_thread_that_gives_way_to_us_may_take_a_moment(void)
{
	CHECK(may_stop(0, LEFT_FOR_US, false));
	CHECK(may_stop(29, LEFT_FOR_US, false));
	CHECK(!may_stop(30, LEFT_FOR_US, true));
}

static void a_thread_that_makes_calls_may_have_woken_its_successor(void)
{
	CHECK(may_stop(0, LEFT_FOR_ANOTHER, false));
	CHECK(!may_stop(1, LEFT_FOR_ANOTHER, false));
	CHECK(may_stop(29, LEFT_FOR_ANOTHER, true));
	CHECK(!may_stop(30, LEFT_FOR_ANOTHER, true));
}

static void a_thread_that_has_slept_since_is_in_a_call(void)
{
	CHECK(!may_stop(0, LEFT_TO_SLEEP, false));
	CHECK(!may_stop(1, LEFT_TO_SLEEP, true));
	CHECK(may_stop(0, LEFT_TO_SLEEP, true));
}

int main(void)
{
	a_thread_that_gives_way_to_us_may_take_a_moment();
	a_thread_that_makes_calls_may_have_woken_its_successor();
	a_thread_that_has_slept_since_is_in_a_call();
	CHECK(!judge(0, (struct clues){ .hardly_calls = true, .may_be_in_kernel = true }));
	return 0;
}
