// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/access.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/procfs.h"
#include "capture/soft/memory.h"
#include "capture/soft/thread_state.h"

static int check_calls(struct error *error)
{
	u64 word = 0;

	/* No task has id 0, so any other error is a refusal. */
	if (ptrace(PTRACE_SEIZE, 0, NULL, NULL) && errno != ESRCH)
		return error_set(
			error, EPERM,
			"the software source needs ptrace, which is denied (%s); allow it in the seccomp profile",
			strerror(errno));
	if (!read_target(0, 0, &word, sizeof(word)) && errno != ESRCH)
		return error_errno(
			error,
			"the software source needs process_vm_readv(), which the kernel or a seccomp profile denies");
	return 0;
}

/* Reading memory takes the same right as attaching. Nothing lies at address 0. */
bool may_trace(pid_t tid)
{
	u64 word;

	return read_target(tid, 0, &word, sizeof(word)) || errno != EPERM;
}

static bool survives_skipped_call(void)
{
	pid_t child = _Fork();
	int status = -1;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(-1);
		_exit(0);
	}
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return !status;
}

bool may_skip_call(pid_t tid, bool is_descendant, _Atomic enum trial *trial)
{
	int filters = thread_count_filters(tid);

	if (filters <= 0 || !is_descendant || filters != thread_count_filters(gettid()))
		return !filters;
	if (*trial == TRIAL_NOT_MADE)
		*trial = survives_skipped_call() ? TRIAL_PASSED : TRIAL_FAILED;
	return *trial == TRIAL_PASSED;
}

static int check_task(pid_t id, bool own_child, struct error *error)
{
	struct task_status status, tracer;

	if (procfs_read_status(id, &status))
		return error_set(error, ESRCH, "there is no process or thread %d", id);
	/* Another recorder of ours lets go in a moment. */
	if (status.tracer && !procfs_read_status(status.tracer, &tracer) &&
	    strcmp(tracer.name, TRACER_NAME) != 0)
		return error_set(
			error, EBUSY,
			"the software source needs ptrace, but process %d already traces %d; end that debugger first",
			status.tracer, id);
	if (may_trace(id))
		return 0;
	if (own_child)
		return error_set(
			error, EPERM,
			"the software source needs ptrace, which is denied; set sysctl kernel.yama.ptrace_scope to 1 or less");
	return error_set(
		error, EPERM,
		"the software source may not trace %d; run as its user with sysctl kernel.yama.ptrace_scope=0, or with CAP_SYS_PTRACE, or let perf start the command",
		id);
}

int access_check(const struct target *target, struct error *error)
{
	int err = check_calls(error);

	if (!err && target_is_workload(target))
		err = check_task(target->workload->pid, true, error);
	for (size_t i = 0; !err && i < target->nr_pids; i++)
		err = check_task(target->pids[i], false, error);
	for (size_t i = 0; !err && i < target->nr_tids; i++)
		err = check_task(target->tids[i], false, error);
	return err;
}

bool access_needs_ancestry(struct host *host)
{
	const char *scope = host_read_line(host, "%s/sys/kernel/yama/ptrace_scope", host->proc);

	return scope && !strcmp(scope, "1") && !(host->capabilities & BIT(CAP_SYS_PTRACE));
}
