/* SPDX-License-Identifier: GPL-2.0 */
/* Which fields `perf script` prints for each event: the defaults, -F, and what was recorded. */
#ifndef BRPERF_VIEWS_SCRIPT_FIELDS_H
#define BRPERF_VIEWS_SCRIPT_FIELDS_H

#include "perfdata/recording.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_MISC = 1 << 4,
	FIELD_TIME = 1 << 5,
	FIELD_PERIOD = 1 << 6,
	FIELD_EVENT = 1 << 7,
	FIELD_TRACE = 1 << 8,
	FIELD_ADDR = 1 << 9,
	FIELD_DATA_SRC = 1 << 10,
	FIELD_WEIGHT = 1 << 11,
	FIELD_INS_LAT = 1 << 12,
	FIELD_RETIRE_LAT = 1 << 13,
	FIELD_IP = 1 << 14,
	FIELD_SYM = 1 << 15,
	FIELD_SYMOFF = 1 << 16,
	FIELD_DSO = 1 << 17,
	FIELD_DSOFF = 1 << 18,
	FIELD_SRCLINE = 1 << 19,
	FIELD_BRSTACK = 1 << 20,
	FIELD_BRSTACKSYM = 1 << 21,
	FIELD_BRSTACKOFF = 1 << 22,
	FIELD_PHYS_ADDR = 1 << 23,
	FIELD_DATA_PAGE_SIZE = 1 << 24,
	FIELD_CODE_PAGE_SIZE = 1 << 25,
	FIELD_BPF_OUTPUT = 1 << 26,
	FIELD_IREGS = 1 << 27,
	FIELD_UREGS = 1 << 28,
};

#define BRANCH_STACK_FIELDS (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF)

/* Fields are chosen by the kind of event: PERF_TYPE_*, and one more for every other PMU. */
#define EVENT_KINDS (PERF_TYPE_MAX + 1)

struct kind_fields {
	u32 shown;
	u32 demanded; /* by name, so that it is an error if they were not recorded */
	u32 refused;
	bool customised, named; /* by -F at all; by -F KIND:... */
};

struct script_fields {
	struct kind_fields kinds[EVENT_KINDS];
};

static inline const struct kind_fields *fields_of(const struct script_fields *fields,
						  const struct event *event)
{
	return &fields->kinds[min(event->attr.type, PERF_TYPE_MAX)];
}

void script_fields_init(struct script_fields *fields);
/* Applies one -F. */
int script_fields_parse(struct script_fields *fields, const char *list, struct error *error);
/* Drops default fields that were not recorded, and fails on demanded ones. */
int script_fields_settle(struct script_fields *fields, const struct recording *recording,
			 bool call_chains, struct error *error);

#endif
