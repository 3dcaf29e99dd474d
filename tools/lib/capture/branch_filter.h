/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of -j: names of PERF_SAMPLE_BRANCH_* bits, with commas between them. */
#ifndef BRPERF_CAPTURE_BRANCH_FILTER_H
#define BRPERF_CAPTURE_BRANCH_FILTER_H

#include "base/outbuf.h"
#include "perfdata/format.h"

#define BRANCH_PRIVILEGED_LEVELS (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)

/* Without a class of branches among the names, `any` is meant. */
int branch_filter_parse(const char *text, u64 *filter, struct error *error);
void branch_filter_format(struct outbuf *out, u64 filter);

#endif
