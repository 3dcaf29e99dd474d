/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the common integer instructions compute. Operands are shifted to the top of 64 bits, where
 * carry, overflow and sign are the same for every size, so that no branch depends on the size.
 */
#ifndef BRPERF_CAPTURE_SOFT_X86_INTEGER_H
#define BRPERF_CAPTURE_SOFT_X86_INTEGER_H

#include "capture/soft/memory.h"
#include "capture/soft/x86/op.h"

struct outcome {
	u64 value; /* the bits above the op's width may be anything */
	u64 flags;
};

static __always_inline bool condition_holds(u64 flags, unsigned int condition)
{
	u64 tested = flags & condition_flags(condition);

	/* Overflow is folded onto the sign, so that the two cancel. */
	return !!((tested ^ (tested & FLAG_OF) / (FLAG_OF / FLAG_SF)) & ~(u64)FLAG_OF) !=
	       condition % 2;
}

/* The flags of an instruction on two registers, as the CPU gives them. */
#define FLAGS_OF(instruction, left, right)                     \
	({                                                     \
		u64 changed = left;                            \
		u16 packed;                                    \
                                                               \
		__asm__(instruction " %2, %1; lahf; seto %%al" \
			: "=a"(packed), "+r"(changed)          \
			: "r"(right)                           \
			: "cc");                               \
		(u64)(packed >> 8 | (packed & 1) * FLAG_OF);   \
	})

/* Parity and the half carry come from the low bits, and the rest from the top. */
#define SUM_FLAGS(instruction, left, right, spare)                       \
	((FLAGS_OF(instruction, left, right) & (FLAG_PF | FLAG_AF)) |    \
	 (FLAGS_OF(instruction, (left) << (spare), (right) << (spare)) & \
	  ~(u64)(FLAG_PF | FLAG_AF)))

static __always_inline struct outcome with_flags(u64 value, unsigned int spare, bool carry,
						 bool overflow)
{
	u64 top = value << spare;

	return (struct outcome){ value, carry * FLAG_CF | !__builtin_parity((u8)value) * FLAG_PF |
						!top * FLAG_ZF | (top >> 63) * FLAG_SF |
						overflow * FLAG_OF };
}

/* @kind is the op's, as a constant. A shift's count is less than its size in bits, and not 0. */
static __always_inline struct outcome calculate(enum op_kind kind, const struct op *op, u64 left,
						u64 right, u64 flags)
{
	unsigned int spare = 64 - 8 * op->size;
	u64 top_left = left << spare, wide;
	s64 unused;

	switch (kind) {
	case OP_EXTEND:
		return (struct outcome){ .value = sign_extend(right, op->size) };
	case OP_SELECT:
		return (struct outcome){ .value = condition_holds(flags, op->condition) ? right :
											  left };
	case OP_ADD:
		return (struct outcome){ left + right, SUM_FLAGS("add", left, right, spare) };
	case OP_SUB:
		return (struct outcome){ left - right, SUM_FLAGS("sub", left, right, spare) };
	case OP_AND:
		return with_flags(left & right, spare, false, false);
	case OP_OR:
		return with_flags(left | right, spare, false, false);
	case OP_XOR:
		return with_flags(left ^ right, spare, false, false);
	case OP_SHL:
		return with_flags(left << right, spare, top_left << (right - 1) >> 63,
				  (top_left ^ top_left << 1) >> 63);
	case OP_SHR:
		wide = top_left >> spare;
		return with_flags(wide >> right, spare, wide >> (right - 1) & 1, top_left >> 63);
	case OP_SAR:
		wide = sign_extend(left, op->size);
		return with_flags((s64)wide >> right, spare, wide >> (right - 1) & 1, false);
	case OP_MULTIPLY:
		wide = __builtin_mul_overflow((s64)top_left, sign_extend(right, op->size), &unused);
		return (struct outcome){ left * right, wide * (FLAG_CF | FLAG_OF) };
	default:
		return (struct outcome){ .value = right & size_mask(op->size) };
	}
}

#endif
