// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "capture/soft/clock.h"
#include "cli/command.h"
#include "cli/output.h"

#define DEFAULT_LOOPS 10000000

struct bench_settings {
	unsigned int loops;
};

#define OPTION_SETTINGS struct bench_settings
static const struct option_spec bench_options[] = {
	OPTION_UINT('l', "loop", loops, "N", "make N calls (10000000)"),
	OPTION_END,
};

static int run_bench(int argc, char **argv, struct error *error)
{
	struct bench_settings settings = { .loops = DEFAULT_LOOPS };
	struct outbuf out = {};
	double seconds;
	int first_word;
	u64 start;

	if (argc == 2 && (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help")))
		return -EHELP;
	if (argc < 3 || strcmp(argv[1], "syscall") || strcmp(argv[2], "basic"))
		return hand_over(error, "benchmarks other than 'syscall basic'");
	first_word = options_parse(bench_options, &settings, argc - 2, argv + 2, error);
	if (first_word < 0)
		return first_word;
	if (first_word < argc - 2 || !settings.loops)
		return error_set(error, EUSAGE, "give the number of calls as --loop N, from 1 up");

	start = clock_now();
	for (unsigned int i = 0; i < settings.loops; i++)
		getppid();
	seconds = (double)(clock_now() - start) / NSEC_PER_SEC;

	outbuf_printf(&out, "# Running 'syscall/basic' benchmark:\n# Executed %u getppid() calls\n",
		      settings.loops);
	outbuf_printf(&out, "%15s: %.3f [sec]\n\n%15f usecs/op\n%15.0f ops/sec\n", "Total time",
		      seconds, seconds * 1e6 / settings.loops, settings.loops / seconds);
	return output_last(&out, error);
}

const struct command bench_command = {
	.name = "bench",
	.summary = "Time a system call, as a workload with kernel branches",
	.usage = "syscall basic [OPTIONS]",
	.options = bench_options,
	.run = run_bench,
};
