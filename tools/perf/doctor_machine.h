/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine can record, why not more, and the command to use. */
#ifndef BRPERF_DOCTOR_MACHINE_H
#define BRPERF_DOCTOR_MACHINE_H

#include "base/outbuf.h"

/* Appends the findings. Returns whether any source gives branch stacks. */
bool doctor_machine(struct outbuf *out);

#endif
