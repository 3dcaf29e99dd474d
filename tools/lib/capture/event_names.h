/* SPDX-License-Identifier: GPL-2.0 */
/* Event names that need no table of the machine's. */
#ifndef BRPERF_CAPTURE_EVENT_NAMES_H
#define BRPERF_CAPTURE_EVENT_NAMES_H

#include "capture/event_list.h"

/* Each of these sets the event's type and config if it knows the name. */

/* The kernel's generic hardware, cache and software events. */
bool event_name_generic(const char *name, struct perf_event_attr *attr);
/* "r20c4" */
bool event_name_raw(const char *name, struct perf_event_attr *attr);
/* `taken-branches`, and the vendors' names for branch events, on event->pmu if there is one. */
bool event_name_branch(struct host *host, const char *name, struct capture_event *event);

/* Whether the event advances with execution at large, so that CPU time can stand in for it. */
bool event_follows_execution(const struct capture_event *event);

#endif
