/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks without branch hardware. docs/software-source.md describes how. */
#ifndef BRPERF_CAPTURE_SOFT_SOFT_H
#define BRPERF_CAPTURE_SOFT_SOFT_H

#include "capture/source.h"

/* @attr is as perfdata/software_source.h has it, with a period in nanoseconds of CPU time. */
int soft_source_open(const struct target *target, const struct perf_event_attr *attr, u64 id,
		     const struct warnings *warnings, struct source **opened, struct error *error);

/* Fails, with the reason, if the source cannot work on this machine. */
int soft_source_probe(struct error *error);

#endif
