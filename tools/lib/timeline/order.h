/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Putting records in time order.
 *
 * A recorder empties each CPU's ring in turn and then writes FINISHED_ROUND. So once
 * a round ends, nothing older than the newest record of the round before can follow.
 */
#ifndef BRPERF_TIMELINE_ORDER_H
#define BRPERF_TIMELINE_ORDER_H

#include "perfdata/record.h"

#define ORDER_PREFETCH 24UL

typedef VEC(struct record) record_vec;

/* A zeroed one is empty. */
struct order {
	record_vec queue, scratch;
	size_t taken, ready; /* queue[taken, ready) may be delivered */
	size_t sorted; /* so many at the front are known to be in order */
	u64 settled_time;
};

void order_deinit(struct order *order);

/* These two may be called only while nothing is ready. */
static inline void order_add(struct order *order, const struct record *record)
{
	vec_push(&order->queue, *record);
}

void order_end_round(struct order *order, bool last);

/* The next record in time, if it is certain; else NULL. */
static inline const struct record *order_peek(const struct order *order)
{
	return order->taken < order->ready ? &order->queue.items[order->taken] : NULL;
}

/* Passes the record that order_peek() gave. It stays valid until one is added. */
static inline void order_take(struct order *order)
{
	/* Another thread read these, so they are in its cache and not in ours. */
	if (order->taken + 2 * ORDER_PREFETCH < order->ready) {
		const struct record *ahead = &order->queue.items[order->taken + ORDER_PREFETCH];

		prefetch(ahead + ORDER_PREFETCH);
		prefetch(ahead->bytes);
		prefetch(ahead->bytes + 24);
	}
	order->taken++;
}

#endif
