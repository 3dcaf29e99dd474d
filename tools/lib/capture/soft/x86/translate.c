// SPDX-License-Identifier: GPL-2.0
/* The instructions that the interpreter executes itself: control flow, and moving data. */
#include "capture/soft/isa.h"

#ifdef ISA_X86_64
#include "capture/soft/x86/translate.h"

void translator_init(struct translator *translator, struct native *native)
{
	translator->native = native;
	ZydisDecoderInit(&translator->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* Linux no longer enables MPX, whose instructions are then no-ops. */
	ZydisDecoderEnableMode(&translator->decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
}

static bool is_high_byte(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

int gpr_index(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	if (reg >= ZYDIS_REGISTER_AX)
		return ((int)reg - ZYDIS_REGISTER_AX) % 16;
	return (int)reg - (reg >= ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AH : ZYDIS_REGISTER_AL);
}

static int address_register(ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_NONE)
		return GPR_ZERO;
	return reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP ? GPR_IP : gpr_index(reg);
}

bool translate_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
		       struct op *op)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	int base = address_register(memory->base), index = address_register(memory->index);

	if (base < 0 || index < 0 || memory->disp.value != (s32)memory->disp.value)
		return false;
	/* This form has no base, but with 32-bit addresses Zydis 4.0 sees r13d in it. */
	if (memory->base == ZYDIS_REGISTER_R13D && !decoded->instruction.raw.modrm.mod)
		return false;
	op->base = base;
	op->index = index;
	op->shift = memory->scale ? __builtin_ctz(memory->scale) : 0;
	op->displacement = (s32)memory->disp.value;
	op->segment = GPR_ZERO;
	if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_FS)
		op->segment = GPR_FS_BASE;
	if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_GS)
		op->segment = GPR_GS_BASE;
	if (decoded->instruction.address_width == 32)
		op->traits |= TRAIT_ADDRESS_32;
	return true;
}

static bool translate_source(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			     struct op *op)
{
	op->size = operand->size / 8;
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		op->source = SOURCE_VALUE;
		op->value = operand->imm.value.s;
		op->size = decoded->instruction.operand_width / 8;
		return true;
	case ZYDIS_OPERAND_TYPE_REGISTER:
		op->source = SOURCE_REGISTER;
		op->from = gpr_index(operand->reg.value);
		return gpr_index(operand->reg.value) >= 0 && !is_high_byte(operand->reg.value);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		op->source = SOURCE_MEMORY;
		return translate_address(decoded, operand, op);
	default:
		return false;
	}
}

/* Only a destination that is overwritten whole. */
static bool translate_destination(const ZydisDecodedOperand *operand, struct op *op)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->size < 32 ||
	    gpr_index(operand->reg.value) < 0)
		return false;
	op->to = gpr_index(operand->reg.value);
	return true;
}

static bool translate_move(const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedOperand *to = &decoded->operands[0];

	if (!translate_source(decoded, &decoded->operands[1], op))
		return false;
	if (to->type != ZYDIS_OPERAND_TYPE_MEMORY) {
		op->kind = OP_MOVE;
		return translate_destination(to, op);
	}
	op->kind = OP_STORE;
	op->size = to->size / 8;
	return translate_address(decoded, to, op);
}

static bool translate_condition(const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;

	op->value = decoded->operands[0].imm.value.s;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_JRCXZ:
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_LOOP:
		op->kind = OP_COUNT_JUMP;
		op->size = instruction->address_width / 8;
		op->from = instruction->mnemonic == ZYDIS_MNEMONIC_LOOP;
		return true;
	default:
		op->kind = OP_JCC;
		op->from = instruction->opcode & 0xf;
		op->reads = PART_FLAGS(instruction->cpu_flags->tested);
		return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		       (instruction->opcode >> 4 == 7 || instruction->opcode >> 4 == 8);
	}
}

static bool translate_branch(const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;

	/* Intel ignores a size prefix here, and AMD obeys it unless REX.W follows. */
	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    ((instruction->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !instruction->raw.rex.W))
		return false;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		op->kind = OP_RET;
		if (instruction->operand_count_visible)
			op->value = decoded->operands[0].imm.value.s;
		return true;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		op->kind = instruction->mnemonic == ZYDIS_MNEMONIC_CALL ? OP_CALL : OP_JUMP;
		return translate_source(decoded, &decoded->operands[0], op);
	default:
		return translate_condition(decoded, op);
	}
}

static bool translate_string(const struct decoded *decoded, struct op *op)
{
	static const u8 kinds[] = { [2] = OP_MOVS, OP_CMPS, [5] = OP_STOS, OP_LODS, OP_SCAS };
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	ZydisInstructionAttributes prefixes = instruction->attributes;

	op->kind = kinds[(instruction->opcode & 0xf) / 2];
	op->size = decoded->operands[0].size / 8;
	if (prefixes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		op->traits |= TRAIT_REPEAT;
	if (prefixes & ZYDIS_ATTRIB_HAS_REPNE)
		op->traits |= TRAIT_WHILE_UNEQUAL;
	return instruction->address_width == 64 &&
	       !(prefixes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS));
}

static bool end_run(struct op *op, enum run_end why)
{
	op->kind = OP_END;
	op->value = why;
	return true;
}

static bool translate_mnemonic(const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	const ZydisDecodedOperand *operands = decoded->operands;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return translate_move(decoded, op);
	case ZYDIS_MNEMONIC_LEA:
		op->kind = OP_LEA;
		op->size = operands[0].size / 8;
		return translate_destination(&operands[0], op) &&
		       translate_address(decoded, &operands[1], op);
	case ZYDIS_MNEMONIC_PUSH:
		op->kind = OP_PUSH;
		return instruction->operand_width == 64 && translate_source(decoded, operands, op);
	case ZYDIS_MNEMONIC_POP:
		op->kind = OP_POP;
		return translate_destination(&operands[0], op);
	case ZYDIS_MNEMONIC_LEAVE:
		op->kind = OP_LEAVE;
		return instruction->operand_width == 64;
	case ZYDIS_MNEMONIC_CLD:
	case ZYDIS_MNEMONIC_STD:
		op->kind = OP_SET_DIRECTION;
		op->value = instruction->mnemonic == ZYDIS_MNEMONIC_STD ? FLAG_DF : 0;
		return true;
	case ZYDIS_MNEMONIC_VZEROALL:
		op->writes = PARTS_XMM;
		fallthrough;
	case ZYDIS_MNEMONIC_VZEROUPPER:
		op->kind = OP_ZERO_VECTORS;
		op->writes |= PARTS_YMM_HIGH;
		return true;
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_SFENCE:
		op->kind = OP_NOP;
		return true;
	case ZYDIS_MNEMONIC_PAUSE:
		op->kind = OP_NOP;
		return !instruction->raw.rex.B; /* with which AMD exchanges rax and r8 */
	case ZYDIS_MNEMONIC_SYSCALL:
		return end_run(op, RUN_SYSCALL);
	default:
		return false;
	}
}

static bool translate_interpreted(const struct decoded *decoded, struct op *op)
{
	switch (decoded->instruction.meta.category) {
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return decoded->instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
		       translate_branch(decoded, op);
	case ZYDIS_CATEGORY_STRINGOP:
		return translate_string(decoded, op);
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
		op->kind = OP_NOP;
		/* prefetchw of a register is a no-op to Intel, and invalid to AMD. */
		return decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		       (decoded->instruction.opcode != 0x0d ||
			decoded->instruction.raw.modrm.mod != 3);
	default:
		return translate_mnemonic(decoded, op);
	}
}

static bool decode(const struct translator *translator, const u8 *bytes, size_t size, struct op *op)
{
	struct decoded decoded;
	ZydisDecoderContext context;
	ZyanStatus status = ZydisDecoderDecodeInstruction(&translator->decoder, &context, bytes,
							  size, &decoded.instruction);

	*op = (struct op){};
	if (status == ZYDIS_STATUS_NO_MORE_DATA)
		return false;
	if (ZYAN_SUCCESS(status) && decoded.instruction.operand_count)
		status = ZydisDecoderDecodeOperands(&translator->decoder, &context,
						    &decoded.instruction, decoded.operands,
						    decoded.instruction.operand_count);
	if (ZYAN_FAILED(status))
		return end_run(op, RUN_UNSUPPORTED);
	decoded.bytes = bytes;
	if (!translate_interpreted(&decoded, op)) {
		*op = (struct op){};
		if (!translate_computation(translator->native, &decoded, op))
			end_run(op, RUN_UNSUPPORTED);
	}
	op->length = decoded.instruction.length;
	return true;
}

/* How many of an instruction's last bytes are the distance of a direct branch. */
static unsigned int distance_bytes(u64 bytes)
{
	u8 first = bytes, second = bytes >> 8;

	if (first >> 4 == 7 || first == 0xeb)
		return 1;
	return first == 0xe8 || first == 0xe9 || (first == 0x0f && second >> 4 == 8) ? 4 : 0;
}

static struct memo_entry *memo_entry(struct translator *translator, u64 bytes)
{
	return &translator->memo[hash_mix(0, bytes) % ARRAY_SIZE(translator->memo)];
}

bool translate(struct translator *translator, const u8 *bytes, size_t size, struct op *op)
{
	struct memo_entry *entry;
	unsigned int distance;
	u64 head, key;
	u8 *length;

	if (size < sizeof(head))
		return decode(translator, bytes, size, op);
	/* Branches that differ only in their distance share an entry. */
	head = *(const unaligned_u64 *)bytes;
	distance = distance_bytes(head);
	if (distance)
		head &= size_mask(bytes[0] == 0x0f ? 2 : 1);
	length = &translator->likely_length[hash_mix(0, head & size_mask(3)) %
					    sizeof(translator->likely_length)];
	key = head & size_mask(*length ?: 1);
	entry = memo_entry(translator, key);
	if (*length && entry->op.length == *length && entry->bytes == key) {
		*op = entry->op;
		if (distance)
			op->value = (s64)(*(const unaligned_u64 *)bytes << (64 - 8 * op->length)) >>
				    (64 - 8 * distance);
		return true;
	}
	if (!decode(translator, bytes, size, op))
		return false;
	if (op->length && op->length <= sizeof(head)) {
		*length = op->length;
		key = head & size_mask(op->length);
		*memo_entry(translator, key) = (struct memo_entry){ key, *op };
	}
	return true;
}
#endif
