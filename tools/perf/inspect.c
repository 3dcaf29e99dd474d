// SPDX-License-Identifier: GPL-2.0
#include "inspect.h"

#include "cli/output.h"
#include "views/dump.h"
#include "views/header.h"
#include "views/record_counts.h"

#define OPTION_SETTINGS struct inspect_options
const struct option_spec inspect_option_specs[] = {
	OPTION_FLAG(0, "header", header, "first show how and where the recording was made"),
	OPTION_FLAG(0, "header-only", header_only, "show nothing but that"),
	OPTION_FLAG('I', "show-info", full_info,
		    "add CPU, cache and memory topology to the header"),
	OPTION_FLAG('D', "dump-raw-trace", dump, "show every record's bytes and fields"),
	OPTION_END,
};

void inspect_print_opening(struct outbuf *out, const struct inspect_options *options,
			   const struct recording *recording)
{
	if (options->dump)
		dump_print_notice(out, recording);
	if (options->header || options->header_only)
		header_print(out, recording, options->full_info);
	else if (options->full_info)
		warning(&stderr_warnings, "-I adds to the header, so give --header with it");
}

struct census {
	struct input *input;
	struct record_counts counts;
	struct record previous;
	struct dump dump;
	bool by_branch;
};

static void count_record(struct census *census, const struct record *record)
{
	if (!record_is_repeated(&census->previous, record))
		census->counts.by_type[min(record->header->type, RECORD_TYPES_COUNTED)]++;
}

static int visit_for_stats(void *context, const struct visit *visit)
{
	struct census *census = context;
	struct event_counts *events = census->counts.by_event;
	const struct record *record = visit->record;

	count_record(census, record);
	if (record->header->type == PERF_RECORD_SAMPLE)
		events[visit->sample.event->index].samples++;
	if (record->header->type != PERF_RECORD_LOST_SAMPLES)
		return 0;
	if (record->header->misc & MISC_LOST_SAMPLES_BPF)
		events[record->event->index].dropped += record->lost_samples->lost;
	else
		events[record->event->index].lost += record->lost_samples->lost;
	return 0;
}

static int visit_for_dump(void *context, const struct visit *visit)
{
	struct census *census = context;
	const struct filter *filter = census->input->filter;
	const struct sample *sample = &visit->sample;

	count_record(census, visit->record);
	dump_print_record(&census->dump, visit);
	if (visit->record->header->type != PERF_RECORD_SAMPLE ||
	    !filter_passes_time(filter, sample->time))
		return 0;
	dump_print_owner(&census->dump, visit);
	if (filter_passes_cpu(filter, sample->cpu))
		census->counts.by_event[sample->event->index].samples +=
			census->by_branch ? sample->nr_branches : 1;
	return 0;
}

static int take_census(struct census *census, struct pipeline *pipeline, struct error *error)
{
	struct input *input = census->input;
	struct outbuf out = {};
	int err, written;

	census->counts.by_event =
		xcalloc(input->recording->events.count, sizeof(struct event_counts));
	pipeline->records.sideband = true;
	pipeline->records.tool_records = true;
	pipeline->emit = output_emit;
	pipeline->context = census;
	input->threads = 1;
	err = input_run(input, pipeline, error);

	/* What was read before a fault is worth knowing too. */
	census->counts.by_type[PERF_RECORD_SAMPLE] += timeline_totals(input->timeline)->unknown_ids;
	record_counts_print(&out, input->recording, &census->counts);
	free(census->counts.by_event);
	written = output_last(&out, error);
	return written ?: err;
}

int inspect_stats(struct input *input, struct error *error)
{
	struct census census = { .input = input };
	struct pipeline pipeline = { .records.unordered = true, .visit = visit_for_stats };

	return take_census(&census, &pipeline, error);
}

int inspect_dump(struct input *input, bool by_branch, struct error *error)
{
	struct census census = {
		.input = input,
		.dump = { .recording = input->recording,
			  .resolver = input->resolvers,
			  .command = DUMP_FOR_REPORT },
		.by_branch = by_branch,
	};
	struct pipeline pipeline = { .visit = visit_for_dump };

	return take_census(&census, &pipeline, error);
}
