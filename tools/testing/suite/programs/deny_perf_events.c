// SPDX-License-Identifier: GPL-2.0
/* Usage: deny_perf_events ERRNO COMMAND...  Runs it with a perf_event_open() that fails so. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef DENIED
#define DENIED SYS_perf_event_open
#endif
#ifndef VERDICT
#define VERDICT SECCOMP_RET_ERRNO
#endif

int main(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DENIED, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, VERDICT | strtoul(argv[1], NULL, 10)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	/* Root may install a filter, and still let set-user-id programs gain their privilege. */
	if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
	    (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	     !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)))
		execv(argv[2], argv + 2);
	perror(argv[0]);
	return 125;
}
