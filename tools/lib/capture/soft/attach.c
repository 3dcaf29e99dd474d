// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/attach.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include "capture/procfs.h"
#include "capture/soft/clock.h"

struct attaching {
	struct tasks *tasks;
	long options;
	size_t seized;
	int refusal; /* a negative errno */
};

static int seize(void *context, pid_t tid)
{
	struct attaching *attaching = context;

	if (tasks_find(attaching->tasks, tid))
		return 0;
	/* It also fails for a thread that has exited, and one that came to us with its creator. */
	if (ptrace(PTRACE_SEIZE, tid, NULL, attaching->options)) {
		attaching->refusal = -errno;
		return 0;
	}
	attaching->seized += tasks_add_existing(attaching->tasks, tid) != NULL;
	return 0;
}

static bool is_traced(const struct tasks *tasks, pid_t id)
{
	vec_for_each(task, &tasks->list)
		if ((*task)->tid == id || (*task)->process->pid == id)
			return true;
	return false;
}

static int explain_refusal(pid_t id, int err, bool own_child, struct error *error)
{
	struct task_status status;

	if (procfs_read_status(id, &status) || err == -ESRCH)
		return error_set(error, ESRCH, "there is no process or thread %d", id);
	if (status.tracer)
		return error_set(
			error, EBUSY,
			"the software source needs ptrace, but process %d already traces %d; end that debugger or recorder first",
			status.tracer, id);
	if (own_child)
		return error_set(
			error, -err,
			"the software source needs ptrace, which is denied (%s); allow it in the seccomp profile, or set sysctl kernel.yama.ptrace_scope to 1 or less",
			strerror(-err));
	return error_set(
		error, -err,
		"the software source may not trace %d (%s); run as its user with sysctl kernel.yama.ptrace_scope=0, or with CAP_SYS_PTRACE, or let perf start the command",
		id, strerror(-err));
}

static int attach_one(struct attaching *attaching, pid_t id, bool whole, bool own_child,
		      struct error *error)
{
	u64 word;

	/* A thread that is not yet traced may create another at any moment. */
	do {
		attaching->seized = 0;
		if (whole)
			procfs_for_each_thread(id, seize, attaching);
		else
			seize(attaching, id);
	} while (attaching->seized);
	if (!is_traced(attaching->tasks, id))
		return explain_refusal(id, attaching->refusal ?: -ESRCH, own_child, error);
	/* Nothing lies at address 0, so any other error is a refusal. */
	if (!read_target(id, 0, &word, sizeof(word)) && errno != EFAULT && errno != ESRCH)
		return error_errno(
			error,
			"the software source needs process_vm_readv(), which the kernel or a seccomp profile denies");
	return 0;
}

int attach_target(struct tasks *tasks, const struct target *target, struct error *error)
{
	struct attaching attaching = {
		.tasks = tasks,
		.options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
	};
	int err = 0;

	if (target->inherit)
		attaching.options |= PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
	if (target_is_workload(target)) {
		err = attach_one(&attaching, target->workload->pid, false, true, error);
		/* Until its exec, the command is a copy of perf. */
		if (!err)
			tasks->list.items[0]->pace.due = NEVER;
	}
	for (size_t i = 0; !err && i < target->nr_pids; i++)
		err = attach_one(&attaching, target->pids[i], true, false, error);
	for (size_t i = 0; !err && i < target->nr_tids; i++)
		err = attach_one(&attaching, target->tids[i], false, false, error);
	return err;
}
