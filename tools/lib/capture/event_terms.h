/* SPDX-License-Identifier: GPL-2.0 */
/* What may follow an event's name: "/TERM=VALUE,.../" and ":MODIFIERS". */
#ifndef BRPERF_CAPTURE_EVENT_TERMS_H
#define BRPERF_CAPTURE_EVENT_TERMS_H

#include "capture/event_list.h"

/* All that perf knows, with those that we leave to it. */
#define MODIFIER_LETTERS "ukhpPGHIDeSWbR"

/* These fail as event_list_parse() does. */
int event_apply_terms(struct host *host, struct capture_event *event, const char *terms,
		      struct error *error);
int event_apply_modifiers(struct capture_event *event, const char *letters, struct error *error);

/* The terms behind a name that @pmu lists in sysfs, or NULL. */
const char *pmu_event_terms(struct host *host, const struct pmu *pmu, const char *name);

/* Ties a generic or raw event to one of the machine's core PMUs. */
void event_bind_to_core(const struct host *host, struct capture_event *event,
			const struct pmu *pmu);

#endif
