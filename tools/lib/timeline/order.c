// SPDX-License-Identifier: GPL-2.0
#include "timeline/order.h"

#include "perfdata/block.h"

void order_deinit(struct order *order)
{
	while (order->taken < order->queue.count)
		record_release(&order->queue.items[order->taken++]);
	vec_free(&order->queue);
	vec_free(&order->scratch);
}

static const struct record *end_of_run(const struct record *at, const struct record *end)
{
	while (at < end && ++at < end && at[-1].time <= at->time)
		;
	return at;
}

/* Merges each pair of neighbouring runs. Equal times keep their order. */
static void merge_runs(const record_vec *from, struct record *to)
{
	const struct record *left = from->items, *end = left + from->count;

	while (left < end) {
		const struct record *middle = end_of_run(left, end),
				    *stop = end_of_run(middle, end);
		const struct record *right = middle;

		while (left < middle && right < stop)
			*to++ = right->time < left->time ? *right++ : *left++;
		to = mempcpy(to, left, (middle - left) * sizeof(*to));
		to = mempcpy(to, right, (stop - right) * sizeof(*to));
		left = stop;
	}
}

/* Each CPU's records are in order already, so there are few runs. */
static void sort_queue(struct order *order)
{
	record_vec *queue = &order->queue;

	while (end_of_run(queue->items, queue->items + queue->count) <
	       queue->items + queue->count) {
		record_vec unsorted = *queue;

		order->scratch.count = 0;
		vec_reserve(&order->scratch, queue->count);
		order->scratch.count = queue->count;
		merge_runs(queue, order->scratch.items);
		*queue = order->scratch;
		order->scratch = unsorted;
	}
}

void order_end_round(struct order *order, bool last)
{
	record_vec *queue = &order->queue;

	queue->count -= order->taken;
	if (queue->count)
		memmove(queue->items, queue->items + order->taken,
			queue->count * sizeof(*queue->items));
	order->taken = order->ready = 0;
	if (!queue->count)
		return;
	sort_queue(order);
	while (order->ready < queue->count &&
	       (last || queue->items[order->ready].time <= order->settled_time))
		order->ready++;
	order->settled_time = vec_last(queue).time;
}
