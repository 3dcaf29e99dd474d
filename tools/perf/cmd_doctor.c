// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/command.h"
#include "cli/output.h"
#include "doctor_machine.h"

static const struct option_spec doctor_options[] = {
	OPTION_END,
};

static int run_doctor(int argc, char **argv, struct error *error)
{
	struct outbuf out = {};
	char no_settings;
	int err = options_parse_all(doctor_options, &no_settings, argc, argv, error);
	bool can_record;

	if (err)
		return err;
	can_record = doctor_machine(&out);
	return output_last(&out, error) ?: can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what this machine can record, why not more, and the command to use",
	.usage = "[OPTIONS]",
	.options = doctor_options,
	.run = run_doctor,
};
