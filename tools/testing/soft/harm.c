// SPDX-License-Identifier: GPL-2.0
/* Programs that being traced could harm. Each exits 0, and prints the same, if it was not. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "subject.h"

#define TRANSFER_BYTES (1 << 20)
#define WAIT_MS 1

static char data[TRANSFER_BYTES];
static struct iovec halves[] = { { data, TRANSFER_BYTES / 2 },
				 { data + TRANSFER_BYTES / 2, TRANSFER_BYTES / 2 } };

/* Sends us @signal every so often, for as long as we live. */
static void start_pestering(int signal, long microseconds)
{
	pid_t parent = getpid();

	if (fork())
		return;
	closefrom(0);
	while (getppid() == parent && !kill(parent, signal))
		usleep(microseconds);
	_exit(0);
}

/* Returns our end. At the other, a child reads or writes for as long as we live. */
static int start_peer(bool is_socket, bool peer_reads)
{
	int ends[2];

	REQUIRE(!(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)));
	if (!fork()) {
		dup2(ends[!peer_reads], STDIN_FILENO);
		closefrom(STDOUT_FILENO);
		while ((peer_reads ? read(STDIN_FILENO, data, sizeof(data)) :
				     write(STDIN_FILENO, data, sizeof(data))) > 0)
			continue;
		_exit(0);
	}
	close(ends[!peer_reads]);
	return ends[peer_reads];
}

struct rig {
	int file, copy, zero, random, to_pipe, to_socket, from_socket, silent, epoll, semaphore,
		ring;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *request;
};

static void set_up(struct rig *rig)
{
	struct timeval patience = { 0, WAIT_MS * 1000 };
	int pair[2];

	*rig = (struct rig){
		.to_pipe = start_peer(false, true),
		.to_socket = start_peer(true, true),
		.from_socket = start_peer(true, false),
		.file = memfd_create("file", 0),
		.copy = memfd_create("copy", 0),
		.zero = open("/dev/zero", O_RDONLY),
		.random = open("/dev/urandom", O_RDONLY),
		.epoll = epoll_create1(0),
		.semaphore = semget(IPC_PRIVATE, 1, 0600),
	};
	REQUIRE(write(rig->file, data, sizeof(data)) == sizeof(data));
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	rig->silent = pair[0];
	REQUIRE(!setsockopt(rig->silent, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	rig->ring = (int)syscall(SYS_io_uring_setup, 1, &rig->layout);
	rig->queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, rig->ring, 0);
	rig->request =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, rig->ring, IORING_OFF_SQES);
}

/* Submits a timer and waits for it in one call. Returns how many completions there then are. */
static long wait_on_ring(struct rig *rig)
{
	struct __kernel_timespec timeout = { 0, WAIT_MS * MILLISECOND };
	volatile unsigned int *head, *tail;
	unsigned int completions;

	if (rig->ring < 0)
		return rig->ring;
	head = (void *)(rig->queues + rig->layout.cq_off.head);
	tail = (void *)(rig->queues + rig->layout.cq_off.tail);
	*rig->request = (struct io_uring_sqe){ .opcode = IORING_OP_TIMEOUT,
					       .addr = (size_t)&timeout,
					       .len = 1 };
	++*(volatile unsigned int *)(rig->queues + rig->layout.sq_off.tail);
	syscall(SYS_io_uring_enter, rig->ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
	completions = *tail - *head;
	*head += completions;
	return completions;
}

#define KINDS 20
#define KIND(number, call)     \
	case number:           \
		*text = #call; \
		return call

/* All but the last few return a part, return early or fail if they are so much as woken. */
static long make_call(struct rig *rig, int kind, const char **text)
{
	struct msghdr message = { .msg_iov = halves, .msg_iovlen = COUNT(halves) };
	struct timespec timeout = { 0, WAIT_MS * MILLISECOND };
	struct sembuf take = { .sem_op = -1 };
	struct epoll_event event;
	off_t from = 0, to = 0;
	sigset_t none;

	sigemptyset(&none);
	lseek(rig->copy, 0, SEEK_SET);
	switch (kind) {
		KIND(0, sendfile(rig->copy, rig->file, &from, sizeof(data)));
		KIND(1, sendfile(rig->to_socket, rig->file, &from, sizeof(data)));
		KIND(2, copy_file_range(rig->file, &from, rig->copy, &to, sizeof(data), 0));
		KIND(3, pwritev2(rig->to_socket, halves, COUNT(halves), -1, 0));
		KIND(4, write(rig->to_pipe, data, sizeof(data)));
		KIND(5, sendmsg(rig->to_socket, &message, 0));
		KIND(6, recvmsg(rig->from_socket, &message, MSG_WAITALL));
		KIND(7, readv(rig->random, halves, COUNT(halves)));
		KIND(8, pread(rig->zero, data, sizeof(data), 0));
		KIND(9, getrandom(data, sizeof(data), 0));
		KIND(10, epoll_wait(rig->epoll, &event, 1, WAIT_MS));
		KIND(11, sigtimedwait(&none, NULL, &timeout));
		KIND(12, semtimedop(rig->semaphore, &take, 1, &timeout));
		KIND(13, recv(rig->silent, data, 1, 0));
		KIND(14, wait_on_ring(rig));
		KIND(15, poll(NULL, 0, WAIT_MS));
		KIND(16, nanosleep(&timeout, NULL));
		KIND(17, write(rig->to_pipe, data, 4096));
		KIND(18, read(rig->zero, data, 4096));
	default:
		*text = "pread";
		return pread(rig->file, data, sizeof(data), 0);
	}
}

/* So that most runs come to the call that follows. */
static __apart void dawdle(long steps)
{
	while (steps--)
		DAWDLE();
}

/* As an emulated CPU does. No tick would then find the program in user mode. */
static bool dawdles_briefly(void)
{
	long start = now(CLOCK_THREAD_CPUTIME_ID);

	dawdle(1000);
	return now(CLOCK_THREAD_CPUTIME_ID) - start < MILLISECOND;
}

static struct rig shared_rig;
static sem_t is_pestered;

static void *make_calls(void *words)
{
	char **arguments = words;
	unsigned int seed = number(arguments[0]);
	bool needs_bursts = dawdles_briefly();

	sem_wait(&is_pestered);
	for (long calls = number(arguments[1]); calls--;) {
		const char *text;
		long result;

		if (needs_bursts && calls % 64 == 0)
			burn(count_to, 40);
		dawdle(rand_r(&seed) % 400);
		errno = 0;
		result = make_call(&shared_rig, rand_r(&seed) % KINDS, &text);
		printf("%s = %ld, %d\n", text, result, errno);
	}
	semctl(shared_rig.semaphore, 0, IPC_RMID);
	exit(0);
}

/* SEED COUNT WHERE: in the only thread, or in the "first" or "second" beside a busy one. */
static void calls(char **arguments)
{
	bool in_second = !strcmp(arguments[2], "second");

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGHUP, SIG_IGN);
	set_up(&shared_rig);
	if (in_second || !strcmp(arguments[2], "first"))
		start_thread(in_second ? make_calls : spin, arguments);
	/* Not before: pthread_create() blocks them for a moment, and Linux then keeps them. */
	start_pestering(SIGWINCH, 700);
	start_pestering(SIGHUP, 1700);
	sem_post(&is_pestered);
	(in_second ? spin : make_calls)(arguments);
}

/* Each call sleeps just after it begins, and is woken at once. Beside the others, it takes little time. */
static void take_turns(long milliseconds)
{
	int end = start_peer(false, true), room = fcntl(end, F_SETPIPE_SZ, 1);
	unsigned int seed = 1;

	start_thread(spin, NULL);
	start_thread(spin, NULL);
	for (long until = now(CLOCK_MONOTONIC) + milliseconds * MILLISECOND;
	     now(CLOCK_MONOTONIC) < until;) {
		count_to(rand_r(&seed) % 200000);
		REQUIRE(write(end, data, 2L * room) == 2L * room);
	}
}

static void takes_turns_with_a_reader(char **arguments)
{
	pid_t twin = fork();

	take_turns(10 * number(arguments[0]));
	if (twin)
		reap(twin);
}

/* A run cannot foresee which call comes next, the harmless one or the transfer. */
static void strays_into_transfers(char **arguments)
{
	start_pestering(SIGWINCH, 300);
	for (long calls = 20 * number(arguments[0]); calls--;) {
		dawdle(40);
		if (now(CLOCK_MONOTONIC) & 1024)
			getppid();
		REQUIRE(getrandom(data, sizeof(data) / 32, 0) == sizeof(data) / 32);
	}
}

/* The same, with a quick call that is not followed. It shows if it is left out or made twice. */
static void strays_into_swaps(char **arguments)
{
	stack_t stack = { .ss_sp = data, .ss_size = sizeof(data) }, before;
	long until = now(CLOCK_MONOTONIC) + number(arguments[0]) * MILLISECOND;

	REQUIRE(!sigaltstack(&stack, NULL));
	for (long time; (time = now(CLOCK_MONOTONIC)) < until;) {
		size_t size = stack.ss_size;

		if (time & 1024)
			getppid();
		stack.ss_size = size == sizeof(data) ? size / 2 : sizeof(data);
		REQUIRE(!sigaltstack(&stack, &before) && before.ss_size == size);
		dawdle(40);
	}
}

static void computes_among_signals(char **arguments)
{
	start_pestering(SIGWINCH, 300);
	burn(count_to, 600);
}

static _Atomic pid_t waiter;

static void *wait_for_ever(void *unused)
{
	struct epoll_event event;

	waiter = gettid();
	epoll_wait(epoll_create1(0), &event, 1, -1);
	REQUIRE(!"woken");
	return NULL;
}

/* The first thread is busy, and Linux would wake the second for what the process ignores. */
static void waits_beside_first_thread(char **arguments)
{
	start_thread(wait_for_ever, NULL);
	burn(count_to, 100);
	start_pestering(SIGWINCH, 3000);
	burn(count_to, 300);
}

/* Whoever else is attached to the second thread will not begin its wait again. */
static void waits_under_a_debugger(char **arguments)
{
	start_thread(wait_for_ever, NULL);
	burn(count_to, 200);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!fork()) {
		while (ptrace(PTRACE_SEIZE, waiter, NULL, NULL) && errno == EPERM)
			usleep(100);
		waitpid(waiter, NULL, __WALL);
		_exit(0);
	}
	burn(count_to, 100);
	start_pestering(SIGWINCH, 100);
	burn(count_to, 200);
}

static void *unblock_and_transfer(void *unused)
{
	sigset_t none;

	count_to(300000);
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	REQUIRE(getrandom(data, sizeof(data) / 8, 0) == sizeof(data) / 8);
	return NULL;
}

static void *start_transfers(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	sem_wait(&is_pestered);
	for (int i = 0; i < 500; i++)
		pthread_join(start_thread(unblock_and_transfer, NULL), NULL);
	exit(0);
}

/* Every new thread begins with all signals blocked, and so seems safe from them. */
static void unblocks_beside_first_thread(char **arguments)
{
	start_thread(start_transfers, NULL);
	burn(count_to, 100);
	start_pestering(SIGWINCH, 100);
	sem_post(&is_pestered);
	spin(NULL);
}

static void transfer(long unused)
{
	REQUIRE(getrandom(data, sizeof(data), 0) == sizeof(data));
}

static void *turn_to_transfers(void *unused)
{
	burn(count_to, 500);
	burn(transfer, 40);
	start_pestering(SIGWINCH, 100);
	burn(transfer, 60);
	exit(0);
}

/* Over its whole life, the second thread has little system time. */
static void transfers_beside_first_thread(char **arguments)
{
	start_thread(turn_to_transfers, NULL);
	spin(NULL);
}

static void on_signal(int number)
{
}

static void catches_signals(char **arguments)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct epoll_event event;
	ssize_t written;
	int ends[2];

	REQUIRE(!sigaction(SIGUSR1, &action, NULL) && !pipe(ends));
	burn(count_to, 100);
	start_pestering(SIGWINCH, 300);
	start_pestering(SIGUSR1, 3000);
	for (int round = 0; round < 10; round++)
		REQUIRE(epoll_wait(epoll_create1(0), &event, 1, round % 2 ? -1 : 100000) < 0 &&
			errno == EINTR);
	written = write(ends[1], data, TRANSFER_BYTES);
	REQUIRE(written > 0 && written < TRANSFER_BYTES);
}

static void controls_jobs(char **arguments)
{
	burn(count_to, 100);
	for (int round = 0; round < 5; round++) {
		int status, ends[2];
		pid_t child;
		char byte;

		REQUIRE(!pipe2(ends, O_NONBLOCK));
		child = fork();
		if (!child) {
			start_thread(spin, NULL);
			for (;; burn(count_to, 1))
				REQUIRE(write(ends[1], "", 1) == 1);
		}
		usleep(20000);
		REQUIRE(!kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED) == child);
		REQUIRE(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
		while (read(ends[0], &byte, 1) == 1)
			continue;
		usleep(10000);
		REQUIRE(read(ends[0], &byte, 1) < 0);
		REQUIRE(!kill(child, SIGCONT) && waitpid(child, &status, WCONTINUED) == child);
		REQUIRE(WIFCONTINUED(status) && !fcntl(ends[0], F_SETFL, 0));
		REQUIRE(read(ends[0], &byte, 1) == 1);
		REQUIRE(!kill(child, SIGTERM) && waitpid(child, &status, 0) == child);
		REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
	}
}

static volatile long ticks;

static void count_tick(int number)
{
	ticks++;
}

static void show_file(const char *path, const char *prefix)
{
	FILE *file = fopen(path, "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, prefix, strlen(prefix)))
			fputs(line, stdout);
	if (file)
		fclose(file);
}

/* As a runtime may: a handler for every signal, all blocked at times, and a profiling timer. */
static void owns_every_signal(char **arguments)
{
	struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	sigset_t all;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGPROF ? count_tick : _exit);
	REQUIRE(!setitimer(ITIMER_PROF, &often, NULL));
	while (ticks < 10)
		count_to(1000);
	sigfillset(&all);
	sigdelset(&all, SIGPROF);
	sigprocmask(SIG_BLOCK, &all, NULL);
	burn(count_to, 100);
	REQUIRE(!sigpending(&all) && sigisemptyset(&all));
	show_file("/proc/self/status", "SigBlk");
	show_file("/proc/self/status", "SigCgt");
	show_file("/proc/self/status", "Cpus_allowed");
	show_file("/proc/self/status", "Threads");
	show_file("/proc/self/timers", "");
	for (int fd = 0; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
}

static void tells_its_user(char **arguments)
{
	burn(count_to, 200);
	printf("%d\n", geteuid());
}

int main(int argc, char **argv)
{
	static const struct subject subjects[] = {
		SUBJECT(calls),
		SUBJECT(strays_into_transfers),
		SUBJECT(strays_into_swaps),
		SUBJECT(takes_turns_with_a_reader),
		SUBJECT(computes_among_signals),
		SUBJECT(waits_beside_first_thread),
		SUBJECT(waits_under_a_debugger),
		SUBJECT(unblocks_beside_first_thread),
		SUBJECT(transfers_beside_first_thread),
		SUBJECT(catches_signals),
		SUBJECT(controls_jobs),
		SUBJECT(owns_every_signal),
		SUBJECT(tells_its_user),
	};

	return run_subject(subjects, COUNT(subjects), argv);
}
