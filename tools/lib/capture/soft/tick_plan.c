// SPDX-License-Identifier: GPL-2.0
/* Which ticks to look at, by what the last looks have found and cost. */
#include "capture/soft/ticks.h"

#include "base/table.h"

/* Of the last 8 looks, so many may find another thread or system time, and all is still steady. */
#define CHANGES_MAX 2
#define PACE_MEMORY (250 * MILLISECOND)
#define THINNING_MAX 8
#define PLAN_UNIT 256
/* Looks may take this share of a CPU. */
#define COST_ONE_IN 4

/* The CPUs agree on the first tick from @next on that counts. Whoever asks first chooses it. */
static struct tick_plan agree_on_plan(struct tick_pace *pace, u64 next, u64 stride)
{
	u64 plan = pace->plan;

	while (plan / PLAN_UNIT < next) {
		u64 last = plan / PLAN_UNIT, strides = (next - last + stride - 1) / stride;
		u64 fresh = (last + strides * stride) * PLAN_UNIT + stride;

		if (atomic_compare_exchange_strong(&pace->plan, &plan, fresh))
			plan = fresh;
	}
	return (struct tick_plan){ plan / PLAN_UNIT, plan % PLAN_UNIT };
}

/* Uneven strides keep step with less of a program's regular work. */
static u64 choose_stride(const struct ticks *ticks, u64 now, bool steady)
{
	u64 spacing = roster_spacing(ticks->roster), length = ticks->timing.length;
	u64 apart = min(spacing / 2 + hash_mix(hash_mix(0, now), 0) % spacing, SPACING_MAX);
	u64 stride = (apart + length / 2) / length;

	/* Among threads that take turns, a brief one could fall between the looks. */
	if (!stride || ticks->pace->crowded_at + PACE_MEMORY > now ||
	    (!steady && roster_has_brief_threads(ticks->roster)))
		stride = 1;
	return steady ? stride : max(stride, ticks->pace->thinning);
}

/*
 * Only as many ticks count as there are to be stops. Unless all is steady, the totals are read at
 * the tick before too, so that the look can tell what its own tick has charged.
 */
void ticks_plan(struct ticks *ticks, u64 now, bool in_crowd)
{
	const struct tick_timing *timing = &ticks->timing;
	u64 next = (now - timing->phase) / timing->length + 1, due;
	bool steady = ticks->pace->unsteady_at + PACE_MEMORY < now;

	if (in_crowd)
		ticks->pace->crowded_at = now;
	if (ticks->plan.tick < next)
		ticks->plan = agree_on_plan(ticks->pace, next, choose_stride(ticks, now, steady));
	ticks->pursues = ticks->pursues && !roster_due_in(ticks->roster, ticks->last_seen);
	due = ticks->pursues ? next : max(next, ticks->plan.tick - !steady);
	ticks->due = timing->phase + due * timing->length;
	ticks->weight = due == ticks->plan.tick ? ticks->plan.stride * timing->length : 0;
}

u64 ticks_next_wake(const struct ticks *ticks, u64 now)
{
	return ticks->stir_at > now ? ticks->stir_at : ticks->due - ticks->timing.doubt;
}

/*
 * Each wake-up of ours lets the scheduler choose again. On a crowded CPU, that can lock its turns
 * to the tick, so that some thread is never running at one. A wake-up at random undoes the lock.
 */
static void plan_stir(struct ticks *ticks)
{
	u64 length = ticks->timing.length;

	ticks->stir_at = ticks->due + length / 2 + hash_mix(0, ticks->due) % (length * 7 / 16);
}

void ticks_learn(struct ticks *ticks, const struct look_outcome *outcome)
{
	struct tick_pace *pace = ticks->pace;
	bool hit = outcome->found;
	u64 cost = outcome->cost;
	u32 thinning;

	ticks->changes =
		ticks->changes << 1 |
		(outcome->has_news ||
		 (hit && (outcome->has_system_time || outcome->found != ticks->last_seen)));
	ticks->last_seen = outcome->found ?: ticks->last_seen;
	ticks->pursues = hit;
	if (__builtin_popcount(ticks->changes) > CHANGES_MAX)
		pace->unsteady_at = ticks->due;
	ticks->sees_others_churn = !hit && pace->unsteady_at + PACE_MEMORY >= ticks->due;
	/* In a crowd, it would use up a watcher just before the tick. */
	if (ticks->sees_others_churn && !outcome->in_crowd)
		plan_stir(ticks);
	ticks->looks++;
	/* One look that was held up must not count for much, nor one for which no thread waited. */
	ticks->cost += ((s64)min(hit ? cost : cost / 8, ticks->timing.length) - ticks->cost) / 16;
	thinning = min(1 + ticks->cost * COST_ONE_IN / ticks->timing.length, THINNING_MAX);
	if (thinning >= pace->thinning || pace->thinned_at + PACE_MEMORY < ticks->due) {
		pace->thinning = thinning;
		pace->thinned_at = ticks->due;
	}
}
