// SPDX-License-Identifier: GPL-2.0
/* Stops are spaced by their cost, and stand for all of the time however that changes. */
#include "capture/soft/roster.h"
#include "check.h"

#define CLOCK_PERIOD (2 * MILLISECOND)

static const struct sighting seen = { .pid = 1, .tid = 1, .stat.threads = 1 };

/* One busy thread, whose stops each take @cost. Returns the time that they stand for. */
static u64 work(struct roster *roster, u64 time, u64 cost, bool ends_early)
{
	struct clock_sample sample = { .pid = seen.pid, .tid = seen.tid, .period = CLOCK_PERIOD };
	u64 paid = 0;

	for (u64 done = 0; done < time; done += CLOCK_PERIOD) {
		struct debt debt;

		if (roster_credit_alarm(roster, &sample, AGE_ANY))
			continue;
		debt = roster_take_debt(roster, seen.tid);
		CHECK(debt.time <= debt.most_stacks * roster->period);
		CHECK(debt.most_stacks <= STACKS_A_STOP_MAX);
		paid += debt.time;
		roster_note_stop(roster, &seen, 0, ends_early, cost);
	}
	return paid;
}

static u64 milliseconds_apart(u64 rate, u64 microseconds, bool thrifty, bool ends_early)
{
	struct roster roster;
	u64 spacing;

	roster_init(&roster, NSEC_PER_SEC / rate, false);
	roster_allow_thrift(&roster, thrifty);
	work(&roster, 10 * NSEC_PER_SEC, microseconds * MICROSECOND, ends_early);
	spacing = roster_spacing(&roster);
	roster_deinit(&roster);
	return spacing / MILLISECOND;
}

static void phases_get_their_time(u64 seed)
{
	struct roster roster;

	roster_init(&roster, MILLISECOND, false);
	roster.seed = seed;
	for (int phase = 0; phase < 20; phase++) {
		u64 time = 3 * NSEC_PER_SEC, paid;

		roster_allow_thrift(&roster, next_random(&seed) % 2);
		paid = work(&roster, time, next_random(&seed) % (2 * MILLISECOND), false);
		CHECK(paid > time - time / 25 && paid < time + time / 25);
	}
	roster_deinit(&roster);
}

int main(void)
{
	CHECK(milliseconds_apart(1000, 300, false, false) == 10);
	CHECK(milliseconds_apart(1000, 300, true, false) == 20);
	CHECK(milliseconds_apart(1000, 300, true, true) == 10);
	CHECK(milliseconds_apart(1000, 5000, false, false) == 48);
	CHECK(milliseconds_apart(1000, 5000, true, false) == 96);
	CHECK(milliseconds_apart(4000, 5000, true, false) == 12);
	for (u64 seed = 1; seed <= 20; seed++)
		phases_get_their_time(seed);
	return 0;
}
