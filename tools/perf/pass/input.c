// SPDX-License-Identifier: GPL-2.0
#include "pass/input.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/pool.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/piped_input.h"
#include "profile/witness.h"

#define DEFAULT_PATH "perf.data"
/* Starting a thread costs more than reading this much. */
#define BYTES_PER_THREAD (32 * KIB)

#define OPTION_SETTINGS struct input_options

static int parse_itrace(void *settings, const char *value, bool negated, struct error *error)
{
	struct input_options *options = settings;

	options->ignore_aux_trace = true;
	return negated ? 0 : hand_over(error, "the option --itrace");
}

static int add_binary(void *settings, const char *value, bool negated, struct error *error)
{
	const char **binaries = ((struct input_options *)settings)->symbols.binaries;
	size_t count = 0;

	while (!negated && count < GIVEN_BINARIES_MAX && binaries[count])
		count++;
	if (count == GIVEN_BINARIES_MAX)
		return error_set(error, EUSAGE, "over the limit of %d files; use --symfs",
				 GIVEN_BINARIES_MAX);
	binaries[count] = value;
	if (count + 1 < GIVEN_BINARIES_MAX)
		binaries[count + 1] = NULL;
	return 0;
}

const struct option_spec input_file_options[] = {
	OPTION_STRING('i', "input", path, "FILE",
		      "the recording, or - for standard input (default: perf.data)"),
	OPTION_FLAG('f', "force", force, "read a file that another user owns"),
	OPTION_END,
};

const struct option_spec input_symbol_options[] = {
	OPTION_STRING(0, "symfs", symbols.symfs, "DIR", "look for binaries under this directory"),
	OPTION_STRING('k', "vmlinux", symbols.vmlinux, "FILE", "the kernel's image"),
	OPTION_FLAG(0, "ignore-vmlinux", symbols.ignore_vmlinux,
		    "use no kernel image, even if one is found"),
	OPTION_STRING(0, "kallsyms", symbols.kallsyms, "FILE", "the kernel's symbols"),
	OPTION_FLAG(0, "no-demangle", symbols.no_demangle,
		    "print C++ and Rust names as they are in the binary"),
	OPTION_FLAG(0, "demangle-kernel", symbols.demangle_kernel,
		    "demangle the kernel's names too"),
	OPTION_FLAG(0, "full-source-path", symbols.full_source_path,
		    "print source files with their directories"),
	OPTION_STRING(0, "prefix", symbols.source_prefix, "DIR",
		      "the sources have moved: put this before their paths"),
	OPTION_UINT(0, "prefix-strip", symbols.source_strip, "N",
		    "with --prefix, first take N directories off those paths"),
	OPTION_FLAG(0, "no-inline", no_inline, "do not show inlined functions as frames"),
	OPTION_END,
};

const struct option_spec input_binary_options[] = {
	OPTION_CALL(0, "binary", add_binary, "FILE",
		    "a recorded binary or its debug file, wherever it is now; may be repeated"),
	OPTION_END,
};

const struct option_spec input_itrace_options[] = {
	OPTION_CALL_ATTACHED(0, "itrace", parse_itrace, "OPTIONS",
			     "handed over; --no-itrace leaves AUX trace data out"),
	OPTION_END,
};

/* Recordings and binaries are mapped, so one that shrinks makes a read fault. */
static void report_shrunk_file(int signal_number)
{
	static const char text[] =
		"perf: the recording, or a binary that it names, shrank or became unreadable while it was being read; run again once nothing writes to it\n";

	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(EXIT_FAILURE);
}

int input_choose_threads(unsigned int *threads, u64 useful, struct error *error)
{
	const char *setting = getenv("BRPERF_THREADS");
	unsigned long count;
	char *end;

	if (!setting || !*setting) {
		*threads = min(pool_usable_cpus(), useful);
		return 0;
	}
	count = strtoul(setting, &end, 10);
	if (*end || count < 1 || count > POOL_MAX_THREADS)
		return error_set(error, EINVAL,
				 "BRPERF_THREADS is '%s'; set it to a number from 1 to %d", setting,
				 POOL_MAX_THREADS);
	*threads = count;
	return 0;
}

static u64 useful_threads(const struct recording *recording)
{
	u64 bytes = recording->total_bytes;

	return bytes ? bytes / BYTES_PER_THREAD + 1 : POOL_MAX_THREADS;
}

static int check_recording(const struct recording *recording, const struct input_options *options,
			   struct error *error)
{
	uid_t owner = recording->status.st_uid;

	if (!options->force && !recording->is_consumed && owner && owner != geteuid())
		return error_set(
			error, EPERM,
			"%s is owned by neither you nor root; use -f to read it all the same",
			recording->name);
	if (!recording->has_aux_trace || options->ignore_aux_trace)
		return 0;
	return hand_over(error,
			 "a decoder for the AUX trace data in %s (--no-itrace reads the rest)",
			 recording->name);
}

static int open_recording(struct input *input, const struct input_options *options,
			  struct error *error)
{
	const char *path = options->path ?: piped_input_or(DEFAULT_PATH);
	int err = recording_open(&input->recording, path, &stderr_warnings, error);

	if (err == -ENOENT && !options->path)
		return error_set(error, ENOENT,
				 "there is no " DEFAULT_PATH
				 " here; run 'perf record' first, or name a recording with -i");
	return err ?: check_recording(input->recording, options, error);
}

/* A command may make several sets of symbols, and a pipe can be read only once. */
static int read_piped_kallsyms(struct symbols_options *options, struct error *error)
{
	static struct outbuf text;
	struct stat status;

	if (!options->kallsyms || stat(options->kallsyms, &status) || !S_ISFIFO(status.st_mode))
		return 0;
	options->kallsyms_text = &text;
	return text.data ? 0 : read_fifo(options->kallsyms, &text, error);
}

int input_create_symbols(const struct input_options *options, const struct recording *recording,
			 struct symbols **symbols, struct error *error)
{
	struct symbols_options wanted = options->symbols;
	int err = read_piped_kallsyms(&wanted, error);

	if (err)
		return err;
	if (wanted.source_strip && !wanted.source_prefix)
		return error_set(error, EUSAGE, "--prefix-strip needs --prefix");
	wanted.warnings = stderr_warnings;
	wanted.download_progress = progress_download;
	wanted.build_id_dir = wanted.build_id_dir ?: getenv("PERF_BUILDID_DIR");
	if (recording) {
		wanted.kernel_release =
			recording_feature_string(recording, FEATURE_OSRELEASE) ?: "unknown";
		wanted.arch = recording->arch;
		wanted.host =
			recording_feature_string(recording, FEATURE_HOSTNAME) ?: "another host";
		wanted.recorded_at = recording->is_consumed ? 0 : recording->status.st_mtime;
		wanted.witness = witness_create(recording);
	}
	return symbols_create(&wanted, symbols, error);
}

int input_open(struct input *input, const struct input_options *options, struct error *error)
{
	int err;

	*input = (struct input){};
	signal(SIGBUS, report_shrunk_file);
	err = open_recording(input, options, error);
	/* Whatever feeds a pipe may be using the terminal. */
	if (!err && !input->recording->is_consumed)
		progress_start_ticking();
	err = err ?: input_choose_threads(&input->threads, useful_threads(input->recording), error);
	err = err ?: filter_create(&input->filter, &options->filter, input->recording, error);
	err = err ?: input_create_symbols(options, input->recording, &input->symbols, error);
	if (err)
		return input_finish(input, err, error);
	input->timeline = timeline_create(input->recording);
	input->resolvers = xcalloc_aligned(input->threads, sizeof(*input->resolvers));
	input->coverage = xcalloc_aligned(input->threads, sizeof(*input->coverage));
	input->shows_progress = input->explains_gaps = true;
	while (input->nr_resolvers < input->threads)
		resolver_init(&input->resolvers[input->nr_resolvers++], input->symbols);
	return 0;
}

void input_warn_of_gap(void *unused, const char *text, bool told)
{
	if (!told)
		warning(&stderr_warnings, "%s", text);
}

void input_close(struct input *input)
{
	/* Only now, since a report looks lines up after the pass. */
	if (input->explains_gaps) {
		coverage_explain(input->coverage, input->nr_resolvers, input->symbols,
				 input_warn_of_gap, NULL);
		chain_ends_explain(input->resolvers, input->nr_resolvers, &stderr_warnings);
		symbols_warn_of_unused(input->symbols);
	}
	while (input->nr_resolvers) {
		resolver_deinit(&input->resolvers[--input->nr_resolvers]);
		vec_free(&input->coverage[input->nr_resolvers].probes);
	}
	free(input->coverage);
	free(input->resolvers);
	if (input->symbols)
		symbols_destroy(input->symbols);
	filter_destroy(input->filter);
	timeline_destroy(input->timeline);
	recording_close(input->recording);
	*input = (struct input){};
}

int input_finish(struct input *input, int status, struct error *error)
{
	if (status == -EHANDOVER && input->recording->is_consumed) {
		const struct error missing = *error;

		status = error_set(
			error, ENOSYS,
			"brperf lacks %s, and a pipe cannot be handed to another perf once it is read; save it to a file first",
			missing.message);
	}
	input->explains_gaps &= status >= 0;
	input_close(input);
	return status;
}

void input_begin_study(const struct input *input, struct study *study)
{
	study_init(study, input->filter, input->resolvers, input->threads);
}

int input_finish_study(const struct input *input, struct study *study,
		       const struct input_options *options, struct error *error)
{
	struct symbols *symbols;
	int err = input_create_symbols(options, input->recording, &symbols, error);

	if (!err)
		study_finish(study, symbols, input->recording, input->timeline);
	return err;
}

static void warn_of_losses(const char *name, const struct timeline_totals *totals)
{
	u64 lost = timeline_lost(totals);

	if (lost)
		warning(&stderr_warnings,
			"%s: the recorder lost %" PRIu64 " records and kept %" PRIu64
			" samples; record with a larger -m or a lower rate",
			name, lost, totals->samples);
	if (totals->unknown_ids)
		warning(&stderr_warnings,
			"%s: %" PRIu64
			" samples belong to no event of the recording, and were left out",
			name, totals->unknown_ids);
	if (totals->out_of_order)
		warning(&stderr_warnings,
			"%s: %" PRIu64 " records were written too late to be put in time order",
			name, totals->out_of_order);
}

static void survey(void *context, const struct visit *visit, u64 weight)
{
	struct input *input = context;

	if (!input_selects(input, visit))
		return;
	coverage_add(&input->coverage[visit->worker], visit, weight);
	chain_ends_add(&input->resolvers[visit->worker].chain_ends, visit, weight);
}

int input_run(struct input *input, struct pipeline *pipeline, struct error *error)
{
	int err;

	pipeline->recording = input->recording;
	pipeline->timeline = input->timeline;
	pipeline->threads = input->threads;
	pipeline->progress = input->shows_progress ? progress_update : NULL;
	pipeline->survey = survey;
	pipeline->survey_context = input;
	err = pipeline_run(pipeline, error);
	if (input->shows_progress) {
		progress_clear();
		progress_start_ticking();
	}
	if (!err)
		warn_of_losses(input->recording->name, timeline_totals(input->timeline));
	return err;
}
