/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The flags word of a branch record (struct perf_branch_entry), as bits.
 *
 * <linux/perf_event.h> describes the word with C bit-fields, whose place
 * depends on the byte order of the machine that recorded it. This header gives
 * both layouts, so that any machine can decode any recording, and folds the two
 * type fields into one class number.
 */
#ifndef _UAPI_LINUX_PERF_BRANCH_H
#define _UAPI_LINUX_PERF_BRANCH_H

#include <linux/perf_event.h>
#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/build_bug.h>
#else
#include <assert.h>
#endif

/* Each field's lowest bit in a little-endian recording, and its width. */
#define PERF_BRANCH_MISPRED_SHIFT 0
#define PERF_BRANCH_MISPRED_BITS 1
#define PERF_BRANCH_PREDICTED_SHIFT 1
#define PERF_BRANCH_PREDICTED_BITS 1
#define PERF_BRANCH_IN_TX_SHIFT 2
#define PERF_BRANCH_IN_TX_BITS 1
#define PERF_BRANCH_ABORT_SHIFT 3
#define PERF_BRANCH_ABORT_BITS 1
#define PERF_BRANCH_CYCLES_SHIFT 4
#define PERF_BRANCH_CYCLES_BITS 16
#define PERF_BRANCH_TYPE_SHIFT 20
#define PERF_BRANCH_TYPE_BITS 4
#define PERF_BRANCH_SPEC_SHIFT 24
#define PERF_BRANCH_SPEC_BITS 2
#define PERF_BRANCH_NEW_TYPE_SHIFT 26
#define PERF_BRANCH_NEW_TYPE_BITS 4
#define PERF_BRANCH_PRIV_SHIFT 30
#define PERF_BRANCH_PRIV_BITS 3
#define PERF_BRANCH_RESERVED_SHIFT 33
#define PERF_BRANCH_RESERVED_BITS 31

#define PERF_BRANCH_ONES(bits) ((1ULL << (bits)) - 1)
#define PERF_BRANCH_MAX(field) PERF_BRANCH_ONES(PERF_BRANCH_##field##_BITS)
#define PERF_BRANCH_LE_SHIFT(field) PERF_BRANCH_##field##_SHIFT
/* Big-endian compilers fill a word from its top bit down. */
#define PERF_BRANCH_BE_SHIFT(field) (64 - PERF_BRANCH_##field##_SHIFT - PERF_BRANCH_##field##_BITS)

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define PERF_BRANCH_SHIFT(field) PERF_BRANCH_BE_SHIFT(field)
#else
#define PERF_BRANCH_SHIFT(field) PERF_BRANCH_LE_SHIFT(field)
#endif

/* For flags words in this machine's layout. */
#define PERF_BRANCH_MASK(field) \
	(PERF_BRANCH_ONES(PERF_BRANCH_##field##_BITS) << PERF_BRANCH_SHIFT(field))
#define PERF_BRANCH_GET(field, flags) \
	(((flags) >> PERF_BRANCH_SHIFT(field)) & PERF_BRANCH_ONES(PERF_BRANCH_##field##_BITS))
#define PERF_BRANCH_PREP(field, v) \
	(((__u64)(v) & PERF_BRANCH_ONES(PERF_BRANCH_##field##_BITS)) << PERF_BRANCH_SHIFT(field))

/*
 * A class is @type, or PERF_BRANCH_CLASS_NEW + @new_type where @type is
 * PERF_BR_EXTEND_ABI. Class numbers never reach a recording.
 */
enum perf_branch_class {
	PERF_BRANCH_CLASS_UNKNOWN = 0,
	PERF_BRANCH_CLASS_COND = 1,
	PERF_BRANCH_CLASS_UNCOND = 2,
	PERF_BRANCH_CLASS_IND = 3,
	PERF_BRANCH_CLASS_CALL = 4,
	PERF_BRANCH_CLASS_IND_CALL = 5,
	PERF_BRANCH_CLASS_RET = 6,
	PERF_BRANCH_CLASS_SYSCALL = 7,
	PERF_BRANCH_CLASS_SYSRET = 8,
	PERF_BRANCH_CLASS_COND_CALL = 9,
	PERF_BRANCH_CLASS_COND_RET = 10,
	PERF_BRANCH_CLASS_ERET = 11,
	PERF_BRANCH_CLASS_IRQ = 12,
	PERF_BRANCH_CLASS_SERROR = 13,
	PERF_BRANCH_CLASS_NO_TX = 14,

	PERF_BRANCH_CLASS_NEW = 15,
	PERF_BRANCH_CLASS_FAULT_ALGN = PERF_BRANCH_CLASS_NEW,
	PERF_BRANCH_CLASS_FAULT_DATA = 16,
	PERF_BRANCH_CLASS_FAULT_INST = 17,
	PERF_BRANCH_CLASS_ARCH_1 = 18,
	PERF_BRANCH_CLASS_ARCH_2 = 19,
	PERF_BRANCH_CLASS_ARCH_3 = 20,
	PERF_BRANCH_CLASS_ARCH_4 = 21,
	PERF_BRANCH_CLASS_ARCH_5 = 22,

	PERF_BRANCH_CLASS_ARM64_FIQ = PERF_BRANCH_CLASS_ARCH_1,
	PERF_BRANCH_CLASS_ARM64_DEBUG_HALT = PERF_BRANCH_CLASS_ARCH_2,
	PERF_BRANCH_CLASS_ARM64_DEBUG_EXIT = PERF_BRANCH_CLASS_ARCH_3,
	PERF_BRANCH_CLASS_ARM64_DEBUG_INST = PERF_BRANCH_CLASS_ARCH_4,
	PERF_BRANCH_CLASS_ARM64_DEBUG_DATA = PERF_BRANCH_CLASS_ARCH_5,

	/* Every value that the two fields can hold, named or not, is below this. */
	PERF_BRANCH_CLASS_COUNT = PERF_BRANCH_CLASS_NEW + 16,
};

static inline unsigned int perf_branch_class_of(unsigned int type, unsigned int new_type)
{
	return type == PERF_BR_EXTEND_ABI ? PERF_BRANCH_CLASS_NEW + new_type : type;
}

static inline unsigned int perf_branch_class_type(unsigned int id)
{
	return id < PERF_BRANCH_CLASS_NEW ? id : (unsigned int)PERF_BR_EXTEND_ABI;
}

static inline unsigned int perf_branch_class_new_type(unsigned int id)
{
	return id < PERF_BRANCH_CLASS_NEW ? 0 : id - PERF_BRANCH_CLASS_NEW;
}

/* The build fails where these numbers are not the system's. */
#define PERF_BRANCH_SAME(name, abi) \
	static_assert((int)PERF_BRANCH_CLASS_##name == (int)(abi), #name)
#define PERF_BRANCH_SAME_NEW(name, abi) PERF_BRANCH_SAME(name, (int)PERF_BR_EXTEND_ABI + (abi))

PERF_BRANCH_SAME(UNKNOWN, PERF_BR_UNKNOWN);
PERF_BRANCH_SAME(COND, PERF_BR_COND);
PERF_BRANCH_SAME(UNCOND, PERF_BR_UNCOND);
PERF_BRANCH_SAME(IND, PERF_BR_IND);
PERF_BRANCH_SAME(CALL, PERF_BR_CALL);
PERF_BRANCH_SAME(IND_CALL, PERF_BR_IND_CALL);
PERF_BRANCH_SAME(RET, PERF_BR_RET);
PERF_BRANCH_SAME(SYSCALL, PERF_BR_SYSCALL);
PERF_BRANCH_SAME(SYSRET, PERF_BR_SYSRET);
PERF_BRANCH_SAME(COND_CALL, PERF_BR_COND_CALL);
PERF_BRANCH_SAME(COND_RET, PERF_BR_COND_RET);
PERF_BRANCH_SAME(ERET, PERF_BR_ERET);
PERF_BRANCH_SAME(IRQ, PERF_BR_IRQ);
PERF_BRANCH_SAME(SERROR, PERF_BR_SERROR);
PERF_BRANCH_SAME(NO_TX, PERF_BR_NO_TX);
PERF_BRANCH_SAME(NEW, PERF_BR_EXTEND_ABI);
PERF_BRANCH_SAME_NEW(FAULT_ALGN, PERF_BR_NEW_FAULT_ALGN);
PERF_BRANCH_SAME_NEW(FAULT_DATA, PERF_BR_NEW_FAULT_DATA);
PERF_BRANCH_SAME_NEW(FAULT_INST, PERF_BR_NEW_FAULT_INST);
PERF_BRANCH_SAME_NEW(ARM64_FIQ, PERF_BR_ARM64_FIQ);
PERF_BRANCH_SAME_NEW(ARM64_DEBUG_HALT, PERF_BR_ARM64_DEBUG_HALT);
PERF_BRANCH_SAME_NEW(ARM64_DEBUG_EXIT, PERF_BR_ARM64_DEBUG_EXIT);
PERF_BRANCH_SAME_NEW(ARM64_DEBUG_INST, PERF_BR_ARM64_DEBUG_INST);
PERF_BRANCH_SAME_NEW(ARM64_DEBUG_DATA, PERF_BR_ARM64_DEBUG_DATA);

#undef PERF_BRANCH_SAME_NEW
#undef PERF_BRANCH_SAME

/* spec and priv use the system's names, PERF_BR_SPEC_NA, PERF_BR_PRIV_USER and so on. */
static_assert(PERF_BR_SPEC_NA == 0 && PERF_BR_SPEC_WRONG_PATH == 1, "spec");
static_assert(PERF_BR_NON_SPEC_CORRECT_PATH == 2 && PERF_BR_SPEC_CORRECT_PATH == 3, "spec");
static_assert(PERF_BR_PRIV_UNKNOWN == 0 && PERF_BR_PRIV_USER == 1, "priv");
static_assert(PERF_BR_PRIV_KERNEL == 2 && PERF_BR_PRIV_HV == 3, "priv");
static_assert(sizeof(struct perf_branch_entry) == 24, "entry size");

#endif /* _UAPI_LINUX_PERF_BRANCH_H */
