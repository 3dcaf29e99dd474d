/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a recording says that its branch stacks came from the software source.
 *
 * For people there are the event's name and the capabilities of a PMU of that name. Programs
 * go by the attribute, which survives pipes, `perf inject` and a recorder that was killed: a
 * task-clock event with branch stacks, the mark in config1 and the depth in config2.
 */
#ifndef BRPERF_PERFDATA_SOFTWARE_SOURCE_H
#define BRPERF_PERFDATA_SOFTWARE_SOURCE_H

#include <linux/perf_event.h>
#include <stdbool.h>

#define SOFTWARE_SOURCE_EVENT "software-branches:u"
#define SOFTWARE_SOURCE_PMU "software-branches"
#define SOFTWARE_SOURCE_MARK 0x736f66746272ULL /* "softbr" */

/* Such stacks have types and privilege, but neither prediction nor cycles. */
static inline bool attr_is_software_source(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config1 == SOFTWARE_SOURCE_MARK;
}

static inline unsigned int software_source_depth(const struct perf_event_attr *attr)
{
	return (unsigned int)attr->config2;
}

#endif
