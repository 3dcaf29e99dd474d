// SPDX-License-Identifier: GPL-2.0
/* The syntax of -e, -j and -C. The input is one text, tried as each. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/branch_filter.h"
#include "capture/plan.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define PMUS "bus/event_source/devices/"

/* A hybrid machine with tracepoints, which reaches more of the parser than most real ones. */
static const char *const machine_files[][2] = {
	{ "cpuinfo", "vendor_id : GenuineIntel\n" },
	{ "devices/system/cpu/online", "0-3" },
	{ "devices/system/cpu/present", "0-3" },
	{ PMUS "cpu_core/type", "4" },
	{ PMUS "cpu_core/cpus", "0-1" },
	{ PMUS "cpu_core/caps/branches", "32" },
	{ PMUS "cpu_core/format/event", "config:0-7,32-35" },
	{ PMUS "cpu_core/format/umask", "config:8-15" },
	{ PMUS "cpu_core/format/edge", "config:18" },
	{ PMUS "cpu_core/format/ldlat", "config1:0-15" },
	{ PMUS "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ PMUS "cpu_core/events/loop", "loop" },
	{ PMUS "cpu_atom/type", "10" },
	{ PMUS "cpu_atom/cpus", "2-3" },
	{ PMUS "uncore_0/type", "11" },
	{ PMUS "uncore_1/type", "12" },
	{ "events/sched/sched_switch/id", "300" },
	{ "events/sched/sched_wakeup/id", "301" },
};

static char root[] = "/tmp/brperf-fuzz.XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void remove_machine(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void create_machine(void)
{
	if (!mkdtemp(root))
		abort();
	atexit(remove_machine);
	for (size_t i = 0; i < ARRAY_SIZE(machine_files); i++) {
		char *path = xasprintf("%s/%s", root, machine_files[i][0]);
		int fd;

		make_parent_folders(path, strlen(root));
		fd = open(path, O_WRONLY | O_CREAT, 0600);
		if (fd < 0 || write_all(fd, machine_files[i][1], strlen(machine_files[i][1])))
			abort();
		close(fd);
		free(path);
	}
	setenv("SYSFS_PATH", root, 1);
	setenv("PROC_PATH", root, 1);
	setenv("TRACEFS_PATH", root, 1);
}

/* A filter that is printed reads back the same. */
static u64 try_filter(const char *text)
{
	struct outbuf printed = {};
	struct error error;
	u64 filter, again;

	if (branch_filter_parse(text, &filter, &error))
		return PERF_SAMPLE_BRANCH_ANY;
	branch_filter_format(&printed, filter);
	if (branch_filter_parse(outbuf_string(&printed), &again, &error) || again != filter)
		abort();
	outbuf_deinit(&printed);
	return filter;
}

static void try_events(const struct host *probed, const char *text, u64 filter)
{
	const struct capture_options options = { .branch_filter = filter };
	const struct target target = {};
	struct host host = *probed;
	struct plan plan = { .host = &host, .options = &options, .target = &target };
	struct error error = {};

	host.arena = (struct arena){};
	if (event_list_parse(&plan.events, &host, text, &error) || plan_complete(&plan, &error) ||
	    plan_use_software(&plan, &error)) {
		if (!*error.message)
			abort();
	} else {
		vec_for_each(event, &plan.events)
			if (!event->name || !event->attr.sample_period)
				abort();
	}
	event_list_deinit(&plan.events);
	arena_deinit(&host.arena);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct host host;
	char *text = xstrndup(size ? (const char *)data : "", size);
	struct cpu_list cpus;

	if (!host.sysfs) {
		create_machine();
		host_init(&host);
	}
	cpu_list_parse(&cpus, text);
	try_events(&host, text, try_filter(text));
	free(text);
	return 0;
}
