/* SPDX-License-Identifier: GPL-2.0 */
/* One entry of a branch stack, and the names of its fields' values. */
#ifndef BRPERF_PERFDATA_BRANCH_H
#define BRPERF_PERFDATA_BRANCH_H

#include "types.h"
#include "uapi/linux/perf_branch.h"

/* @flags is in this machine's layout; read it with PERF_BRANCH_GET(). */
struct branch {
	u64 from;
	u64 to;
	u64 flags;
} __packed;

static inline unsigned int branch_class(u64 flags)
{
	return perf_branch_class_of(PERF_BRANCH_GET(TYPE, flags), PERF_BRANCH_GET(NEW_TYPE, flags));
}

/* A jump, call or return, or of no recorded class; not an exception or a system call. */
static inline bool class_is_ordinary(unsigned int id)
{
	return id <= PERF_BRANCH_CLASS_RET || id == PERF_BRANCH_CLASS_COND_CALL ||
	       id == PERF_BRANCH_CLASS_COND_RET || id == PERF_BRANCH_CLASS_NO_TX;
}

static inline bool class_is_call(unsigned int id)
{
	return id == PERF_BRANCH_CLASS_CALL || id == PERF_BRANCH_CLASS_IND_CALL ||
	       id == PERF_BRANCH_CLASS_COND_CALL;
}

/* Without types, a change of privilege still shows in the addresses' top bits. */
static __always_inline bool branch_is_interruption(const struct branch *entry)
{
	return !class_is_ordinary(PERF_BRANCH_GET(TYPE, entry->flags)) ||
	       PERF_BRANCH_GET(ABORT, entry->flags) || (entry->from ^ entry->to) >> 63;
}

/* Converts a flags word, its bytes already swapped, from the other byte order's layout. */
u64 branch_flags_from_foreign(u64 flags);

/*
 * A value without a name is given as its number. @arm64 is the recording's
 * architecture. Class 0 and spec 0 are "N/A".
 */
const char *branch_class_name(unsigned int id, bool arm64);
const char *branch_spec_name(unsigned int spec);
const char *branch_priv_name(unsigned int priv);

#endif
