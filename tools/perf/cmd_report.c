// SPDX-License-Identifier: GPL-2.0
/* perf report: rank a recording's samples or branches. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "report_profile.h"
#include "report_settings.h"
#include "views/block_cycles.h"
#include "views/report_text.h"

static void warn_if_no_rows(const struct report *report)
{
	vec_for_each(histogram, &report->histograms) {
		if (histogram->shown.count)
			return;
	}
	warning(&stderr_warnings, "%s: no row passes the filters and --percent-limit",
		report->recording->name);
}

struct timed_pass {
	struct report *report;
	struct study *study;
};

static int visit_timed(void *context, const struct visit *visit)
{
	struct timed_pass *pass = context;

	if (stack_is_timed(&visit->sample))
		study_visit(pass->study, visit);
	return report_visit(pass->report, visit);
}

/* @study, for the cycles of blocks, may be NULL. */
static int count(struct report *report, struct study *study, struct input *input,
		 struct error *error)
{
	struct pipeline pipeline = { .visit = report_visit,
				     .visit_alike = report_visit_alike,
				     .context = report };
	struct timed_pass pass = { report, study };
	int ret;

	if (study)
		pipeline = (struct pipeline){ .visit = visit_timed, .context = &pass };
	pipeline.skips_stacks = !study && !report_reads_stacks(report->options);
	ret = input_run(input, &pipeline, error);
	if (ret)
		return ret;
	report_finish(report);
	if (report->samples) {
		warn_if_no_rows(report);
		return 0;
	}
	if (!timeline_totals(input->timeline)->samples)
		return error_set(error, ENODATA, "%s has no samples", input->recording->name);
	return error_set(error, ENODATA, "no %s of %s is left to report on",
			 report->options->branches ? "branch" : "sample", input->recording->name);
}

static int measure_blocks(struct report_settings *settings, const struct report *report,
			  struct study *study, const struct input *input, struct error *error)
{
	struct report_style *style = &settings->style;
	int ret = input_finish_study(input, study, &settings->input, error);

	if (ret)
		return ret;
	if (!study->functions.figures.timed && style->total_cycles)
		return error_set(
			error, ENODATA,
			"the branches in %s have no cycle counts, which only Intel's LBR and Arm's BRBE give; 'perf annotate' shows how often blocks ran",
			input->recording->name);
	style->cycles = block_cycles_create(report, study);
	if (study->functions.figures.timed && !style->total_cycles)
		block_cycles_measure_ipc(style->cycles);
	return 0;
}

static int print_report(struct report_settings *settings, struct input *input, struct outbuf *out,
			struct error *error)
{
	struct study *study = NULL;
	struct report *report;
	int ret = report_settings_fit(settings, input->recording, error);

	ret = ret ?: report_settings_elide(settings, out, error);
	if (ret)
		return ret;

	input->threads = min(input->threads, report_max_threads(&settings->report));
	report = report_create(&settings->report, input->recording, input->filter, input->resolvers,
			       input->threads, &stderr_warnings);
	if (settings->style.total_cycles ||
	    (settings->report.branches && settings->report.columns.present & COLUMN_BIT(IPC))) {
		study = xnew(struct study);
		input_begin_study(input, study);
	}
	ret = count(report, study, input, error);
	if (!ret && study)
		ret = measure_blocks(settings, report, study, input, error);
	if (!ret)
		report_settings_drop_unknown_keys(settings, report);
	if (!ret)
		ret = report_text_print(out, report, &settings->style,
					timeline_totals(input->timeline)->lost_samples, error);
	block_cycles_destroy(settings->style.cycles);
	if (study)
		study_deinit(study);
	free(study);
	report_destroy(report);
	return ret;
}

/* Leaves the opening lines in @out where a report follows, so that it can still hand over. */
static int print_chosen_view(struct report_settings *settings, struct input *input,
			     struct outbuf *out, struct error *error)
{
	const struct inspect_options *inspect = &settings->inspect;
	int ret;

	inspect_print_opening(out, inspect, input->recording);
	if (!settings->style.quiet && !inspect->header && !inspect->header_only && !settings->stats)
		outbuf_puts(
			out,
			"# To display the perf.data header info, please use --header/--header-only options.\n#\n");
	if (settings->branch_history && !settings->style.quiet && isatty(STDOUT_FILENO))
		outbuf_puts(
			out,
			"# For the hottest paths alone, one branch a line, use --branch-paths.\n#\n");
	if (!inspect->header_only && !inspect->dump && !settings->stats)
		return print_report(settings, input, out, error);
	ret = output_emit(NULL, out, error);
	if (ret || inspect->header_only)
		return ret;
	if (!inspect->dump)
		return inspect_stats(input, error);
	return report_settings_fit(settings, input->recording, error) ?:
		       inspect_dump(input, settings->report.branches, error);
}

static int run(int argc, char **argv, struct error *error)
{
	struct report_settings settings;
	struct outbuf out = {};
	struct input input;
	int ret = report_settings_parse(&settings, argc, argv, error);

	if (!ret && settings.html)
		return report_page(argc, argv, error);
	if (!ret && (settings.branch_paths || settings.hard_branches))
		return report_ranking(argc, argv, error);
	settings.input.ignore_aux_trace |= settings.inspect.header_only || settings.stats;
	ret = ret ?: input_open(&input, &settings.input, error);
	if (ret)
		return ret;
	output_use_pager();
	settings.style.outlet = &standard_outlet;
	ret = print_chosen_view(&settings, &input, &out, error);
	outbuf_deinit(&out);
	return input_finish(&input, ret, error);
}

const struct command report_command = {
	.name = "report",
	.summary = "Rank a recording's functions or branches, with call trees or branch histories",
	.usage = "[OPTIONS] [SYMBOL]",
	.options = report_option_specs,
	.run = run,
};
