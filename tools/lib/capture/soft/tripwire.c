// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/tripwire.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/pmu/open.h"
#include "capture/soft/thread_state.h"

/* A switch, after the record that counts those for which there was no room. */
#define REPORT_BYTES (2 * sizeof(struct perf_event_header) + 2 * sizeof(u64))

static u64 read_head(const struct tripwire *tripwire)
{
	return __atomic_load_n(&tripwire->ring.control->data_head, __ATOMIC_SEQ_CST);
}

/* Linux keeps one byte of a ring free. */
static void leave_room(struct tripwire *tripwire, u64 head, size_t bytes)
{
	__atomic_store_n(&tripwire->ring.control->data_tail, head + bytes + 1, __ATOMIC_SEQ_CST);
}

/* Returns the head. A switch between the two steps would leave the whole ring free. */
static u64 fill_ring(struct tripwire *tripwire)
{
	u64 head;

	do {
		head = read_head(tripwire);
		leave_room(tripwire, head, 0);
	} while (head != read_head(tripwire));
	return head;
}

void tripwire_open(struct tripwire *tripwire, unsigned int cpu)
{
	struct perf_event_attr attr = pmu_software_event(PERF_COUNT_SW_DUMMY);

	attr.context_switch = attr.inherit = attr.watermark = 1;
	attr.wakeup_watermark = 1;
	*tripwire = (struct tripwire){ .fd = pmu_open(&attr, 0, (int)cpu) };
	if (tripwire->fd < 0)
		return;
	if (ring_init(&tripwire->ring, tripwire->fd, 1)) {
		close(tripwire->fd);
		return;
	}
	fill_ring(tripwire);
	fcntl(tripwire->fd, F_SETFL, O_ASYNC);
}

void tripwire_close(struct tripwire *tripwire)
{
	if (tripwire->ring.control)
		close(tripwire->fd);
	ring_deinit(&tripwire->ring);
}

void tripwire_aim(struct tripwire *tripwire, pid_t tid, u64 ignored)
{
	/* Sending one of these has no other effect. */
	u64 signals = ignored & (SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCHLD));
	struct f_owner_ex owner = { F_OWNER_TID, tid };

	tripwire->is_aimed = tripwire->ring.control && signals &&
			     !fcntl(tripwire->fd, F_SETSIG, 64 - __builtin_clzll(signals)) &&
			     !fcntl(tripwire->fd, F_SETOWN_EX, &owner);
}

void tripwire_arm(struct tripwire *tripwire)
{
	if (!tripwire->is_aimed)
		return;
	tripwire->armed_at = read_head(tripwire);
	leave_room(tripwire, tripwire->armed_at, REPORT_BYTES);
}

bool tripwire_disarm(struct tripwire *tripwire)
{
	return tripwire->is_aimed && fill_ring(tripwire) != tripwire->armed_at;
}
