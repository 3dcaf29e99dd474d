// SPDX-License-Identifier: GPL-2.0
#include "profile/unwound.h"

#include "base/table.h"
#include "symbols/unwind.h"

#define MAX_CACHED_FRAMES (512 * KIB)

struct inlines_key {
	const struct image *image;
	u64 address;
};

struct cached_inlines {
	struct inlines_key key;
	u32 first, count;
};

struct unwound_cache {
	struct unwinder *unwinder;
	struct table places;
	VEC(struct inline_frame) inlines;
};

static struct unwound_cache *cache_of(struct resolver *resolver)
{
	struct unwound_cache *cache = resolver->unwound;

	if (cache)
		return cache;
	cache = resolver->unwound = xnew(struct unwound_cache);
	cache->unwinder = unwinder_create(resolver->symbols);
	table_init(&cache->places, sizeof(struct inlines_key), sizeof(struct cached_inlines));
	return cache;
}

void unwound_cache_destroy(struct unwound_cache *cache)
{
	if (!cache)
		return;
	unwinder_destroy(cache->unwinder);
	table_deinit(&cache->places);
	vec_free(&cache->inlines);
	free(cache);
}

static const struct cached_inlines *inlines_at(struct unwound_cache *cache,
					       const struct place *place)
{
	struct inlines_key key = { place->image, place->address };
	struct cached_inlines *entry;
	bool is_new;

	if (cache->inlines.count + cache->places.count > MAX_CACHED_FRAMES) {
		table_clear(&cache->places);
		cache->inlines.count = 0;
	}
	entry = table_insert(&cache->places, &key, &is_new);
	if (is_new) {
		vec_reserve(&cache->inlines, INLINE_FRAMES_MAX);
		entry->first = cache->inlines.count;
		entry->count = symbols_inline_frames(place, cache->inlines.items + entry->first);
		cache->inlines.count += entry->count;
	}
	return entry;
}

/* Puts the functions inlined at the last frame in its place. */
static void expand_inlines(frame_vec *frames, struct unwound_cache *cache)
{
	struct frame frame = vec_last(frames);
	const struct cached_inlines *found = inlines_at(cache, &frame.location.place);

	frames->count -= found->count > 0;
	for (u32 i = found->first; i < found->first + found->count; i++) {
		frame.location.place.symbol = cache->inlines.items[i].symbol;
		frame.source = cache->inlines.items[i].source;
		vec_push(frames, frame);
	}
}

static const struct mapping *find_user_mapping(const void *space, u64 address)
{
	return space_find(space, PERF_RECORD_MISC_USER, address);
}

void unwound_collect(frame_vec *frames, struct resolver *resolver,
		     const struct address_space *space, const struct sample *sample,
		     const struct frame_options *options)
{
	const struct mapping_finder mappings = { find_user_mapping, space };
	struct unwound_chain chain;

	if (!sample_can_unwind(sample))
		return;
	chain = unwinder_walk(cache_of(resolver)->unwinder, sample, &mappings, options->max_stack);
	chain_ends_add_unwound(&resolver->chain_ends, &chain,
			       chain.lacks_tables ?
				       find_user_mapping(space, chain.addresses[chain.count - 1]) :
				       NULL);
	for (size_t i = 0; i < chain.count; i++) {
		if (!chain.addresses[i])
			continue;
		resolve(resolver, space, PERF_RECORD_MISC_USER, chain.addresses[i],
			&vec_add(frames)->location);
		if (options->inlines && vec_last(frames).location.place.symbol)
			expand_inlines(frames, resolver->unwound);
	}
}

u64 unwound_leaf_caller(struct resolver *resolver, const struct address_space *space,
			const struct sample *sample, u64 leaf)
{
	const struct mapping_finder mappings = { find_user_mapping, space };

	return unwinder_leaf_caller(cache_of(resolver)->unwinder, sample, &mappings, leaf);
}
