// SPDX-License-Identifier: GPL-2.0
#include "base/strset.h"

struct strset_key {
	u64 hash;
	u64 length;
};

struct strset_entry {
	struct strset_key key;
	const char *text;
};

void strset_init(struct strset *set)
{
	table_init(&set->table, sizeof(struct strset_key), sizeof(struct strset_entry));
	set->arena = (struct arena){};
}

void strset_deinit(struct strset *set)
{
	table_deinit(&set->table);
	arena_deinit(&set->arena);
}

/* Strings whose hashes collide take the following hash values. */
static const char *search(const struct strset *set, const char *text, struct strset_key *key)
{
	const struct strset_entry *entry;

	for (; (entry = table_find(&set->table, key)); key->hash++) {
		if (!memcmp(entry->text, text, key->length))
			return entry->text;
	}
	return NULL;
}

const char *strset_find(const struct strset *set, const char *text, size_t length)
{
	struct strset_key key = { hash_bytes(text, length), length };

	return search(set, text, &key);
}

const char *strset_add(struct strset *set, const char *text, size_t length)
{
	struct strset_key key = { hash_bytes(text, length), length };
	const char *known = search(set, text, &key);
	struct strset_entry *entry;

	if (known)
		return known;
	entry = table_insert(&set->table, &key, NULL);
	entry->text = arena_copy(&set->arena, text, length);
	return entry->text;
}

const char *strset_at(const struct strset *set, size_t index)
{
	return ((const struct strset_entry *)table_at(&set->table, index))->text;
}
