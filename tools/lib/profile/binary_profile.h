/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of one ELF file, at its link-time addresses and held against its code. */
#ifndef BRPERF_PROFILE_BINARY_PROFILE_H
#define BRPERF_PROFILE_BINARY_PROFILE_H

#include "profile/edges.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct linked_count {
	u64 from, to; /* an end of an edge may be OUTSIDE; an ip has only @from */
	u64 count;
	union {
		u64 mispredicted; /* of an edge */
		u64 from_elsewhere; /* of a range: entered from another function */
	};
};

/* By rising address. */
typedef VEC(struct linked_count) linked_counts;

struct binary_profile {
	const struct elf_file *file;
	/* What the recordings call this file, the busiest first. */
	VEC(const struct binary_counts *) parts;
	bool by_name; /* a part had no build-id to compare */
	u64 samples, branches;

	/* Filled by binary_profile_link(). */
	linked_counts edges, ranges, ips;
	u64 all_ranges;
	u64 impossible_ranges; /* which are not in @ranges */
};

/*
 * Finds @file among @counts: by build-id, or else by name. An error says why it is not there, and
 * which binaries are. @profile is to be freed either way, and borrows from both arguments.
 */
int binary_profile_match(struct binary_profile *profile, const struct edge_counts *counts,
			 const struct elf_file *file, struct error *error);
/* Fails rather than give a profile that is empty, or plainly of other code. */
int binary_profile_link(struct binary_profile *profile, struct error *error);
void binary_profile_deinit(struct binary_profile *profile);

/* Each binary of @counts with the file that holds it, if there is one. */
struct found_binary {
	struct binary_profile profile; /* its @file is NULL if none was found */
	struct error fault; /* "" if @profile is linked */
};

/* The busiest first; copies of one build are one. */
typedef VEC(struct found_binary) found_binaries;

/* @symbols does the searching, owns the files, and must know no binaries but those of @counts. */
void binaries_find(found_binaries *found, const struct edge_counts *counts,
		   struct symbols *symbols);
void binaries_free(found_binaries *found);

static inline const struct binary *binary_profile_binary(const struct binary_profile *profile)
{
	return &profile->parts.items[0]->binary;
}

/* Generated code and the vdso cannot be built again. */
static inline bool binary_is_built(const struct binary *binary)
{
	return binary->kind == BINARY_FILE || binary->kind == BINARY_KERNEL ||
	       binary->kind == BINARY_MODULE;
}

#endif
