// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/command.h"
#include "tests/tests.h"
#include "tests/workloads/workloads.h"

#define LARGEST_ARGUMENT 1e10

static const struct workload_entry {
	const char *name;
	const char *usage;
	int (*run)(const double *arguments, struct error *error);
	double defaults[WORKLOAD_MAX_ARGUMENTS]; /* 0 where it takes no more */
} workloads[] = {
	{ "branchmix", "[CPU_SECONDS]", branchmix, { 1 } },
	{ "brstack", "[LOOPS]", brstack, { ENOUGH_LOOPS } },
	{ "thloop", "[SECONDS [THREADS]]", thloop, { 1, 2 } },
	{ "traploop", "[LOOPS]", traploop, { 999999 } },
};

static int run_entry(const struct workload_entry *entry, int count, char **words,
		     struct error *error)
{
	struct workload_entry given = *entry;

	for (int i = 0; i < count; i++) {
		char *end;
		double value = strtod(words[i], &end);

		if (i == WORKLOAD_MAX_ARGUMENTS || !entry->defaults[i] || *end || end == words[i] ||
		    !(value >= 0 && value <= LARGEST_ARGUMENT))
			return error_set(error, EUSAGE, "'%s' does not fit -w %s %s", words[i],
					 entry->name, entry->usage);
		given.defaults[i] = value;
	}
	return entry->run(given.defaults, error);
}

int run_workload(const char *name, int count, char **words, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(name, workloads[i].name))
			return run_entry(&workloads[i], count, words, error);
	return hand_over(error, "the workload '%s'", name);
}
