// SPDX-License-Identifier: GPL-2.0
/*
 * Where a run-ahead must end, and what it must notice. This process stands in for the stopped
 * thread: the snippets are only ever interpreted.
 */
#include "capture/soft/runner.h"
#include "check.h"

#ifdef ISA_SUPPORTED
#include <dlfcn.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Code for the run, and how it must end: with which cause, after how many taken branches. */
struct expectation {
	const u8 *code;
	enum run_end end;
	u32 branches;
};

#include "../soft/arm64/snippets.h"
#include "../soft/x86/snippets.h"

#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)

struct rig {
	struct runner *runner;
	struct run_space space;
	struct trail trail;
	u32 classes;
	enum run_end end;
	_Alignas(16) u64 stack[64];
};

/* Returns whether the run stands. */
static bool run(struct rig *rig, const void *code, const void *first, const void *second)
{
	struct thread_regs regs = regs_at(code, &rig->stack[32], first, second);

	runner_prepare(rig->runner, &rig->space, getpid());
	runner_begin(rig->runner, &regs);
	trail_start(&rig->trail, rig->classes, 0, 32);
	rig->end = interpreter_run(rig->runner->interpreter, &rig->trail, 10 * MEMORY_PAGES_MAX);
	/* Without queries, how soon a change shows depends on the age of the list. */
	rig->space.regions.loaded_at = 0;
	return runner_end(rig->runner, &rig->space) == RUN_STANDS &&
	       runner_confirm_code(rig->runner);
}

#define EXPECT(code, first, second, why, branches) \
	CHECK(run(rig, code, first, second) && rig->end == (why) && rig->trail.kept == (branches))

static u8 *map(void *at, size_t pages, int prot, int flags, int fd)
{
	u8 *bytes = mmap(at, pages * PAGE_BYTES, prot,
			 flags | (at ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(bytes != MAP_FAILED);
	return bytes;
}

static int file_of(const u8 *bytes, size_t size)
{
	char name[] = "code-XXXXXX";
	int fd = mkstemp(name);

	CHECK(fd >= 0 && !unlink(name) && write(fd, bytes, size) == (ssize_t)size);
	CHECK(!ftruncate(fd, PAGE_BYTES));
	return fd;
}

static void test_unknown_values(struct rig *rig)
{
	EXPECT(random_decides, NULL, NULL, RUN_UNKNOWN, 1);
	EXPECT(random_is_unused, NULL, NULL, RUN_SYSCALL, 2);
	EXPECT(random_through_memory, NULL, NULL, RUN_UNKNOWN, 0);
	EXPECT(random_overwritten, NULL, NULL, RUN_SYSCALL, 2);
	EXPECT(random_as_address, NULL, NULL, RUN_UNKNOWN, 0);
	for (size_t i = 0; i < ARRAY_SIZE(own_cases); i++)
		EXPECT(own_cases[i].code, NULL, NULL, own_cases[i].end, own_cases[i].branches);
	for (size_t i = 0; i < ARRAY_SIZE(rig->stack); i++)
		CHECK(!rig->stack[i]);
}

static void test_bounds(struct rig *rig)
{
	u8 *many = map(NULL, 2 * MEMORY_PAGES_MAX, PROT_READ, MAP_PRIVATE, -1);

	EXPECT(faults, NULL, NULL, RUN_FAULT, 1);
	EXPECT(breaks, NULL, NULL, RUN_UNSUPPORTED, 1);
	EXPECT(spins, NULL, NULL, RUN_FULL, 32);
	rig->classes = BIT(PERF_BRANCH_CLASS_CALL);
	EXPECT(spins, NULL, NULL, RUN_SPENT, 0);
	EXPECT(walks_pages, many, NULL, RUN_SPENT, 0);
	rig->classes = ~TRAIL_CROSSINGS;
}

static void test_protection(struct rig *rig)
{
	u8 *page = map(NULL, 1, RW, MAP_PRIVATE, -1);

	EXPECT(stores_and_loads, page, page, RUN_SYSCALL, 1);
	CHECK(!page[0] && !mprotect(page, PAGE_BYTES, PROT_READ));
	CHECK(!run(rig, stores_and_loads, page, page));
	EXPECT(stores_and_loads, page, page, RUN_FAULT, 0);
	EXPECT(page, NULL, NULL, RUN_FAULT, 0);
	CHECK(!mprotect(page, PAGE_BYTES, PROT_NONE));
	EXPECT(loads, page, NULL, RUN_FAULT, 0);
}

static u64 nanoseconds(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void test_clocks(struct rig *rig)
{
	struct timespec before, seen, after;

	EXPECT(counter_decides, NULL, NULL, RUN_SYSCALL, 1);
	clock_gettime(CLOCK_MONOTONIC, &before);
	CHECK(run(rig, calls, dlsym(dlopen("linux-vdso.so.1", RTLD_NOW), VDSO_CLOCK), &after));
	CHECK(rig->end == RUN_SYSCALL);
	/* Where the vdso cannot read the clock, it makes a system call itself. */
	if (!interpreter_has_read_clock(rig->runner->interpreter))
		return;
	CHECK(memory_load(&rig->runner->memory, (u64)&after, &seen, sizeof(seen)) == ACCESS_KNOWN);
	clock_gettime(CLOCK_MONOTONIC, &after);
	CHECK(nanoseconds(before) <= nanoseconds(seen) && nanoseconds(seen) <= nanoseconds(after));
}

/* Both words are raised after the first is copied, and again after each run. */
static void run_beside_writer(struct rig *rig, const void *code, u64 *first, u64 *second)
{
	struct thread_regs regs = regs_at(code, &rig->stack[32], first, second);

	runner_prepare(rig->runner, &rig->space, getpid());
	CHECK(memory_page(&rig->runner->memory, (u64)second));
	do {
		*first = ++*second;
		runner_begin(rig->runner, &regs);
		trail_start(&rig->trail, rig->classes, 0, 32);
		rig->end = interpreter_run(rig->runner->interpreter, &rig->trail, 1000);
		*first = ++*second;
	} while (runner_end(rig->runner, &rig->space) == RUN_TORN);
}

/* The first word never exceeds the second, though a copy made page by page can show that. */
static void test_moving_words(struct rig *rig)
{
	u64 *first = (u64 *)map(NULL, 2, RW, MAP_SHARED, -1), *second = first + PAGE_BYTES / 8;

	run_beside_writer(rig, compares, first, second);
	CHECK(rig->end == RUN_FULL);
	run_beside_writer(rig, locks_and_compares, first, second);
	CHECK(rig->end == RUN_UNKNOWN && !rig->trail.kept);
}

#define WRITTEN_PAGES 5
#define STEPS 12

/* A word in each page, which only grows, and what it was at each step. */
struct writings {
	u64 *words[WRITTEN_PAGES];
	u64 history[STEPS][WRITTEN_PAGES];
};

/* Whether a thread could have loaded these values in this order, and no later than it did. */
static bool could_be_loaded(const struct writings *writings, const u64 *pages, const u64 *values)
{
	for (size_t step = 0, then = 0; step < STEPS; step++)
		while (writings->history[then][pages[step]] != values[step])
			if (++then > step)
				return false;
	return true;
}

/* Returns whether the run stands. */
static bool load_beside_writer(struct rig *rig, struct writings *writings, u64 *seed)
{
	struct memory *memory = &rig->runner->memory;
	u64 pages[STEPS], values[STEPS];

	memory_begin_run(memory, &rig->space.regions, &(struct page_history){}, true);
	for (size_t step = 0; step < STEPS; step++) {
		if (next_random(seed) % 3 == 0)
			++*writings->words[next_random(seed) % WRITTEN_PAGES];
		for (size_t page = 0; page < WRITTEN_PAGES; page++)
			writings->history[step][page] = *writings->words[page];
		pages[step] = step && next_random(seed) % 2 ? pages[step - 1] :
							      next_random(seed) % WRITTEN_PAGES;
		CHECK(memory_load_word(memory, (u64)writings->words[pages[step]], sizeof(u64),
				       &values[step]) == ACCESS_KNOWN);
		if (next_random(seed) % 4 == 0)
			CHECK(memory_store_word(memory,
						(u64)&writings->words[*seed % WRITTEN_PAGES][1],
						sizeof(u64), step));
	}
	if (!memory_settle(memory))
		return false;
	CHECK(could_be_loaded(writings, pages, values));
	return true;
}

static bool stands_after_one_visit(struct rig *rig, struct writings *writings, bool fences)
{
	struct memory *memory = &rig->runner->memory;
	u64 value;

	memory_begin_run(memory, &rig->space.regions, &(struct page_history){}, true);
	for (size_t page = 0; page < WRITTEN_PAGES; page++) {
		memory_load_word(memory, (u64)writings->words[page], sizeof(value), &value);
		++*writings->words[page];
	}
	if (fences)
		memory_fence(memory);
	return memory_settle(memory);
}

static void test_order_of_loads(struct rig *rig)
{
	u8 *bytes = map(NULL, WRITTEN_PAGES, RW, MAP_PRIVATE, -1);
	struct writings writings;
	u64 seed = 1, standing = 0;

	for (size_t page = 0; page < WRITTEN_PAGES; page++)
		writings.words[page] = (u64 *)(bytes + page * PAGE_BYTES);
	runner_prepare(rig->runner, &rig->space, getpid());
	CHECK(stands_after_one_visit(rig, &writings, false));
	CHECK(!stands_after_one_visit(rig, &writings, true));
	for (int round = 0; round < 3000; round++)
		standing += load_beside_writer(rig, &writings, &seed);
	CHECK(standing > 100);
}

static void test_two_views(struct rig *rig)
{
	int fd = file_of((const u8 *)"", 1);
	u8 *one = map(NULL, 1, RW, MAP_SHARED, fd), *other = map(NULL, 1, RW, MAP_SHARED, fd);

	EXPECT(stores_and_loads, one, one, RUN_SYSCALL, 1);
	EXPECT(stores_and_loads, one, other, RUN_FAULT, 0);
	EXPECT(loads_stores_loads, one, other, RUN_FAULT, 0);
	close(fd);
}

static void test_generated_code(struct rig *rig)
{
	u8 *code = map(NULL, 2, RW | PROT_EXEC, MAP_PRIVATE, -1);
	u8 *straddling = code + PAGE_BYTES - INSTRUCTION_ALIGNMENT;

	memcpy(straddling, one_jump, sizeof(one_jump));
	EXPECT(straddling, NULL, NULL, RUN_SYSCALL, 1);
	memcpy(straddling, no_jump, sizeof(no_jump));
	EXPECT(straddling, NULL, NULL, RUN_SYSCALL, 0);
	memcpy(code, patches_itself, sizeof(patches_itself));
	EXPECT(code, NULL, NULL, RUN_SYSCALL, 1);
	EXPECT(code, NULL, NULL, RUN_SYSCALL, 1);
}

static void test_changing_files(struct rig *rig)
{
	int first = file_of(one_jump, sizeof(one_jump)), twin = file_of(one_jump, sizeof(one_jump));
	u8 *code = map(NULL, 1, RX, MAP_PRIVATE, first);

	EXPECT(code, NULL, NULL, RUN_SYSCALL, 1);
	/* The same bytes, but samples must name another file. */
	map(code, 1, RX, MAP_PRIVATE, twin);
	CHECK(!run(rig, code, NULL, NULL));
	EXPECT(code, NULL, NULL, RUN_SYSCALL, 1);
	/* Patched in place, as by a debugger or a live update. */
	CHECK(!mprotect(code, PAGE_BYTES, RW));
	memcpy(code, no_jump, sizeof(no_jump));
	CHECK(!mprotect(code, PAGE_BYTES, RX));
	CHECK(!run(rig, code, NULL, NULL));
	EXPECT(code, NULL, NULL, RUN_SYSCALL, 0);
	close(first);
	close(twin);
}

int main(void)
{
	for (int old_kernel = 0; old_kernel < 2; old_kernel++) {
		struct rig rig = { .classes = ~TRAIL_CROSSINGS };
		struct error error;

		CHECK(!runner_create(&rig.runner, &error));
		assume_features(rig.runner->interpreter);
		regions_init(&rig.space.regions);
		rig.space.regions.lacks_query = old_kernel;
		test_unknown_values(&rig);
		test_bounds(&rig);
		test_protection(&rig);
		test_clocks(&rig);
		test_moving_words(&rig);
		test_order_of_loads(&rig);
		test_two_views(&rig);
		test_generated_code(&rig);
		test_changing_files(&rig);
		regions_deinit(&rig.space.regions);
		runner_destroy(rig.runner);
	}
	return 0;
}
#else
int main(void)
{
	puts("the software source has no interpreter for this CPU");
	return EXIT_SKIP;
}
#endif
