/* SPDX-License-Identifier: GPL-2.0 */
/* The text of each distinct branch, made once by each worker and then copied. */
#ifndef BRPERF_VIEWS_EDGE_CACHE_H
#define BRPERF_VIEWS_EDGE_CACHE_H

#include "base/outbuf.h"
#include "base/table.h"
#include "perfdata/branch.h"

struct edge_key {
	const void *space;
	u64 from, to;
	u64 style; /* whatever else the text depends on */
};

struct edge_text {
	struct edge_key key;
	u32 offset, length;
};

struct edge_cache {
	struct table table;
	struct outbuf texts;
	/* Writes the text of a branch that is not cached. */
	void (*describe)(void *context, const struct branch *branch, struct outbuf *out);
};

void edge_cache_init(struct edge_cache *cache,
		     void (*describe)(void *context, const struct branch *branch,
				      struct outbuf *out));
void edge_cache_deinit(struct edge_cache *cache);
void edge_cache_clear(struct edge_cache *cache);
const struct edge_text *edge_cache_add(struct edge_cache *cache, struct edge_key key,
				       const struct branch *branch, void *context);

/* Copies a branch's text to @out, and returns the place after it, with room for @extra bytes. */
static __always_inline char *edge_cache_put(struct edge_cache *cache, struct outbuf *out,
					    const void *space, u64 style,
					    const struct branch *branch, void *context,
					    size_t extra)
{
	struct edge_key key = { space, branch->from, branch->to, style };
	const struct edge_text *text = table_find(&cache->table, &key);
	const char *source;
	size_t length;
	char *at;

	if (unlikely(!text))
		text = edge_cache_add(cache, key, branch, context);
	source = cache->texts.data + text->offset;
	length = text->length;
	at = outbuf_reserve(out, length + extra);
	/* Both buffers have that much slack. */
	for (size_t done = 0; done < length; done += OUTBUF_SLACK)
		memcpy(at + done, source + done, OUTBUF_SLACK);
	return at + length;
}

#endif
