/* SPDX-License-Identifier: GPL-2.0 */
/* Reading what comes before a recording's records, and the features after them. */
#ifndef BRPERF_PERFDATA_FILE_HEADER_H
#define BRPERF_PERFDATA_FILE_HEADER_H

#include "perfdata/recording.h"
#include "perfdata/stream.h"

/* Leaves @stream covering just the records. */
int file_header_read(struct recording *recording, struct stream *stream, struct error *error);

#endif
