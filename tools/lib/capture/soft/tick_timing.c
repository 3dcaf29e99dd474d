// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/tick_timing.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "capture/soft/clock.h"

/* Most interrupts are no later than this. */
#define INTERRUPT_DELAY (60 * MICROSECOND)
#define FIRST_TIME_NAMESPACE 0xeffffffaU /* its inode */
#define TIMED_TICKS 5
#define SPIN_TICKS_MAX 25

/* The last moment before a tick was charged to us, or 0 if none is. */
static u64 spin_until_tick(u64 length)
{
	u64 first = 0, charged = 0, spun = 0, before = clock_now();

	read_cpu_clock(0, CLOCK_OF_THREAD | CLOCK_ALL_TICKS, &first);
	while (spun < SPIN_TICKS_MAX * length) {
		u64 now = clock_now();

		if (!read_cpu_clock(0, CLOCK_OF_THREAD | CLOCK_ALL_TICKS, &charged))
			break;
		/* A hypervisor's time is taken off. Without ticks, the clock moves all the while. */
		if (charged - first > length / 8)
			return before;
		first = charged;
		spun += min(now - before, length / 8);
		before = now;
	}
	return 0;
}

static int compare_offsets(const void *a, const void *b)
{
	return compare(*(const s64 *)a, *(const s64 *)b);
}

/* An interrupt comes a little late, or seems early if it follows on another one. */
static bool find_phase(struct tick_timing *timing, u64 length)
{
	s64 offsets[TIMED_TICKS];
	u64 first = 0;

	for (size_t i = 0; i < TIMED_TICKS; i++) {
		u64 moment = spin_until_tick(length);

		if (!moment)
			return false;
		first = first ?: moment;
		offsets[i] = (s64)((moment - first + length / 2) % length - length / 2);
	}
	qsort(offsets, TIMED_TICKS, sizeof(*offsets), compare_offsets);
	timing->phase = (first + offsets[TIMED_TICKS / 2]) % length;
	timing->doubt = INTERRUPT_DELAY;
	return true;
}

static bool file_has(const char *path, const char *word)
{
	struct outbuf text = {};
	struct error unused;
	bool has = !read_file(path, &text, &unused) && strstr(outbuf_string(&text), word);

	outbuf_deinit(&text);
	return has;
}

/* Since 6.4, ticks come at whole multiples of their length, in the host's CLOCK_MONOTONIC. */
static bool ticks_are_aligned(void)
{
	struct utsname system;
	struct stat clocks;

	return !uname(&system) && strverscmp(system.release, "6.4") >= 0 &&
	       !file_has("/proc/cmdline", "skew_tick") && !file_has("/proc/cmdline", "nohz_full") &&
	       (stat("/proc/self/ns/time", &clocks) || clocks.st_ino == FIRST_TIME_NAMESPACE);
}

struct tick_timing tick_timing_find(void)
{
	struct tick_timing timing = {};
	u64 length = tick_length();

	if (length && (ticks_are_aligned() || find_phase(&timing, length)))
		timing.length = length;
	return timing;
}
