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

	for (size_t known = order->sorted ? order->sorted - 1 : 0;
	     end_of_run(queue->items + known, queue->items + queue->count) <
	     queue->items + queue->count;) {
		record_vec unsorted = *queue;

		order->scratch.count = 0;
		vec_reserve(&order->scratch, queue->count);
		order->scratch.count = queue->count;
		merge_runs(queue, order->scratch.items);
		*queue = order->scratch;
		order->scratch = unsorted;
		known = 0;
	}
	order->sorted = queue->count;
}

static size_t count_up_to(const record_vec *queue, u64 time)
{
	size_t low = 0, high = queue->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (queue->items[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void order_end_round(struct order *order, bool last)
{
	record_vec *queue = &order->queue;

	queue->count -= order->taken;
	order->sorted -= order->taken;
	if (queue->count)
		memmove(queue->items, queue->items + order->taken,
			queue->count * sizeof(*queue->items));
	order->taken = order->ready = 0;
	if (!queue->count)
		return;
	sort_queue(order);
	order->ready = last ? queue->count : count_up_to(queue, order->settled_time);
	order->settled_time = vec_last(queue).time;
}
