// SPDX-License-Identifier: GPL-2.0
#include "symbols/unwind_step.h"

/* Where a signal frame has the interrupted registers: past a siginfo and most of a ucontext. */
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)

static const struct unwind_arch x86_64 = {
	.elf_machine = EM_X86_64,
	.frame_pointer = 6,
	.stack_pointer = 7,
	.return_column = 16,
	.program_counter = 16,
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.address_mask = UINT64_MAX,
};

static const struct unwind_arch arm64 = {
	.elf_machine = EM_AARCH64,
	.frame_pointer = 29,
	.stack_pointer = ARM64_STACK_POINTER,
	.return_column = ARM64_LINK_REGISTER,
	.program_counter = 32,
	.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.address_mask = BIT(48) - 1,
};

struct unwind_tables {
	struct frame_table loaded, debug;
	atomic_bool has_debug;
};

const struct unwind_arch *unwind_arch_called(const char *arch)
{
	if (!strcmp(arch, "x86_64"))
		return &x86_64;
	return !strcmp(arch, "aarch64") || !strcmp(arch, "arm64") ? &arm64 : NULL;
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
	if (!tables)
		return;
	frame_table_deinit(&tables->loaded);
	frame_table_deinit(&tables->debug);
	free(tables);
}

static struct unwind_tables *tables_of(struct image *image)
{
	if (image->unwind_tables)
		return image->unwind_tables;
	pthread_mutex_lock(&image->lock);
	if (!image->unwind_tables) {
		struct unwind_tables *tables = xnew(struct unwind_tables);

		frame_table_read_eh(&tables->loaded, image->code_file);
		image->unwind_tables = tables;
	}
	pthread_mutex_unlock(&image->lock);
	return image->unwind_tables;
}

static bool find_entry(struct image *image, u64 address, struct frame_entry *entry)
{
	struct unwind_tables *tables = tables_of(image);

	if (frame_table_find(&tables->loaded, address, entry))
		return true;
	if (!tables->has_debug) {
		pthread_mutex_lock(&image->lock);
		if (!tables->has_debug)
			frame_table_read_debug(&tables->debug, image->symbol_file);
		tables->has_debug = true;
		pthread_mutex_unlock(&image->lock);
	}
	return frame_table_find(&tables->debug, address, entry);
}

static struct register_rule saved_at(s64 offset)
{
	return (struct register_rule){ RECOVER_AT_CFA, .number = offset };
}

static struct register_rule above(u8 base, u64 offset)
{
	return (struct register_rule){ RECOVER_REGISTER, .base = base, .number = offset };
}

/* On arm64, signal handlers return to code without tables, known only by its instructions. */
static bool is_arm64_signal_return(const struct elf_file *file, u64 address)
{
	static const u32 sigreturn_call[] = { 0xd2801168, 0xd4000001 };
	size_t size = 0;
	const u8 *code = elf_file_bytes_at(file, address, &size);

	return file->header.e_machine == EM_AARCH64 && code && size >= sizeof(sigreturn_call) &&
	       !memcmp(code, sigreturn_call, sizeof(sigreturn_call));
}

/* A stub has no frame; other code is taken to have the usual one. */
static void guess_rules(const struct unwind_arch *arch, const struct elf_section *section,
			struct frame_rules *rules)
{
	if (!section || !strstr(section->name, "plt")) {
		rules->cfa = above(arch->frame_pointer, 16);
		rules->registers[arch->frame_pointer] = saved_at(-16);
		rules->registers[arch->return_column] = saved_at(-8);
	} else if (arch == &x86_64) {
		rules->cfa = above(arch->stack_pointer, 8);
		rules->registers[arch->return_column] = saved_at(-8);
	} else {
		rules->cfa = above(arch->stack_pointer, 0);
	}
}

static bool keeps_frame_pointer(const struct unwind_arch *arch, const struct elf_file *file,
				const struct frame_rules *rules)
{
	const struct register_rule *pointer = &rules->registers[arch->frame_pointer];

	/* Go always does, though its tables do not say so. */
	if (rules->cfa.how == RECOVER_EXPRESSION || rules->cfa.base == arch->frame_pointer ||
	    elf_file_section(file, ".go.buildinfo"))
		return true;
	return arch == &arm64 && pointer->how == RECOVER_AT_CFA &&
	       pointer->number + 8 == rules->registers[arch->return_column].number;
}

/* Go's tables do not say where a goroutine's stack or a thread's ends. */
static bool starts_go_stack(const struct symbol *symbol)
{
	const char *name = symbol ? symbol->name : "";

	return !strcmp(name, "runtime.goexit.abi0") || !strcmp(name, "runtime.clone.abi0");
}

static const struct unwind_step *pack(struct unwind_step step, const struct frame_rules *rules,
				      struct arena *arena)
{
	struct unwind_step *packed;
	size_t count = 0;

	for (size_t i = 0; i < FRAME_REGISTERS; i++)
		count += rules->registers[i].how != RECOVER_SAME;
	packed = arena_alloc(arena, sizeof(step) + count * sizeof(step.changed[0]));
	*packed = step;
	packed->cfa = rules->cfa;
	packed->is_outermost = rules->registers[step.return_column].how == RECOVER_NEVER;
	packed->return_is_in_register = rules->registers[step.return_column].how == RECOVER_SAME;
	for (u8 i = 0; i < FRAME_REGISTERS; i++) {
		if (rules->registers[i].how != RECOVER_SAME)
			packed->changed[packed->nr_changed++] =
				(struct changed_register){ rules->registers[i], i };
	}
	return packed;
}

const struct unwind_step *unwind_step_create(const struct unwind_arch *arch, struct image *image,
					     u64 offset, struct arena *arena)
{
	struct unwind_step step = { .return_column = arch->return_column };
	const struct elf_file *file = image->code_file;
	struct frame_rules rules = {};
	struct frame_entry entry;
	u64 address;

	if (file->header.e_machine != arch->elf_machine ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 || elf_is_foreign(file->elf) ||
	    !elf_file_link_address(file, offset, &address))
		return NULL;
	if (is_arm64_signal_return(file, address)) {
		rules.cfa = above(arch->stack_pointer, ARM64_SIGNAL_REGISTERS);
		for (s64 i = 0; i < FRAME_REGISTERS; i++)
			rules.registers[i] = saved_at(8 * i);
		step.return_column = arch->program_counter;
		step.is_signal = true;
	} else if (!find_entry(image, address, &entry)) {
		guess_rules(arch, elf_file_section_at(file, address), &rules);
		step.is_guess = true;
	} else if (frame_rules_at(&entry, address, &rules)) {
		step.return_column = entry.return_column;
		step.is_signal = entry.is_signal;
	} else {
		return NULL;
	}
	if (starts_go_stack(symtab_find(&image->symbols, offset)))
		rules.registers[step.return_column].how = RECOVER_NEVER;
	step.keeps_frame_pointer = keeps_frame_pointer(arch, file, &rules);
	return pack(step, &rules, arena);
}
