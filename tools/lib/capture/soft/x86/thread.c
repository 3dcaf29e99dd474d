// SPDX-License-Identifier: GPL-2.0
/* The registers of a stopped x86-64 thread, and Linux's convention for system calls. */
#include "capture/soft/isa.h"

#ifdef ISA_X86_64
#include <Zydis/Zydis.h>
#include <sys/ptrace.h>

#include "capture/soft/memory.h"

#define USER_CS_64 0x33
#define RESUME_FLAG 0x10000
#define SYSCALL_INSTRUCTION_BYTES 2

bool isa_get_registers(pid_t tid, struct user_regs_struct *regs)
{
	return !ptrace(PTRACE_GETREGS, tid, NULL, regs);
}

void isa_set_registers(pid_t tid, const struct user_regs_struct *regs)
{
	ptrace(PTRACE_SETREGS, tid, NULL, regs);
}

bool isa_is_native(const struct user_regs_struct *regs)
{
	return regs->cs == USER_CS_64;
}

bool isa_in_syscall(const struct user_regs_struct *regs)
{
	return (s64)regs->orig_rax >= 0;
}

static bool is_string_instruction(pid_t tid, u64 address)
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = min(sizeof(bytes), PAGE_BYTES - address % PAGE_BYTES);
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return read_target(tid, address, bytes, size) &&
	       ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &instruction)) &&
	       instruction.meta.category == ZYDIS_CATEGORY_STRINGOP;
}

/* A fault sets the flag, but so can an interrupt between a string instruction's repeats. */
bool isa_in_fault(pid_t tid, const struct user_regs_struct *regs)
{
	return (regs->eflags & RESUME_FLAG) && !is_string_instruction(tid, regs->rip);
}

bool isa_get_syscall(const struct user_regs_struct *regs, struct syscall_state *call)
{
	*call = (struct syscall_state){
		.number = (long)regs->orig_rax,
		.args = { regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9 },
		.result = (s64)regs->rax,
	};
	/*
	 * The syscall instruction leaves its return address in rcx. Where rip differs, the kernel
	 * has already turned the thread to a restart or a signal handler, and rax is no result.
	 */
	return isa_in_syscall(regs) && isa_is_native(regs) && regs->rip == regs->rcx;
}

void isa_set_syscall_result(struct user_regs_struct *regs, s64 result)
{
	regs->rax = result;
}

void isa_repeat_syscall(struct user_regs_struct *regs, const struct syscall_state *call)
{
	regs->rip -= SYSCALL_INSTRUCTION_BYTES;
	regs->orig_rax = -1;
	regs->rax = call->number;
	regs->rdi = call->args[0];
	regs->rsi = call->args[1];
	regs->rdx = call->args[2];
	regs->r10 = call->args[3];
	regs->r8 = call->args[4];
	regs->r9 = call->args[5];
}
#endif
