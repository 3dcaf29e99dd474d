// SPDX-License-Identifier: GPL-2.0
/* A workload that takes each kind of fault and debug exception, from a function named for it. */
#include <err.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define ROUNDS 10
#define NAMED static __attribute__((noinline))

static volatile long watched;

/* Each faulting function is a leaf, so it can be left through the link register. */
static void return_to_caller(int signal, siginfo_t *info, void *context)
{
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;

	registers->pc = registers->regs[30];
}

NAMED void data_fault(void *forbidden)
{
	__asm__ volatile("ldr xzr, [%0]" ::"r"(forbidden));
}

NAMED void instruction_fault(void *forbidden)
{
	__asm__ volatile("br %0" ::"r"(forbidden));
}

NAMED void alignment_fault(void)
{
	__asm__ volatile("adr x9, . + 2; br x9" ::: "x9");
}

NAMED void software_breakpoint(void)
{
	__asm__ volatile("brk #0");
}

NAMED void hardware_breakpoint(void)
{
	__asm__ volatile("nop");
}

NAMED void watchpoint(void)
{
	watched = 1;
}

static void set_debug_event(unsigned int type, unsigned long address, unsigned int length)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = type,
		.bp_addr = address,
		.bp_len = length,
		.exclude_kernel = 1,
	};

	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		err(1, "perf_event_open");
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = return_to_caller, .sa_flags = SA_SIGINFO };
	void *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	set_debug_event(HW_BREAKPOINT_X, (unsigned long)hardware_breakpoint, HW_BREAKPOINT_LEN_4);
	set_debug_event(HW_BREAKPOINT_W, (unsigned long)&watched, HW_BREAKPOINT_LEN_8);
	for (int i = 0; i < ROUNDS; i++) {
		data_fault(forbidden);
		instruction_fault(forbidden);
		alignment_fault();
		software_breakpoint();
		hardware_breakpoint();
		watchpoint();
	}
	return 0;
}
