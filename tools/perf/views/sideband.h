/* SPDX-License-Identifier: GPL-2.0 */
/* The text of the kernel's records other than samples. All of it is thread-safe. */
#ifndef BRPERF_VIEWS_SIDEBAND_H
#define BRPERF_VIEWS_SIDEBAND_H

#include "base/outbuf.h"
#include "perfdata/recording.h"

/* What follows "PERF_RECORD_" for any record type; "UNKNOWN" where there is no name. */
const char *record_type_name(u32 type);

/* Writes "PERF_RECORD_MMAP2 ...\n" and the like, as `script --show-*-events` does. */
void sideband_print(struct outbuf *out, const struct recording *recording,
		    const struct record *record);

/* Writes only what follows the name. Returns false, writing nothing, for a type without details. */
bool sideband_print_details(struct outbuf *out, const struct recording *recording,
			    const struct record *record);

#endif
