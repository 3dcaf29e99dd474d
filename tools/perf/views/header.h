/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's header and feature sections as comment lines. */
#ifndef BRPERF_VIEWS_HEADER_H
#define BRPERF_VIEWS_HEADER_H

#include "base/outbuf.h"
#include "perfdata/recording.h"

/* The text of --header. @full is -I, which adds the topology of CPUs, caches and memory. */
void header_print(struct outbuf *out, const struct recording *recording, bool full);

#endif
