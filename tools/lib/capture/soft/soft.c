// SPDX-License-Identifier: GPL-2.0
/* The recorder's side: starts the tracer, and passes its records on. */
#include "capture/soft/soft.h"

#include "capture/soft/isa.h"

#ifdef ISA_SUPPORTED
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/soft/channel.h"
#include "capture/soft/clock.h"
#include "capture/soft/tracer.h"
#include "capture/synthesize.h"

#define RECEIVE_BYTES (256 * KIB)
#define STUCK_MS_MAX 3000
/* A warning comes if more than one stack in this many is short, of at least so many. */
#define SHORT_ONE_IN 4
#define STACKS_TO_JUDGE 100

struct soft_source {
	struct source source;
	const struct target *target;
	const struct warnings *warnings;
	struct emitter emitter;
	pid_t tracer;
	int fd;
	bool ended; /* the farewell has come, or never will */
	u64 stuck_ms; /* how long the tracer has been seen waiting for a page */
	struct tracer_report report;
	struct outbuf received;
};

static struct soft_source *soft_of(struct source *source)
{
	return container_of(source, struct soft_source, source);
}

static int tracer_vanished(struct soft_source *soft, struct error *error)
{
	int status = 0;

	soft->ended = true;
	waitpid(soft->tracer, &status, 0);
	soft->tracer = 0;
	return error_set(error, ECHILD, "the software source's tracer died (%s)",
			 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

static int take_report(struct soft_source *soft, struct error *error)
{
	if (soft->report.err)
		*error = soft->report.error;
	return soft->report.err;
}

static int receive_greeting(struct soft_source *soft, struct error *error)
{
	for (size_t done = 0; done < sizeof(soft->report);) {
		ssize_t got = read_some(soft->fd, (char *)&soft->report + done,
					sizeof(soft->report) - done);

		if (got <= 0)
			return tracer_vanished(soft, error);
		done += got;
	}
	return take_report(soft, error);
}

/* Reads once, and passes on the records that are whole. */
static int receive(struct soft_source *soft, struct error *error)
{
	struct outbuf *received = &soft->received;
	ssize_t got = read_some(soft->fd, outbuf_reserve(received, RECEIVE_BYTES), RECEIVE_BYTES);
	size_t done = 0;
	int err = 0;

	if (got <= 0)
		return tracer_vanished(soft, error);
	received->length += got;
	while (!err && received->length - done >= sizeof(struct perf_event_header)) {
		const struct perf_event_header *record = (void *)(received->data + done);

		if (record->size > received->length - done)
			break;
		done += record->size;
		if (record->type == REPORT_TYPE) {
			memcpy(&soft->report, record, sizeof(soft->report));
			soft->ended = true;
			err = take_report(soft, error);
		} else {
			err = soft->emitter.sink->write(soft->emitter.sink, record, error);
		}
	}
	received->length -= done;
	memmove(received->data, received->data + done, received->length);
	return err;
}

static int soft_start(struct source *source, struct sink *sink, struct error *error)
{
	struct soft_source *soft = soft_of(source);

	soft->emitter.sink = sink;
	return synthesize_target(&soft->emitter, soft->target, error);
}

/*
 * A page can come from a thread or process that waits for the tracer in turn, through userfaultfd
 * or FUSE. Only a fatal signal ends such a read, and with the tracer gone the program runs on.
 */
static int watch_tracer(struct soft_source *soft, int silent_ms, struct error *error)
{
	struct syscall_state call;

	if (soft->ended || !read_sleeping_call(soft->tracer, &call) ||
	    call.number != SYS_process_vm_readv) {
		soft->stuck_ms = 0;
		return 0;
	}
	soft->stuck_ms += silent_ms;
	if (soft->stuck_ms < STUCK_MS_MAX)
		return 0;
	kill(soft->tracer, SIGKILL);
	tracer_vanished(soft, error);
	return error_set(
		error, EDEADLK,
		"the software source waited too long for a page of the program, which may serve its own through userfaultfd or FUSE");
}

static int soft_poll(struct source *source, int timeout_ms, struct error *error)
{
	struct soft_source *soft = soft_of(source);
	struct workload *workload = soft->target->workload;
	u64 until = clock_now() + timeout_ms * MILLISECOND;

	for (;;) {
		struct pollfd channel = { .fd = soft->ended ? -1 : soft->fd, .events = POLLIN };
		u64 now = clock_now();
		int err, wait_ms;

		if (workload ? workload_reap(workload, false) : soft->ended)
			return SOURCE_ENDED;
		if (now >= until)
			return 0;
		wait_ms = (int)((until - now) / MILLISECOND) + 1;
		if (poll(&channel, 1, wait_ms) <= 0)
			return watch_tracer(soft, wait_ms, error);
		soft->stuck_ms = 0;
		err = receive(soft, error);
		if (err)
			return err;
	}
}

static int drain(struct soft_source *soft, struct error *error)
{
	int err = 0;

	shutdown(soft->fd, SHUT_WR);
	while (!err && !soft->ended)
		err = receive(soft, error);
	return err;
}

static void warn_of_short_stacks(const struct warnings *warnings, const struct stack_counts *counts)
{
	static const char *const causes[RUN_END_COUNT] = {
		[RUN_SPENT] = "the branches that the filter wants are too far apart",
		[RUN_SYSCALL] = "they end at a system call",
		[RUN_UNKNOWN] =
			"they end where a branch depends on the clock, or on another value that cannot be known",
		[RUN_FAULT] = "they end at a fault, or at memory that cannot be read",
		[RUN_UNSUPPORTED] = "they end at an instruction that the software source lacks",
	};
	size_t most = RUN_SPENT;
	u64 cut_short = 0;

	for (size_t end = RUN_SPENT; end < RUN_END_COUNT; end++) {
		cut_short += counts->cut_short[end];
		if (counts->cut_short[end] > counts->cut_short[most])
			most = end;
	}
	if (counts->stacks >= STACKS_TO_JUDGE && cut_short > counts->stacks / SHORT_ONE_IN)
		warning(warnings,
			"%" PRIu64 "%% of the branch stacks are not full, mostly because %s",
			100 * cut_short / counts->stacks, causes[most]);
}

static int soft_stop(struct source *source, struct error *error)
{
	struct soft_source *soft = soft_of(source);
	int err = drain(soft, error);

	if (soft->report.foreign_programs)
		warning(soft->warnings,
			"the software source samples only 64-bit code: it left out %" PRIu64
			" 32-bit programs, and what they started",
			soft->report.foreign_programs);
	warn_of_short_stacks(soft->warnings, &soft->report.counts);
	return err;
}

static int discard(struct sink *sink, const struct perf_event_header *record, struct error *error)
{
	return 0;
}

static void soft_destroy(struct source *source)
{
	struct soft_source *soft = soft_of(source);
	struct sink nowhere = { discard };
	struct error unused;

	/* The farewell tells whether the tracer is worth waiting for. */
	soft->emitter.sink = &nowhere;
	drain(soft, &unused);
	close(soft->fd);
	if (soft->tracer && !soft->report.lingers)
		waitpid(soft->tracer, NULL, 0);
	outbuf_deinit(&soft->received);
	free(soft);
}

int soft_source_open(const struct target *target, const struct perf_event_attr *attr, u64 id,
		     const struct warnings *warnings, struct source **opened, struct error *error)
{
	int fds[2], err = sampler_check_filter(attr, error);
	struct soft_source *soft;
	pid_t tracer;

	if (err)
		return err;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return error_errno(error, "cannot start the software source's tracer");
	tracer = fork();
	if (!tracer)
		tracer_main(fds[1], target, attr, id);
	if (tracer < 0)
		err = error_errno(error, "cannot start the software source's tracer");
	close(fds[1]);
	soft = xnew(struct soft_source);
	*soft = (struct soft_source){
		.source = { soft_start, soft_poll, soft_stop, soft_destroy },
		.target = target,
		.warnings = warnings,
		.emitter = { .attr = attr, .id = id },
		.tracer = max(tracer, 0),
		.fd = fds[0],
	};
	err = err ?: receive_greeting(soft, error);
	soft->ended = err != 0;
	if (err)
		soft_destroy(&soft->source);
	else
		*opened = &soft->source;
	return err;
}

int soft_source_probe(struct error *error)
{
	const char *const never_run[] = { "/proc/self/exe", NULL };
	struct perf_event_attr attr = { .sample_period = NSEC_PER_SEC };
	struct workload workload;
	struct target target = { .workload = &workload };
	struct source *source;
	int err = workload_init(&workload, never_run, false, error);

	if (err)
		return err;
	err = soft_source_open(&target, &attr, 0, NULL, &source, error);
	if (!err)
		source->destroy(source);
	workload_deinit(&workload);
	return err;
}
#else
int soft_source_open(const struct target *target, const struct perf_event_attr *attr, u64 id,
		     const struct warnings *warnings, struct source **opened, struct error *error)
{
	return soft_source_probe(error);
}

int soft_source_probe(struct error *error)
{
	return error_set(
		error, EOPNOTSUPP,
		"the software source interprets only x86-64 code; on this architecture, branch stacks need branch hardware");
}
#endif
