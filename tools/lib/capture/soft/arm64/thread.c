// SPDX-License-Identifier: GPL-2.0
/* The registers of a stopped arm64 thread, and Linux's convention for system calls. */
#include "capture/soft/isa.h"

#ifdef ISA_ARM64
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "capture/soft/arm64/word.h"

#define SIGNAL_FRAME_BYTES 4688
#define NO_CALL (-1)

static struct syscall_state call_in(const struct user_regs_struct *user, long number)
{
	struct syscall_state call = { .number = number };

	memcpy(call.args, user->regs, sizeof(call.args));
	return call;
}

bool isa_get_registers(pid_t tid, struct thread_regs *regs)
{
	struct iovec all = { &regs->user, sizeof(regs->user) };
	int number = NO_CALL;

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all))
		return false;
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &number, sizeof(number) });
	regs->tid = tid;
	regs->is_foreign = all.iov_len != sizeof(regs->user);
	regs->at_call = number != NO_CALL && !regs->is_foreign;
	if (regs->at_call && !regs->user.regs[7]) {
		regs->call = call_in(&regs->user, number);
		regs->has_call = true;
	}
	return true;
}

bool isa_is_native(const struct thread_regs *regs)
{
	return !regs->is_foreign;
}

/* At any other stop, Linux has turned it back already. */
bool isa_in_syscall(const struct thread_regs *regs)
{
	return regs->at_call;
}

static u32 word_at(const struct thread_regs *regs, u64 address)
{
	u32 word = 0;

	read_target(regs->tid, address, &word, sizeof(word));
	return word;
}

static bool follows_call(const struct thread_regs *regs)
{
	return word_at(regs, regs->user.pc - WORD_BYTES) == WORD_SVC;
}

/* A fault leaves no mark, so any access to memory may have had one. */
bool isa_has_just_returned(const struct thread_regs *regs)
{
	return is_load_or_store(word_at(regs, regs->user.pc)) || follows_call(regs);
}

/* The frame record lies just above the signal's frame, unless wide vectors have made that grow. */
bool isa_enters_handler(const struct thread_regs *regs)
{
	return regs->user.regs[0] - 1 < SIGNALS &&
	       regs->user.regs[29] == regs->user.sp + SIGNAL_FRAME_BYTES;
}

bool isa_get_syscall(const struct thread_regs *regs, struct syscall_state *call, s64 *result)
{
	*call = regs->call;
	*result = (s64)regs->user.regs[0];
	return regs->at_call && regs->has_call;
}

/* How often it has given up its CPU, to sleep or to stop; 0 if that cannot be read. */
static u64 count_sleeps(pid_t tid)
{
	static const char label[] = "\nvoluntary_ctxt_switches:";
	char text[8 * KIB];
	const char *line = thread_read_text(NULL, tid, "status", text, sizeof(text)) ?
				   strstr(text, label) :
				   NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

void isa_note_wait(pid_t tid, struct thread_regs *regs)
{
	regs->sleeps = count_sleeps(tid);
	regs->has_call =
		regs->sleeps && thread_read_call(tid, &regs->call) && regs->call.number != NO_CALL;
}

static bool has_left_known_call(const struct thread_regs *regs)
{
	const struct syscall_state *call = &regs->call;

	return regs->user.regs[8] == (u64)call->number &&
	       !memcmp(&regs->user.regs[1], &call->args[1], sizeof(call->args) - sizeof(u64)) &&
	       follows_call(regs) && (!regs->sleeps || count_sleeps(regs->tid) == regs->sleeps + 1);
}

/*
 * At a signal's stop the result has replaced the first argument, and a call that has just failed
 * looks like a return from the handler that ended one. So it must be the very call that we saw.
 */
bool isa_was_interrupted(const struct thread_regs *regs)
{
	return !regs->is_foreign && regs->has_call && (s64)regs->user.regs[0] == -EINTR &&
	       (regs->at_call || has_left_known_call(regs));
}

void isa_restart_syscall(pid_t tid, struct thread_regs *regs)
{
	if (regs->at_call) {
		regs->user.regs[0] = -ERESTARTNOHAND;
	} else {
		regs->user.regs[0] = regs->call.args[0];
		regs->user.pc -= WORD_BYTES;
	}
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
	       &(struct iovec){ &regs->user, sizeof(regs->user) });
}

void isa_put_back_syscall(pid_t tid, const struct thread_regs *regs)
{
	struct user_regs_struct before = regs->user;
	int number = NO_CALL;

	before.pc -= WORD_BYTES;
	ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &number, sizeof(number) });
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &before, sizeof(before) });
}

/* Signatures take the same bits in every process. A CPU without them does nothing here. */
u64 isa_return_target(u64 saved)
{
	register u64 link __asm__("x30") = saved;

	__asm__("hint #7" : "+r"(link)); /* xpaclri */
	return link;
}
#endif
