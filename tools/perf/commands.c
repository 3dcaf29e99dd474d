// SPDX-License-Identifier: GPL-2.0
/* The commands, in the order that help lists them. */
#include "cli/command.h"

extern const struct command help_command;

extern const struct command report_command;

extern const struct command script_command;
extern const struct command version_command;

/* clang-format off */
const struct command *const commands[] = {
	&report_command,
	&script_command,
	&version_command,
	&help_command,
	NULL,
};
/* clang-format on */

const struct command *command_find(const char *name)
{
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, name))
			return *command;
	}
	return NULL;
}
