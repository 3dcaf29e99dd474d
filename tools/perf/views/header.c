// SPDX-License-Identifier: GPL-2.0
/*
 * Each feature's printer reads its section as it writes. Counts need no check of their own: every
 * loop ends when the cursor fails, and then the feature's text is taken back.
 */
#include "views/header.h"

#include <time.h>

#include "views/attr.h"
#include "views/notation.h"

#define FILE_FORMAT_VERSION 1

struct section {
	struct outbuf *out;
	const struct recording *recording;
	struct cursor in;
	const char *label; /* from the table of features */
};

/* Reads a count and runs the statement that often, or until the section fails. */
#define for_each_item(section, index, count_of)                       \
	for (u64 index = 0, index##_count = count_of(&(section)->in); \
	     (index) < index##_count && !(section)->in.failed; (index)++)

static void print_label(struct section *section)
{
	outbuf_printf(section->out, "# %s\n", section->label);
}

static void print_string(struct section *section)
{
	/* A recorder that could not find the value leaves the section empty. */
	const char *value = section->in.left ? cursor_string(&section->in) : "";

	outbuf_printf(section->out, "# %s : %s\n", section->label, value);
}

static void print_cpu_counts(struct section *section)
{
	u32 available = cursor_u32(&section->in), online = cursor_u32(&section->in);

	outbuf_printf(section->out, "# nrcpus online : %u\n# nrcpus avail : %u\n", online,
		      available);
}

static void print_total_memory(struct section *section)
{
	outbuf_printf(section->out, "# total memory : %" PRIu64 " kB\n", cursor_u64(&section->in));
}

static void print_command_line(struct section *section)
{
	outbuf_puts(section->out, "# cmdline : ");
	for_each_item(section, i, cursor_u32)
	{
		for (const char *c = cursor_string(&section->in); *c; c++) {
			outbuf_fill(section->out, '\\', *c == '\'');
			outbuf_putc(section->out, *c);
		}
		outbuf_putc(section->out, ' ');
	}
	outbuf_putc(section->out, '\n');
}

static void print_event(struct section *section, u32 attr_size)
{
	const void *attr = cursor_take(&section->in, attr_size);
	u32 nr_ids = cursor_u32(&section->in);
	const char *name = cursor_string(&section->in);
	struct outbuf *out = section->out;
	struct event *event;

	if (attr_size < PERF_ATTR_SIZE_VER0 || !attr) {
		cursor_fail(&section->in);
		return;
	}
	outbuf_printf(out, "# event : name = %s, , ", name);
	for (u32 i = 0; i < nr_ids && !section->in.failed; i++)
		outbuf_printf(out, "%s %" PRIu64, i ? "," : "id = {", cursor_u64(&section->in));
	outbuf_puts(out, nr_ids ? " }, " : "");

	event = event_create(attr, attr_size, section->in.swap);
	event->name = xstrdup(name);
	attr_print(out, event, " = ");
	outbuf_putc(out, '\n');
	event_destroy(event);
}

static void print_events(struct section *section)
{
	u32 count = cursor_u32(&section->in), attr_size = cursor_u32(&section->in);

	for (u32 i = 0; i < count && !section->in.failed; i++)
		print_event(section, attr_size);
}

static void print_siblings(struct section *section, struct outbuf *out, const char *kind)
{
	for_each_item(section, i, cursor_u32)
		outbuf_printf(out, "# sibling %-7s : %s\n", kind, cursor_string(&section->in));
}

/* The section grew at its end: first each CPU's core and socket were added, then dies. */
static void print_cpu_topology(struct section *section)
{
	struct cursor counts = recording_feature(section->recording, FEATURE_NRCPUS);
	struct outbuf *out = section->out, threads = { 0 };
	u32 nr_cpus = cursor_u32(&counts);
	bool has_cores, has_dies = false;
	struct cursor cores;

	print_siblings(section, out, "sockets");
	print_siblings(section, &threads, "threads");
	cores = section->in;
	has_cores = cores.left;
	if (has_cores && cursor_array(&section->in, nr_cpus, 2 * sizeof(u32)) && section->in.left) {
		size_t before = out->length;

		print_siblings(section, out, "dies");
		has_dies = out->length > before;
	}
	outbuf_put(out, threads.data, threads.length);
	outbuf_deinit(&threads);

	if (!has_cores) {
		outbuf_puts(out, "# Core ID and Socket ID information is not available\n");
		return;
	}
	for (u32 cpu = 0; cpu < nr_cpus && !section->in.failed; cpu++) {
		outbuf_printf(out, "# CPU %u: Core ID %d, ", cpu, (s32)cursor_u32(&cores));
		if (has_dies)
			outbuf_printf(out, "Die ID %d, ", (s32)cursor_u32(&section->in));
		outbuf_printf(out, "Socket ID %d\n", (s32)cursor_u32(&cores));
	}
}

static void print_numa_topology(struct section *section)
{
	for_each_item(section, i, cursor_u32)
	{
		u32 node = cursor_u32(&section->in);
		u64 total = cursor_u64(&section->in), unused = cursor_u64(&section->in);
		const char *cpus = cursor_string(&section->in);

		outbuf_printf(section->out,
			      "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n"
			      "# node%u cpu list : %s\n",
			      node, total, unused, node, *cpus ? cpus : "-1");
	}
}

/* Ends a line of items that began at @start. */
static void end_list(struct outbuf *out, size_t start)
{
	outbuf_puts(out, out->length > start ? "\n" : "not available\n");
}

static void print_pmu_mappings(struct section *section)
{
	size_t start;

	outbuf_puts(section->out, "# pmu mappings: ");
	start = section->out->length;
	for_each_item(section, i, cursor_u32)
	{
		u32 type = cursor_u32(&section->in);

		outbuf_printf(section->out, "%s%s = %u", i ? ", " : "", cursor_string(&section->in),
			      type);
	}
	end_list(section->out, start);
}

static void print_groups(struct section *section)
{
	vec_for_each(event, &section->recording->events) {
		if ((*event)->leader == *event && (*event)->nr_members > 1) {
			outbuf_puts(section->out, "# group: ");
			event_group_print(section->out, section->recording, *event);
			outbuf_putc(section->out, '\n');
		}
	}
}

static void expect_version_1(struct section *section, u64 version)
{
	if (version != 1)
		cursor_fail(&section->in);
}

static void print_caches(struct section *section)
{
	expect_version_1(section, cursor_u32(&section->in));
	outbuf_puts(section->out, "# CPU cache info:\n");
	for_each_item(section, i, cursor_u32)
	{
		outbuf_printf(section->out, "#  L%d ", (s32)cursor_u32(&section->in));
		cursor_array(&section->in, 3, sizeof(u32)); /* line size, sets and ways */
		outbuf_text(section->out, cursor_string(&section->in), -15);
		outbuf_printf(section->out, " %8s", cursor_string(&section->in));
		outbuf_printf(section->out, " [%s]\n", cursor_string(&section->in));
	}
}

static void print_microseconds(struct outbuf *out, u64 nanoseconds)
{
	outbuf_dec(out, nanoseconds / NSEC_PER_SEC, 0);
	outbuf_putc(out, '.');
	outbuf_dec_zeros(out, nanoseconds % NSEC_PER_SEC / 1000, 6);
}

static void print_sample_times(struct section *section)
{
	u64 first = cursor_u64(&section->in), last = cursor_u64(&section->in);

	outbuf_puts(section->out, "# time of first sample : ");
	print_microseconds(section->out, first);
	outbuf_puts(section->out, "\n# time of last sample : ");
	print_microseconds(section->out, last);
	outbuf_printf(section->out, "\n# sample duration : %10.3f ms\n", (last - first) / 1e6);
}

static void print_memory_node(struct section *section, u64 block_size)
{
	struct outbuf blocks = { 0 };
	struct number_list list = { .out = &blocks };
	u64 node = cursor_u64(&section->in), nr_bits;

	cursor_u64(&section->in); /* the number of bits, which the bitmap repeats */
	nr_bits = cursor_u64(&section->in);
	for (u64 base = 0; base < nr_bits && !section->in.failed; base += 64) {
		u64 bits = cursor_u64(&section->in);

		number_list_add_bits(&list, base,
				     nr_bits - base < 64 ? bits & (BIT(nr_bits - base) - 1) : bits);
	}
	number_list_end(&list);
	outbuf_printf(section->out, "#  %3" PRIu64 " [", node);
	print_byte_size(section->out, list.count * block_size);
	outbuf_printf(section->out, "]: %s\n", outbuf_string(&blocks));
	outbuf_deinit(&blocks);
}

static void print_memory_topology(struct section *section)
{
	u64 version = cursor_u64(&section->in), block_size = cursor_u64(&section->in);
	u64 count = cursor_u64(&section->in);

	expect_version_1(section, version);
	outbuf_printf(section->out, "# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n",
		      count, block_size);
	for (u64 i = 0; i < count && !section->in.failed; i++)
		print_memory_node(section, block_size);
}

static void print_clock_resolution(struct section *section)
{
	outbuf_printf(section->out, "# clockid frequency: %" PRIu64 " MHz\n",
		      cursor_u64(&section->in) * 1000);
}

static void print_directory_version(struct section *section)
{
	outbuf_printf(section->out, "# directory data version : %" PRIu64 "\n",
		      cursor_u64(&section->in));
}

static void print_compression(struct section *section)
{
	s32 method, level, ratio;

	cursor_u32(&section->in); /* version */
	method = cursor_u32(&section->in);
	level = cursor_u32(&section->in);
	ratio = cursor_u32(&section->in);
	outbuf_printf(section->out, "# compressed : %s, level = %d, ratio = %d\n",
		      method == COMPRESSION_ZSTD ? "Zstd" : "Unknown", level, ratio);
}

/* @pmu is NULL where the name follows the capabilities in the section. */
static void print_capabilities(struct section *section, const char *pmu)
{
	struct outbuf list = { 0 };

	for_each_item(section, i, cursor_u32)
	{
		outbuf_printf(&list, "%s%s=", i ? ", " : "", cursor_string(&section->in));
		outbuf_puts(&list, cursor_string(&section->in));
	}
	end_list(&list, 0);
	outbuf_printf(section->out, "# %s pmu capabilities: %s", pmu ?: cursor_string(&section->in),
		      outbuf_string(&list));
	outbuf_deinit(&list);
}

static void print_cpu_capabilities(struct section *section)
{
	print_capabilities(section, "cpu");
}

static bool has_pmu(const struct recording *recording, const char *name)
{
	struct cursor in = recording_feature(recording, FEATURE_PMU_MAPPINGS);

	for (u32 left = cursor_u32(&in); left && !in.failed; left--) {
		cursor_u32(&in);
		if (!strcmp(cursor_string(&in), name))
			return true;
	}
	return false;
}

static void print_pmu_capabilities(struct section *section)
{
	const char *precision = recording_pmu_capability(section->recording, "max_precise");

	for_each_item(section, i, cursor_u32) print_capabilities(section, NULL);
	if (precision && !strcmp(precision, "0") && has_pmu(section->recording, "ibs_op"))
		outbuf_puts(section->out,
			    "# AMD systems uses ibs_op// PMU for some precise events, e.g.: "
			    "cycles:p, see the 'perf list' man page for further details.\n");
}

static const char *clock_name(u32 id)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};

	return id < ARRAY_SIZE(names) && names[id] ? names[id] : "(not found)";
}

static void print_local_time(struct outbuf *out, const char *format, time_t when)
{
	char text[64] = "<error>";
	struct tm parts;

	if (localtime_r(&when, &parts))
		strftime(text, sizeof(text), format, &parts);
	outbuf_puts(out, text);
}

static void print_clock_reference(struct section *section)
{
	u32 version = cursor_u32(&section->in), id = cursor_u32(&section->in);
	u64 wall = cursor_u64(&section->in), reading = cursor_u64(&section->in);
	struct outbuf *out = section->out;

	expect_version_1(section, version);
	outbuf_printf(out, "# clockid: %s (%u)\n# reference time: ", clock_name(id), id);
	print_local_time(out, "%F %T.", wall / NSEC_PER_SEC);
	outbuf_dec_zeros(out, wall % NSEC_PER_SEC / 1000, 6);
	outbuf_puts(out, " = ");
	print_microseconds(out, wall);
	outbuf_printf(out, " (TOD) = %llu.%09llu (%s)\n", reading / NSEC_PER_SEC,
		      reading % NSEC_PER_SEC, clock_name(id));
}

static void print_hybrid_topology(struct section *section)
{
	outbuf_puts(section->out, "# hybrid cpu system:\n");
	for_each_item(section, i, cursor_u32)
	{
		outbuf_printf(section->out, "# %s cpu list : ", cursor_string(&section->in));
		outbuf_printf(section->out, "%s\n", cursor_string(&section->in));
	}
}

enum feature_traits {
	ONLY_IN_FULL = 1,
	NOT_IN_PIPES = 2,
};

#define FEATURE(id, ...) [FEATURE_##id] = { .name = #id, __VA_ARGS__ }

static const struct feature_view {
	const char *name;
	void (*print)(struct section *section);
	const char *label;
	unsigned int traits;
} features[FEATURE_LAST] = {
	FEATURE(TRACING_DATA),
	FEATURE(BUILD_ID),
	FEATURE(HOSTNAME, .print = print_string, .label = "hostname"),
	FEATURE(OSRELEASE, .print = print_string, .label = "os release"),
	FEATURE(VERSION, .print = print_string, .label = "perf version"),
	FEATURE(ARCH, .print = print_string, .label = "arch"),
	FEATURE(NRCPUS, .print = print_cpu_counts),
	FEATURE(CPUDESC, .print = print_string, .label = "cpudesc"),
	FEATURE(CPUID, .print = print_string, .label = "cpuid"),
	FEATURE(TOTAL_MEM, .print = print_total_memory),
	FEATURE(CMDLINE, .print = print_command_line),
	FEATURE(EVENT_DESC, .print = print_events),
	FEATURE(CPU_TOPOLOGY, .print = print_cpu_topology, .traits = ONLY_IN_FULL),
	FEATURE(NUMA_TOPOLOGY, .print = print_numa_topology, .traits = ONLY_IN_FULL),
	FEATURE(BRANCH_STACK, .print = print_label, .label = "contains samples with branch stack",
		.traits = NOT_IN_PIPES),
	FEATURE(PMU_MAPPINGS, .print = print_pmu_mappings),
	FEATURE(GROUP_DESC, .print = print_groups),
	FEATURE(AUXTRACE, .print = print_label,
		.label = "contains AUX area data (e.g. instruction trace)"),
	FEATURE(STAT, .print = print_label, .label = "contains stat data", .traits = NOT_IN_PIPES),
	FEATURE(CACHE, .print = print_caches, .traits = ONLY_IN_FULL),
	FEATURE(SAMPLE_TIME, .print = print_sample_times),
	FEATURE(MEM_TOPOLOGY, .print = print_memory_topology, .traits = ONLY_IN_FULL),
	FEATURE(CLOCKID, .print = print_clock_resolution),
	FEATURE(DIR_FORMAT, .print = print_directory_version),
	/* As a perf without libbpf, which neither prints nor names these two. */
	[FEATURE_BPF_PROG_INFO] = { .name = "(null)" },
	[FEATURE_BPF_BTF] = { .name = "(null)" },
	FEATURE(COMPRESSED, .print = print_compression),
	FEATURE(CPU_PMU_CAPS, .print = print_cpu_capabilities),
	FEATURE(CLOCK_DATA, .print = print_clock_reference),
	FEATURE(HYBRID_TOPOLOGY, .print = print_hybrid_topology, .traits = ONLY_IN_FULL),
	FEATURE(PMU_CAPS, .print = print_pmu_capabilities),
};

static void print_feature(struct outbuf *out, const struct recording *recording, unsigned int bit,
			  bool full)
{
	const struct feature_view *view = &features[bit < FEATURE_LAST ? bit : 0];
	struct section section = { out, recording, recording_feature(recording, bit), view->label };
	size_t start = out->length;

	if (!view->print || (recording->is_pipe && view->traits & NOT_IN_PIPES))
		return;
	if (!full && view->traits & ONLY_IN_FULL) {
		outbuf_printf(out, "# %s info available, use -I to display\n", view->name);
		return;
	}
	view->print(&section);
	if (section.in.failed) {
		out->length = start;
		outbuf_printf(out, "# %s info is damaged\n", view->name);
	}
}

static void print_features(struct outbuf *out, const struct recording *recording, bool full)
{
	vec_for_each(bit, &recording->feature_order)
		print_feature(out, recording, *bit, full);
}

void header_print(struct outbuf *out, const struct recording *recording, bool full)
{
	struct file_section data =
		recording->is_pipe ? (struct file_section){ 0 } : recording->header.data;

	outbuf_puts(out, "# ========\n# captured on    : ");
	print_local_time(out, "%a %b %e %T %Y", recording->status.st_mtime);
	outbuf_printf(out,
		      "\n# header version : %d\n"
		      "# data offset    : %" PRIu64 "\n"
		      "# data size      : %" PRIu64 "\n"
		      "# feat offset    : %" PRIu64 "\n",
		      FILE_FORMAT_VERSION, data.offset, data.size, data.offset + data.size);
	if (!recording->is_pipe) {
		print_features(out, recording, full);
		outbuf_puts(out, "# missing features: ");
		for (unsigned int bit = 1; bit < FEATURE_LAST; bit++) {
			if (!recording->features[bit].data)
				outbuf_printf(out, "%s ", features[bit].name);
		}
		outbuf_putc(out, '\n');
	}
	outbuf_puts(out, "# ========\n#\n");
	/* In a pipe they are records, which perf prints as they pass. */
	if (recording->is_pipe)
		print_features(out, recording, full);
}
