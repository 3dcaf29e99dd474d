/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a call chain that --call-graph dwarf leaves to be unwound. */
#ifndef BRPERF_PROFILE_UNWOUND_H
#define BRPERF_PROFILE_UNWOUND_H

#include "profile/frames.h"

/* Appends the frames in @sample's copy of the user stack, if it has one. */
void unwound_collect(frame_vec *frames, struct resolver *resolver,
		     const struct address_space *space, const struct sample *sample,
		     const struct frame_options *options);

/* As unwinder_leaf_caller(), for a sample that has user registers. */
u64 unwound_leaf_caller(struct resolver *resolver, const struct address_space *space,
			const struct sample *sample, u64 leaf);

/* Frees what a resolver has gathered for that. */
void unwound_cache_destroy(struct unwound_cache *cache);

#endif
