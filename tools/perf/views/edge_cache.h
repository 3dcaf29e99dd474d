/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The text of each distinct branch, made once by each worker and then copied.
 *
 * The texts outgrow a core's own cache, so the cost is in waiting for memory. Each
 * text therefore lies right behind its key, and a whole batch is looked up at once.
 */
#ifndef BRPERF_VIEWS_EDGE_CACHE_H
#define BRPERF_VIEWS_EDGE_CACHE_H

#include "base/outbuf.h"
#include "base/table.h"
#include "perfdata/branch.h"

#define EDGE_BATCH 64

struct edge_text {
	u64 from, to;
	u32 scope;
	u32 length;
	char text[];
};

/* Writes the text of a branch that is not cached. */
typedef void edge_describer(void *context, const struct branch *branch, struct outbuf *out);

struct edge_cache {
	struct outbuf texts;
	u32 *slots; /* some of the hash, above a text's offset in words; 0 when free */
	u32 mask, count;
	size_t longest; /* of the texts */
	struct table scopes; /* numbers each space and style */
	edge_describer *describe;
	void *context;
};

void edge_cache_init(struct edge_cache *cache, edge_describer *describe, void *context);
void edge_cache_deinit(struct edge_cache *cache);
void edge_cache_clear(struct edge_cache *cache);

/* A number for whatever else the texts depend on. It makes earlier guesses void. */
u32 edge_cache_scope(struct edge_cache *cache, const void *space, u64 style);

/* Starts to fetch the texts of up to EDGE_BATCH branches, and says where they probably are. */
void edge_cache_guess(const struct edge_cache *cache, u32 scope, const struct branch *branches,
		      size_t count, u32 *offsets);

static __always_inline const struct edge_text *edge_text_at(const struct edge_cache *cache,
							    size_t offset)
{
	return (const struct edge_text *)(cache->texts.data + offset);
}

static __always_inline bool edge_text_is_of(const struct edge_text *edge,
					    const struct branch *branch, u32 scope)
{
	return edge->from == branch->from && edge->to == branch->to && edge->scope == scope;
}

/* Valid until the next call. */
const struct edge_text *edge_cache_find(struct edge_cache *cache, u32 scope,
					const struct branch *branch);

/* Both buffers have the slack for this. */
static __always_inline char *put_edge_text(char *at, const struct edge_text *edge)
{
	size_t length = edge->length;

	memcpy(at, edge->text, OUTBUF_SLACK);
	if (unlikely(length > OUTBUF_SLACK))
		memcpy(at, edge->text, length);
	return at + length;
}

#endif
