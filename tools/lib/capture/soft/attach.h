/* SPDX-License-Identifier: GPL-2.0 */
/* Begins to trace the threads of a target, without stopping them. */
#ifndef BRPERF_CAPTURE_SOFT_ATTACH_H
#define BRPERF_CAPTURE_SOFT_ATTACH_H

#include "capture/soft/tasks.h"
#include "capture/source.h"

int attach_target(struct tasks *tasks, const struct target *target, struct error *error);

#endif
