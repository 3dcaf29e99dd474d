// SPDX-License-Identifier: GPL-2.0
/* Which threads may be stopped, by how long after our wake-up they left the CPU. */
#include "capture/soft/clock.h"
#include "capture/soft/sighting.h"
#include "check.h"

static bool judge(u8 *history, u64 microseconds, struct clues clues)
{
	struct arrival arrival = { .interrupt_time = 30 * MICROSECOND };

	arrival.exact_departures = history;
	return sighting_judge(&arrival, microseconds * MICROSECOND, clues) == DISPLACED;
}

static bool may_stop(u8 *history, u64 microseconds, bool seldom_calls)
{
	return judge(history, microseconds, (struct clues){ .seldom_calls = seldom_calls });
}

static void a_thread_that_makes_calls_must_leave_at_once(void)
{
	u8 history = 0;

	CHECK(may_stop(&history, 0, false));
	CHECK(!may_stop(&history, 5, false));
	CHECK(may_stop(&history, 5, true));
}

static void threads_that_go_on_do_not_loosen_that(void)
{
	u8 history = 0;
	u64 seed = 1;

	CHECK(may_stop(&history, 0, false));
	for (int i = 0; i < 1000; i++)
		CHECK(!may_stop(&history, 30 + next_random(&seed) % 4000, i % 2));
	CHECK(!may_stop(&history, 5, false));
}

static void where_none_leaves_at_once_a_short_delay_will_do(void)
{
	u8 history = PRESUMED_DEPARTURES;

	CHECK(!may_stop(&history, 5, false));
	CHECK(!may_stop(&history, 5, false));
	CHECK(may_stop(&history, 5, false));
	CHECK(may_stop(&history, 0, false));
	for (int i = 0; i < 8; i++)
		may_stop(&history, 5, false);
	CHECK(may_stop(&history, 5, false));
}

static void departures_from_calls_tell_nothing(void)
{
	struct clues in_call = { .seldom_calls = true, .may_be_in_kernel = true };
	u8 lazy = 0, eager = 1;

	for (int i = 0; i < 20; i++) {
		CHECK(!judge(&lazy, 0, in_call));
		CHECK(!judge(&eager, 5, in_call));
	}
	CHECK(may_stop(&lazy, 5, false));
	CHECK(!may_stop(&eager, 5, false));
}

int main(void)
{
	a_thread_that_makes_calls_must_leave_at_once();
	threads_that_go_on_do_not_loosen_that();
	where_none_leaves_at_once_a_short_delay_will_do();
	departures_from_calls_tell_nothing();
	return 0;
}
