// SPDX-License-Identifier: GPL-2.0
/* The start of a signal handler is told from other places, on the registers that Linux gives. */
#include "capture/soft/isa.h"
#include "check.h"

#ifdef ISA_SUPPORTED
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEPS 200

static void on_signal(int number)
{
}

/* A step with a signal ends before the handler's first instruction. */
static bool enters_handler_after_step(pid_t child, long signal)
{
	struct thread_regs regs = {};

	CHECK(!ptrace(PTRACE_SINGLESTEP, child, 0, signal) && waitpid(child, NULL, 0) == child);
	CHECK(isa_get_registers(child, &regs));
	return isa_enters_handler(&regs);
}

static void check_signal(int number, int flags)
{
	pid_t child = fork();

	if (!child) {
		sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags },
			  NULL);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		for (raise(SIGSTOP);;)
			getppid();
	}
	CHECK(waitpid(child, NULL, 0) == child &&
	      !ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL));
	for (int step = 0; step < STEPS; step++)
		CHECK(!enters_handler_after_step(child, 0));
	CHECK(enters_handler_after_step(child, number));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

int main(void)
{
	check_signal(SIGHUP, 0);
	check_signal(SIGRTMAX, SA_SIGINFO);
	return 0;
}
#else
int main(void)
{
	puts("the software source does not know this CPU");
	return EXIT_SKIP;
}
#endif
