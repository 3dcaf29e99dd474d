// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/calls.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/procfs.h"
#include "capture/soft/clock.h"

/* The kernel's own result for "restart, unless a signal handler runs: then fail with EINTR". */
#define ERESTARTNOHAND 514
/* No call transfers more than this at once. */
#define TRANSFER_MAX 0x7ffff000ULL
/* One ignored signal is often followed by more. */
#define WATCHED_CALLS 64
#define URANDOM_MINOR 9
#define URING_ABSOLUTE_TIMER BIT(5)

bool signals_are_caught(pid_t tid, u64 signals)
{
	struct task_status status;

	return procfs_read_status(tid, &status) || (status.caught_signals & signals);
}

static bool get_socket_option(pid_t pid, u64 fd, int option, void *value, socklen_t size)
{
	int process = (int)syscall(SYS_pidfd_open, pid, 0);
	int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, (int)fd, 0);
	bool found = copy >= 0 && !getsockopt(copy, SOL_SOCKET, option, value, &size);

	if (copy >= 0)
		close(copy);
	if (process >= 0)
		close(process);
	return found;
}

/* These return nanoseconds, or NEVER. */

static u64 duration(u64 seconds, u64 nanoseconds)
{
	return seconds > UINT32_MAX ? NEVER : seconds * NSEC_PER_SEC + nanoseconds;
}

static u64 socket_timeout(pid_t pid, u64 fd, int option)
{
	struct timeval time;

	if (!get_socket_option(pid, fd, option, &time, sizeof(time)))
		return NEVER;
	return duration(time.tv_sec, time.tv_usec * MICROSECOND) ?: NEVER;
}

static u64 timeout_at(pid_t tid, u64 address)
{
	struct timespec time;

	if (!address || !read_target(tid, address, &time, sizeof(time)))
		return NEVER;
	return duration(time.tv_sec, time.tv_nsec);
}

static u64 uring_timeout(pid_t tid, const u64 *args)
{
	struct io_uring_getevents_arg extra;

	if ((args[3] & (IORING_ENTER_EXT_ARG | URING_ABSOLUTE_TIMER)) != IORING_ENTER_EXT_ARG ||
	    !read_target(tid, args[4], &extra, sizeof(extra)))
		return NEVER;
	return timeout_at(tid, extra.ts);
}

#define NO_WAIT (NEVER - 1)

/* NO_WAIT if the call is none that we restart. Also tells its @result once the time is up. */
static u64 wait_timeout(const struct syscall_state *state, pid_t tid, s64 *result)
{
	const u64 *args = state->args;

	*result = -EAGAIN;
	switch (state->number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		*result = 0;
		return (int)args[3] < 0 ? NEVER : (int)args[3] * MILLISECOND;
	case SYS_epoll_pwait2:
		*result = 0;
		return timeout_at(tid, args[3]);
	case SYS_io_getevents:
		*result = 0;
		return timeout_at(tid, args[4]);
	case SYS_io_uring_enter:
		*result = -ETIME;
		return uring_timeout(tid, args);
	case SYS_rt_sigtimedwait:
		return timeout_at(tid, args[2]);
	case SYS_semop:
		return NEVER;
	case SYS_semtimedop:
		return timeout_at(tid, args[3]);
	default:
		return NO_WAIT;
	}
}

/* The same, and also for calls on a socket: they fail with EINTR if that has a timeout. */
static u64 timeout_of(const struct syscall_state *state, pid_t pid, pid_t tid, s64 *result)
{
	const u64 *args = state->args;

	*result = -EAGAIN;
	switch (state->number) {
	case SYS_accept:
	case SYS_accept4:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmmsg:
	case SYS_recvmsg:
		return socket_timeout(pid, args[0], SO_RCVTIMEO);
	case SYS_connect:
		*result = -EINPROGRESS;
		fallthrough;
	case SYS_sendfile:
	case SYS_sendmmsg:
	case SYS_sendmsg:
	case SYS_sendto:
	case SYS_write:
	case SYS_writev:
		return socket_timeout(pid, args[0], SO_SNDTIMEO);
	default:
		return wait_timeout(state, tid, result);
	}
}

bool read_sleeping_call(pid_t tid, struct syscall_state *state)
{
	char path[64], text[160] = "", *at;
	int fd;

	/* "NUMBER ARGUMENT...", or "running" */
	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	read_some(fd, text, sizeof(text) - 1);
	close(fd);
	*state = (struct syscall_state){ .number = strtol(text, &at, 10) };
	for (size_t i = 0; i < ARRAY_SIZE(state->args); i++)
		state->args[i] = strtoull(at, &at, 16);
	return at != text;
}

bool call_is_long_wait(pid_t tid, u64 least)
{
	struct syscall_state state;
	s64 result;
	u64 timeout =
		read_sleeping_call(tid, &state) ? wait_timeout(&state, tid, &result) : NO_WAIT;

	return timeout != NO_WAIT && timeout >= least;
}

static void restart_wait(struct mended_call *call, const struct syscall_state *state, pid_t pid,
			 pid_t tid, struct user_regs_struct *regs)
{
	s64 result = -ERESTARTNOHAND;

	if (call->kind != CALL_WAIT) {
		u64 timeout = timeout_of(state, pid, tid, &call->timeout_result);

		if (timeout == NO_WAIT)
			return;
		call->kind = CALL_WAIT;
		call->deadline = timeout == NEVER ? NEVER : clock_now() + timeout;
	} else if (clock_now() >= call->deadline) {
		call->kind = CALL_NONE;
		result = call->timeout_result;
	}
	isa_set_syscall_result(regs, result);
	isa_set_registers(tid, regs);
}

static bool stat_descriptor(pid_t tid, u64 fd, struct stat *status)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)fd);
	return !stat(path, status);
}

/* Such as /dev/zero and /dev/urandom. */
static bool is_endless_device(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && major(status->st_rdev) == MEM_MAJOR &&
	       minor(status->st_rdev) <= URANDOM_MINOR;
}

static bool is_terminal(const struct stat *status)
{
	unsigned int kind = major(status->st_rdev);

	return S_ISCHR(status->st_mode) &&
	       (kind == TTY_MAJOR || kind == TTYAUX_MAJOR || kind == UNIX98_PTY_SLAVE_MAJOR);
}

/* Whether asking for the rest is the same as the call's never having been cut short. */
static bool transfers_whole(const struct syscall_state *state, pid_t pid, pid_t tid)
{
	struct stat status;
	int type;

	switch (state->number) {
	case SYS_getrandom:
		return true;
	case SYS_read:
		return stat_descriptor(tid, state->args[0], &status) && is_endless_device(&status);
	case SYS_recvfrom:
		return (state->args[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
		       get_socket_option(pid, state->args[0], SO_TYPE, &type, sizeof(type)) &&
		       type == SOCK_STREAM;
	default:
		return stat_descriptor(tid, state->args[0], &status) &&
		       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
			is_terminal(&status));
	}
}

/* The rest of the first of the @count buffers at @address that the @done bytes do not cover. */
static struct iovec rest_of_vector(pid_t tid, u64 address, u64 count, u64 done)
{
	struct iovec buffers[UIO_MAXIOV];

	if (count > UIO_MAXIOV || !read_target(tid, address, buffers, count * sizeof(*buffers)))
		count = 0;
	for (u64 i = 0; i < count; done -= buffers[i++].iov_len)
		if (done < buffers[i].iov_len)
			return (struct iovec){ (void *)((u64)buffers[i].iov_base + done),
					       buffers[i].iov_len - done };
	return (struct iovec){};
}

/* Turns a call into one for its next piece. Returns the size of that, which may be 0. */
static u64 next_piece(struct syscall_state *state, pid_t tid)
{
	u64 done = state->result, *args = state->args, *buffer = &args[1];
	struct msghdr message;
	struct iovec rest;

	switch (state->number) {
	case SYS_getrandom:
		buffer = &args[0];
		fallthrough;
	case SYS_read:
	case SYS_recvfrom:
	case SYS_sendto:
	case SYS_write:
		rest = (struct iovec){ (void *)(buffer[0] + done),
				       buffer[1] - min(done, buffer[1]) };
		break;
	case SYS_writev:
		rest = rest_of_vector(tid, args[1], args[2], done);
		state->number = SYS_write;
		break;
	case SYS_sendmsg:
		if (!read_target(tid, args[1], &message, sizeof(message)))
			return 0;
		rest = rest_of_vector(tid, (u64)message.msg_iov, message.msg_iovlen, done);
		state->number = SYS_sendto;
		args[3] = args[2];
		args[4] = args[5] = 0;
		break;
	default:
		return 0;
	}
	buffer[0] = (u64)rest.iov_base;
	buffer[1] = min(rest.iov_len, TRANSFER_MAX - min(done, TRANSFER_MAX));
	return buffer[1];
}

/* @regs are those of a call that is about to return. */
static void carry_on(struct mended_call *call, pid_t pid, pid_t tid,
		     const struct user_regs_struct *regs, int signal)
{
	struct user_regs_struct repeating = *regs;
	struct syscall_state state, next;

	isa_get_syscall(regs, &state);
	next = state;
	call->piece = next_piece(&next, tid);
	if (!call->piece || !transfers_whole(&state, pid, tid) ||
	    (signal && signals_are_caught(tid, BIT(signal - 1))))
		return;
	call->kind = CALL_TRANSFER;
	call->regs = *regs;
	isa_repeat_syscall(&repeating, &next);
	isa_set_registers(tid, &repeating);
}

void call_mend(struct mended_call *call, pid_t pid, pid_t tid, struct user_regs_struct *regs,
	       int signal)
{
	struct syscall_state state;

	/* It has not yet entered the call for the next piece, so that can be taken back. */
	if (call->kind == CALL_TRANSFER) {
		call->kind = CALL_NONE;
		*regs = call->regs;
		isa_set_registers(tid, regs);
	}
	if (isa_get_syscall(regs, &state)) {
		if (state.result == -EINTR)
			restart_wait(call, &state, pid, tid, regs);
		else if (state.result > 0)
			carry_on(call, pid, tid, regs, signal);
	}
	if (!signal || call->kind == CALL_NONE)
		return;
	if (call->kind == CALL_WAIT && signals_are_caught(tid, BIT(signal - 1)))
		call->kind = CALL_NONE;
	else
		call->watched = WATCHED_CALLS;
}

bool call_follow(struct mended_call *call, pid_t pid, pid_t tid)
{
	struct syscall_state state, whole;
	struct user_regs_struct regs;

	if (!isa_get_registers(tid, &regs) || !isa_get_syscall(&regs, &state) ||
	    state.result == -ENOSYS)
		return false;
	call->watched -= call->watched > 0;
	if (call->kind != CALL_TRANSFER) {
		/* This stop has used up any interrupt of ours, and call_mend() must get its turn. */
		if (state.result == -EINTR)
			return !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		call->kind = CALL_NONE;
		if (state.result > 0)
			carry_on(call, pid, tid, &regs, 0);
		return false;
	}
	/* If a signal cut this piece short, its stop follows, and call_mend() decides again. */
	call->kind = CALL_NONE;
	regs = call->regs;
	isa_get_syscall(&regs, &whole);
	isa_set_syscall_result(&regs, whole.result + max(state.result, 0));
	isa_set_registers(tid, &regs);
	if (state.result == (s64)call->piece)
		carry_on(call, pid, tid, &regs, 0);
	return false;
}
