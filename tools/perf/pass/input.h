/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that read a recording share: options, opening it, and the pass over it. */
#ifndef BRPERF_PASS_INPUT_H
#define BRPERF_PASS_INPUT_H

#include "cli/options.h"
#include "profile/coverage.h"
#include "profile/filter.h"
#include "profile/study.h"

/* All zero is the default. A command names the filters itself, since their letters differ. */
struct input_options {
	const char *path; /* default: standard input if it is a pipe, else perf.data */
	bool force;
	bool ignore_aux_trace; /* without it, a recording with AUX trace data is handed over */
	bool no_inline;
	struct symbols_options symbols;
	struct filter_options filter;
};

/* For OPTION_GROUP() on a struct input_options. */
extern const struct option_spec input_file_options[]; /* -i, -f */
extern const struct option_spec input_symbol_options[]; /* --symfs, -k, --demangle and so on */
extern const struct option_spec input_binary_options[]; /* --binary, where that is no target */
extern const struct option_spec input_itrace_options[]; /* --no-itrace; --itrace is handed over */

struct input {
	struct recording *recording;
	struct timeline *timeline;
	struct symbols *symbols;
	struct filter *filter;
	unsigned int threads; /* BRPERF_THREADS; may be lowered before input_run() */
	struct resolver *resolvers; /* one for each thread */
	struct coverage *coverage; /* likewise */
	unsigned int nr_resolvers;
	bool shows_progress; /* of several that are read at once, only one may */
	bool explains_gaps; /* whether input_close() says why names or lines were missing */
};

/* BRPERF_THREADS, or else the usable CPUs up to @useful. */
int input_choose_threads(unsigned int *threads, u64 useful, struct error *error);

/* On failure there is nothing to close. */
int input_open(struct input *input, const struct input_options *options, struct error *error);
void input_close(struct input *input);
/* Closes @input and returns @status, but makes an error of handing over a pipe that was read. */
int input_finish(struct input *input, int status, struct error *error);

/* What input_open() leaves in @symbols. Without a @recording, they are for this machine. */
int input_create_symbols(const struct input_options *options, const struct recording *recording,
			 struct symbols **symbols, struct error *error);

/* For coverage_explain_profile(). */
void input_warn_of_gap(void *unused, const char *text, bool told);

/* Whether a sample passes every filter. */
static inline bool input_selects(const struct input *input, const struct visit *visit)
{
	return filter_passes_sample(input->filter, &input->resolvers[visit->worker], visit);
}

/* Before and after the pass. @input has its final number of threads, and outlives the study. */
void input_begin_study(const struct input *input, struct study *study);
int input_finish_study(const struct input *input, struct study *study,
		       const struct input_options *options, struct error *error);

/*
 * Makes the one pass. The caller sets @pipeline's records, visit, emit and context.
 * Shows progress, and afterwards warns of what the recording lost.
 */
int input_run(struct input *input, struct pipeline *pipeline, struct error *error);

#endif
