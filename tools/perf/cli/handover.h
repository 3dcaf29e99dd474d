/* SPDX-License-Identifier: GPL-2.0 */
/* Handing what brperf lacks to the next perf on PATH. */
#ifndef BRPERF_CLI_HANDOVER_H
#define BRPERF_CLI_HANDOVER_H

#include "base/error.h"

/*
 * Replaces this process with that perf, given the same @argv, and first says so
 * if @announce. On entry @error names what is missing. Returns only on failure.
 */
int handover_exec(char **argv, bool announce, struct error *error);

#endif
