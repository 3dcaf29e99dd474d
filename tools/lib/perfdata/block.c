// SPDX-License-Identifier: GPL-2.0
#include "perfdata/block.h"

#define LEAST_ROOM (64 * KIB)
#define SORTING_COST (2 * sizeof(struct record))

static struct block *block_get(struct block_pool *pool)
{
	struct block *block = pool->spare ?: aligned_alloc(BLOCK_SIZE, BLOCK_SIZE);

	if (!block)
		out_of_memory();
	if (pool->spare)
		pool->spare = block->next_spare;
	*block = (struct block){ .pool = pool, .users = 1 };
	pool->held_bytes += BLOCK_SIZE;
	return block;
}

static void block_put(struct block *block)
{
	if (!block || --block->users)
		return;
	block->next_spare = block->pool->spare;
	block->pool->spare = block;
	block->pool->held_bytes -= BLOCK_SIZE;
}

void block_pool_deinit(struct block_pool *pool)
{
	while (pool->spare) {
		struct block *block = pool->spare;

		pool->spare = block->next_spare;
		free(block);
	}
}

static size_t room_in(const struct window *window)
{
	return window->block ? (u8 *)window->block + BLOCK_SIZE - window->end : 0;
}

size_t window_make_room(struct window *window, struct block_pool *pool)
{
	if (room_in(window) < LEAST_ROOM) {
		struct block *block = block_get(pool);
		size_t unread = window_size(window);

		if (unread)
			memcpy(block->data, window->at, unread);
		block_put(window->block);
		*window = (struct window){ block->data, block->data + unread, block };
	}
	return room_in(window);
}

void window_deinit(struct window *window)
{
	block_put(window->block);
	*window = (struct window){};
}

static struct block *block_of(const struct record *record)
{
	return (struct block *)(record->bytes - (uintptr_t)record->bytes % BLOCK_SIZE);
}

void record_hold_block(const struct record *record)
{
	block_of(record)->users++;
	block_of(record)->pool->held_bytes += SORTING_COST;
}

void record_release_block(const struct record *record)
{
	block_of(record)->pool->held_bytes -= SORTING_COST;
	block_put(block_of(record));
}
