/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that keeps a post.
 *
 * Stopping a thread wakes it from any system call, so one is stopped only where it cannot be in
 * one: a timer's interrupt has found it in user mode and has woken us, on the same CPU, and it has
 * not run since.
 */
#ifndef BRPERF_CAPTURE_SOFT_WATCHER_H
#define BRPERF_CAPTURE_SOFT_WATCHER_H

#include <time.h>

#include "capture/soft/hold.h"
#include "capture/soft/vigil.h"

struct watcher {
	struct post *post;
	struct vigil vigil;
	bool searches; /* it is counted in watch->searching */
	bool serves_once; /* since there is a crowd */
	bool may_be_away; /* from its CPU, until the stop is over */
	bool relieved; /* another keeps the post now, and this one is to exit */
	timer_t timer;
};

/* Once, before the first is started. */
void watchers_prepare(void);
/* Starts the first thread of @post, which posts watch->ready. Returns 0 or a negative errno. */
int watcher_start(struct post *post);
/* Has the watcher of @post think again, if it sleeps. */
void watcher_poke(const struct post *post);

void watcher_end_search(struct watcher *watcher);
/* Waits at most @patience for the thread to stop. */
bool watcher_await(struct watcher *watcher, struct hold *hold, u64 patience);
/* Leaves the post to a new thread, and waits for as long as a crowd may take. */
bool watcher_linger(struct watcher *watcher, struct hold *hold);
/* Leaves the post to a new thread. */
void watcher_hand_over(struct watcher *watcher);
/* The quickest way out: the tracer mans the post again at its next round. */
void watcher_abandon(struct watcher *watcher);

#endif
