/* SPDX-License-Identifier: GPL-2.0 */
/* The half of `perf doctor` that judges recordings. */
#ifndef BRPERF_DOCTOR_RECORDING_H
#define BRPERF_DOCTOR_RECORDING_H

#include "inputs.h"

/* @binary may be NULL. Returns the exit status: 0 if there is enough to optimise with. */
int doctor_recording(const struct inputs_options *inputs, const char *binary, struct error *error);

#endif
