// SPDX-License-Identifier: GPL-2.0
#include "cli/command.h"
#include "cli/output.h"

static int run_version(int argc, char **argv, struct error *error)
{
	static const struct option_spec none[] = { OPTION_END };
	struct outbuf out = {};
	char no_settings;
	int err = options_parse_all(none, &no_settings, argc, argv, error);

	if (err)
		return err;
	outbuf_puts(&out, "perf version " PERF_VERSION ".brperf-" BRPERF_VERSION "\n");
	return output_last(&out, error);
}

const struct command version_command = {
	.name = "version",
	.summary = "Print the version",
	.usage = "",
	.run = run_version,
};
