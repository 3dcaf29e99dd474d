// SPDX-License-Identifier: GPL-2.0
#include "profile/report.h"

#include "base/pool.h"
#include "profile/rows.h"
#include "tracing/trace_formats.h"

/* More would wait for the reader, while each added its own caches to the memory that is used. */
#define MAX_BRANCH_THREADS 8

unsigned int report_max_threads(const struct report_options *options)
{
	if (options->chain.stitch_depth)
		return 1;
	return options->branches ? MAX_BRANCH_THREADS : POOL_MAX_THREADS;
}

static bool has_groups(const struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		if ((*event)->nr_members > 1)
			return true;
	}
	return false;
}

static void seat_events(struct report *report)
{
	const struct recording *recording = report->recording;
	enum grouping grouping = report->options->grouping;
	bool forced = grouping == GROUP_ALL && !has_groups(recording);

	report->seats = xcalloc(recording->events.count, sizeof(*report->seats));
	for (size_t i = 0; i < recording->events.count; i++) {
		const struct event *event = recording->events.items[i];
		size_t leader = forced ? 0 : grouping == GROUP_NONE ? i : event->leader->index;
		struct seat *seat = &report->seats[i];
		struct histogram *histogram;

		if (leader < i) {
			seat->histogram = report->seats[leader].histogram;
		} else {
			seat->histogram = report->histograms.count;
			vec_add(&report->histograms)->forced = forced;
		}
		histogram = &report->histograms.items[seat->histogram];
		seat->member = histogram->members.count;
		vec_add(&histogram->members)->event = event;
	}
}

struct report *report_create(const struct report_options *options,
			     const struct recording *recording, const struct filter *filter,
			     struct resolver *resolvers, unsigned int threads,
			     const struct warnings *warnings)
{
	struct report *report = xnew(struct report);

	report->options = options;
	report->recording = recording;
	report->symbols = resolvers->symbols;
	report->filter = filter;
	if (options->columns.present & COLUMN_BIT(TRACE))
		report->tracepoints = tracepoints_create(recording, warnings);
	report->threads = threads;
	report->arenas = xcalloc(threads, sizeof(*report->arenas));
	report->tallies = xcalloc(threads, sizeof(*report->tallies));
	for (unsigned int i = 0; i < threads; i++)
		tally_init(&report->tallies[i], report, &resolvers[i]);
	return report;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	vec_for_each(histogram, &report->histograms) {
		vec_free(&histogram->members);
		vec_free(&histogram->shown);
	}
	vec_free(&report->histograms);
	for (unsigned int i = 0; i < report->threads; i++) {
		tally_deinit(&report->tallies[i]);
		arena_deinit(&report->arenas[i]);
	}
	forest_destroy(report->forest);
	free(report->tree_jobs);
	free(report->tails);
	tracepoints_destroy(report->tracepoints);
	free(report->tallies);
	free(report->arenas);
	free(report->seats);
	free(report->rows);
	free(report);
}

int report_visit(void *context, const struct visit *visit)
{
	struct report *report = context;

	tally_sample(&report->tallies[visit->worker], visit);
	return 0;
}

size_t report_visit_alike(void *context, const struct visit *last, const struct step *steps,
			  size_t count)
{
	struct report *report = context;

	return tally_samples_alike(&report->tallies[last->worker], last, steps, count);
}

static void weight_add(struct tree_weight *weight, const struct row_counts *counts)
{
	weight->samples += counts->samples;
	weight->period += counts->period;
}

static void add_to_totals(struct report *report, const struct row_context *context,
			  const struct row_counts *counts)
{
	const struct seat *seat = &report->seats[context->event->index];

	weight_add(&report->histograms.items[seat->histogram].members.items[seat->member].all,
		   counts);
	report->samples += counts->samples;
}

static void count_totals(struct report *report, const struct tally *tally)
{
	branch_stats_merge(&report->branch_stats, &tally->branch_stats);
	table_for_each(struct entry, entry, &tally->entries)
		add_to_totals(report, table_at(&tally->contexts, entry->key.context),
			      &entry->counts);
	for (size_t i = 0; i < tally->branches.cells.count; i++) {
		u64 count = 0;

		table_for_each(struct cell, cell, &tally->branches.cells.items[i])
			count += cell->count;
		add_to_totals(report, table_at(&tally->contexts, i),
			      &(struct row_counts){ .samples = count, .period = count });
	}
}

static void finish_tally(void *context, unsigned int worker, size_t index)
{
	struct report *report = context;

	branch_tally_finish(&report->tallies[index]);
}

static void set_bases(struct report *report, const struct rows *rows)
{
	const struct report_options *options = report->options;

	vec_for_each(histogram, &report->histograms) {
		vec_for_each(member, &histogram->members)
			member->base = options->relative ? member->by_callers : member->all;
	}
	if (!options->relative)
		return;
	for (struct row *row = rows->items; row < rows->items + rows->count; row++) {
		struct histogram *histogram = histogram_of(report, row);

		if (row->filtered_out)
			continue;
		for (size_t i = 0; i < histogram->members.count; i++)
			weight_add(&histogram->members.items[i].base, &row->counts[i]);
	}
}

static void apply_limit(struct report *report, const struct rows *rows)
{
	for (struct row *row = rows->items; row < rows->items + rows->count; row++) {
		u64 base = histogram_of(report, row)->members.items->base.period;
		float percent = base ? row_weight(report->options, row) * 100.0 / base : 0;

		row->under_limit = percent < report->options->min_percent;
	}
}

/* Each histogram's rows lie together. */
static void sort_rows(struct report *report, struct rows *rows)
{
	bool some_hidden = report->options->symbol_part || report->options->min_percent;

	for (size_t start = 0, end = 0; start < rows->count; start = end) {
		const struct row *first = &rows->items[start];
		struct histogram *histogram = histogram_of(report, first);
		struct sorted_rows sorted;

		while (end < rows->count && histogram_of(report, &rows->items[end]) == histogram)
			end++;
		row_order_sort(&rows->order, STAGE_SHOW, histogram->members.count,
			       &(struct row_source){ .items = first, .count = end - start },
			       &sorted);
		histogram->rows = first;
		histogram->nr_rows = end - start;
		vec_reserve(&histogram->shown, end - start);
		for (size_t i = 0; i < end - start; i++) {
			const struct row *row = &first[sorted.indexes[i]];

			if (!some_hidden || !(row->filtered_out || row->under_limit))
				vec_push(&histogram->shown, row);
		}
		sorted_rows_deinit(&sorted);
	}
}

void report_finish(struct report *report)
{
	struct rows rows;

	seat_events(report);
	if (report->options->branches)
		pool_for(report->threads, report->threads, 1, finish_tally, report);
	for (unsigned int i = 0; i < report->threads; i++) {
		tally_flush(&report->tallies[i]);
		count_totals(report, &report->tallies[i]);
	}

	rows_init(&rows, report);
	set_bases(report, &rows);
	if (report->options->min_percent)
		apply_limit(report, &rows);
	if (report->options->tree.style != TREE_NONE)
		rows_plan_trees(&rows);
	sort_rows(report, &rows);
	report->rows = rows.items;
	rows_deinit(&rows);
}

const struct call_tree *report_take_tree(const struct report *report, const struct row *row,
					 unsigned int worker)
{
	const struct tree_job *job = report->forest ? &report->tree_jobs[row - report->rows] : NULL;

	return job && job->nr_tails ? forest_grow(report->forest, worker, job) : NULL;
}
