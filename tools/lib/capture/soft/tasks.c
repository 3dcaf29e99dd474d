// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/tasks.h"

#include "capture/procfs.h"
#include "capture/soft/clock.h"

/* The tracer's sink only appends to a buffer, so emitting a record cannot fail. */

u64 tasks_random(struct tasks *tasks)
{
	return hash_mix(hash_mix(0, ++tasks->seed), 0);
}

struct stamp task_stamp(const struct task *task)
{
	return (struct stamp){ .pid = task->process->pid,
			       .tid = task->tid,
			       .time = clock_now(),
			       .cpu = task->pace.cpu };
}

void tasks_set_period(struct tasks *tasks, u64 period)
{
	if (period == tasks->period)
		return;
	vec_for_each(task, &tasks->list)
		(*task)->pace.remaining += (s64)(period - tasks->period);
	tasks->period = period;
}

struct task *tasks_find(const struct tasks *tasks, pid_t tid)
{
	vec_for_each(task, &tasks->list)
		if ((*task)->tid == tid)
			return *task;
	return NULL;
}

static struct process *find_process(const struct tasks *tasks, pid_t pid)
{
	vec_for_each(task, &tasks->list)
		if ((*task)->process->pid == pid)
			return (*task)->process;
	return NULL;
}

static struct task *add_task(struct tasks *tasks, pid_t tid, const struct task_status *status,
			     const struct process *parent)
{
	struct task *task = xnew(struct task);

	task->tid = tid;
	task->process = find_process(tasks, status->pid);
	if (!task->process) {
		task->process = xnew(struct process);
		task->process->pid = status->pid;
		task->process->parent = status->parent;
		regions_init(&task->process->regions, parent ? &parent->regions : NULL);
	}
	task->process->threads++;
	/* A thread that lives for less than a period is sampled with the right probability. */
	pace_init(&task->pace, tid, 1 + tasks_random(tasks) % tasks->period);
	memcpy(task->name, status->name, sizeof(task->name));
	vec_push(&tasks->list, task);
	return task;
}

void tasks_forget(struct tasks *tasks, struct task *task)
{
	vec_for_each(item, &tasks->list) {
		if (*item == task) {
			*item = tasks->list.items[--tasks->list.count];
			break;
		}
	}
	if (!--task->process->threads) {
		regions_deinit(&task->process->regions);
		free(task->process);
	}
	pace_deinit(&task->pace);
	free(task);
}

struct task *tasks_add_existing(struct tasks *tasks, pid_t tid)
{
	struct task_status status;
	struct task *task;

	if (procfs_read_status(tid, &status))
		return NULL;
	task = add_task(tasks, tid, &status, NULL);
	pace_start_now(&task->pace);
	return task;
}

struct task *tasks_add_child(struct tasks *tasks, pid_t tid)
{
	const struct task *creator;
	struct task_status status;
	struct error unused;
	struct stamp stamp;
	struct task *task;
	pid_t parent;

	if (procfs_read_status(tid, &status))
		return NULL;
	parent = status.pid == tid ? status.parent : status.pid;
	task = add_task(tasks, tid, &status, find_process(tasks, parent));
	stamp = task_stamp(task);
	emit_fork(tasks->emitter, &stamp, parent, parent, &unused);
	creator = tasks_find(tasks, parent);
	if (!creator || strcmp(creator->name, task->name) != 0)
		emit_comm(tasks->emitter, &stamp, task->name, false, &unused);
	return task;
}

struct task *tasks_exec(struct tasks *tasks, pid_t pid, pid_t former)
{
	struct task *task = tasks_find(tasks, former);
	struct task_status status;
	struct regions *regions;
	struct error unused;
	struct stamp stamp;

	/* A thread other than the first takes over the first one's id. Neither exit is reported. */
	if (!task || former != pid) {
		struct task *leader = tasks_find(tasks, pid), *gone = task;

		task = tasks_add_existing(tasks, pid);
		if (gone)
			tasks_exit(tasks, gone);
		if (leader && leader != gone)
			tasks_forget(tasks, leader);
	}
	if (!task || procfs_read_status(pid, &status))
		return NULL;
	memcpy(task->name, status.name, sizeof(task->name));
	task->pace.name[0] = '\0';
	memset(&task->history, 0, sizeof(task->history));
	stamp = task_stamp(task);
	emit_comm(tasks->emitter, &stamp, task->name, true, &unused);

	regions = &task->process->regions;
	regions_deinit(regions);
	regions_init(regions, NULL);
	regions_begin_run(regions, pid);
	regions_load(regions);
	stamp = task_stamp(task);
	regions_announce(regions, tasks->emitter, &stamp);
	return task;
}

void tasks_exit(struct tasks *tasks, struct task *task)
{
	struct stamp stamp = task_stamp(task);
	struct error unused;

	emit_exit(tasks->emitter, &stamp, task->process->parent, task->process->parent, &unused);
	tasks_forget(tasks, task);
}

void tasks_note_name(struct tasks *tasks, struct task *task)
{
	struct error unused;
	struct stamp stamp;

	if (!task->pace.name[0] || !strcmp(task->name, task->pace.name))
		return;
	memcpy(task->name, task->pace.name, sizeof(task->name));
	stamp = task_stamp(task);
	emit_comm(tasks->emitter, &stamp, task->name, false, &unused);
}
