// SPDX-License-Identifier: GPL-2.0
#include "capture/host_features.h"

#include <sys/sysinfo.h>
#include <time.h>

#include "capture/tracepoints.h"
#include "perfdata/software_source.h"

#define CLOCK_DATA_VERSION 1

static void set_string(struct writer *writer, enum feature feature, const char *text)
{
	if (*text)
		feature_put_string(writer_feature(writer, feature), text);
}

static void describe_machine(const struct host *host, struct writer *writer)
{
	struct outbuf *body = writer_feature(writer, FEATURE_NRCPUS);
	u32 available = 0, online = 0;
	struct sysinfo system;

	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		available = cpu_list_has(&host->present, cpu) ? cpu + 1 : available;
		online += cpu_list_has(&host->online, cpu);
	}
	feature_put_u32(body, available);
	feature_put_u32(body, online);
	set_string(writer, FEATURE_HOSTNAME, host->system.nodename);
	set_string(writer, FEATURE_OSRELEASE, host->system.release);
	set_string(writer, FEATURE_ARCH, host->system.machine);
	set_string(writer, FEATURE_CPUDESC, host->cpu_name);
	set_string(writer, FEATURE_CPUID, host->cpu_id);
	if (!sysinfo(&system))
		feature_put_u64(writer_feature(writer, FEATURE_TOTAL_MEM),
				(u64)system.totalram * system.mem_unit / KIB);

	body = writer_feature(writer, FEATURE_PMU_MAPPINGS);
	feature_put_u32(body, host->pmus.count);
	vec_for_each(pmu, &host->pmus) {
		feature_put_u32(body, pmu->type);
		feature_put_string(body, pmu->name);
	}
}

static void put_capability(struct outbuf *body, const char *name, const char *value)
{
	feature_put_string(body, name);
	feature_put_string(body, value);
}

static void put_capabilities(struct host *host, const struct pmu *pmu, const char *const *names,
			     struct outbuf *body)
{
	u32 count = 0;

	while (names[count])
		count++;
	feature_put_u32(body, count);
	for (; *names; names++)
		put_capability(body, *names,
			       host_read_line(host, "%s/caps/%s", pmu->path, *names) ?: "");
}

/* The software source stands alone, lest a reader take the hardware's depth for its own. */
static void describe_software_source(struct host *host, const struct perf_event_attr *attr,
				     struct writer *writer)
{
	struct outbuf *body = writer_feature(writer, FEATURE_PMU_CAPS);

	feature_put_u32(body, 1); /* PMUs */
	feature_put_u32(body, 2); /* its capabilities */
	put_capability(body, "branches", host_format(host, "%u", software_source_depth(attr)));
	put_capability(body, "source", "software");
	feature_put_string(body, SOFTWARE_SOURCE_PMU);
}

static void describe_capabilities(struct host *host, struct writer *writer)
{
	struct outbuf others = {};
	u32 count = 0;

	vec_for_each(pmu, &host->pmus) {
		const char *const *names = host_list(host, "%s/caps", pmu->path);

		if (!*names)
			continue;
		if (!strcmp(pmu->name, "cpu")) {
			put_capabilities(host, pmu, names,
					 writer_feature(writer, FEATURE_CPU_PMU_CAPS));
		} else {
			put_capabilities(host, pmu, names, &others);
			feature_put_string(&others, pmu->name);
			count++;
		}
	}
	if (count) {
		struct outbuf *body = writer_feature(writer, FEATURE_PMU_CAPS);

		feature_put_u32(body, count);
		outbuf_put(body, others.data, others.length);
	}
	outbuf_deinit(&others);
}

static u64 nanoseconds(int (*read_clock)(clockid_t, struct timespec *), clockid_t clock)
{
	struct timespec time = {};

	read_clock(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void describe_clock(clockid_t clock, struct writer *writer)
{
	struct outbuf *body = writer_feature(writer, FEATURE_CLOCK_DATA);

	feature_put_u32(body, CLOCK_DATA_VERSION);
	feature_put_u32(body, clock);
	feature_put_u64(body, nanoseconds(clock_gettime, CLOCK_REALTIME));
	feature_put_u64(body, nanoseconds(clock_gettime, clock));
	feature_put_u64(writer_feature(writer, FEATURE_CLOCKID), nanoseconds(clock_getres, clock));
}

int host_features_write(const struct plan *plan, struct writer *writer, struct error *error)
{
	const struct perf_event_attr *first = &plan->events.items[0].attr;

	describe_machine(plan->host, writer);
	if (attr_is_software_source(first))
		describe_software_source(plan->host, first, writer);
	else
		describe_capabilities(plan->host, writer);
	if (plan->options->use_clock)
		describe_clock(plan->options->clock, writer);
	vec_for_each(event, &plan->events)
		if (is_tracepoint(event))
			return tracepoints_describe(&plan->events, plan->host,
						    writer_feature(writer, FEATURE_TRACING_DATA),
						    error);
	return 0;
}
