/* SPDX-License-Identifier: GPL-2.0 */
/* Folded stacks, the input of flame graphs: "COMM;ROOT;...;LEAF PERIOD", sorted. */
#ifndef BRPERF_VIEWS_FOLDED_H
#define BRPERF_VIEWS_FOLDED_H

#include "profile/call_stacks.h"

void print_folded(struct outbuf *out, const struct call_stacks *stacks);

#endif
