// SPDX-License-Identifier: GPL-2.0
#include "profile/straight_line.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <endian.h>

static bool x86_always_branches(const ZydisDecodedInstruction *instruction)
{
	/* A call to the next instruction only fetches its address, and hardware may not record it. */
	if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL)
		return !instruction->raw.imm[0].is_relative || instruction->raw.imm[0].value.s;
	return instruction->mnemonic == ZYDIS_MNEMONIC_JMP ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_RET;
}

static bool x86_runs_straight(bool is_64_bit, const u8 *code, size_t size, u64 distance)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	u64 at = 0;

	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	for (; at < distance; at += instruction.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at,
							      &instruction)))
			return true;
		if (x86_always_branches(&instruction))
			return false;
	}
	return at == distance;
}

static bool arm64_runs_straight(const u8 *code, u64 distance)
{
	if (distance % 4)
		return false;
	for (u64 at = 0; at < distance; at += 4) {
		u32 word = le32toh(*(const unaligned_u32 *)(code + at));

		/* B and BL; then BR, BLR, RET and their forms that authenticate. */
		if ((word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000)
			return false;
	}
	return true;
}

bool runs_straight(unsigned int machine, const u8 *code, size_t size, u64 distance)
{
	if (distance >= size)
		return false;
	if (machine == EM_X86_64 || machine == EM_386)
		return x86_runs_straight(machine == EM_X86_64, code, size, distance);
	return machine != EM_AARCH64 || arm64_runs_straight(code, distance);
}
