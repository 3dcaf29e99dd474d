/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a stretch of code can run without taking a branch. */
#ifndef BRPERF_PROFILE_STRAIGHT_LINE_H
#define BRPERF_PROFILE_STRAIGHT_LINE_H

#include "types.h"

/*
 * Execution starts at @code, of which @size bytes can be read, and is to reach the instruction
 * @distance bytes on. @machine is ELF's. What cannot be decoded gets the benefit of the doubt.
 */
bool runs_straight(unsigned int machine, const u8 *code, size_t size, u64 distance);

#endif
