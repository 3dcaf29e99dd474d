// SPDX-License-Identifier: GPL-2.0
/*
 * Every class of user branch, once a round. Each function holds one class besides its return,
 * so that a test knows an entry's class from the names at its two ends.
 */
#include "tests/workloads/workloads.h"

#define ROUNDS_PER_CLOCK_READ 5000

static void mix_leaf(void)
{
}

static void mix_call(void)
{
	mix_leaf();
}

static void mix_ind_call(void (*target)(void))
{
	target();
}

/* Compilers choose their own jumps for C, even without optimisation. */
#if defined(__x86_64__)
#define JUMP "jmp 1f; ud2; 1:"
#define JUMP_IF_ZERO "xor %k0, %k0; jz 1f; ud2; 1:"
#define JUMP_INDIRECTLY "lea 1f(%%rip), %0; notrack jmp *%0; ud2; 1:"
#elif defined(__aarch64__)
#define JUMP "b 1f; brk 0; 1:"
#define JUMP_IF_ZERO "mov %0, 0; cbz %0, 1f; brk 0; 1:"
#define JUMP_INDIRECTLY "adr %0, 1f; br %0; brk 0; 1: hint 36" /* BTI J */
#else
#define JUMP ""
#define JUMP_IF_ZERO ""
#define JUMP_INDIRECTLY ""
#endif

static void mix_uncond(void)
{
	__asm__ volatile(JUMP);
}

static void mix_cond(void)
{
	u64 scratch;

	__asm__ volatile(JUMP_IF_ZERO : "=r"(scratch) : : "cc");
}

static void mix_ind_jmp(void)
{
	u64 scratch;

	__asm__ volatile(JUMP_INDIRECTLY : "=r"(scratch));
}

static void mix_round(void)
{
	mix_call();
	mix_ind_call(mix_leaf);
	mix_uncond();
	mix_cond();
	mix_ind_jmp();
}

int branchmix(const double *cpu_seconds, struct error *error)
{
	double end = cpu_time() + *cpu_seconds;

	while (cpu_time() < end)
		for (int round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
			mix_round();
	return 0;
}
