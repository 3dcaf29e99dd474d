// SPDX-License-Identifier: GPL-2.0
#include "capture/diagnosis.h"

#include <stdio.h>

#include "capture/branch_filter.h"

#define FAMILY_ZEN3 0x19
#define NEWER_MACHINE "use an Intel CPU, an AMD Zen 4 or later, or an Arm CPU with BRBE"
#define BARE_METAL "use a bare-metal machine, or a hypervisor that passes the PMU through"

#define set_cause(diagnosis, ...) \
	snprintf((diagnosis)->cause, sizeof((diagnosis)->cause), __VA_ARGS__)
#define set_remedy(diagnosis, ...) \
	snprintf((diagnosis)->remedy, sizeof((diagnosis)->remedy), __VA_ARGS__)

static void say(struct diagnosis *diagnosis, const char *cause, const char *remedy)
{
	set_cause(diagnosis, "%s", cause);
	set_remedy(diagnosis, "%s", remedy);
}

static void diagnose_no_pmu(const struct host *host, struct diagnosis *diagnosis)
{
	if (host->paranoid == PARANOID_UNKNOWN)
		say(diagnosis, "this kernel has no perf events",
		    "use a kernel built with CONFIG_PERF_EVENTS");
	else if (host->is_virtual)
		say(diagnosis, "this is a virtual machine whose hypervisor gives it no PMU",
		    BARE_METAL);
	else
		say(diagnosis, "this kernel has no driver for the CPU's PMU", "use a newer kernel");
}

void diagnose_no_branch_hardware(const struct host *host, struct diagnosis *diagnosis)
{
	bool amd = host->vendor == VENDOR_AMD;

	if (!host->nr_core_pmus)
		diagnose_no_pmu(host, diagnosis);
	else if (amd && host->cpu_family < FAMILY_ZEN3)
		say(diagnosis, "AMD CPUs before Zen 3 have no branch stack", NEWER_MACHINE);
	else if (host->is_virtual)
		say(diagnosis,
		    "this is a virtual machine whose hypervisor hides the branch hardware",
		    BARE_METAL);
	else if (amd && host_cpu_has(host, "brs"))
		say(diagnosis, "this kernel was built without the driver for the CPU's BRS",
		    "use a kernel built with CONFIG_PERF_EVENTS_AMD_BRS");
	else if (amd)
		say(diagnosis, "this kernel finds neither LBRv2 nor BRS in this AMD CPU",
		    "use a Zen 4 or later with Linux 6.1 or later");
	else if (host->vendor == VENDOR_ARM)
		say(diagnosis, "this CPU has no BRBE, or this kernel has no driver for it",
		    "on a CPU with BRBE, use Linux 6.17 or later, or 6.12 with brperf's series");
	else if (host->vendor == VENDOR_INTEL)
		say(diagnosis, "this kernel does not know this CPU's LBR", "use a newer kernel");
	else
		say(diagnosis, "this CPU has no branch hardware", NEWER_MACHINE);
}

void diagnose_missing_event(const struct host *host, const char *missing,
			    struct diagnosis *diagnosis)
{
	if (host->nr_core_pmus) {
		say(diagnosis, missing, "use -e taken-branches or -e cycles");
	} else {
		diagnose_no_pmu(host, diagnosis);
		set_remedy(diagnosis, "use -e cpu-clock");
	}
}

/* The highest perf_event_paranoid under which an ordinary user may open the event. */
static int paranoid_needed(const struct perf_event_attr *attr, bool system_wide)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return -1;
	if (system_wide)
		return 0;
	return !attr->exclude_kernel || (attr->branch_sample_type & BRANCH_PRIVILEGED_LEVELS) ? 1 :
												2;
}

static void diagnose_denial(const struct host *host, const struct perf_event_attr *attr,
			    bool system_wide, int errnum, struct diagnosis *diagnosis)
{
	static const char *const forbidden[] = { "tracepoint data", "system-wide recording",
						 "kernel profiling", "all profiling" };
	int needed = paranoid_needed(attr, system_wide);
	bool paranoid = !host->is_privileged && host->paranoid > needed;

	/* Container runtimes answer EPERM or ENOSYS, where the kernel's own checks say EACCES. */
	if (host->has_seccomp_filter && errnum != EACCES && !(paranoid && needed < 0)) {
		say(diagnosis, "a seccomp filter, as in a container, blocks perf_event_open",
		    "allow that call, for example with docker run --cap-add PERFMON");
	} else if (errnum == ENOSYS) {
		say(diagnosis, "this kernel has no perf events",
		    "use a kernel built with CONFIG_PERF_EVENTS");
	} else if (paranoid) {
		set_cause(diagnosis,
			  "perf_event_paranoid is %d, which forbids %s to ordinary users",
			  host->paranoid, forbidden[needed + 1]);
		set_remedy(diagnosis, "run as root, or set sysctl kernel.perf_event_paranoid=%d",
			   needed);
	} else {
		say(diagnosis,
		    "perf_event_open is denied: the task is another user's, or a security policy forbids it",
		    "run as root, outside any user namespace");
	}
}

static void diagnose_branch_refusal(struct host *host, const struct perf_event_attr *attr,
				    const char *name, struct diagnosis *diagnosis)
{
	struct outbuf filter = {};

	if (attr->type == PERF_TYPE_SOFTWARE) {
		set_cause(diagnosis, "'%s' is no hardware event, and only those have branch stacks",
			  name);
		set_remedy(diagnosis, "use -e cycles or -e taken-branches");
	} else if (host_has_brs(host)) {
		say(diagnosis,
		    "this Zen 3 CPU's BRS records only with -b -e cpu/branch-brs/ and a fixed period",
		    "use perf record -b -e cpu/branch-brs/ -c 1000037");
	} else if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		say(diagnosis, "this CPU's branch hardware has no call-stack mode for this event",
		    "use --call-graph fp or --call-graph dwarf");
	} else {
		branch_filter_format(&filter, attr->branch_sample_type);
		set_cause(diagnosis, "this CPU's branch hardware refuses '%s' with the filter %s",
			  name, outbuf_string(&filter));
		set_remedy(diagnosis, "try -e cycles:u -j any,u");
		outbuf_deinit(&filter);
	}
}

void diagnose_refusal(struct host *host, const struct perf_event_attr *attr, const char *name,
		      bool system_wide, int errnum, struct diagnosis *diagnosis)
{
	bool branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
	bool hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;

	/* Missing hardware comes first: no permission would help. */
	if (branches && !host_branch_pmu(host)) {
		diagnose_no_branch_hardware(host, diagnosis);
	} else if (errnum == EACCES || errnum == EPERM || errnum == ENOSYS) {
		diagnose_denial(host, attr, system_wide, errnum, diagnosis);
	} else if (errnum == EBUSY) {
		say(diagnosis, "another program has the PMU or its branch hardware to itself",
		    "stop the other profiler");
	} else if (errnum == EOVERFLOW) {
		say(diagnosis, "the call chain is deeper than the kernel allows",
		    "raise sysctl kernel.perf_event_max_stack");
	} else if (branches && errnum != ENOENT) {
		diagnose_branch_refusal(host, attr, name, diagnosis);
	} else if (hardware && errnum == ENOENT && !host->nr_core_pmus) {
		diagnose_missing_event(host, name, diagnosis);
	} else {
		set_cause(diagnosis, "this machine cannot sample '%s' (%s)", name,
			  strerror(errnum));
		set_remedy(diagnosis, "%s",
			   attr->precise_ip ? "try with fewer p modifiers" : "try another event");
	}
}
