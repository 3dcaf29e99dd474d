// SPDX-License-Identifier: GPL-2.0
#include "views/edge_cache.h"

#include "base/alloc.h"

/* Past this a worker starts afresh, which bounds its memory. */
#define MAX_TEXT_BYTES (16 * MIB)
#define FIRST_SLOTS 1024
#define OFFSET_MASK (MAX_TEXT_BYTES / 8 - 1)

struct scope_key {
	const void *space;
	u64 style;
};

void edge_cache_clear(struct edge_cache *cache)
{
	memset(cache->slots, 0, (cache->mask + 1UL) * sizeof(*cache->slots));
	table_clear(&cache->scopes);
	cache->count = 0;
	/* Offset 0 is an entry that matches nothing, so a free slot needs no test of its own. */
	cache->texts.length = 0;
	outbuf_put(&cache->texts, &(struct edge_text){}, sizeof(struct edge_text));
}

void edge_cache_init(struct edge_cache *cache, edge_describer *describe, void *context)
{
	*cache = (struct edge_cache){ .mask = FIRST_SLOTS - 1,
				      .describe = describe,
				      .context = context };
	cache->slots = xcalloc(FIRST_SLOTS, sizeof(*cache->slots));
	table_init(&cache->scopes, sizeof(struct scope_key), sizeof(struct scope_key));
	edge_cache_clear(cache);
}

void edge_cache_deinit(struct edge_cache *cache)
{
	free(cache->slots);
	table_deinit(&cache->scopes);
	outbuf_deinit(&cache->texts);
}

static __always_inline u32 hash_edge(u64 from, u64 to, u32 scope)
{
	return (from * 0x9e3779b97f4a7c15 + to * 0xd6e8feb86659fd93 + scope * 0xca5a826395121157) >>
	       32;
}

/* The slot is chosen by the hash's best bits, which are its highest. */
static __always_inline u32 home_of(const struct edge_cache *cache, u32 hash)
{
	return (hash * (cache->mask + 1ULL)) >> 32;
}

static __always_inline u32 tag_of(u32 hash)
{
	return hash * (u32)(OFFSET_MASK + 1);
}

/* From slot @at on, the first slot that is free or has this hash's tag. */
static __always_inline u32 next_candidate(const struct edge_cache *cache, u32 hash, u32 at)
{
	while (unlikely((cache->slots[at] ^ tag_of(hash)) > OFFSET_MASK) && cache->slots[at])
		at = (at + 1) & cache->mask;
	return at;
}

static void link_text(struct edge_cache *cache, size_t offset)
{
	const struct edge_text *edge = edge_text_at(cache, offset);
	u32 hash = hash_edge(edge->from, edge->to, edge->scope), at = home_of(cache, hash);

	while (cache->slots[at])
		at = (at + 1) & cache->mask;
	cache->slots[at] = tag_of(hash) | offset / 8;
}

/* Slots stay three quarters free, since each collision costs a mispredicted branch. */
static void grow_slots(struct edge_cache *cache)
{
	size_t old_count = cache->mask + 1UL;
	u32 *old = cache->slots;

	cache->slots = xcalloc(4 * old_count, sizeof(*old));
	cache->mask = 4 * old_count - 1;
	for (size_t i = 0; i < old_count; i++) {
		if (old[i])
			link_text(cache, (old[i] & OFFSET_MASK) * 8);
	}
	free(old);
	/* Room for all at once, which is enough to be given huge pages. */
	if (cache->texts.capacity < MAX_TEXT_BYTES && cache->count > FIRST_SLOTS)
		outbuf_grow(&cache->texts, MAX_TEXT_BYTES);
}

const struct edge_text *edge_cache_find(struct edge_cache *cache, u32 scope,
					const struct branch *branch)
{
	u32 hash = hash_edge(branch->from, branch->to, scope);
	struct edge_text edge = { branch->from, branch->to, scope, 0 };
	size_t offset;

	for (u32 at = home_of(cache, hash); cache->slots[at = next_candidate(cache, hash, at)];
	     at = (at + 1) & cache->mask) {
		offset = (cache->slots[at] & OFFSET_MASK) * 8;
		if (edge_text_is_of(edge_text_at(cache, offset), branch, scope))
			return edge_text_at(cache, offset);
	}
	offset = cache->texts.length;
	outbuf_fill(&cache->texts, 0, sizeof(edge));
	cache->describe(cache->context, branch, &cache->texts);
	edge.length = cache->texts.length - offset - sizeof(edge);
	memcpy(cache->texts.data + offset, &edge, sizeof(edge));
	outbuf_fill(&cache->texts, 0, (long)(-cache->texts.length % 8));
	cache->longest = max(cache->longest, edge.length);
	if (offset < MAX_TEXT_BYTES) {
		link_text(cache, offset);
		if (++cache->count > cache->mask / 4)
			grow_slots(cache);
	}
	return edge_text_at(cache, offset);
}

u32 edge_cache_scope(struct edge_cache *cache, const void *space, u64 style)
{
	struct scope_key key = { space, style };

	if (cache->texts.length >= MAX_TEXT_BYTES)
		edge_cache_clear(cache);
	return table_id(&cache->scopes, &key) + 1;
}

void edge_cache_guess(const struct edge_cache *shared, u32 scope, const struct branch *branches,
		      size_t count, u32 *offsets)
{
	/* A copy, which the stores below cannot change, stays in registers. */
	const struct edge_cache cache = { .texts.data = shared->texts.data,
					  .slots = shared->slots,
					  .mask = shared->mask };

	for (size_t i = 0; i < count; i++) {
		u32 hash = hash_edge(branches[i].from, branches[i].to, scope);
		size_t offset = (cache.slots[next_candidate(&cache, hash, home_of(&cache, hash))] &
				 OFFSET_MASK) *
				8;

		prefetch(cache.texts.data + offset);
		prefetch(cache.texts.data + offset + CACHE_LINE);
		offsets[i] = offset;
	}
}
