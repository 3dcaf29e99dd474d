/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the software source knows of an instruction set. A folder implements it for each, and
 * only the target.h of the one that is being built for defines anything.
 */
#ifndef BRPERF_CAPTURE_SOFT_ISA_H
#define BRPERF_CAPTURE_SOFT_ISA_H

#include "base/error.h"
#include "capture/soft/arm64/target.h"
#include "capture/soft/code.h"
#include "capture/soft/thread_state.h"
#include "capture/soft/trail.h"
#include "capture/soft/x86/target.h"

#ifndef ISA_SUPPORTED
#define ISA_SHOWS_CROSSINGS false

struct thread_regs {
};
#endif

#define SIGNALS 64

/* Results that ask Linux to restart a call, which no program sees. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* A stopped thread. */

/* @regs is zeroed when the thread is attached, and kept from one stop to the next. */
bool isa_get_registers(pid_t tid, struct thread_regs *regs);
/* False for the code of another instruction set, such as a 32-bit program's. */
bool isa_is_native(const struct thread_regs *regs);
/* Whether Linux may yet turn the thread back, to make a system call again. */
bool isa_in_syscall(const struct thread_regs *regs);
/* Whether it may not yet have got past the instruction to which a system call or fault returned. */
bool isa_has_just_returned(const struct thread_regs *regs);
/* Whether its registers are as Linux leaves them for a signal handler. */
bool isa_enters_handler(const struct thread_regs *regs);
/* At the entry of a system call, the call; at its exit, the result. False elsewhere. */
bool isa_get_syscall(const struct thread_regs *regs, struct syscall_state *call, s64 *result);
/* For a thread that is attached but not stopped: notes what a restart of its call would need. */
void isa_note_wait(pid_t tid, struct thread_regs *regs);
/* Whether the thread is surely about to return from a system call with EINTR. */
bool isa_was_interrupted(const struct thread_regs *regs);
/*
 * Has such a thread make the call again.
 * With ISA_RESTART_YIELDS_TO_HANDLER, a handler that is to run first ends the call after all.
 * Without, that handler runs as if its signal had come just before the call.
 */
void isa_restart_syscall(pid_t tid, struct thread_regs *regs);
/*
 * Has Linux skip the call that the thread entered with @regs, and the thread make it again. A seccomp
 * filter may yet give the skipped call a result, so this is repeated at its exit.
 */
void isa_put_back_syscall(pid_t tid, const struct thread_regs *regs);

/* The interpreter. It catches the signals of its own faults, for the whole process and for good. */

struct interpreter;

int interpreter_create(struct code *code, struct interpreter **created, struct error *error);
void interpreter_destroy(struct interpreter *interpreter);

/* Whether its caches have grown so large that it and its code should be made afresh. */
bool interpreter_is_bloated(const struct interpreter *interpreter);

/* Between these two, the calling thread must not compute with floating point. */
void interpreter_begin_run(struct interpreter *interpreter, pid_t tid,
			   const struct thread_regs *regs);
void interpreter_end_run(struct interpreter *interpreter);

/*
 * Runs on for at most @budget instructions. The one that ends the run is not executed.
 * With ISA_SHOWS_CROSSINGS, @trail is also offered the ways into and out of the kernel.
 */
enum run_end interpreter_run(struct interpreter *interpreter, struct trail *trail, u32 budget);

/* After RUN_SYSCALL: the call that is about to be made. False if it is not known. */
bool interpreter_next_syscall(const struct interpreter *interpreter, struct syscall_state *call);
/* Whether a thread that enters a system call with @regs came there as the run did. */
bool interpreter_foresaw(struct interpreter *interpreter, const struct thread_regs *regs);
/* Whether the run has read the time, which the thread will find to be another. */
bool interpreter_has_read_clock(const struct interpreter *interpreter);

/* A frame holds the caller's frame pointer, and then the return address. */
struct interpreter_position {
	u64 ip;
	u64 stack; /* 0 if not known */
	u64 frame; /* likewise */
};

struct interpreter_position interpreter_position(const struct interpreter *interpreter);
/* Where a return address from the stack leads. It may bear a signature. */
u64 isa_return_target(u64 saved);
/* The registers in @mask, as perf numbers them. False if some are not known. */
bool interpreter_sample_registers(const struct interpreter *interpreter, u64 mask, u64 *values);

#endif
