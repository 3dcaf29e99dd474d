/* SPDX-License-Identifier: GPL-2.0 */
/* Small questions about strings. */
#ifndef BRPERF_BASE_TEXT_H
#define BRPERF_BASE_TEXT_H

#include <string.h>

#include "types.h"

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

#endif
