/* SPDX-License-Identifier: GPL-2.0 */
/* `perf report --html`: one page that holds its data as JSON, and page.js to draw it. */
#ifndef BRPERF_VIEWS_HTML_PAGE_H
#define BRPERF_VIEWS_HTML_PAGE_H

#include "input.h"

/* Makes the pass over @input, and writes the page to @path, whole or not at all. */
int html_report(struct input *input, const struct input_options *options, const char *path,
		struct error *error);

#endif
