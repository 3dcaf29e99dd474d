/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's counts, by integer keys. They are finer than rows, into which they are merged. */
#ifndef BRPERF_PROFILE_TALLY_H
#define BRPERF_PROFILE_TALLY_H

#include "profile/report.h"

struct entry_key {
	u64 context;
	u32 at, from; /* sites */
	u64 flags;
};

struct entry {
	struct entry_key key;
	struct row_counts counts;

	/* Of what made it. */
	u64 first; /* the sample's place in the recording, then the branch's or frame's in that */
	const struct thread *thread;
	char level;
};

struct stack_key {
	u64 entry;
	const void *links;
};

struct stack {
	struct stack_key key;
	struct chain_count chain;
	u32 *entries; /* with --children, one for each link */
};

struct tally {
	struct table contexts; /* struct row_context */
	struct table sites;
	struct table entries;
	struct table stacks;
	struct branch_stats branch_stats;

	const struct report_options *options;
	const struct filter *filter;
	struct resolver *resolver;
	struct strset strings; /* chains and tracepoints' text */
	struct arena arena;
	struct outbuf text;
	struct chain_builder builder;

	/* Branches by raw address, not yet added to their entries. */
	struct table scopes, branches;
	u64 pending;
	u64 key_flags; /* the bits that tell rows apart */
	char apart[64]; /* from the next thread's */
};

void tally_init(struct tally *tally, const struct report_options *options,
		const struct filter *filter, struct resolver *resolver);
void tally_deinit(struct tally *tally);

void tally_sample(struct tally *tally, const struct visit *visit);
/* Brings the entries up to date. */
void tally_flush(struct tally *tally);

#endif
