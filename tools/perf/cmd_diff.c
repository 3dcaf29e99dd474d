// SPDX-License-Identifier: GPL-2.0
/* perf diff: compare recordings. */
#include "base/pool.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/config.h"
#include "cli/output.h"
#include "report_settings.h"
#include "views/diff.h"

struct diff_settings {
	struct report_settings base;
	struct diff_options view;
	bool branches, chose_columns;
	VEC(const char *) paths;
};

#define OPTION_SETTINGS struct diff_settings

static bool parse_weights(s64 weights[2], const char *text)
{
	char *end;

	weights[0] = strtoll(text, &end, 10);
	weights[1] = *end == ',' ? strtoll(end + 1, &end, 10) : 0;
	return weights[0] && weights[1] && !*end;
}

static int parse_method(void *context, const char *value, bool negated, struct error *error)
{
	static const char *const names[] = { [DIFF_DELTA_ABS] = "delta-abs",
					     [DIFF_DELTA] = "delta",
					     [DIFF_RATIO] = "ratio",
					     [DIFF_CYCLES] = "cycles" };
	struct diff_settings *settings = context;

	value = value ?: "delta";
	settings->chose_columns = true;
	settings->view.method = DIFF_WEIGHTED;
	if (starts_with(value, "wdiff:") &&
	    parse_weights(settings->view.weights, value + strlen("wdiff:")))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		settings->view.method = i;
		if (names[i] && !strcmp(value, names[i]))
			return 0;
	}
	return error_set(
		error, EUSAGE,
		"-c is delta, delta-abs, ratio, cycles, or wdiff:W1,W2 with two whole numbers other than 0; not '%s'",
		value);
}

static int parse_order(void *context, const char *value, bool negated, struct error *error)
{
	struct diff_settings *settings = context;
	char *end;
	unsigned long order = strtoul(value ?: "0", &end, 10);

	if (*end || end == value)
		return error_set(error, EUSAGE, "-o takes the number of a recording, not '%s'",
				 value);
	settings->view.order = min(order, UINT32_MAX);
	settings->chose_columns = true;
	return 0;
}

static const struct option_spec diff_options[] = {
	OPTION_FLAG(0, "branches", branches,
		    "compare conditionals, taken branches and the size of hot code"),
	OPTION_CALL('c', "compute", parse_method, "METHOD",
		    "delta-abs (the default), delta, ratio, wdiff:W1,W2 or cycles"),
	OPTION_FLAG('b', "baseline-only", view.baseline_only,
		    "only rows that the baseline and another recording have"),
	OPTION_FLAG('p', "period", view.periods, "add columns of summed periods"),
	OPTION_FLAG('F', "formula", view.formula, "add the formula of each figure"),
	OPTION_CALL('o', "order", parse_order, "N",
		    "sort by this recording's column; 0 is the baseline (default: 1)"),
	OPTION_STRING(
		's', "sort", base.columns.sort, "KEY,...",
		"what a row is: pid, comm, dso, symbol, srcline, cpu and more (default: dso,symbol)"),
	OPTION_STRING('t', "field-separator", base.style.separator, "TEXT",
		      "put this between columns"),
	OPTION_FLAG('q', "quiet", base.style.quiet, "print the rows alone"),
	OPTION_CALL_OPTIONAL(0, "stdio-color", report_parse_colour, "WHEN",
			     "colour percentages: always, never or auto"),
	OPTION_FLAG('f', "force", base.input.force, "read files that another user owns"),
	OPTION_STRING('d', "dsos", base.input.filter.dsos, "NAME,...", "only these binaries"),
	OPTION_STRING('S', "symbols", base.input.filter.symbols, "NAME,...",
		      "only these functions"),
	OPTION_STRING('C', "comms", base.input.filter.comms, "NAME,...",
		      "only samples of these commands"),
	OPTION_STRING(0, "pid", base.input.filter.pids, "PID,...",
		      "only samples of these processes"),
	OPTION_STRING(0, "tid", base.input.filter.tids, "TID,...", "only samples of these threads"),
	OPTION_STRING(0, "cpu", base.input.filter.cpus, "LIST", "only samples of these CPUs"),
	OPTION_STRING(0, "time", base.input.filter.time, "SPAN[:SPAN...]",
		      "only samples of this time, in all recordings or in each"),
	OPTION_CALL(0, "percentage", report_parse_percentage, "BASE",
		    "absolute (the default), or relative to what passes the filters"),
	OPTION_GROUP(input_symbol_options, base.input),
	OPTION_GROUP(input_itrace_options, base.input),
	OPTION_END,
};

static int apply_config(struct diff_settings *settings, struct error *error)
{
	int err = config_apply("diff.compute", parse_method, settings, error)	   ?:
			  config_apply("diff.order", parse_order, settings, error) ?:
			  config_apply("hist.percentage", report_parse_percentage, settings, error);

	settings->chose_columns = false;
	return err;
}

static int parse_words(struct diff_settings *settings, int argc, char **argv, struct error *error)
{
	for (int at = 0; at < argc;) {
		int next = options_parse(diff_options, settings, argc - at, argv + at, error);

		if (next < 0)
			return next;
		at += next;
		if (at < argc)
			vec_push(&settings->paths, argv[at]);
	}
	if (settings->paths.count < 2) {
		const char *later = settings->paths.count ? settings->paths.items[0] : "perf.data";

		settings->paths.count = 0;
		vec_push(&settings->paths, "perf.data.old");
		vec_push(&settings->paths, later);
	}
	return 0;
}

static int check_settings(const struct diff_settings *settings, struct error *error)
{
	const struct diff_options *view = &settings->view;
	const struct report_settings *base = &settings->base;

	if (view->order >= settings->paths.count)
		return error_set(error, EUSAGE,
				 "-o counts the recordings from 0, and there are %zu",
				 settings->paths.count);
	if (view->formula && view->method == DIFF_CYCLES)
		return error_set(error, EUSAGE, "-c cycles has no formula; leave out -F");
	if (settings->branches &&
	    (settings->chose_columns || view->baseline_only || view->periods || view->formula ||
	     base->columns.sort || base->style.separator || base->style.quiet))
		return error_set(
			error, EUSAGE,
			"--branches has columns of its own; it takes only the options for filters, symbols and colour");
	return report_settings_check_keys(base, error);
}

static int choose_columns(struct report_settings *base, struct error *error)
{
	struct outbuf unused = {};
	int err;

	base->columns.default_sort = "dso,symbol";
	if (columns_parse(&base->report.columns, &base->columns, error))
		return -EUSAGE;
	base->report.grouping = GROUP_NONE;
	base->report.tree.style = TREE_NONE;
	base->report.time_quantum = NSEC_PER_SEC / 10;
	base->style.dso_filter = base->input.filter.dsos;
	base->style.colour = report_settings_has_colour(base);
	err = report_settings_elide(base, &unused, error);
	outbuf_deinit(&unused);
	return err;
}

/* One span serves every recording. Of several, each has its own, and those after them have none. */
static char *nth_span(const char *spans, size_t index)
{
	if (!spans || !strchr(spans, ':'))
		return spans ? xstrdup(spans) : NULL;
	for (; spans && index; index--)
		spans = strchr(spans, ':') ? strchr(spans, ':') + 1 : NULL;
	return spans ? xstrndup(spans, strcspn(spans, ":")) : NULL;
}

static int open_file(struct input *input, const struct diff_settings *settings, size_t index,
		     struct error *error)
{
	struct input_options options = settings->base.input;
	char *span = nth_span(options.filter.time, index);
	int err;

	options.path = settings->paths.items[index];
	options.filter.time = span;
	/* These choose branches there, whichever sample's stack holds them. */
	if (settings->branches)
		options.filter.dsos = options.filter.symbols = NULL;
	err = input_open(input, &options, error);
	free(span);
	return err;
}

static int visit_for_study(void *context, const struct visit *visit)
{
	struct diff_file *file = context;

	if (file->batches) {
		if (study_visit(file->study, visit))
			batches_visit(file->batches, visit);
		return 0;
	}
	if (stack_is_timed(&visit->sample))
		study_visit(file->study, visit);
	return report_visit(file->report, visit);
}

static bool has_rows(const struct report *report)
{
	vec_for_each(histogram, &report->histograms) {
		if (histogram->shown.count)
			return true;
	}
	return false;
}

static int check_counts(const struct diff_file *file, const struct input *input,
			struct error *error)
{
	const char *name = input->recording->name;

	if (!timeline_totals(input->timeline)->samples)
		return error_set(error, ENODATA, "%s has no samples", name);
	if (file->report && !has_rows(file->report))
		return error_set(error, ENODATA, "no sample of %s passes the filters", name);
	if (!file->study)
		return 0;
	if (file->batches && !file->study->profile.totals.stacks)
		return error_set(
			error, ENODATA,
			"%s has no stacks of every branch, or none that the filters pass; record with -b",
			name);
	if (file->report && !file->study->functions.figures.timed)
		return error_set(
			error, ENODATA,
			"%s has no cycle counts of branches; record with -b, on Intel's LBR or Arm's BRBE",
			name);
	return 0;
}

static int count_file(struct diff_file *file, struct input *input,
		      const struct diff_settings *settings, struct error *error)
{
	struct pipeline pipeline = { .visit = visit_for_study, .context = file };
	int err;

	file->recording = input->recording;
	if (settings->branches)
		file->batches = batches_create(input->threads);
	else
		file->report =
			report_create(&settings->base.report, input->recording, input->filter,
				      input->resolvers, input->threads, &stderr_warnings);
	if (settings->branches || settings->view.method == DIFF_CYCLES) {
		file->study = xnew(struct study);
		input_begin_study(input, file->study);
	} else {
		pipeline = (struct pipeline){ .visit = report_visit,
					      .visit_alike = report_visit_alike,
					      .context = file->report,
					      .skips_stacks = true };
	}
	err = input_run(input, &pipeline, error);
	if (!err && file->study)
		err = input_finish_study(input, file->study, &settings->base.input, error);
	if (err)
		return err;
	if (file->batches)
		batches_adopt(file->batches, &file->study->profile, input->timeline);
	else
		report_finish(file->report);
	return check_counts(file, input, error);
}

struct outcome {
	int status;
	struct error error;
};

struct counting {
	const struct diff_settings *settings;
	struct diff_file *files;
	struct input *inputs;
	struct outcome *outcomes;
};

static void count_one(void *context, unsigned int worker, size_t index)
{
	const struct counting *counting = context;
	struct outcome *outcome = &counting->outcomes[index];

	outcome->status = count_file(&counting->files[index], &counting->inputs[index],
				     counting->settings, &outcome->error);
}

/* By size, so that all end together. Returns how many files to read at once. */
static unsigned int share_threads(struct input *inputs, size_t count)
{
	const struct input *largest = inputs;
	u64 total = 0, threads;

	for (const struct input *input = inputs; input < inputs + count; input++) {
		if (input->recording->is_consumed)
			return 1;
		if (input->recording->total_bytes > largest->recording->total_bytes)
			largest = input;
		total += input->recording->total_bytes;
	}
	threads = largest->threads;
	for (struct input *input = inputs; total && input < inputs + count; input++) {
		u64 share = (threads * input->recording->total_bytes + total / 2) / total;

		input->threads = min(max(share, 1), input->threads);
		input->shows_progress = input == largest;
	}
	return total ? threads : 1;
}

/* Threads on different files neither wait for one reader nor find out the same things twice. */
static int count_files(struct diff_file *files, struct input *inputs,
		       const struct diff_settings *settings, struct error *error)
{
	const size_t count = settings->paths.count;
	struct counting counting = { settings, files, inputs,
				     xcalloc(count, sizeof(*counting.outcomes)) };
	int err = 0;

	pool_for(share_threads(inputs, count), count, 1, count_one, &counting);
	for (size_t i = 0; !err && i < count; i++) {
		err = counting.outcomes[i].status;
		*error = counting.outcomes[i].error;
	}
	free(counting.outcomes);
	return err;
}

static int close_file(struct diff_file *file, struct input *input, int status, struct error *error)
{
	if (file->study)
		study_deinit(file->study);
	free(file->study);
	batches_destroy(file->batches);
	report_destroy(file->report);
	return input->recording ? input_finish(input, status, error) : status;
}

static int compare_files(const struct diff_settings *settings, struct error *error)
{
	const struct report_settings *base = &settings->base;
	const size_t count = settings->paths.count;
	struct diff_file *files = xcalloc(count, sizeof(*files));
	struct input *inputs = xcalloc(count, sizeof(*inputs));
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = open_file(&inputs[i], settings, i, error);
	err = err ?: count_files(files, inputs, settings, error);
	if (!err) {
		output_use_pager();
		err = settings->branches ?
			      diff_print_branches(files, count, &base->input.filter, &base->style,
						  error) :
			      diff_print_table(files, count, &settings->view, &base->style, error);
	}
	for (size_t i = 0; i < count; i++)
		err = close_file(&files[i], &inputs[i], err, error);
	free(inputs);
	free(files);
	return err;
}

static int run(int argc, char **argv, struct error *error)
{
	struct diff_settings settings = { .base.style.outlet = &standard_outlet, .view.order = 1 };
	int err = apply_config(&settings, error) ?: parse_words(&settings, argc, argv, error);

	/* No other perf has --branches to hand over to. */
	settings.base.input.ignore_aux_trace |= settings.branches;
	err = err ?: check_settings(&settings, error);
	err = err ?: choose_columns(&settings.base, error);
	err = err ?: compare_files(&settings, error);
	vec_free(&settings.paths);
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare recordings: their functions, their blocks' cycles or their branches",
	.usage = "[OPTIONS] [BASELINE] [RECORDING...]",
	.options = diff_options,
	.run = run,
};
