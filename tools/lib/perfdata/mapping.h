/* SPDX-License-Identifier: GPL-2.0 */
/* The code that a recording names. Both kinds of object are immutable and last for the run. */
#ifndef BRPERF_PERFDATA_MAPPING_H
#define BRPERF_PERFDATA_MAPPING_H

#include "perfdata/format.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct build_id {
	u8 size; /* 0 for none. Old files pad a short id to BUILD_ID_MAX with zeros. */
	u8 bytes[BUILD_ID_MAX];
};

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_JIT, /* executable anonymous memory; the path is /tmp/perf-PID.map */
	BINARY_ANON, /* other anonymous memory, which has no symbols */
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KSYMBOL, /* a BPF program or trampoline: one symbol, whose name is @name */
};

/* One for each path and build-id. */
struct binary {
	u32 id; /* dense, in order of first mention */
	enum binary_kind kind;
	const char *path; /* perf's long name */
	const char *name; /* perf's short name: "libc.so.6", "[ext4]", "[JIT] tid 42" */
	const char *label; /* as script prints it: the path, but the name of an unlisted module */
	struct build_id build_id;

	/* BINARY_KERNEL: a symbol's run-time address, which gives the relocation; or NULL and 0. */
	const char *reference_symbol;
	u64 reference_address;
	/* BINARY_MODULE: the kernel that it was loaded into. */
	const struct binary *kernel;
	/* BINARY_KSYMBOL: the length of its code, in which those of one name may differ. */
	u64 size;
};

struct mapping {
	u64 start, end; /* @end is excluded */
	u64 pgoff; /* the file offset at @start; 0 for a module and the vdso */
	const struct binary *binary;
	u32 prot;
};

#endif
