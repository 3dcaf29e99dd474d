/* SPDX-License-Identifier: GPL-2.0 */
/* An x86-64 instruction, decoded into the form that is executed. It may lie at any address. */
#ifndef BRPERF_CAPTURE_SOFT_X86_OP_H
#define BRPERF_CAPTURE_SOFT_X86_OP_H

#include "types.h"

/* Indices into the general registers. The last four let every address be the same sum. */
enum gpr {
	GPR_AX,
	GPR_CX,
	GPR_DX,
	GPR_BX,
	GPR_SP,
	GPR_BP,
	GPR_SI,
	GPR_DI,
	GPR_R8,
	GPR_ZERO = 16,
	GPR_IP, /* of the next instruction, while one executes */
	GPR_FS_BASE,
	GPR_GS_BASE,
	GPR_COUNT,
};

#define FLAG_CF 0x001
#define FLAG_PF 0x004
#define FLAG_AF 0x010
#define FLAG_ZF 0x040
#define FLAG_SF 0x080
#define FLAG_DF 0x400
#define FLAG_OF 0x800
#define FLAGS_STATUS (FLAG_CF | FLAG_PF | FLAG_AF | FLAG_ZF | FLAG_SF | FLAG_OF)

/* A set of the parts of the state, each of which is known or unknown as a whole. */
#define PART_GPR(index) BIT(index)
#define PART_FLAGS_SHIFT 20
#define PART_FLAGS(flags) ((u64)((flags)&FLAGS_STATUS) << PART_FLAGS_SHIFT)
#define PART_X87 BIT(21) /* and MMX; these two lie in gaps between the flags */
#define PART_MXCSR BIT(23) /* its sticky status bits */
#define PART_XMM(index) BIT(32 + (index))
#define PART_YMM_HIGH(index) BIT(48 + (index))
#define PARTS_GPR 0xffffULL
#define PARTS_XMM (0xffffULL << 32)
#define PARTS_YMM_HIGH (0xffffULL << 48)

enum op_kind {
	OP_NOP,
	OP_MOVE, /* source to register, extended with zeros */
	OP_STORE,
	OP_LEA,
	OP_PUSH,
	OP_POP,
	OP_LEAVE,
	OP_NATIVE, /* executed by a stub */
	OP_BIT_STRING, /* the same, but register @from also moves the address */
	OP_OPAQUE, /* makes its outputs unknown */
	OP_ZERO_VECTORS,
	OP_SET_DIRECTION,
	OP_MOVS,
	OP_STOS,
	OP_LODS,
	OP_CMPS,
	OP_SCAS,
	/* The rest end a block. */
	OP_JCC,
	OP_COUNT_JUMP, /* jrcxz, and loop with @from 1 */
	OP_JUMP,
	OP_CALL,
	OP_RET,
	OP_END, /* ends the run, for the reason in @value */
};

enum op_source {
	SOURCE_VALUE, /* for a branch, the distance from the next instruction */
	SOURCE_REGISTER,
	SOURCE_MEMORY,
};

enum op_trait {
	TRAIT_LOADS = 1 << 0,
	TRAIT_STORES = 1 << 1,
	TRAIT_ALIGNED = 1 << 2,
	TRAIT_ADDRESS_32 = 1 << 3,
	TRAIT_VECTOR = 1 << 4,
	TRAIT_X87 = 1 << 5,
	TRAIT_SETS_MXCSR = 1 << 6,
	TRAIT_COUNT_IN_CL = 1 << 7, /* a count of 0 leaves the flags alone */
	TRAIT_REPEAT = 1 << 8,
	TRAIT_WHILE_UNEQUAL = 1 << 9,
};

struct op {
	u64 reads; /* parts, apart from those of the address */
	u64 writes;
	union {
		s64 value;
		const void *stub;
	};
	s32 displacement;
	u16 undefined; /* flags */
	u16 traits;
	u8 kind;
	u8 length;
	u8 size; /* of the data, in bytes */
	u8 source;
	u8 from; /* a source register; a condition; the mask of a shift count */
	u8 to;
	u8 base;
	u8 index;
	u8 shift; /* of the index */
	u8 segment;
};

static inline u64 size_mask(unsigned int bytes)
{
	return ~0ULL >> (64 - 8 * bytes);
}

static inline bool op_ends_block(const struct op *op)
{
	return op->kind >= OP_JCC;
}

#endif
