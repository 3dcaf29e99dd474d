// SPDX-License-Identifier: GPL-2.0
#include "profile/branch_stats.h"

void branch_stats_add(struct branch_stats *stats, const struct branch *branch, u64 count)
{
	unsigned int class = branch_class(branch->flags), traits;

	if (class == PERF_BRANCH_CLASS_UNKNOWN || !branch->from)
		return;
	stats->classes[class] += count;
	for (traits = branch_traits(branch->from, branch->to, class); traits; traits &= traits - 1)
		stats->traits[__builtin_ctz(traits)] += count;
}

void branch_stats_merge(struct branch_stats *stats, const struct branch_stats *more)
{
	for (size_t i = 0; i < ARRAY_SIZE(stats->classes); i++)
		stats->classes[i] += more->classes[i];
	for (size_t i = 0; i < ARRAY_SIZE(stats->traits); i++)
		stats->traits[i] += more->traits[i];
}

/* As in perf, the extended classes are not part of it, unless there is nothing else. */
u64 branch_stats_total(const struct branch_stats *stats)
{
	u64 basic = 0, extended = 0;

	for (size_t i = 0; i < ARRAY_SIZE(stats->classes); i++)
		*(i < PERF_BRANCH_CLASS_NEW ? &basic : &extended) += stats->classes[i];
	return basic ?: extended;
}

const char *branch_trait_name(enum branch_trait trait)
{
	static const char *const names[] = { "COND_FWD", "COND_BWD", "CROSS_4K", "CROSS_2M" };

	return names[trait];
}
