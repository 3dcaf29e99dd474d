// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that tracing could harm or confuse. Each checks its own fate, and exits 0 if unharmed.
 *
 * Usage: subject NAME [ARGUMENT...]
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND 1000000L
#define TRANSFER_BYTES (1 << 20)

#define REQUIRE(condition)                                                                        \
	do {                                                                                      \
		if (!(condition)) {                                                               \
			fprintf(stderr, "line %d: %s (errno %d)\n", __LINE__, #condition, errno); \
			_exit(1);                                                                 \
		}                                                                                 \
	} while (0)

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static __attribute__((noinline)) void count_to(long limit)
{
	for (volatile long i = 0; i < limit; i++)
		continue;
}

static __attribute__((noinline)) void burn(void (*work)(long), long milliseconds)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * MILLISECOND;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		work(100000);
}

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, body, argument));
	return thread;
}

static void reap(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* Sends us @signal every so often, for as long as we live. */
static void start_pestering(int signal, long microseconds)
{
	pid_t parent = getpid();

	if (fork())
		return;
	while (getppid() == parent && !kill(parent, signal))
		usleep(microseconds);
	_exit(0);
}

/* Each of these fails with EINTR if it is so much as stopped. */
static void wait_in_every_way(long milliseconds, int rounds)
{
	struct timespec timeout = { 0, milliseconds * MILLISECOND };
	struct timeval socket_timeout = { 0, milliseconds * 1000 };
	int epoll = epoll_create1(0), semaphore = semget(IPC_PRIVATE, 1, 0600), pair[2];
	struct sembuf take = { .sem_op = -1 };
	struct epoll_event event;
	sigset_t never;

	sigemptyset(&never);
	sigaddset(&never, SIGUSR2);
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	REQUIRE(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &socket_timeout,
			    sizeof(socket_timeout)));
	for (int round = 0; round < rounds; round++) {
		long started = now(CLOCK_MONOTONIC);

		count_to(20000);
		REQUIRE(epoll_wait(epoll, &event, 1, (int)milliseconds) == 0);
		count_to(20000);
		REQUIRE(sigtimedwait(&never, NULL, &timeout) < 0 && errno == EAGAIN);
		count_to(20000);
		REQUIRE(semtimedop(semaphore, &take, 1, &timeout) < 0 && errno == EAGAIN);
		REQUIRE(now(CLOCK_MONOTONIC) - started >= 3 * milliseconds * MILLISECOND);
		if (round % 8 == 0)
			REQUIRE(recv(pair[0], &event, 1, 0) < 0 && errno == EAGAIN);
	}
	semctl(semaphore, 0, IPC_RMID);
}

static void waits(char **arguments)
{
	wait_in_every_way(1, 150);
}

/* A timeout that began anew with each signal would never end. */
static void ignores_signals(char **arguments)
{
	signal(SIGHUP, SIG_IGN);
	start_pestering(SIGWINCH, 1000);
	start_pestering(SIGHUP, 1700);
	wait_in_every_way(20, 3);
}

static void *spin(void *unused)
{
	for (;;)
		count_to(1000);
	return NULL;
}

static void ignores_signals_beside_thread(char **arguments)
{
	start_pestering(SIGWINCH, 700);
	wait_in_every_way(20, 1);
	start_thread(spin, NULL);
	wait_in_every_way(10, 8);
}

static void on_signal(int number)
{
}

static void catches_signals(char **arguments)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	static char much[TRANSFER_BYTES];
	struct epoll_event event;
	ssize_t written;
	int ends[2];

	REQUIRE(!sigaction(SIGUSR1, &action, NULL) && !pipe(ends));
	start_pestering(SIGWINCH, 300);
	start_pestering(SIGUSR1, 3000);
	for (int round = 0; round < 10; round++)
		REQUIRE(epoll_wait(epoll_create1(0), &event, 1, round % 2 ? -1 : 100000) < 0 &&
			errno == EINTR);
	written = write(ends[1], much, sizeof(much));
	REQUIRE(written > 0 && written < TRANSFER_BYTES);
}

static void receive_all(int fd, const char *expected, int times, bool is_socket)
{
	static char got[TRANSFER_BYTES];

	while (times--) {
		for (ssize_t done = 0, part; done < TRANSFER_BYTES; done += part) {
			part = is_socket ? recv(fd, got, sizeof(got), MSG_WAITALL) :
					   read(fd, got + done, sizeof(got) - done);
			REQUIRE(is_socket ? part == TRANSFER_BYTES : part > 0);
		}
		REQUIRE(!memcmp(got, expected, sizeof(got)));
	}
	_exit(0);
}

/* Each of these returns a part if a signal is pending. */
static void transfers(char **arguments)
{
	static char data[TRANSFER_BYTES];
	struct iovec parts[] = { { data, 100000 },
				 { data, 0 },
				 { data + 100000, TRANSFER_BYTES - 100000 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
	int rounds = 20, random = open("/dev/urandom", O_RDONLY);

	start_pestering(SIGWINCH, 1000);
	for (int round = 0; round < 4; round++) {
		REQUIRE(read(random, data, sizeof(data)) == TRANSFER_BYTES);
		REQUIRE(getrandom(data, sizeof(data), 0) == TRANSFER_BYTES);
	}
	for (int is_socket = 0; is_socket < 2; is_socket++) {
		int ends[2];
		pid_t reader;

		REQUIRE(!(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)));
		reader = fork();
		if (!reader) {
			close(ends[1]);
			receive_all(ends[0], data, 2 * rounds, is_socket);
		}
		close(ends[0]);
		for (int round = 0; round < rounds; round++) {
			REQUIRE(write(ends[1], data, sizeof(data)) == TRANSFER_BYTES);
			REQUIRE((is_socket ? sendmsg(ends[1], &message, 0) :
					     writev(ends[1], parts, 3)) == TRANSFER_BYTES);
		}
		reap(reader);
	}
}

/* Writes to standard output in one call, whose reader decides when it ends. */
static void writes_once(char **arguments)
{
	static unsigned int data[TRANSFER_BYTES / sizeof(int)];

	for (size_t i = 0; i < sizeof(data) / sizeof(*data); i++)
		data[i] = i;
	fprintf(stderr, "%d\n", getpid());
	REQUIRE(write(STDOUT_FILENO, data, sizeof(data)) == TRANSFER_BYTES);
	fputs("whole\n", stderr);
}

static void controls_jobs(char **arguments)
{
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
		usleep(5000);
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

static pthread_barrier_t all_started;

static void *work_in_thread(void *unused)
{
	prctl(PR_SET_NAME, "a (worker)");
	pthread_barrier_wait(&all_started);
	burn(count_to, 3);
	return NULL;
}

/* The first thread leaves before the others. */
static void threads(char **arguments)
{
	pthread_barrier_init(&all_started, NULL, 200);
	for (int i = 0; i < 200; i++)
		start_thread(work_in_thread, NULL);
	pthread_exit(NULL);
}

static void fork_tree(int depth)
{
	pid_t children[3];

	for (int i = 0; depth && i < 3; i++) {
		children[i] = fork();
		REQUIRE(children[i] >= 0);
		if (!children[i]) {
			fork_tree(depth - 1);
			_exit(0);
		}
	}
	count_to(100000);
	for (int i = 0; depth && i < 3; i++)
		reap(children[i]);
}

static void forks(char **arguments)
{
	fork_tree(5);
}

static void *execute(void *arguments)
{
	burn(count_to, 5);
	execv(*(char **)arguments, arguments);
	_exit(1);
}

static void execs_from_thread(char **arguments)
{
	start_thread(spin, NULL);
	start_thread(execute, arguments);
	pause();
}

/* Each library is likely to get the address of the last. */
static void loads_libraries(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);

		REQUIRE(library);
		prctl(PR_SET_NAME, strrchr(*paths, '/') + 1);
		burn((void (*)(long))dlsym(library, "work"), 30);
		dlclose(library);
	}
}

/* Nothing of the library runs for long. Many mappings make the list dear to read again. */
static void is_called_back(char **paths)
{
	void *library;

	for (int i = 0; i < 2000; i++)
		REQUIRE(mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0) != MAP_FAILED);
	burn(count_to, 30);
	library = dlopen(paths[0], RTLD_NOW);
	REQUIRE(library);
	((void (*)(void (*)(long)))dlsym(library, "call_back"))(count_to);
}

/* Counts down in a loop whose jump lies @padding bytes further in each version. */
static void generates_code(char **arguments)
{
	static const unsigned char decrement[] = { 0x48, 0xff, 0xcf };
	unsigned char *code = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int padding = 0; padding < 3; padding++) {
		const unsigned char end[] = { 0x75, -5 - padding, 0xc3 };
		char name[16];

		REQUIRE(!mprotect(code, 4096, PROT_READ | PROT_WRITE));
		memcpy(code, decrement, sizeof(decrement));
		memset(code + sizeof(decrement), 0x90, padding);
		memcpy(code + sizeof(decrement) + padding, end, sizeof(end));
		REQUIRE(!mprotect(code, 4096, PROT_READ | PROT_EXEC));
		snprintf(name, sizeof(name), "jump-at-%zu", sizeof(decrement) + padding);
		prctl(PR_SET_NAME, name);
		burn((void (*)(long))code, 30);
	}
}

static void burns(char **arguments)
{
	burn(count_to, strtol(arguments[0], NULL, 10));
}

static void count_between_calls(long total)
{
	for (long done = 0; done < total; done += 200) {
		count_to(200);
		getppid();
	}
}

static void calls_often(char **arguments)
{
	burn(count_between_calls, 500);
}

static void fault_pages(long total)
{
	enum {
		PAGE = 4096,
		BYTES = 256 * PAGE
	};
	volatile char *pages =
		mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	for (size_t at = 0; at < BYTES; at += PAGE)
		pages[at] = 1;
	munmap((void *)pages, BYTES);
}

static void clear_string(long total)
{
	static char bytes[1 << 20];
	size_t count = sizeof(bytes);
	char *at = bytes;

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(0) : "memory");
}

/* Equal CPU time in the kernel's page faults, in a string instruction and in a plain loop. */
static void faults(char **arguments)
{
	burn(fault_pages, 200);
	burn(clear_string, 200);
	burn(count_to, 200);
}

static void *count_until_input_ends(void *unused)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1))
		count_to(200000);
	return NULL;
}

/* Tells its pid, and keeps two threads busy until its input ends. */
static void serves(char **arguments)
{
	pthread_t other;

	REQUIRE(!fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	other = start_thread(count_until_input_ends, NULL);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	count_until_input_ends(NULL);
	pthread_join(other, NULL);
	puts("done");
}

/* Serves its own page faults, and waits for the tracer before it serves one of the tracer's. */
static int fault_fd;

static bool is_traced(void)
{
	int fd = open("/proc/self/status", O_RDONLY);
	char status[1024] = "";

	REQUIRE(read(fd, status, sizeof(status) - 1) > 0 && !close(fd));
	return !strstr(status, "TracerPid:\t0\n");
}

static void *serve_faults(void *unused)
{
	struct uffd_msg fault;

	while (read(fault_fd, &fault, sizeof(fault)) > 0) {
		struct uffdio_zeropage zeros = { .range = { fault.arg.pagefault.address, 4096 } };

		/* The tracer waits for this page, and this thread now waits for the tracer. */
		if ((pid_t)fault.arg.pagefault.feat.ptid != getpid())
			raise(SIGWINCH);
		ioctl(fault_fd, UFFDIO_ZEROPAGE, &zeros);
	}
	return NULL;
}

static void pages_itself(char **arguments)
{
	volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_THREAD_ID };
	struct uffdio_register range = { { (size_t)page, 4096 }, UFFDIO_REGISTER_MODE_MISSING };

	fault_fd = (int)syscall(SYS_userfaultfd, 0);
	if (fault_fd < 0)
		exit(77);
	REQUIRE(!ioctl(fault_fd, UFFDIO_API, &api) && !ioctl(fault_fd, UFFDIO_REGISTER, &range));
	start_thread(serve_faults, NULL);
	while (is_traced()) {
		madvise((void *)page, 4096, MADV_DONTNEED);
		/* Slow, but a short way to run ahead. */
		for (int i = 0; i < 20; i++)
			__asm__ volatile(".rept 200; pause; .endr");
		(void)*page;
	}
	puts("done");
}

int main(int argc, char **argv)
{
#define SUBJECT(function)           \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*run)(char **arguments);
	} subjects[] = {
		SUBJECT(waits),
		SUBJECT(ignores_signals),
		SUBJECT(ignores_signals_beside_thread),
		SUBJECT(catches_signals),
		SUBJECT(transfers),
		SUBJECT(writes_once),
		SUBJECT(controls_jobs),
		SUBJECT(threads),
		SUBJECT(forks),
		SUBJECT(execs_from_thread),
		SUBJECT(loads_libraries),
		SUBJECT(is_called_back),
		SUBJECT(generates_code),
		SUBJECT(burns),
		SUBJECT(calls_often),
		SUBJECT(faults),
		SUBJECT(serves),
		SUBJECT(pages_itself),
	};

	for (size_t i = 0; argc > 1 && i < sizeof(subjects) / sizeof(*subjects); i++) {
		if (!strcmp(argv[1], subjects[i].name)) {
			subjects[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
