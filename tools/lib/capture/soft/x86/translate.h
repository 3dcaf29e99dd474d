/* SPDX-License-Identifier: GPL-2.0 */
/* From an instruction's bytes to its op. */
#ifndef BRPERF_CAPTURE_SOFT_X86_TRANSLATE_H
#define BRPERF_CAPTURE_SOFT_X86_TRANSLATE_H

#include <Zydis/Zydis.h>

#include "capture/soft/x86/native.h"

struct translator {
	ZydisDecoder decoder;
	struct native *native;
};

void translator_init(struct translator *translator, struct native *native);

/* False if the instruction goes on beyond @size bytes. An invalid one becomes OP_END. */
bool translate(const struct translator *translator, const u8 *bytes, size_t size, struct op *op);

/* What the two halves of translation share. */
struct decoded {
	const u8 *bytes;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* The enum gpr of any width of a general register, or -1. */
int gpr_index(ZydisRegister reg);
/* Sets the op's address from a memory operand. False if it is no plain sum. */
bool translate_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
		       struct op *op);
/* Makes an OP_NATIVE, OP_BIT_STRING or OP_OPAQUE. False if the instruction can be none. */
bool translate_computation(struct native *native, const struct decoded *decoded, struct op *op);

#endif
