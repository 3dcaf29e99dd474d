/* SPDX-License-Identifier: GPL-2.0 */
/* The writer's output: opening it, and growing a file so that it is whole at every moment. */
#ifndef BRPERF_PERFDATA_WRITER_FILE_H
#define BRPERF_PERFDATA_WRITER_FILE_H

#include "base/outbuf.h"
#include "perfdata/format.h"

struct feature_set {
	u64 present[FEATURE_BITS / 64];
	struct outbuf bodies[FEATURE_LAST];
};

static inline bool feature_set_has(const struct feature_set *set, unsigned int feature)
{
	return set->present[0] & BIT(feature);
}

struct output_file {
	int fd;
	char *name;
	bool is_pipe;
	struct file_header header; /* as it stands in the file */
	size_t trailer_size; /* of the features that stand after the records */
};

int output_file_init(struct output_file *file, const char *path, struct error *error);
void output_file_deinit(struct output_file *file);

/*
 * Adds whole @records to a file, and puts @features after them. Empties @records. Where they do
 * not all fit, it keeps as many as do, and fails.
 */
int output_file_extend(struct output_file *file, struct outbuf *records,
		       const struct feature_set *features, struct error *error);

#endif
