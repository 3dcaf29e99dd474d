/* SPDX-License-Identifier: GPL-2.0 */
/* The fixed fields of the kernel's side-band records: checking them, and swapping them. */
#ifndef BRPERF_PERFDATA_LAYOUT_H
#define BRPERF_PERFDATA_LAYOUT_H

#include "perfdata/record.h"

/* Whether the record has room for its fields and its id, and its string ends. */
bool layout_is_whole(const struct record *record);

/* Brings the fields of a whole record, but not its id, into our byte order. */
void layout_swap(const struct event *event, struct record_header *header);

#endif
