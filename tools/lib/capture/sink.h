/* SPDX-License-Identifier: GPL-2.0 */
/* Where a source sends its records. */
#ifndef BRPERF_CAPTURE_SINK_H
#define BRPERF_CAPTURE_SINK_H

#include <linux/perf_event.h>

#include "base/error.h"

struct sink {
	/* Takes one whole record, aligned to 8 bytes, and does not keep the pointer. */
	int (*write)(struct sink *sink, const struct perf_event_header *record,
		     struct error *error);
};

#endif
