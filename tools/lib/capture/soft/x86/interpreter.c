// SPDX-License-Identifier: GPL-2.0
/* The interpreter's state: taking it from a thread, and finding the code to run on it. */
#include "capture/soft/isa.h"

#ifdef ISA_X86_64
#include <asm/perf_regs.h>
#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <xmmintrin.h>

#include "capture/soft/x86/interpreter.h"

#define CODE_BYTES_MAX (128 * MIB)

struct block_key {
	const struct code_page *page;
	u64 offset;
};

struct block_entry {
	struct block_key key;
	struct op_block *block;
};

static u32 xsave_offset(unsigned int component)
{
	unsigned int size, offset, unused[2];

	__cpuid_count(0xd, component, size, offset, unused[0], unused[1]);
	return offset;
}

int interpreter_create(struct code *code, struct interpreter **created, struct error *error)
{
	struct interpreter *interpreter = xnew(struct interpreter);
	int err = native_init(&interpreter->native, error);

	if (err) {
		free(interpreter);
		return err;
	}
	interpreter->cpu = interpreter->native.cpu;
	interpreter->memory = code->memory;
	interpreter->code = code;
	if (__builtin_cpu_supports("avx512f"))
		interpreter->avx512 = (struct avx512_offsets){ xsave_offset(5), xsave_offset(6),
							       xsave_offset(7) };
	translator_init(&interpreter->translator, &interpreter->native);
	table_init(&interpreter->blocks, sizeof(struct block_key), sizeof(struct block_entry));
	*created = interpreter;
	return 0;
}

void interpreter_destroy(struct interpreter *interpreter)
{
	if (!interpreter)
		return;
	table_deinit(&interpreter->blocks);
	native_deinit(&interpreter->native);
	free(interpreter);
}

bool interpreter_is_bloated(const struct interpreter *interpreter)
{
	return interpreter->code->arena.total > CODE_BYTES_MAX ||
	       native_is_half_full(&interpreter->native);
}

static void take_gprs(u64 gpr[GPR_COUNT], const struct user_regs_struct *regs)
{
	const u64 values[GPR_COUNT] = {
		regs->rax, regs->rcx, regs->rdx, regs->rbx, regs->rsp,	   regs->rbp,	  regs->rsi,
		regs->rdi, regs->r8,  regs->r9,	 regs->r10, regs->r11,	   regs->r12,	  regs->r13,
		regs->r14, regs->r15, 0,	 regs->rip, regs->fs_base, regs->gs_base,
	};

	memcpy(gpr, values, sizeof(values));
}

void interpreter_begin_run(struct interpreter *interpreter, pid_t tid,
			   const struct thread_regs *regs)
{
	take_gprs(interpreter->cpu->gpr, &regs->user);
	native_adopt(&interpreter->native);
	interpreter->clock = 0;
	interpreter->cpu->flags = regs->user.eflags;
	interpreter->cpu->unknown = 0;
	interpreter->cs = regs->user.cs;
	interpreter->ss = regs->user.ss;
	interpreter->tid = tid;
	interpreter->loaded = 0;
}

static void load_avx512(struct interpreter *interpreter)
{
	const struct avx512_offsets *at = &interpreter->avx512;
	const u8 *image = (const u8 *)&interpreter->image;
	struct cpu *cpu = interpreter->cpu;

	memcpy(cpu->mask, image + at->masks, sizeof(cpu->mask));
	for (size_t i = 0; i < 16; i++)
		memcpy(cpu->vector[i] + 32, image + at->zmm_high + 32 * i, 32);
	memcpy(cpu->vector + 16, image + at->last_vectors, sizeof(cpu->vector) / 2);
}

static bool load_vectors(struct interpreter *interpreter)
{
	struct xsave_image *image = &interpreter->image;
	struct iovec all = { image, sizeof(*image) };

	if (ptrace(PTRACE_GETREGSET, interpreter->tid, NT_X86_XSTATE, &all) &&
	    ptrace(PTRACE_GETFPREGS, interpreter->tid, NULL, &image->legacy))
		return false;
	for (size_t i = 0; i < 16; i++) {
		memcpy(interpreter->cpu->vector[i], &image->legacy.xmm_space[4 * i], 16);
		memcpy(interpreter->cpu->vector[i] + 16, image->ymm_high[i], 16);
	}
	if (interpreter->avx512.last_vectors)
		load_avx512(interpreter);
	interpreter->host_mxcsr = _mm_getcsr();
	_mm_setcsr(image->legacy.mxcsr);
	interpreter->loaded |= TRAIT_VECTOR;
	return true;
}

static void load_x87(struct interpreter *interpreter)
{
	interpreter->image.legacy.mxcsr = _mm_getcsr();
	__asm__ volatile("fxrstor64 %0"
			 :
			 : "m"(interpreter->image.legacy)
			 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
			   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
	interpreter->loaded |= TRAIT_X87;
}

bool interpreter_load_state(struct interpreter *interpreter, u16 traits)
{
	if (!(interpreter->loaded & TRAIT_VECTOR) && !load_vectors(interpreter))
		return false;
	if (traits & ~interpreter->loaded & TRAIT_X87)
		load_x87(interpreter);
	return true;
}

void interpreter_end_run(struct interpreter *interpreter)
{
	if (interpreter->loaded & TRAIT_X87)
		__asm__ volatile("fninit");
	if (interpreter->loaded & TRAIT_VECTOR)
		_mm_setcsr(interpreter->host_mxcsr);
	interpreter->loaded = 0;
	native_disown(&interpreter->native);
}

static struct op_block *translate_block(struct interpreter *interpreter,
					const struct code_page *page, size_t offset)
{
	struct op ops[BLOCK_OPS_MAX];
	struct op_block *block;
	size_t count = 0;

	for (size_t at = offset; count < BLOCK_OPS_MAX && at < PAGE_BYTES;) {
		struct op *op = &ops[count];

		if (!translate(&interpreter->translator, page->bytes + at, PAGE_BYTES - at, op))
			break;
		count++;
		if (op_ends_block(op))
			break;
		at += op->length;
	}
	block = arena_alloc(&interpreter->code->arena, sizeof(*block) + count * sizeof(*ops));
	block->page = page;
	block->offset = offset;
	block->count = count;
	memcpy(block->ops, ops, count * sizeof(*ops));
	return block;
}

struct op_block *interpreter_find_block(struct interpreter *interpreter, struct op_block *last,
					bool jumped)
{
	u64 ip = interpreter->cpu->gpr[GPR_IP];
	struct block_key key = { code_find(interpreter->code, ip), ip % PAGE_BYTES };
	struct op_block *block = last ? last->followers[jumped] : NULL;
	struct block_entry *entry;

	if (likely(block && block->page == key.page && block->offset == key.offset))
		return block;
	if (!key.page)
		return NULL;
	entry = table_insert(&interpreter->blocks, &key, NULL);
	if (!entry->block)
		entry->block = translate_block(interpreter, key.page, key.offset);
	if (last)
		last->followers[jumped] = entry->block;
	return entry->block;
}

bool interpreter_translate_straddler(struct interpreter *interpreter, struct op *op)
{
	u64 ip = interpreter->cpu->gpr[GPR_IP];
	size_t offset = ip % PAGE_BYTES, head = PAGE_BYTES - offset;
	const struct code_page *first = code_find(interpreter->code, ip);
	const struct code_page *second = code_find(interpreter->code, ip + head);
	u8 bytes[2 * INSTRUCTION_BYTES_MAX];

	if (!first || !second || head > INSTRUCTION_BYTES_MAX)
		return false;
	memcpy(bytes, first->bytes + offset, head);
	memcpy(bytes + head, second->bytes, INSTRUCTION_BYTES_MAX);
	return translate(&interpreter->translator, bytes, head + INSTRUCTION_BYTES_MAX, op);
}

bool interpreter_next_syscall(const struct interpreter *interpreter, struct syscall_state *call)
{
	const u64 *gpr = interpreter->cpu->gpr;

	*call = (struct syscall_state){
		.number = (long)gpr[GPR_AX],
		.args = { gpr[GPR_DI], gpr[GPR_SI], gpr[GPR_DX], gpr[GPR_R10], gpr[GPR_R8],
			  gpr[GPR_R9] },
	};
	return !(interpreter->cpu->unknown & PART_GPR(GPR_AX));
}

bool interpreter_foresaw(struct interpreter *interpreter, const struct thread_regs *regs)
{
	/* The instruction itself overwrites two registers, and Linux a third. */
	u64 lost =
		interpreter->cpu->unknown | PART_GPR(GPR_CX) | PART_GPR(GPR_R11) | PART_GPR(GPR_AX);
	const u64 *ours = interpreter->cpu->gpr;
	u64 real[GPR_COUNT];

	take_gprs(real, &regs->user);
	for (unsigned int reg = 0; reg < GPR_ZERO; reg++)
		if (!(lost & PART_GPR(reg)) && ours[reg] != real[reg])
			return false;
	return ours[GPR_AX] == regs->user.orig_rax &&
	       ours[GPR_IP] + SYSCALL_BYTES == regs->user.rip;
}

bool interpreter_has_read_clock(const struct interpreter *interpreter)
{
	return interpreter->clock;
}

static u64 known_or_zero(const struct cpu *cpu, enum gpr reg)
{
	return cpu->unknown & PART_GPR(reg) ? 0 : cpu->gpr[reg];
}

struct interpreter_position interpreter_position(const struct interpreter *interpreter)
{
	return (struct interpreter_position){
		.ip = interpreter->cpu->gpr[GPR_IP],
		.stack = known_or_zero(interpreter->cpu, GPR_SP),
		.frame = known_or_zero(interpreter->cpu, GPR_BP),
	};
}

bool interpreter_sample_registers(const struct interpreter *interpreter, u64 mask, u64 *values)
{
	const u64 *gpr = interpreter->cpu->gpr;
	u64 all[PERF_REG_X86_64_MAX] = {
		gpr[GPR_AX],	 gpr[GPR_BX],	  gpr[GPR_CX], gpr[GPR_DX], gpr[GPR_SI],
		gpr[GPR_DI],	 gpr[GPR_BP],	  gpr[GPR_SP], gpr[GPR_IP], interpreter->cpu->flags,
		interpreter->cs, interpreter->ss,
	};

	if (interpreter->cpu->unknown & PARTS_GPR)
		return false;
	memcpy(&all[PERF_REG_X86_R8], &gpr[GPR_R8], 8 * sizeof(*gpr));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (mask & BIT(i))
			*values++ = all[i];
	return true;
}
#endif
