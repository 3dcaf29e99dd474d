// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/command.h"
#include "cli/output.h"
#include "doctor_machine.h"
#include "doctor_recording.h"

struct doctor_settings {
	const char *binary;
	struct inputs_options inputs;
};

#define OPTION_SETTINGS struct doctor_settings

static const struct option_spec doctor_options[] = {
	OPTION_STRING('b', "binary", binary, "FILE",
		      "judge the recording for this binary (default: the busiest)"),
	OPTION_GROUP(inputs_option_specs, inputs),
	OPTION_END,
};

static int examine_machine(struct error *error)
{
	struct outbuf out = {};
	bool can_record = doctor_machine(&out);

	return output_last(&out, error) ?: can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Every option is about recordings. */
static int run_doctor(int argc, char **argv, struct error *error)
{
	struct doctor_settings settings = {};
	int status;

	if (argc == 1)
		return examine_machine(error);
	status = options_parse_own(doctor_options, &settings, argc, argv, error);
	status = status ?: doctor_recording(&settings.inputs, settings.binary, error);
	vec_free(&settings.inputs.paths);
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what this machine can record, or whether a recording is fit to use",
	.usage = "[-i FILE [--binary FILE]]",
	.options = doctor_options,
	.run = run_doctor,
};
