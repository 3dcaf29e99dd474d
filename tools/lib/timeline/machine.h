/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded machine's threads, processes and kernel, as side-band records change them. */
#ifndef BRPERF_TIMELINE_MACHINE_H
#define BRPERF_TIMELINE_MACHINE_H

#include "timeline/binaries.h"
#include "timeline/timeline.h"

struct machine {
	struct binaries binaries;
	struct map_store store;
	struct map_set kernel, modules;
	struct table threads, processes; /* by tid and by pid */
	struct strset comms;
	u32 nr_threads;
};

void machine_init(struct machine *machine, const struct recording *recording);
void machine_deinit(struct machine *machine);

/* The thread as it is now, for a record in @cpumode. It is made up if it is not known. */
const struct task *machine_task(struct machine *machine, s32 pid, s32 tid, unsigned int cpumode);

/* Applies any of the kernel's records. */
int machine_apply(struct machine *machine, const struct record *record, struct error *error);

/* Drops a thread that has ended, and its process if it was the last. */
void machine_forget(struct machine *machine, s32 tid);

#endif
