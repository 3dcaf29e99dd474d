/* SPDX-License-Identifier: GPL-2.0 */
/* The container of tracefs files that a recording with tracepoints carries. */
#ifndef BRPERF_PERFDATA_TRACING_DATA_H
#define BRPERF_PERFDATA_TRACING_DATA_H

#include "base/vec.h"
#include "perfdata/recording.h"

/* Borrowed from the recording, and not NUL-terminated. */
struct traced_file {
	const char *text;
	size_t size;
};

struct traced_format {
	const char *system;
	struct traced_file file;
	u64 id;
};

struct tracing_data {
	bool big_endian;
	u8 long_size; /* the kernel's */
	u32 page_size;
	struct traced_file printk_formats, saved_cmdlines;
	VEC(struct traced_format) formats;
};

/* Takes what is whole, even of a damaged section. Free @data->formats with vec_free(). */
void tracing_data_parse(struct tracing_data *data, const struct recording *recording);

/* NULL where @event is no tracepoint, or its format is not there. */
const struct traced_format *tracing_data_find(const struct tracing_data *data,
					      const struct event *event);

/* "SYSTEM:NAME" for the caller to free, or NULL. */
char *tracing_data_event_name(const struct tracing_data *data, const struct event *event);

#endif
