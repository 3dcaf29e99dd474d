// SPDX-License-Identifier: GPL-2.0
#include "doctor_machine.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/session.h"
#include "capture/soft/soft.h"

#define LABEL_WIDTH 30
#define BRS_EVENT "cpu/branch-brs/"
#define PRIME_PERIOD 1000037

struct trial {
	bool works;
	struct diagnosis obstacle;
};

struct checkup {
	struct host host;
	struct outbuf *out;
	bool has_brs;
	struct trial plain, user, kernel, system_wide, software, kernel_pgo;
};

/* Opens what `perf record` would, so that both give one answer. */
static struct trial try_recording(struct host *host, const char *event, u64 filter,
				  bool system_wide)
{
	const pid_t self = getpid();
	const struct target target = { .tids = &self,
				       .nr_tids = !system_wide,
				       .system_wide = system_wide };
	const struct capture_options options = { .branch_filter = filter,
						 .branch_source = BRANCH_SOURCE_HARDWARE,
						 .period = PRIME_PERIOD,
						 .ring_pages = 1 };
	struct plan plan = { .host = host, .options = &options, .target = &target };
	struct session session = {};
	struct trial trial;
	struct error error;

	trial.works = !event_list_parse(&plan.events, host, event, &error) &&
		      !plan_complete(&plan, &error) && !session_open(&session, &plan, &error);
	trial.obstacle = session.refusal;
	if (!trial.works && !*trial.obstacle.cause)
		snprintf(trial.obstacle.cause, sizeof(trial.obstacle.cause), "%s", error.message);
	session_close(&session);
	event_list_deinit(&plan.events);
	return trial;
}

static void examine(struct checkup *checkup)
{
	const u64 any = PERF_SAMPLE_BRANCH_ANY;
	struct host *host = &checkup->host;
	bool brs = host_has_brs(host);
	struct error error;

	checkup->has_brs = brs;
	checkup->plain = try_recording(host, "cpu-clock:u", 0, false);
	/* BRS has no filters, not even by level. */
	checkup->user = try_recording(host, brs ? BRS_EVENT "ukh" : "cycles:u", any, false);
	checkup->kernel = try_recording(host, brs ? BRS_EVENT "ukh" : "cycles:k", any, false);
	checkup->system_wide = try_recording(host, brs ? BRS_EVENT "ukh" : "cycles:u", any, true);
	if (host_lacks_branch_freeze(host))
		checkup->kernel = (struct trial){
			.obstacle = { NO_FREEZE_CAUSE,
				      "record user branches with -j any,u, and the kernel's on a CPU with amd_lbr_pmc_freeze" },
		};
	checkup->kernel_pgo = checkup->kernel.works ? checkup->system_wide : checkup->kernel;
	checkup->software.works = !soft_source_probe(&error);
	if (!checkup->software.works)
		snprintf(checkup->software.obstacle.cause, sizeof(checkup->software.obstacle.cause),
			 "%s", error.message);
}

static void put_label(struct outbuf *out, const char *label)
{
	outbuf_puts(out, "  ");
	outbuf_text(out, label, -LABEL_WIDTH);
}

static void describe_machine(struct checkup *checkup)
{
	struct host *host = &checkup->host;
	const struct pmu *pmu = host_branch_pmu(host);
	struct outbuf *out = checkup->out;

	outbuf_puts(out, "This machine\n");
	put_label(out, "CPU");
	outbuf_printf(out, "%s%s\n", *host->cpu_name ? host->cpu_name : host->system.machine,
		      host->is_virtual ? ", in a virtual machine" : "");
	put_label(out, "Kernel");
	outbuf_printf(out, "%s\n", host->system.release);
	put_label(out, "Branch hardware");
	if (pmu)
		outbuf_printf(out, "%u entries, on the PMU %s\n", pmu->branch_depth, pmu->name);
	else
		outbuf_puts(out, "none\n");
	put_label(out, "Rights");
	outbuf_puts(out, host->is_privileged ? "privileged" : "an ordinary user's");
	if (host->paranoid != PARANOID_UNKNOWN)
		outbuf_printf(out, "; perf_event_paranoid is %d", host->paranoid);
	outbuf_puts(out, host->has_seccomp_filter ? "; under a seccomp filter\n" : "\n");
}

static void describe_trials(const struct checkup *checkup)
{
	const struct {
		const char *label;
		const struct trial *trial;
		const char *detail;
	} rows[] = {
		{ "Samples without branches", &checkup->plain, "" },
		{ "Hardware branches, user", &checkup->user, "" },
		{ "Hardware branches, kernel", &checkup->kernel, "" },
		{ "Hardware branches, all CPUs", &checkup->system_wide, "" },
		{ "Kernel AutoFDO and Propeller", &checkup->kernel_pgo, "" },
		{ "Software branches, user", &checkup->software,
		  ", without prediction and cycles" },
	};
	struct outbuf *out = checkup->out;
	const char *said = "";

	outbuf_puts(out, "\nWhat it can record\n");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct diagnosis *obstacle = &rows[i].trial->obstacle;

		put_label(out, rows[i].label);
		if (rows[i].trial->works) {
			outbuf_printf(out, "yes%s\n", rows[i].detail);
			said = "";
		} else if (!strcmp(obstacle->cause, said)) {
			outbuf_puts(out, "no, for the same reason\n");
		} else {
			outbuf_printf(out, "no: %s\n", obstacle->cause);
			if (*obstacle->remedy) {
				put_label(out, "");
				outbuf_printf(out, "remedy: %s\n", obstacle->remedy);
			}
			said = obstacle->cause;
		}
	}
}

static void advise(const struct checkup *checkup)
{
	struct outbuf *out = checkup->out;
	bool brs = checkup->has_brs;

	if (!checkup->user.works && !checkup->software.works && !checkup->plain.works)
		return;
	outbuf_puts(out, "\nCommands to use\n");
	put_label(out, "A program");
	if (checkup->user.works && brs)
		outbuf_printf(out, "perf record -b -e " BRS_EVENT " -c %d -- COMMAND\n",
			      PRIME_PERIOD);
	else if (checkup->user.works)
		outbuf_puts(out, "perf record -j any,u -e cycles:u -- COMMAND\n");
	else if (checkup->software.works)
		outbuf_puts(out, "perf record -j any,u --branch-source=software -- COMMAND\n");
	else
		outbuf_puts(out, "perf record -g -- COMMAND\n");
	if (!checkup->kernel_pgo.works)
		return;
	put_label(out, "The kernel");
	outbuf_printf(out, "perf record -a -b -e %s -c %d -- COMMAND\n",
		      brs ? BRS_EVENT : "taken-branches:k", PRIME_PERIOD);
}

bool doctor_machine(struct outbuf *out)
{
	struct checkup checkup = { .out = out };

	host_init(&checkup.host);
	examine(&checkup);
	describe_machine(&checkup);
	describe_trials(&checkup);
	advise(&checkup);
	host_deinit(&checkup.host);
	return checkup.user.works || checkup.software.works;
}
