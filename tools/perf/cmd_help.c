// SPDX-License-Identifier: GPL-2.0
#include "cli/command.h"
#include "cli/output.h"

#define HELP_COLUMN 32

static void print_option(void *context, const struct option_spec *spec)
{
	struct outbuf *out = context;
	bool attached = spec->kind == OPTION_KIND_CALL_ATTACHED;
	bool optional = spec->kind == OPTION_KIND_CALL_OPTIONAL;
	int width = spec->letter ? outbuf_printf(out, "  -%c", spec->letter) :
				   outbuf_printf(out, "    ");

	if (spec->name)
		width += outbuf_printf(out, "%s --%s", spec->letter ? "," : " ", spec->name);
	if (spec->value_name)
		width += outbuf_printf(out, attached ? "[=%s]" : (optional ? " [%s]" : " %s"),
				       spec->value_name);
	if (width > HELP_COLUMN - 2) {
		outbuf_putc(out, '\n');
		width = 0;
	}
	outbuf_printf(out, "%*s%s\n", HELP_COLUMN - width, "", spec->help);
}

void command_print_help(const struct command *command, struct outbuf *out)
{
	outbuf_printf(out, "Usage: perf %s %s\n\n%s.\n", command->name, command->usage,
		      command->summary);
	if (command->options) {
		outbuf_putc(out, '\n');
		options_for_each(command->options, print_option, out);
	}
}

static void print_overview(struct outbuf *out)
{
	outbuf_puts(out, "Usage: perf [--no-pager] [--buildid-dir DIR] COMMAND [ARGUMENTS]\n\n"
			 "brperf, a perf for branch stacks. Its commands:\n\n");
	for (const struct command *const *command = commands; *command; command++)
		outbuf_printf(out, "  %-14s%s\n", (*command)->name, (*command)->summary);
	outbuf_puts(out, "\n'perf help COMMAND' lists a command's options. Any other command or\n"
			 "option is handed to the next perf on PATH.\n");
}

static int run_help(int argc, char **argv, struct error *error)
{
	const struct command *command = argc > 1 ? command_find(argv[1]) : NULL;
	struct outbuf out = {};

	if (command)
		command_print_help(command, &out);
	else if (argc > 1)
		return hand_over(error, "help for '%s'", argv[1]);
	else
		print_overview(&out);
	return output_last(&out, error);
}

const struct command help_command = {
	.name = "help",
	.summary = "List the commands, or one command's options",
	.usage = "[COMMAND]",
	.run = run_help,
};
