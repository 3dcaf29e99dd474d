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
	struct table scopes; /* numbers each space and style */
	edge_describer *describe;
	void *context;
};

void edge_cache_init(struct edge_cache *cache, edge_describer *describe, void *context);
void edge_cache_deinit(struct edge_cache *cache);
void edge_cache_clear(struct edge_cache *cache);

/*
 * Finds the texts of up to EDGE_BATCH branches, which stay valid until the next call.
 * @space and @style are whatever else they depend on. Returns their total length.
 */
size_t edge_cache_find(struct edge_cache *cache, const void *space, u64 style,
		       const struct branch *branches, size_t count, const struct edge_text **texts);

/* Both buffers have the slack for this. */
static __always_inline char *put_edge_text(char *at, const struct edge_text *edge)
{
	size_t length = edge->length, done = 0;

	do {
		memcpy(at + done, edge->text + done, OUTBUF_SLACK);
		done += OUTBUF_SLACK;
	} while (unlikely(done < length));
	return at + length;
}

#endif
