/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting branches, which takes two look-ups each: raw addresses lead to a route, their resolved
 * ends, and a route with the flags that are sort keys leads to an entry. Cycle counts vary a lot,
 * and in this way add nothing to the work of resolving.
 */
#ifndef BRPERF_PROFILE_BRANCH_TALLY_H
#define BRPERF_PROFILE_BRANCH_TALLY_H

#include "base/cache.h"
#include "profile/pipeline.h"

struct tally;

struct branch_tally {
	struct table scopes, routes;
	struct cache raw_branches, cells, file_sites;
	u32 last_site; /* most branches stay in their function */
	u64 pending; /* branches in the caches' counts */
	u64 key_flags; /* the bits that tell rows apart */
};

void branch_tally_init(struct branch_tally *branches, u64 columns);
void branch_tally_deinit(struct branch_tally *branches);

void branch_tally_add(struct tally *tally, const struct visit *visit, u32 context);
/* Brings the tally's entries and statistics up to date. */
void branch_tally_flush(struct tally *tally);

#endif
