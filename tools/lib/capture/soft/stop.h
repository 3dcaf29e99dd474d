/* SPDX-License-Identifier: GPL-2.0 */
/* One stop of a thread, from the decision that it is safe to the samples. */
#ifndef BRPERF_CAPTURE_SOFT_STOP_H
#define BRPERF_CAPTURE_SOFT_STOP_H

#include "capture/soft/bystanders.h"
#include "capture/soft/watcher.h"

/* For a thread that should stop at once, and for one of its calls. */
#define STOP_PATIENCE MILLISECOND

struct stop {
	struct watcher *watcher;
	struct post *post;
	struct roster *roster;
	const struct sighting *seen;
	struct hold hold;
	struct bystanders bystanders;
	struct caution caution;
	struct desk *desk;
	struct stamp stamp;
	bool can_turn_back; /* is known */
	bool has_tripped; /* so a signal that the thread meets may be ours */
};

/* May do nothing, and the thread's debt then stands. May relieve the @watcher. */
void stop_and_sample(struct watcher *watcher, const struct sighting *seen);

#endif
