/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Command-line options, as perf spells them: bundled short ones, abbreviated
 * long ones, and --no-NAME. Tables are constant, so help is made from them too.
 */
#ifndef BRPERF_CLI_OPTIONS_H
#define BRPERF_CLI_OPTIONS_H

#include "base/outbuf.h"

enum option_kind {
	OPTION_KIND_END,
	OPTION_KIND_FLAG, /* bool */
	OPTION_KIND_COUNT, /* unsigned int, raised by each use */
	OPTION_KIND_STRING, /* const char * */
	OPTION_KIND_UINT, /* unsigned int */
	OPTION_KIND_CALL, /* takes a value if it has a @value_name */
	OPTION_KIND_CALL_ATTACHED, /* may take one, as --name=VALUE or -xVALUE */
	OPTION_KIND_CALL_OPTIONAL, /* also takes the next word, unless that starts with '-' */
	OPTION_KIND_GROUP,
};

/* @value is NULL where none was given, and always for --no-NAME. */
typedef int option_handler(void *settings, const char *value, bool negated, struct error *error);

struct option_spec {
	enum option_kind kind;
	char letter; /* or 0 */
	const char *name; /* or NULL */
	const char *value_name;
	const char *help;
	size_t offset; /* in the settings */
	option_handler *handler;
	const struct option_spec *group;
};

#define OPTION_SPEC(kind_, letter_, name_, value_, help_, ...)                     \
	{                                                                          \
		.kind = OPTION_KIND_##kind_, .letter = (letter_), .name = (name_), \
		.value_name = (value_), .help = (help_), __VA_ARGS__               \
	}

/* A table's file defines OPTION_SETTINGS as the type whose members these name. */
#define OPTION_AT(member, type) \
	.offset = _Generic(((OPTION_SETTINGS *)0)->member, type : offsetof(OPTION_SETTINGS, member))

#define OPTION_FLAG(letter, name, member, help) \
	OPTION_SPEC(FLAG, letter, name, NULL, help, OPTION_AT(member, bool))
#define OPTION_COUNT(letter, name, member, help) \
	OPTION_SPEC(COUNT, letter, name, NULL, help, OPTION_AT(member, unsigned int))
#define OPTION_STRING(letter, name, member, value, help) \
	OPTION_SPEC(STRING, letter, name, value, help, OPTION_AT(member, const char *))
#define OPTION_UINT(letter, name, member, value, help) \
	OPTION_SPEC(UINT, letter, name, value, help, OPTION_AT(member, unsigned int))
#define OPTION_CALL(letter, name, function, value, help) \
	OPTION_SPEC(CALL, letter, name, value, help, .handler = (function))
#define OPTION_CALL_ATTACHED(letter, name, function, value, help) \
	OPTION_SPEC(CALL_ATTACHED, letter, name, value, help, .handler = (function))
#define OPTION_CALL_OPTIONAL(letter, name, function, value, help) \
	OPTION_SPEC(CALL_OPTIONAL, letter, name, value, help, .handler = (function))
/* Another table, whose settings are @member. */
#define OPTION_GROUP(table, member)                               \
	OPTION_SPEC(GROUP, 0, NULL, NULL, NULL, .group = (table), \
		    .offset = offsetof(OPTION_SETTINGS, member))
#define OPTION_END OPTION_SPEC(END, 0, NULL, NULL, NULL, .offset = 0)

/*
 * Parses from argv[1] up to "--" or the first word that is no option, and returns
 * the index of the first word left. Pass a negative result up to main(): an
 * unknown option is handed over.
 */
int options_parse(const struct option_spec *specs, void *settings, int argc, char **argv,
		  struct error *error);

/* The same for a command that takes options only. Returns 0. */
int options_parse_all(const struct option_spec *specs, void *settings, int argc, char **argv,
		      struct error *error);

/* The same for a command that no other perf has: an unknown option is a mistake. */
int options_parse_own(const struct option_spec *specs, void *settings, int argc, char **argv,
		      struct error *error);

/* Calls @visit for each option, with groups flattened. */
void options_for_each(const struct option_spec *specs,
		      void (*visit)(void *context, const struct option_spec *spec), void *context);

#endif
