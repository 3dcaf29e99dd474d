/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's counts, by integer keys. They are finer than rows, into which they are merged. */
#ifndef BRPERF_PROFILE_TALLY_H
#define BRPERF_PROFILE_TALLY_H

#include "profile/branch_tally.h"
#include "profile/report.h"

struct entry_key {
	u32 context, site;
};

/* For samples and frames. Branches have cells. */
struct entry {
	struct entry_key key;
	struct row_counts counts;

	/* Of what made it. */
	u64 first; /* the sample's place in the recording, then the frame's in that */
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

struct sampled_key {
	u64 ip;
	u64 context_and_mode;
	const struct address_space *space;
};

/* All that counts of a sample without its chain. */
struct plain_sample {
	struct sampled_key key;
	u64 period, sequence;
	const struct thread *thread;
};

struct tally {
	struct table contexts; /* struct row_context */
	struct table sites;
	struct table entries;
	struct table stacks;
	struct branch_stats branch_stats;
	u32 *context_ids, *site_ids; /* after the pass: the report's numbers for those above */

	const struct report_options *options;
	const struct report *report;
	struct resolver *resolver;
	u32 last_context, last_site;
	/* What made the last context. No task, if more than these two went into it. */
	const struct task *last_task;
	const struct event *last_event;
	struct strset strings; /* chains and tracepoints' text */
	struct arena arena;
	struct outbuf text;
	struct chain_builder builder;
	struct cache runs, sampled;
	struct branch_tally branches;
	u32 nr_waiting;
	struct plain_sample waiting[CACHE_BATCH];
	char apart[64]; /* from the next thread's */
};

void tally_init(struct tally *tally, const struct report *report, struct resolver *resolver);
void tally_deinit(struct tally *tally);

void tally_sample(struct tally *tally, const struct visit *visit);
/* Counts the first of the @steps, as long as only their addresses and periods are new. */
size_t tally_samples_alike(struct tally *tally, const struct visit *last, const struct step *steps,
			   size_t count);
/* Counts the samples that wait for a batch to fill. */
void tally_flush(struct tally *tally);

/* Forgets an address that no key needs, so that a function's samples or branches share a site. */
u32 tally_row_site(struct tally *tally, const struct location *location, enum site_role role);

static inline struct entry *tally_entry(const struct tally *tally, u32 index)
{
	return (struct entry *)tally->entries.entries + index;
}

/* Orders what happened by its sample, and then by its @position in that. */
static inline u64 place_in_recording(u64 sequence, size_t position)
{
	const unsigned int position_bits = 16;

	return sequence << position_bits | min(position, BIT(position_bits) - 1);
}

static inline void row_counts_add(struct row_counts *counts, u64 samples, u64 period, char level)
{
	counts->samples += samples;
	counts->period += period;
	counts->children += period;
	counts->kernel += level == 'k' ? period : 0;
	counts->user += level == '.' ? period : 0;
}

static inline char cpumode_level(u8 cpumode)
{
	if (cpumode == PERF_RECORD_MISC_KERNEL)
		return 'k';
	return cpumode == PERF_RECORD_MISC_USER ? '.' : 'H';
}

static inline char sample_level(const struct sample *sample)
{
	return cpumode_level(sample->cpumode);
}

#endif
