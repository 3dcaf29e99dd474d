/* SPDX-License-Identifier: GPL-2.0 */
/* What isa.h needs to have defined, where the build is for x86-64. */
#ifndef BRPERF_CAPTURE_SOFT_X86_TARGET_H
#define BRPERF_CAPTURE_SOFT_X86_TARGET_H

#if defined(__x86_64__) && defined(__LP64__)
#include <sys/user.h>

#define ISA_X86_64 1
#define ISA_SUPPORTED 1
#define ISA_RESTART_YIELDS_TO_HANDLER true
#define ISA_SHOWS_CROSSINGS false

#define SYSCALL_BYTES 2

struct thread_regs {
	struct user_regs_struct user;
};
#endif

#endif
