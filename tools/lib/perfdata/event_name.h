/* SPDX-License-Identifier: GPL-2.0 */
/* What perf calls an event whose recording does not name it. */
#ifndef BRPERF_PERFDATA_EVENT_NAME_H
#define BRPERF_PERFDATA_EVENT_NAME_H

#include "perfdata/event.h"

/* Such as "cycles:upp" or "raw 0xc4". The caller frees it. */
char *event_default_name(const struct event *event);

#endif
