/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The process that traces the program.
 *
 * Every signal, fork and exec of the program waits for its tracer, so that is a process of its
 * own. It goes on serving them while the recorder is stopped or waits for the disk, and when the
 * recorder is killed it still finishes what it has begun before it lets the program go.
 */
#ifndef BRPERF_CAPTURE_SOFT_TRACER_H
#define BRPERF_CAPTURE_SOFT_TRACER_H

#include "base/error.h"
#include "capture/emit.h"
#include "capture/source.h"

/* The life of a new child of the recorder. @fd is its end of the channel. */
void __noreturn tracer_main(int fd, const struct target *target, const struct perf_event_attr *attr,
			    u64 id);

#endif
