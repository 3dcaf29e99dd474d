// SPDX-License-Identifier: GPL-2.0
#include "views/edge_cache.h"

/* Past either, a worker starts afresh, which bounds its memory. */
#define MAX_EDGES (128 * KIB)
#define MAX_TEXT_BYTES (16 * MIB)

void edge_cache_init(struct edge_cache *cache,
		     void (*describe)(void *context, const struct branch *branch,
				      struct outbuf *out))
{
	*cache = (struct edge_cache){ .describe = describe };
	table_init(&cache->table, sizeof(struct edge_key), sizeof(struct edge_text));
}

void edge_cache_deinit(struct edge_cache *cache)
{
	table_deinit(&cache->table);
	outbuf_deinit(&cache->texts);
}

void edge_cache_clear(struct edge_cache *cache)
{
	table_clear(&cache->table);
	cache->texts.length = 0;
}

const struct edge_text *edge_cache_add(struct edge_cache *cache, struct edge_key key,
				       const struct branch *branch, void *context)
{
	struct edge_text *text;

	if (cache->table.count == MAX_EDGES || cache->texts.length > MAX_TEXT_BYTES)
		edge_cache_clear(cache);
	text = table_insert(&cache->table, &key, NULL);
	text->offset = cache->texts.length;
	cache->describe(context, branch, &cache->texts);
	text->length = cache->texts.length - text->offset;
	return text;
}
