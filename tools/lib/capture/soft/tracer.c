// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/tracer.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/soft/attach.h"
#include "capture/soft/channel.h"
#include "capture/soft/clock.h"

/* A stop on another CPU comes sooner than we could go to sleep and be woken. */
#define SPIN_TIME (40 * MICROSECOND)
/* With more threads than this, the idle ones are looked at less often than once a period. */
#define IDLE_LOOKS_A_PERIOD 16
/* A wait is long if it lasts this many times what a restart could add to it. */
#define LONG_WAIT_DELAYS 20
/* A run that does not stand is made up for. After this many in a row, they count as lost. */
#define RETAKES_MAX 3
#define EVENTS_IN_A_ROW 16
/* How long the recorder waits, at the end, for threads that we have disturbed. */
#define PARTING_TIME (200 * MILLISECOND)
#define TIME_SLICE (300 * MICROSECOND)
#define NICE_ADVANTAGE 15
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define PENDING_SIGNALS_MAX 8

struct tracer {
	struct emitter emitter;
	struct channel channel;
	struct tasks tasks;
	struct tracer_report report;
	pid_t command; /* whose exit ends the recording, or 0 */
	int signal_fd;
	bool ending;
	u64 lost;
	struct sampler sampler;
};

static void resume(struct task *task, int signal)
{
	ptrace(call_is_followed(&task->call) ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, NULL,
	       (long)signal);
}

static bool interrupt(struct task *task)
{
	task->interrupted = !ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	return task->interrupted;
}

/* The signals for the whole process that @task will take as soon as it goes on. */
static u64 signals_in_reach(const struct task *task)
{
	struct __ptrace_peeksiginfo_args shared = { .flags = PTRACE_PEEKSIGINFO_SHARED,
						    .nr = PENDING_SIGNALS_MAX };
	siginfo_t pending[PENDING_SIGNALS_MAX];
	long count = ptrace(PTRACE_PEEKSIGINFO, task->tid, &shared, pending);
	u64 signals = 0, blocked = 0;

	for (long i = 0; i < count; i++)
		signals |= BIT(pending[i].si_signo - 1);
	if (signals)
		ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(blocked), &blocked);
	return signals & ~blocked;
}

/*
 * A thread that leaves a stop takes any signal that is pending for its process. Another may have
 * been woken for that one, and would now return EINTR without any stop at which to mend it.
 */
static void guard_other_threads(struct tracer *tracer, const struct task *task)
{
	u64 signals = task->process->threads > 1 ? signals_in_reach(task) : 0;

	if (!signals || signals_are_caught(task->tid, signals))
		return;
	vec_for_each(other, &tracer->tasks.list)
		if (*other != task && (*other)->process == task->process &&
		    pace_is_running(&(*other)->pace))
			interrupt(*other);
}

static void note_lost(struct tracer *tracer, const struct task *task)
{
	struct stamp stamp = task_stamp(task);

	if (tracer->lost)
		emit_lost_samples(&tracer->emitter, &stamp, tracer->lost, &tracer->report.error);
	tracer->lost = 0;
}

static void on_tick(struct tracer *tracer, struct task *task, const struct user_regs_struct *regs)
{
	u64 period = tracer->tasks.period, random = tasks_random(&tracer->tasks);
	bool ticked = pace_tick(&task->pace, period);
	/* The kernel's time is not sampled, nor charged to the code that comes after it. */
	bool in_kernel = isa_in_syscall(regs) || isa_in_fault(task->tid, regs);
	bool wanted = ticked && !in_kernel && isa_is_native(regs);
	bool sampled = wanted && !channel_is_clogged(&tracer->channel);

	if (sampled)
		sampler_run_ahead(&tracer->sampler, regs, random);
	guard_other_threads(tracer, task);
	resume(task, 0);
	task->pace.due = clock_now() + pace_delay(&task->pace, period, random >> 32);
	if (ticked)
		approach_note_tick(&task->approach, in_kernel);
	if (!sampled) {
		tracer->lost += wanted ? tracer->sampler.stacks_a_stop : 0;
		return;
	}
	if (sampler_finish(&tracer->sampler, task)) {
		task->retakes = 0;
		note_lost(tracer, task);
		tasks_set_period(&tracer->tasks, tracer->sampler.tick);
	} else if (task->retakes++ < RETAKES_MAX) {
		task->pace.remaining -= (s64)period;
	} else {
		tracer->lost += tracer->sampler.stacks_a_stop;
	}
	tracer->report.err = runner_trim(tracer->sampler.runner, &tracer->report.error);
	tracer->ending |= tracer->report.err != 0;
}

/* Our own interrupt if @signal is 0, or else a signal that is about to be delivered. */
static void on_interruption(struct tracer *tracer, struct task *task, int signal, bool asked)
{
	bool ticks = asked && !signal && !tracer->ending;
	struct user_regs_struct regs;

	if (ticks)
		sampler_prepare(&tracer->sampler, task);
	if (!isa_get_registers(task->tid, &regs))
		return;
	call_mend(&task->call, task->process->pid, task->tid, &regs, signal);
	if (ticks) {
		on_tick(tracer, task, &regs);
		return;
	}
	guard_other_threads(tracer, task);
	resume(task, signal);
}

static void on_exec(struct tracer *tracer, pid_t pid)
{
	unsigned long former = pid;
	struct user_regs_struct regs;
	struct task *task;

	/* Where the thread's id has changed, ptrace refuses it until the stop has been collected. */
	waitid(P_PID, pid, &(siginfo_t){}, WSTOPPED | WNOHANG | __WALL);
	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
	task = tasks_exec(&tracer->tasks, pid, (pid_t)former);
	/* We could neither sample it nor mend its system calls. */
	if (task && isa_get_registers(pid, &regs) && !isa_is_native(&regs)) {
		tracer->report.foreign_programs++;
		tasks_forget(&tracer->tasks, task);
		ptrace(PTRACE_DETACH, pid, NULL, NULL);
		return;
	}
	if (task) {
		task->interrupted = false;
		task->call = (struct mended_call){};
		if (task->pace.due == NEVER) {
			pace_start_now(&task->pace);
			task->pace.due = clock_now() + task->pace.remaining;
		}
	}
	ptrace(PTRACE_CONT, pid, NULL, NULL);
}

static void on_stop(struct tracer *tracer, pid_t tid, int code)
{
	int signal = code & 0xff, event = code >> 8;
	struct task *task;
	bool asked;

	if (event == PTRACE_EVENT_EXEC) {
		on_exec(tracer, tid);
		return;
	}
	/* A new thread's first stop may come before its creator's, so only that is relied on. */
	task = tasks_find(&tracer->tasks, tid) ?: tasks_add_child(&tracer->tasks, tid);
	if (!task) {
		ptrace(PTRACE_DETACH, tid, NULL, event ? 0L : (long)signal);
		return;
	}
	/* Any stop uses up an interrupt. */
	asked = task->interrupted;
	task->interrupted = false;
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		/* Job control: it stays stopped, and SIGCONT will bring it here again. */
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
	} else if (event == PTRACE_EVENT_STOP || (!event && signal != SYSCALL_STOP)) {
		on_interruption(tracer, task, event ? 0 : signal, asked);
	} else {
		if (!event)
			task->interrupted = call_follow(&task->call, task->process->pid, tid);
		resume(task, 0);
	}
}

static void on_exit_of(struct tracer *tracer, pid_t tid)
{
	struct task *task = tasks_find(&tracer->tasks, tid);

	if (task) {
		note_lost(tracer, task);
		tasks_exit(&tracer->tasks, task);
	}
	tracer->ending |= tid == tracer->command;
	/* Only now does its real parent learn of it. */
	waitpid(tid, NULL, __WALL | WNOHANG);
}

/* Serves a stop or exit of @tid, or with 0 of any thread. Returns whether there was one. */
static bool serve(struct tracer *tracer, pid_t tid)
{
	siginfo_t info = {};

	/* Collecting a stop would drop its signal, should we die before passing that on. */
	if (waitid(tid ? P_PID : P_ALL, tid, &info,
		   WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL))
		tracer->ending |= !tid && errno == ECHILD;
	if (!info.si_pid)
		return false;
	if (info.si_code == CLD_TRAPPED)
		on_stop(tracer, info.si_pid, info.si_status);
	else
		on_exit_of(tracer, info.si_pid);
	return true;
}

/*
 * guard_other_threads() cannot see a signal that comes just after it has looked. A thread that
 * has newly settled into a long wait is therefore made to restart it, so that we see its end.
 */
static bool should_follow_wait(const struct task *task, u64 now)
{
	u64 delay = now - task->pace.last_look;

	return task->process->threads > 1 && !call_is_followed(&task->call) &&
	       call_is_long_wait(task->tid,
				 task->pace.last_look ? LONG_WAIT_DELAYS * delay : NEVER);
}

static bool needs_stop(struct tracer *tracer, struct task *task, u64 now)
{
	u64 idle_periods = 1 + tracer->tasks.list.count / IDLE_LOOKS_A_PERIOD;
	enum activity activity = pace_look(&task->pace);
	bool needed = (activity == ACTIVITY_RUNNING && task->call.kind == CALL_NONE) ||
		      (activity == ACTIVITY_ASLEEP && should_follow_wait(task, now));

	pace_plan_look(&task->pace, now, tracer->tasks.period, idle_periods,
		       tasks_random(&tracer->tasks));
	tasks_note_name(&tracer->tasks, task);
	if (task->call.kind != CALL_WAIT || now < task->call.deadline)
		return needed;
	/* It may not yet be back in its call, and then needs time to get there. */
	task->call.next_try = now + MILLISECOND;
	return true;
}

static void look_at(struct tracer *tracer, struct task *task, u64 now)
{
	pid_t tid = task->tid;
	cpu_set_t usual_cpus;
	bool moved = approach_is_due(&task->approach) && !task->pace.idle_looks &&
		     pace_is_running(&task->pace) && approach_cpu(task->pace.cpu, &usual_cpus);
	bool needed = needs_stop(tracer, task, moved ? clock_now() : now);
	bool asked = needed && interrupt(task);

	if (moved)
		approach_leave(&usual_cpus);
	if (!needed)
		return;
	if (!asked) {
		/* An exec by a thread that we do not trace has done away with it. */
		tasks_exit(&tracer->tasks, task);
		return;
	}
	if (task->pace.cpu != (u32)sched_getcpu())
		for (u64 until = clock_now() + SPIN_TIME;
		     !serve(tracer, tid) && clock_now() < until;)
			continue;
}

static u64 next_look(const struct task *task)
{
	if (task->interrupted)
		return NEVER;
	if (task->call.kind == CALL_WAIT)
		return max(task->call.deadline, task->call.next_try);
	return task->pace.due;
}

/* Looks at the thread that is most overdue, if any is. Returns when to come back. */
static u64 look_at_next(struct tracer *tracer)
{
	u64 now = clock_now(), earliest = NEVER;
	struct task *next = NULL;

	channel_send(&tracer->channel, now);
	vec_for_each(task, &tracer->tasks.list) {
		if (next_look(*task) < earliest) {
			next = *task;
			earliest = next_look(next);
		}
	}
	if (!next || earliest > now)
		return min(earliest, tracer->channel.due);
	look_at(tracer, next, now);
	return now;
}

static void serve_some(struct tracer *tracer)
{
	struct signalfd_siginfo signal;

	if (read(tracer->signal_fd, &signal, sizeof(signal)) > 0 && signal.ssi_signo != SIGCHLD)
		tracer->ending = true;
	for (int served = 0; serve(tracer, 0);) {
		if (++served == EVENTS_IN_A_ROW) {
			raise(SIGCHLD); /* the rest after the next look */
			break;
		}
	}
}

/* Serves the stops that come before @until, and returns after the first. */
static void wait_until(struct tracer *tracer, u64 until)
{
	struct pollfd fds[] = { { .fd = tracer->signal_fd, .events = POLLIN },
				{ .fd = tracer->channel.fd, .events = POLLIN } };
	u64 now = clock_now(), wait = until > now ? until - now : 0;
	struct timespec timeout = { (time_t)(wait / NSEC_PER_SEC), (long)(wait % NSEC_PER_SEC) };

	ppoll(fds, tracer->ending ? 1 : 2, until == NEVER ? NULL : &timeout, NULL);
	if (fds[0].revents)
		serve_some(tracer);
	tracer->ending |= fds[1].revents != 0;
}

/* Whether some thread is on its way to a stop that we must serve. */
static bool has_duties(const struct tracer *tracer)
{
	vec_for_each(task, &tracer->tasks.list)
		if (((*task)->interrupted && pace_is_running(&(*task)->pace)) ||
		    (*task)->call.kind == CALL_TRANSFER)
			return true;
	return false;
}

/* Serves stops until no thread would notice our leaving. Returns false if @until comes first. */
static bool settle(struct tracer *tracer, u64 until)
{
	while (clock_now() < until) {
		bool waiting = has_duties(tracer);

		if (serve(tracer, 0))
			continue;
		if (!waiting)
			return true;
		wait_until(tracer, clock_now() + PARTING_TIME / 10);
	}
	return false;
}

/* Our exit then detaches every thread, and unlike PTRACE_DETACH needs to stop none. */
static void part(struct tracer *tracer)
{
	tracer->report.lingers = !settle(tracer, clock_now() + PARTING_TIME);
	if (tracer->tasks.list.count)
		note_lost(tracer, tracer->tasks.list.items[0]);
	tracer->report.counts = tracer->sampler.counts;
	channel_report(&tracer->channel, &tracer->report);
	settle(tracer, NEVER);
}

/*
 * The program waits for us, so we should get a CPU at once even when all are busy. A short time
 * slice (Linux 6.12) asks for that and needs no privilege; a lower nice value may be refused.
 */
static void ask_for_prompt_turns(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 slice, deadline, period;
	} request = { .size = sizeof(request), .slice = TIME_SLICE };

	prctl(PR_SET_TIMERSLACK, 1);
	if (sched_getscheduler(0) != SCHED_OTHER)
		return;
	request.nice = getpriority(PRIO_PROCESS, 0);
	syscall(SYS_sched_setattr, 0, &request, 0);
	setpriority(PRIO_PROCESS, 0, request.nice - NICE_ADVANTAGE);
}

/* Cuts the ties to the recorder: its terminal's signals, its handlers and its files but @fd. */
static int stand_apart(struct tracer *tracer, int fd, struct error *error)
{
	struct rlimit files;
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "perf-tracer");
	ask_for_prompt_turns();
	for (int other = 0; other < fd; other++)
		close(other);
	closefrom(fd + 1);
	/* Each thread takes two descriptors. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	tracer->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK);
	return tracer->signal_fd < 0 ? error_errno(error, "cannot start the tracer") : 0;
}

void tracer_main(int fd, const struct target *target, const struct perf_event_attr *attr, u64 id)
{
	struct tracer *tracer = xnew(struct tracer);
	struct error *error = &tracer->report.error;

	channel_init(&tracer->channel, fd);
	tracer->emitter = (struct emitter){ .sink = &tracer->channel.sink, .attr = attr, .id = id };
	tracer->tasks = (struct tasks){ .emitter = &tracer->emitter, .seed = clock_now() };
	tracer->command = target_is_workload(target) ? target->workload->pid : 0;
	tracer->report.err = stand_apart(tracer, fd, error) ?:
				     sampler_init(&tracer->sampler, &tracer->emitter, error);
	tracer->tasks.period = tracer->sampler.tick;
	tracer->report.err = tracer->report.err ?: attach_target(&tracer->tasks, target, error);
	channel_report(&tracer->channel, &tracer->report);
	if (!tracer->report.err) {
		while (!tracer->ending)
			wait_until(tracer, look_at_next(tracer));
		part(tracer);
	}
	/* Nothing is freed first: meanwhile, a stop of the program would go unserved. */
	_exit(EXIT_SUCCESS);
}
