// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/output.h"
#include "tests/tests.h"

#define DESCRIPTION_WIDTH 52

static const struct test tests[] = {
	{ "Symbols", test_symbols, NULL, AS_CALLER },
	{ "Record to a file, to a pipe and with zstd", test_script, record_script, AS_CALLER },
	{ "Branch filters, as root", test_script, filters_script, AS_ROOT },
	{ "Branch filters, unprivileged", test_script, filters_script, AS_ORDINARY_USER },
	{ "Branch privilege levels, as root", test_script, levels_script, AS_ROOT },
	{ "Branch privilege levels, unprivileged", test_script, levels_script, AS_ORDINARY_USER },
};

struct test_settings {
	const char *workload;
	unsigned int verbose;
	bool in_process;
};

#define OPTION_SETTINGS struct test_settings
static const struct option_spec test_options[] = {
	OPTION_COUNT('v', "verbose", verbose, "show what each test says, not only a failing one"),
	OPTION_FLAG('F', "dont-fork", in_process, "run built-in tests in this process"),
	OPTION_STRING('w', "workload", workload, "NAME",
		      "run a workload: branchmix, brstack, thloop, traploop"),
	OPTION_END,
};

static bool matches(size_t index, const char *word)
{
	char *end;
	unsigned long number = strtoul(word, &end, 10);

	if (*word && !*end)
		return number == index + 1;
	return strcasestr(tests[index].description, word);
}

static int choose(bool *chosen, int count, char **words, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		chosen[i] = !count;
	for (int word = 0; word < count; word++) {
		bool found = false;

		for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
			if (matches(i, words[word]))
				found = chosen[i] = true;
		if (!found)
			return hand_over(error, "the test '%s'", words[word]);
	}
	return 0;
}

static const char *last_line(struct outbuf *log)
{
	const char *text, *newline;

	log->length -= log->length && log->data[log->length - 1] == '\n';
	text = outbuf_string(log);
	newline = strrchr(text, '\n');
	return newline ? newline + 1 : text;
}

static enum test_result run_one(size_t index, const struct test_settings *settings,
				struct outbuf *out)
{
	static const char *const verdicts[] = { "Ok", "FAILED!", "Skip" };
	const struct test *test = &tests[index];
	struct outbuf log = {};
	enum test_result result = settings->in_process || test->script ?
					  test->run(test, settings->verbose, &log) :
					  test_in_child(test, settings->verbose, &log);

	if (settings->verbose || result == TEST_FAILED)
		outbuf_put(out, log.data, log.length);
	outbuf_printf(out, "%3zu: %-*s: %s", index + 1, DESCRIPTION_WIDTH, test->description,
		      verdicts[result]);
	if (result == TEST_SKIP)
		outbuf_printf(out, " (%s)", last_line(&log));
	outbuf_putc(out, '\n');
	outbuf_deinit(&log);
	return result;
}

static int run_chosen(const bool *chosen, const struct test_settings *settings, struct error *error)
{
	unsigned int counts[TEST_SKIP + 1] = {};
	struct outbuf out = {};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(tests); i++) {
		if (chosen[i])
			counts[run_one(i, settings, &out)]++;
		err = output_emit(NULL, &out, error);
	}
	if (!err)
		outbuf_printf(&out, "%u passed, %u failed, %u skipped\n", counts[TEST_OK],
			      counts[TEST_FAILED], counts[TEST_SKIP]);
	err = output_last(&out, error) ?: err;
	return err ?: counts[TEST_FAILED] > 0;
}

static int list_chosen(const bool *chosen, struct error *error)
{
	struct outbuf out = {};

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		if (chosen[i])
			outbuf_printf(&out, "%3zu: %s\n", i + 1, tests[i].description);
	return output_last(&out, error);
}

/* As in perf, options may stand among the names. Gathers those at the front of @argv. */
static int gather_words(struct test_settings *settings, int argc, char **argv, struct error *error)
{
	int count = 0;

	for (int at = 0; at < argc;) {
		int skipped = options_parse(test_options, settings, argc - at, argv + at, error);

		if (skipped < 0)
			return skipped;
		at += skipped;
		if (at < argc)
			argv[count++] = argv[at];
	}
	return count;
}

static int run_test(int argc, char **argv, struct error *error)
{
	struct test_settings settings = {};
	int count = gather_words(&settings, argc, argv, error);
	bool chosen[ARRAY_SIZE(tests)], list;
	int err;

	if (count < 0)
		return count;
	if (settings.workload)
		return run_workload(settings.workload, count, argv, error);
	list = count && !strcmp(argv[0], "list");
	err = choose(chosen, count - list, argv + list, error);
	if (err)
		return err;
	return list ? list_chosen(chosen, error) : run_chosen(chosen, &settings, error);
}

const struct command test_command = {
	.name = "test",
	.summary = "Test recording on this machine, or run a workload with known branches",
	.usage = "[OPTIONS] [list] [NAME|NUMBER ...]",
	.options = test_options,
	.run = run_test,
};
