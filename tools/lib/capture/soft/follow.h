/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking a stopped thread through a system call. A run only moves forward, so unless it goes on
 * after a call, the code there is seen too seldom.
 */
#ifndef BRPERF_CAPTURE_SOFT_FOLLOW_H
#define BRPERF_CAPTURE_SOFT_FOLLOW_H

#include "capture/soft/stop.h"

/* The call at which the last run ended. If true, the thread is held at its return. */
bool follow_call(struct stop *stop);
/* Any but a plain call must neither be made while we are attached, nor be left at its entry. */
void follow_keep_out_of_call(struct stop *stop);

#endif
