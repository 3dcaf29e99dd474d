/* SPDX-License-Identifier: GPL-2.0 */
/* How many branches were of each class, and how far they reached. */
#ifndef BRPERF_PROFILE_BRANCH_STATS_H
#define BRPERF_PROFILE_BRANCH_STATS_H

#include "perfdata/branch.h"

enum branch_trait {
	BRANCH_COND_FORWARD,
	BRANCH_COND_BACKWARD,
	BRANCH_CROSS_4K, /* leaves its page, but not its 2 MiB */
	BRANCH_CROSS_2M,
	NR_BRANCH_TRAITS,
};

struct branch_stats {
	u64 classes[PERF_BRANCH_CLASS_COUNT];
	u64 traits[NR_BRANCH_TRAITS];
};

/* A bit for each trait. A branch of unknown class is left out of the statistics, and has none. */
static inline unsigned int branch_traits(u64 from, u64 to, unsigned int class)
{
	unsigned int traits = 0;

	if (class == PERF_BRANCH_CLASS_UNKNOWN)
		return 0;
	if (class == PERF_BRANCH_CLASS_COND)
		traits = BIT(to > from ? BRANCH_COND_FORWARD : BRANCH_COND_BACKWARD);
	if ((from ^ to) >= 4 * KIB)
		traits |= BIT((from ^ to) >= 2 * MIB ? BRANCH_CROSS_2M : BRANCH_CROSS_4K);
	return traits;
}

void branch_stats_add(struct branch_stats *stats, const struct branch *branch, u64 count);
void branch_stats_merge(struct branch_stats *stats, const struct branch_stats *more);
/* What the percentages are of. */
u64 branch_stats_total(const struct branch_stats *stats);
const char *branch_trait_name(enum branch_trait trait);

#endif
