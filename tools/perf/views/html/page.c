// SPDX-License-Identifier: GPL-2.0
#include "views/html/page.h"

#include "cli/output.h"
#include "cli/whole_files.h"
#include "embed.h"
#include "views/html/data.h"

EMBED(page_html, "tools/perf/views/html/page.html");
EMBED(page_css, "tools/perf/views/html/page.css");
EMBED(page_js, "tools/perf/views/html/page.js");

struct page_pass {
	const struct input *input;
	struct flow *flows; /* one for each thread */
	struct edge_counter *edges; /* for the doctor's findings */
};

static int visit_sample(void *context, const struct visit *visit)
{
	const struct page_pass *pass = context;

	if (input_selects(pass->input, visit)) {
		flow_visit(&pass->flows[visit->worker], visit);
		edge_counter_visit(pass->edges, visit);
	}
	return 0;
}

static int print_page(struct outbuf *out, const struct page_pass *pass,
		      const struct input_options *options, struct error *error)
{
	const struct input *input = pass->input;
	struct edge_counts counts;
	struct verdict verdict;
	struct symbols *symbols;
	int err = input_create_symbols(options, input->recording, &symbols, error);

	if (err)
		return err;
	edge_counts_init(&counts);
	edge_counts_add(&counts, pass->edges, input->recording, input->timeline);
	verdict_init(&verdict, &counts, symbols, NULL);

	outbuf_printf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
		      page_html, page_css);
	page_data_print(out, input, &pass->flows[0], &verdict.findings);
	outbuf_printf(out, "</script>\n<script>\n%s</script>\n", page_js);

	verdict_deinit(&verdict);
	edge_counts_deinit(&counts);
	symbols_destroy(symbols);
	return 0;
}

int html_report(struct input *input, const struct input_options *options, const char *path,
		struct error *error)
{
	struct page_pass pass = { .input = input };
	struct pipeline pipeline = { .records.keep_counter_reads = true,
				     .visit = visit_sample,
				     .context = &pass };
	whole_files files = {};
	struct outbuf out = {};
	int err;

	vec_for_each(file, &input->recording->files) {
		if (is_same_file(path, *file))
			return error_set(
				error, EINVAL,
				"%s is the recording itself; name another file for the page", path);
	}
	pass.edges = edge_counter_create(input->threads);
	pass.flows = xcalloc_aligned(input->threads, sizeof(*pass.flows));
	for (unsigned int i = 0; i < input->threads; i++)
		flow_init(&pass.flows[i]);
	err = input_run(input, &pipeline, error);
	for (unsigned int i = 1; i < input->threads; i++) {
		flow_merge(&pass.flows[0], &pass.flows[i]);
		flow_deinit(&pass.flows[i]);
	}
	if (!err && !pass.flows[0].samples)
		err = error_set(error, ENODATA, "%s has no samples, or none that the filters pass",
				input->recording->name);
	err = err ?: print_page(&out, &pass, options, error);
	err = err ?: whole_files_stage(&files, path, &out, error);
	err = err ?: whole_files_commit(&files, error);

	whole_files_deinit(&files);
	outbuf_deinit(&out);
	flow_deinit(&pass.flows[0]);
	free(pass.flows);
	edge_counter_destroy(pass.edges);
	return err;
}
