/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the common integer instructions compute. Operands are shifted to the top of 64 bits, where
 * carry, overflow and sign are the same for every size, so that no branch depends on the size.
 */
#ifndef BRPERF_CAPTURE_SOFT_X86_INTEGER_H
#define BRPERF_CAPTURE_SOFT_X86_INTEGER_H

#include "capture/soft/x86/op.h"

struct outcome {
	u64 value; /* the bits above the op's width may be anything */
	u64 flags;
};

static __always_inline bool condition_holds(u64 flags, unsigned int condition)
{
	u64 tested = flags & condition_flags(condition);
	u64 sign_or_overflow = (tested / FLAG_SF ^ tested / FLAG_OF) & 1;

	return !!((tested & ~(u64)(FLAG_SF | FLAG_OF)) | sign_or_overflow) != condition % 2;
}

static __always_inline struct outcome with_flags(u64 value, unsigned int spare, bool carry,
						 bool overflow, u64 half_carry)
{
	u64 top = value << spare;

	return (struct outcome){ value, carry * FLAG_CF | !__builtin_parity((u8)value) * FLAG_PF |
						(half_carry & FLAG_AF) | !top * FLAG_ZF |
						(top >> 63) * FLAG_SF | overflow * FLAG_OF };
}

/* @kind is the op's, as a constant. A shift's count is less than its size in bits, and not 0. */
static __always_inline struct outcome calculate(enum op_kind kind, const struct op *op, u64 left,
						u64 right, u64 flags)
{
	unsigned int spare = 64 - 8 * op->size;
	u64 top_left = left << spare, top_right = right << spare, wide;
	s64 unused;

	switch (kind) {
	case OP_EXTEND:
		return (struct outcome){ .value = sign_extend(right, op->size) };
	case OP_SELECT:
		return (struct outcome){ .value = condition_holds(flags, op->condition) ? right :
											  left };
	case OP_ADD:
		return with_flags(left + right, spare, top_left + top_right < top_left,
				  __builtin_add_overflow((s64)top_left, (s64)top_right, &unused),
				  left ^ right ^ (left + right));
	case OP_SUB:
		return with_flags(left - right, spare, top_left < top_right,
				  __builtin_sub_overflow((s64)top_left, (s64)top_right, &unused),
				  left ^ right ^ (left - right));
	case OP_AND:
		return with_flags(left & right, spare, false, false, 0);
	case OP_OR:
		return with_flags(left | right, spare, false, false, 0);
	case OP_XOR:
		return with_flags(left ^ right, spare, false, false, 0);
	case OP_SHL:
		return with_flags(left << right, spare, top_left << (right - 1) >> 63,
				  (top_left ^ top_left << 1) >> 63, 0);
	case OP_SHR:
		wide = top_left >> spare;
		return with_flags(wide >> right, spare, wide >> (right - 1) & 1, top_left >> 63, 0);
	case OP_SAR:
		wide = sign_extend(left, op->size);
		return with_flags((s64)wide >> right, spare, wide >> (right - 1) & 1, false, 0);
	case OP_MULTIPLY:
		wide = __builtin_mul_overflow((s64)top_left, sign_extend(right, op->size), &unused);
		return (struct outcome){ left * right, wide * (FLAG_CF | FLAG_OF) };
	default:
		return (struct outcome){ .value = top_right >> spare };
	}
}

#endif
