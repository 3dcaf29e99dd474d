// SPDX-License-Identifier: GPL-2.0
/* Programs whose true shares of time and of branches are known. Each takes a CPU time in ms. */
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "subject.h"

#define PAGE 4096

static volatile unsigned long sink;

/* The same code under several names. Its speed does not depend on where it lies. */
#define PART(name)                                      \
	static __apart void name(long rounds)           \
	{                                               \
		unsigned long x = sink;                 \
                                                        \
		while (rounds--) {                      \
			x *= x;                         \
			x *= x;                         \
			x = x * x + __LINE__;           \
			__asm__ volatile("" : "+r"(x)); \
		}                                       \
		sink = x;                               \
	}

PART(part_a)
PART(part_b)
PART(part_c)

static bool has_time_left(char **arguments)
{
	return now(CLOCK_PROCESS_CPUTIME_ID) < number(arguments[0]) * MILLISECOND;
}

/* TIME WHAT: three equal loops, and then something at which a run could end. */
static void parts(char **arguments)
{
	char *pages = mmap(NULL, 1000L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	int null = open("/dev/null", O_WRONLY), what = (unsigned char)arguments[1][0];

	while (has_time_left(arguments)) {
		for (long round = 0; round < 1000; round++) {
			part_a(150);
			part_b(150);
			part_c(150);
			if (what == 'g')
				getppid();
			else if (what == 'w')
				REQUIRE(write(null, "", 1) == 1);
			else if (what == 'c')
				now(CLOCK_MONOTONIC);
			else
				pages[round * PAGE] = 1;
		}
		madvise(pages, 1000L * PAGE, MADV_DONTNEED);
	}
}

static void *sleep_on(void *unused)
{
	pause();
	return NULL;
}

/* Three equal parts: at the start, once all has settled, and beside a thread that may yet wake. */
static void phases(char **arguments)
{
	burn(part_a, number(arguments[0]));
	burn(part_b, number(arguments[0]));
	start_thread(sleep_on, NULL);
	burn(part_c, number(arguments[0]));
}

static __apart unsigned int miss(const unsigned int *next, unsigned int at)
{
	return next[next[next[next[at]]]];
}

static __apart void cheap(void)
{
	for (int i = 0; i < 40; i++)
		sink = i;
}

/* Nearly all time goes to cache misses, and nearly all branches to the loop that follows. */
static void misses(char **arguments)
{
	const unsigned int size = 1 << 24;
	unsigned int *next = malloc(size * sizeof(*next)), at = 0;

	for (unsigned int i = 0; i < size; i++)
		next[i] = (i * 69069 + 1) % size;
	while (has_time_left(arguments)) {
		for (int round = 0; round < 10000; round++) {
			at = miss(next, at);
			cheap();
		}
	}
	free(next);
}

#define JOB 100000

static sem_t job_given, job_done;
static long job_size;

/* Jobs of one size could keep step with a timer. */
static void choose_job(long usual)
{
	static unsigned int seed = 1;

	job_size = usual / 2 + rand_r(&seed) % usual;
}

static void *serve_jobs(void *unused)
{
	while (!sem_wait(&job_given)) {
		part_a(job_size);
		sem_post(&job_done);
	}
	return NULL;
}

/* A third of a millisecond in one of 64 threads, and then as much in the first. */
static void pool(char **arguments)
{
	for (int i = 0; i < 64; i++)
		start_thread(serve_jobs, NULL);
	while (has_time_left(arguments)) {
		choose_job(JOB);
		sem_post(&job_given);
		sem_wait(&job_done);
		part_b(job_size);
	}
}

static void *do_one_job(void *unused)
{
	part_a(job_size);
	return NULL;
}

/* TIME SIZE THREADS: jobs of one size, in a pool or, with 0 threads, each in a new one. */
static void regular_jobs(char **arguments)
{
	long threads = number(arguments[2]);

	job_size = number(arguments[1]);
	for (long i = 0; i < threads; i++)
		start_thread(serve_jobs, NULL);
	while (has_time_left(arguments)) {
		if (threads) {
			sem_post(&job_given);
			sem_wait(&job_done);
		} else {
			pthread_join(start_thread(do_one_job, NULL), NULL);
		}
		part_b(job_size);
	}
}

/* As pool(), with a new process for each job. */
static void short_lives(char **arguments)
{
	while (has_time_left(arguments)) {
		pid_t child;

		choose_job(3 * JOB);
		child = fork();
		if (!child) {
			part_a(job_size);
			_exit(0);
		}
		reap(child);
		part_b(job_size);
	}
}

/* Each read of a thread's clock lets the scheduler end its turn before the tick. */
static void count_at_length(long limit)
{
	count_to(job_size * limit);
}

static void *work_once(void *unused)
{
	sem_wait(&job_given);
	burn(count_at_length, 30);
	sem_post(&job_done);
	return NULL;
}

/* AT_ONCE LENGTH: 100 threads that sleep, and then work for 30 ms, so many at a time. */
static void wake_once(char **arguments)
{
	long at_once = number(arguments[0]);

	job_size = number(arguments[1]);
	for (int i = 0; i < 100; i++)
		start_thread(work_once, NULL);
	usleep(300000);
	for (long i = 0; i < 100 + at_once; i++) {
		if (i >= at_once)
			sem_wait(&job_done);
		if (i < 100)
			sem_post(&job_given);
	}
}

static volatile long handled;

static void handle(int number)
{
	part_a(600);
	handled += 600;
}

/* Prints the handler's true share of the branches, in percent. */
static void small_handler(char **arguments)
{
	struct itimerval often = { { 0, 1013 }, { 0, 1013 } };
	long rounds = 0;

	signal(SIGALRM, handle);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; has_time_left(arguments); rounds += 10 * JOB)
		part_b(10 * JOB);
	printf("%f\n", 100.0 * (double)handled / (double)(handled + rounds));
}

static volatile sig_atomic_t rings;

static void ring(int number)
{
	rings++;
}

/* It leaves its arguments and its stack as they were. */
static void spin_in_handler(int number)
{
	while (!rings)
		continue;
}

/* All time is spent in a handler. */
static void busy_handler(char **arguments)
{
	long time = number(arguments[0]);

	signal(SIGVTALRM, ring);
	signal(SIGUSR1, spin_in_handler);
	setitimer(ITIMER_VIRTUAL,
		  &(struct itimerval){ .it_value = { time / 1000, time % 1000 * 1000 } }, NULL);
	raise(SIGUSR1);
}

/* A tenth of the time is work between long calls. Prints that in milliseconds. */
static void between_long_calls(char **arguments)
{
	static char zeros[4 << 20];
	int zero = open("/dev/zero", O_RDONLY);
	unsigned int seed = getpid();
	long worked = 0;

	while (has_time_left(arguments)) {
		long began = now(CLOCK_THREAD_CPUTIME_ID);

		part_a(rand_r(&seed) % 1000000);
		worked += now(CLOCK_THREAD_CPUTIME_ID) - began;
		while (now(CLOCK_THREAD_CPUTIME_ID) < 10 * worked)
			REQUIRE(read(zero, zeros, sizeof(zeros)) == sizeof(zeros));
	}
	printf("%ld\n", worked / MILLISECOND);
}

static struct {
	_Alignas(PAGE) atomic_ulong data;
	_Alignas(PAGE) atomic_ulong count;
} published;

static void *publish(void *unused)
{
	for (unsigned long i = 1;; i++) {
		atomic_store_explicit(&published.data, i, memory_order_release);
		atomic_store_explicit(&published.count, i, memory_order_release);
	}
	return NULL;
}

/* The data is never behind the count, so part_a() is never called. */
static void *subscribe(void *arguments)
{
	while (has_time_left(arguments)) {
		for (int round = 0; round < JOB; round++) {
			unsigned long count = published.count;

			(published.data < count ? part_a : part_b)(1);
		}
	}
	return NULL;
}

static void publishes(char **arguments)
{
	start_thread(publish, NULL);
	pthread_join(start_thread(subscribe, arguments), NULL);
}

int main(int argc, char **argv)
{
	static const struct subject subjects[] = {
		SUBJECT(parts),	       SUBJECT(misses),
		SUBJECT(pool),	       SUBJECT(short_lives),
		SUBJECT(wake_once),    SUBJECT(small_handler),
		SUBJECT(publishes),    SUBJECT(between_long_calls),
		SUBJECT(regular_jobs), SUBJECT(busy_handler),
		SUBJECT(phases),
	};

	return run_subject(subjects, COUNT(subjects), argv);
}
