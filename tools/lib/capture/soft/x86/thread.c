// SPDX-License-Identifier: GPL-2.0
/* The registers of a stopped x86-64 thread, and Linux's convention for system calls. */
#include "capture/soft/isa.h"

#ifdef ISA_X86_64
#include <sys/ptrace.h>

#define USER_CS_64 0x33
#define SIGNAL_CONTEXT_BYTES 304
#define RESUME_FLAG 0x10000

bool isa_get_registers(pid_t tid, struct thread_regs *regs)
{
	return !ptrace(PTRACE_GETREGS, tid, NULL, &regs->user);
}

bool isa_is_native(const struct thread_regs *regs)
{
	return regs->user.cs == USER_CS_64;
}

bool isa_in_syscall(const struct thread_regs *regs)
{
	return (s64)regs->user.orig_rax >= 0;
}

/* The syscall instruction leaves its return address in rcx, and a fault sets the flag. */
bool isa_has_just_returned(const struct thread_regs *regs)
{
	return regs->user.rip == regs->user.rcx || (regs->user.eflags & RESUME_FLAG);
}

/* The arguments are the signal, its details and the context, which lies above the return address. */
bool isa_enters_handler(const struct thread_regs *regs)
{
	return regs->user.rdi - 1 < SIGNALS && regs->user.rdx == regs->user.rsp + sizeof(u64) &&
	       regs->user.rsi == regs->user.rdx + SIGNAL_CONTEXT_BYTES;
}

bool isa_get_syscall(const struct thread_regs *regs, struct syscall_state *call, s64 *result)
{
	*call = (struct syscall_state){
		.number = (long)regs->user.orig_rax,
		.args = { regs->user.rdi, regs->user.rsi, regs->user.rdx, regs->user.r10,
			  regs->user.r8, regs->user.r9 },
	};
	*result = (s64)regs->user.rax;
	/* Where the two differ, the kernel has turned it to a restart or a signal handler. */
	return isa_in_syscall(regs) && isa_is_native(regs) && regs->user.rip == regs->user.rcx;
}

/* A stop shows all that is needed. */
void isa_note_wait(pid_t tid, struct thread_regs *regs)
{
}

bool isa_was_interrupted(const struct thread_regs *regs)
{
	struct syscall_state call;
	s64 result;

	return isa_get_syscall(regs, &call, &result) && result == -EINTR;
}

void isa_restart_syscall(pid_t tid, struct thread_regs *regs)
{
	regs->user.rax = -ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, &regs->user);
}

void isa_put_back_syscall(pid_t tid, const struct thread_regs *regs)
{
	struct user_regs_struct before = regs->user;

	before.rax = before.orig_rax;
	before.orig_rax = -1ULL;
	before.rip -= SYSCALL_BYTES;
	ptrace(PTRACE_SETREGS, tid, NULL, &before);
}

u64 isa_return_target(u64 saved)
{
	return saved;
}
#endif
