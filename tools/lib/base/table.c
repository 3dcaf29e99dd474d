// SPDX-License-Identifier: GPL-2.0
#include "base/table.h"

#include "base/alloc.h"

#define FIRST_SLOTS 16

void table_init(struct table *table, size_t key_size, size_t entry_size)
{
	*table = (struct table){
		.slots = xcalloc(FIRST_SLOTS, sizeof(u32)),
		.mask = FIRST_SLOTS - 1,
		.key_size = key_size,
		.entry_size = entry_size,
	};
}

void table_deinit(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){};
}

void table_clear(struct table *table)
{
	memset(table->slots, 0, (table->mask + 1UL) * sizeof(u32));
	table->count = 0;
}

static void link_entry(struct table *table, u32 hash, u32 index)
{
	u32 at = hash & table->mask;

	while (table->slots[at])
		at = (at + 1) & table->mask;
	table->slots[at] = (hash & ~table->mask) | (index + 1);
}

/* At most half of the slots are used, which keeps probes short and index + 1 within the mask. */
static void grow(struct table *table)
{
	size_t slots = max(table->capacity * 4UL, FIRST_SLOTS);

	if (slots > BIT(31))
		out_of_memory();
	table->capacity = slots / 2;
	table->entries = xreallocarray(table->entries, table->capacity, table->entry_size);
	free(table->slots);
	table->slots = xcalloc(slots, sizeof(u32));
	table->mask = slots - 1;
	for (u32 i = 0; i < table->count; i++)
		link_entry(table, hash_words(table_at(table, i), table->key_size), i);
}

void *table_append(struct table *table, const void *key, u32 hash)
{
	char *entry;

	if (table->count == table->capacity)
		grow(table);
	entry = table_at(table, table->count);
	memcpy(entry, key, table->key_size);
	memset(entry + table->key_size, 0, table->entry_size - table->key_size);
	link_entry(table, hash, table->count++);
	return entry;
}

u64 hash_bytes(const void *data, size_t size)
{
	u64 tail = 0;

	if (size % 8)
		memcpy(&tail, (const char *)data + size - size % 8, size % 8);
	return hash_mix(hash_mix(hash_words(data, size), tail), size);
}
