/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mappings of a traced process.
 *
 * Its system calls are not watched, so the list may be out of date. A run takes the list on
 * trust and asks the kernel only for what is missing; regions_confirm() checks the rest.
 */
#ifndef BRPERF_CAPTURE_SOFT_REGIONS_H
#define BRPERF_CAPTURE_SOFT_REGIONS_H

#include <sys/types.h>

#include "base/vec.h"
#include "capture/emit.h"

struct region {
	struct mapped_region map; /* it owns the path, which data may lack */
	bool announced;
	bool steady; /* a private, read-only view of a file: its bytes hardly ever change */
	u64 seen_run; /* the run in which the kernel last showed it */
};

struct region_use {
	struct mapped_region map; /* without its path */
	u64 low;
	u64 high;
	u32 prot;
};

struct regions {
	VEC(struct region) list; /* by address */
	VEC(struct region_use) trusted; /* in this run */
	pid_t tid; /* a live thread of the process */
	int query_fd; /* -1 until needed */
	bool lacks_query; /* Linux before 6.11 gives all mappings or none */
	bool has_news;
	u64 run;
	u64 loaded_run;
	u64 loaded_at;
	u64 load_cost;
};

/* A forked process starts with its @parent's regions, as in a reader's mind. May be NULL. */
void regions_init(struct regions *regions, const struct regions *parent);
void regions_deinit(struct regions *regions);

void regions_begin_run(struct regions *regions, pid_t tid);
/* Reads the whole list afresh, at most once in a run. Returns false if the process has gone. */
bool regions_load(struct regions *regions);
/* The region at @address, if it allows all of @prot. It lasts until the next call. */
const struct region *regions_find(struct regions *regions, u64 address, u32 prot);
/* Whether the regions that this run took on trust are still so. Brings the list up to date. */
bool regions_confirm(struct regions *regions);

/* Emits an MMAP2 record for each region that the event asks for and that has had none. */
void regions_announce(struct regions *regions, const struct emitter *emitter,
		      const struct stamp *stamp);

/* The position in its file of the byte at @address. */
static inline u64 region_file_offset(const struct mapped_region *map, u64 address)
{
	return address - map->start + map->offset;
}

#endif
