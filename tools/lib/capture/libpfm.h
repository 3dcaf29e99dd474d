/* SPDX-License-Identifier: GPL-2.0 */
/* Event names from libpfm4. Its headers clash with the kernel's, hence the untyped attribute. */
#ifndef BRPERF_CAPTURE_LIBPFM_H
#define BRPERF_CAPTURE_LIBPFM_H

#include "types.h"

/* Fills in a struct perf_event_attr. Knows no name where the library is not installed. */
bool libpfm_encode(const char *name, void *attr, size_t attr_size);

#endif
