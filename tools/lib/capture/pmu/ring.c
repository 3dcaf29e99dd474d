// SPDX-License-Identifier: GPL-2.0
#include "capture/pmu/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int ring_init(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	/* With write access the kernel heeds our tail, and never overwrites what is unread. */
	void *map = mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ .control = map, .page_size = page_size, .size = pages * page_size };
	return 0;
}

void ring_deinit(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->page_size + ring->size);
	ring->control = NULL;
}

int ring_drain(struct ring *ring, struct sink *sink, struct error *error)
{
	const char *data = (const char *)ring->control + ring->page_size;
	/* Pairs with the barrier that the kernel puts between a record and the new head. */
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	u64 joined[(UINT16_MAX + 1) / sizeof(u64)];
	int err = 0;

	for (u64 tail = ring->control->data_tail; tail != head && !err;) {
		size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
		const struct perf_event_header *record = (const void *)(data + offset);
		size_t size = record->size;

		if (size < sizeof(*record) || size > head - tail)
			return error_set(error, EIO, "the kernel's buffer holds a broken record");
		if (size > before_end) {
			memcpy(joined, record, before_end);
			memcpy((char *)joined + before_end, data, size - before_end);
			record = (const void *)joined;
		}
		err = sink->write(sink, record, error);
		tail += size;
		/* The record has been read before the kernel may reuse its room. */
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
	return err;
}
