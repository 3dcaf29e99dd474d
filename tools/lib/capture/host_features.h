/* SPDX-License-Identifier: GPL-2.0 */
/* The header features that describe the machine and how it recorded. */
#ifndef BRPERF_CAPTURE_HOST_FEATURES_H
#define BRPERF_CAPTURE_HOST_FEATURES_H

#include "capture/plan.h"
#include "perfdata/writer.h"

int host_features_write(const struct plan *plan, struct writer *writer, struct error *error);

#endif
