/* SPDX-License-Identifier: GPL-2.0 */
/* Sampled registers, under the names of the recording's architecture. */
#ifndef BRPERF_VIEWS_REGISTERS_H
#define BRPERF_VIEWS_REGISTERS_H

#include "base/outbuf.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"

enum registers_layout {
	REGISTERS_IN_A_ROW, /* "   AX:0x1 " */
	REGISTERS_ONE_A_LINE, /* ".... AX    0x0000000000000001\n" */
};

void registers_print(struct outbuf *out, const struct recording *recording,
		     const struct sample_regs *regs, enum registers_layout layout);

#endif
