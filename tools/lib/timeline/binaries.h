/* SPDX-License-Identifier: GPL-2.0 */
/* Turning the names in mmap records into binaries, named as perf names them. */
#ifndef BRPERF_TIMELINE_BINARIES_H
#define BRPERF_TIMELINE_BINARIES_H

#include "base/strset.h"
#include "perfdata/recording.h"

struct binaries {
	const struct recording *recording;
	struct strset names;
	struct arena arena;
	struct table known; /* by id */
	struct table listed; /* the header's build-ids, by path; a module's by its name */
	size_t nr_listed;
	const char *kernel_path; /* as the header lists it */
	const struct binary *kernel;
};

void binaries_init(struct binaries *binaries, const struct recording *recording);
void binaries_deinit(struct binaries *binaries);

const struct binary *binaries_at(const struct binaries *binaries, size_t id);

/* @id is what the record itself says, of size 0 if nothing. */
const struct binary *binaries_user(struct binaries *binaries, const char *path,
				   const struct build_id *id, s32 pid, u32 prot, u32 flags);
const struct binary *binaries_kernel(struct binaries *binaries, const char *reference_symbol,
				     u64 reference_address, const struct build_id *id);
const struct binary *binaries_module(struct binaries *binaries, const char *path,
				     const struct build_id *id);
const struct binary *binaries_ksymbol(struct binaries *binaries, const char *name, u64 size);

#endif
