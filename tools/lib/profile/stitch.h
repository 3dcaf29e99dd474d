/* SPDX-License-Identifier: GPL-2.0 */
/* --stitch-lbr: calls that fell out of the LBR's ring are taken from the thread's last sample. */
#ifndef BRPERF_PROFILE_STITCH_H
#define BRPERF_PROFILE_STITCH_H

#include "perfdata/sample.h"
#include "timeline/timeline.h"

struct stitcher {
	unsigned int depth; /* of the ring */
	struct table stacks; /* by thread */
};

void stitcher_init(struct stitcher *stitcher, unsigned int depth);
void stitcher_deinit(struct stitcher *stitcher);

/* Must see each thread's samples in order. The new branches last until the next call. */
void stitch_calls(struct stitcher *stitcher, const struct thread *thread, struct sample *sample);

#endif
