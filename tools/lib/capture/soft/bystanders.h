/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a stop from harming the other threads of the process.
 *
 * Linux throws an ignored signal away unless the thread that it is aimed at is traced: the first
 * one, or for SIGCHLD the child's parent. If that thread is stopped too, the oldest other thread is
 * woken for the signal. So we look at what the oldest are doing. One whose call a wake-up could
 * cut short puts the stop off. The rest are attached to, so that they see no EINTR.
 */
#ifndef BRPERF_CAPTURE_SOFT_BYSTANDERS_H
#define BRPERF_CAPTURE_SOFT_BYSTANDERS_H

#include "capture/soft/caution.h"
#include "capture/soft/hold.h"
#include "capture/soft/sighting.h"

#define BYSTANDERS_MAX 3

struct bystanders {
	u64 signals; /* those that would wake one of them; 0 if there is no such risk */
	bool may_wait; /* one may be in a call that such a signal would end with EINTR */
	struct hold guarded[BYSTANDERS_MAX];
	u64 turns[BYSTANDERS_MAX]; /* of those that were last seen in such a call; otherwise 0 */
	size_t count;
};

/* Returns whether the @seen thread may be stopped. In any case, bystanders_release() follows. */
bool bystanders_guard(struct bystanders *bystanders, const struct sighting *seen, bool has_children,
		      struct caution *caution);
/* While the thread is still @held: lets a guarded thread take the signal that it was woken for. */
void bystanders_await(struct bystanders *bystanders, const struct hold *held,
		      struct caution *caution);
/* Just after it was let go: stops a waiting thread that a signal has woken since that look. */
void bystanders_catch(struct bystanders *bystanders, struct caution *caution);
/* Returns false if only the caller's exit can let them all go. */
bool bystanders_release(struct bystanders *bystanders, struct caution *caution);

#endif
