/* SPDX-License-Identifier: GPL-2.0 */
/* The text of -D: each record's bytes, then what they mean. */
#ifndef BRPERF_VIEWS_DUMP_H
#define BRPERF_VIEWS_DUMP_H

#include "profile/pipeline.h"
#include "profile/resolver.h"

/* perf marks the records that a command has no use for as "unhandled". */
enum dump_command {
	DUMP_FOR_REPORT,
	DUMP_FOR_SCRIPT
};

/* For one thread, which sees every record. Start with the first three members set. */
struct dump {
	const struct recording *recording;
	struct resolver *resolver;
	enum dump_command command;
	struct record previous;
	u64 sample_bits; /* decide whether a record's line has a CPU and a time */
	bool has_attr;
};

/* Whether @record is @previous again, delivered for another of the counters that it reads. */
bool record_is_repeated(struct record *previous, const struct record *record);

/* The line that comes first where records cannot be put in order. */
void dump_print_notice(struct outbuf *out, const struct recording *recording);

void dump_print_record(struct dump *dump, const struct visit *visit);
/* The lines that say which thread and binary a sample belongs to. */
void dump_print_owner(const struct dump *dump, const struct visit *visit);

/* dump_print_record() calls these for what follows a record's name. */
void dump_print_sample(struct outbuf *out, const struct recording *recording,
		       const struct record *record, const struct sample *sample);
void dump_print_tool_record(struct outbuf *out, const struct recording *recording,
			    const struct record *record);

#endif
