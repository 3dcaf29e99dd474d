// SPDX-License-Identifier: GPL-2.0
/*
 * libunwind works out the rule for stepping out of an instruction, and applies it.
 *
 * Its own cache of rules is locked with system calls, is valid for one address space, and
 * takes a return address for the same address as a leaf. So the rules are kept here, by
 * file and link-time address. They are worked out with the file at RULE_BIAS, where no
 * process has memory, so that the DWARF expressions they point to are found in any process.
 */
#include "symbols/unwind.h"

#include <libunwind.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "symbols/image.h"

#define RULE_BIAS BIT(62)
#define MAX_RULES (256 * KIB)

/* Pointer encodings in .eh_frame_hdr, as every linker writes it. */
#define EH_FORMAT_MASK 0x0f
#define EH_UDATA4 0x03
#define EH_SDATA4 0x0b
#define EH_DATAREL 0x30
#define EH_TABLE_ENTRY_SIZE 8

/* perf's numbers for the registers that libunwind counts from 0. */
#if defined(__x86_64__)
#define HOST_ARCH "x86_64"
#define HOST_MACHINE EM_X86_64
static const u8 perf_registers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
#define LEAF_REGISTER UNW_X86_64_RIP
#define STACK_REGISTER UNW_X86_64_RSP
#elif defined(__aarch64__)
#define HOST_ARCH "aarch64"
#define HOST_MACHINE EM_AARCH64
static const u8 perf_registers[] = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10,
				     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				     22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };
#define LEAF_REGISTER UNW_AARCH64_PC
#define STACK_REGISTER UNW_AARCH64_SP
#else
#error "unwinding is written for x86-64 and arm64"
#endif

/* libunwind exports this for remote unwinders, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *found, int need_unwind_info, void *context);

enum rule_kind {
	RULE_STOP,
	RULE_KNOWN,
	RULE_SIGNAL, /* the code that a signal handler returns to */
	RULE_GUESS, /* the tables leave it out; libunwind tries the frame pointer */
};

struct rule_key {
	const struct elf_file *file;
	u64 address;
};

struct rule {
	struct rule_key key;
	enum rule_kind kind;
	void *state;
};

struct unwinder {
	struct symbols *symbols;
	unw_addr_space_t space;
	struct table rules;
	struct arena states;
	VEC(u64) chain;

	/* The walk under way. */
	const struct sample *sample;
	const struct mapping_finder *mappings;
	u64 stack_start;

	/* The step under way. libunwind sees the rule's file @bias above its link addresses. */
	struct rule *rule;
	u64 bias;
	bool is_learning;
};

static bool read_register(const struct sample *sample, unw_regnum_t number, u64 *value)
{
	const struct sample_regs *regs = &sample->user_regs;
	u64 bit = (size_t)number < ARRAY_SIZE(perf_registers) ? BIT(perf_registers[number]) : 0;

	if (regs->mask & bit)
		*value = regs->values[__builtin_popcountll(regs->mask & (bit - 1))];
	return regs->mask & bit;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			   int write, void *context)
{
	const struct unwinder *unwinder = context;

	if (!unwinder->is_learning)
		return write || read_register(unwinder->sample, number, value) ? 0 : -UNW_EBADREG;
	*value = number == LEAF_REGISTER ? RULE_BIAS + unwinder->rule->key.address : 0;
	return 0;
}

static int access_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
				 int write, void *context)
{
	return -UNW_EBADREG;
}

static bool read_file_word(const struct elf_file *file, u64 offset, unw_word_t *value)
{
	if (!file || offset > file->size - sizeof(*value))
		return false;
	memcpy(value, file->bytes + offset, sizeof(*value));
	return true;
}

/* The step's own file comes first, as a recording need not list the mappings of its data. */
static bool read_static_word(const struct unwinder *unwinder, u64 address, unw_word_t *value)
{
	const struct elf_file *file = unwinder->rule ? unwinder->rule->key.file : NULL;
	const struct mapping *mapping;
	u64 offset;

	if (file && (elf_file_offset(file, address - RULE_BIAS, &offset) ||
		     elf_file_offset(file, address - unwinder->bias, &offset)))
		return read_file_word(file, offset, value);
	if (unwinder->is_learning)
		return false;
	mapping = unwinder->mappings->find(unwinder->mappings->context, address);
	/* Other mapped memory reads as 0, so a chain that outruns the copy ends in -1, as perf's. */
	if (mapping)
		read_file_word(symbols_file(unwinder->symbols, mapping),
			       address - mapping->start + mapping->pgoff, value);
	return mapping;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *context)
{
	const struct unwinder *unwinder = context;
	u64 offset = address - unwinder->stack_start, size = unwinder->sample->stack_size;

	*value = 0;
	/* Like perf, this leaves out the last word of the copy. */
	if (offset < size && offset + sizeof(*value) < size && !unwinder->is_learning) {
		memcpy(value, unwinder->sample->stack + offset, sizeof(*value));
		return 0;
	}
	return write || read_static_word(unwinder, address, value) ? 0 : -UNW_EINVAL;
}

static bool describe_table(const struct elf_file *file, u64 bias, unw_dyn_info_t *table)
{
	u64 start = file->unwind_table.p_vaddr, count;
	size_t size = 0;
	const u8 *header = elf_file_bytes_at(file, start, &size);
	struct cursor cursor = cursor_over(header, size, false);
	u8 version = cursor_u8(&cursor), pointer_format = cursor_u8(&cursor) & EH_FORMAT_MASK;
	u8 count_format = cursor_u8(&cursor), entry_format = cursor_u8(&cursor);

	cursor_u32(&cursor);
	count = cursor_u32(&cursor);
	count = cursor_count(&cursor, count, EH_TABLE_ENTRY_SIZE);
	if (!file->unwind_table.p_filesz || cursor.failed || version != 1 ||
	    (pointer_format != EH_SDATA4 && pointer_format != EH_UDATA4) ||
	    count_format != EH_UDATA4 || entry_format != (EH_DATAREL | EH_SDATA4))
		return false;
	*table = (unw_dyn_info_t){
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.end_ip = ~(unw_word_t)0,
		.u.rti.segbase = bias + start,
		.u.rti.table_data = bias + start + (cursor.at - header),
		.u.rti.table_len = count * EH_TABLE_ENTRY_SIZE / sizeof(unw_word_t),
	};
	return true;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *found,
			  int need_unwind_info, void *context)
{
	const struct unwinder *unwinder = context;
	unw_dyn_info_t table;

	if (unwinder->rule->kind == RULE_GUESS)
		return -UNW_ENOINFO;
	if (!describe_table(unwinder->rule->key.file, unwinder->bias, &table))
		return -UNW_EINVAL;
	return search_unwind_table(space, ip, &table, found, need_unwind_info, context);
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *found, void *context)
{
}

static int find_no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
	return -UNW_ENOINFO;
}

struct unwinder *unwinder_create(struct symbols *symbols)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = put_procedure,
		.get_dyn_info_list_addr = find_no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
		.access_fpreg = access_float_register,
	};
	struct unwinder *unwinder = xnew(struct unwinder);

	unwinder->symbols = symbols;
	unwinder->space = unw_create_addr_space(&accessors, 0);
	if (!unwinder->space)
		out_of_memory();
	/* The first call sets libunwind up, behind a flag that older versions read unordered. */
	pthread_mutex_lock(&symbols->lock);
	unw_set_caching_policy(unwinder->space, UNW_CACHE_NONE);
	pthread_mutex_unlock(&symbols->lock);
	table_init(&unwinder->rules, sizeof(struct rule_key), sizeof(struct rule));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unw_destroy_addr_space(unwinder->space);
	table_deinit(&unwinder->rules);
	arena_deinit(&unwinder->states);
	vec_free(&unwinder->chain);
	free(unwinder);
}

/* Called for each stretch of a function in turn, until it returns an error. */
static int keep_state(void *context, void *state, size_t size, unw_word_t start, unw_word_t end)
{
	struct unwinder *unwinder = context;
	u64 address = RULE_BIAS + unwinder->rule->key.address;

	if (address < start || address >= end)
		return 0;
	unwinder->rule->state = arena_copy(&unwinder->states, state, size);
	return -UNW_ESTOPUNWIND;
}

static __cold void learn_rule(struct unwinder *unwinder)
{
	struct rule *rule = unwinder->rule;
	unw_cursor_t cursor;
	int status;

	unwinder->is_learning = true;
	unwinder->bias = RULE_BIAS;
	status = unw_init_remote(&cursor, unwinder->space, unwinder);
	status = status ?: unw_reg_states_iterate(&cursor, keep_state, unwinder);
	if (unw_is_signal_frame(&cursor) > 0)
		rule->kind = RULE_SIGNAL;
	else if (rule->state)
		rule->kind = RULE_KNOWN;
	else if (status == -UNW_ENOINFO)
		rule->kind = RULE_GUESS;
	unwinder->is_learning = false;
}

/* Sets up the step out of the instruction at @address. */
static enum rule_kind find_rule(struct unwinder *unwinder, u64 address)
{
	const struct mapping *mapping =
		unwinder->mappings->find(unwinder->mappings->context, address);
	struct rule_key key = { .file = mapping ? symbols_file(unwinder->symbols, mapping) : NULL };
	bool is_new;

	if (!key.file || key.file->header.e_machine != HOST_MACHINE ||
	    !elf_file_link_address(key.file, address - mapping->start + mapping->pgoff,
				   &key.address))
		return RULE_STOP;
	if (unwinder->rules.count >= MAX_RULES) {
		table_clear(&unwinder->rules);
		arena_deinit(&unwinder->states);
	}
	unwinder->rule = table_insert(&unwinder->rules, &key, &is_new);
	if (is_new)
		learn_rule(unwinder);
	unwinder->bias = address - key.address;
	return unwinder->rule->kind;
}

/* On arm64, signal handlers return to code without tables, known only by its first instruction. */
static enum rule_kind find_caller_rule(struct unwinder *unwinder, u64 *address)
{
	enum rule_kind kind = find_rule(unwinder, *address);

	if (kind == RULE_KNOWN || kind == RULE_SIGNAL)
		return kind;
	*address += find_rule(unwinder, *address + 1) == RULE_SIGNAL;
	return find_rule(unwinder, *address);
}

static void add_callers(struct unwinder *unwinder, size_t most)
{
	bool is_call = false;
	unw_cursor_t cursor;

	unwinder->rule = NULL;
	if (!read_register(unwinder->sample, STACK_REGISTER, &unwinder->stack_start) ||
	    unw_init_remote(&cursor, unwinder->space, unwinder))
		return;
	while (unwinder->chain.count < most) {
		u64 *last = &vec_last(&unwinder->chain);
		enum rule_kind kind =
			is_call ? find_caller_rule(unwinder, last) : find_rule(unwinder, *last);
		unw_word_t ip;
		int status = 0;

		if (kind == RULE_KNOWN)
			status = unw_apply_reg_state(&cursor, unwinder->rule->state);
		else if (kind != RULE_STOP)
			status = unw_step(&cursor);
		if (status <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &ip))
			break;
		/* A signal returns to the interrupted instruction itself. */
		is_call = kind != RULE_SIGNAL;
		vec_push(&unwinder->chain, ip - is_call);
	}
}

static void warn_once(struct symbols *symbols, const char *code)
{
	if (!symbols->warned_of_unwinding && !atomic_exchange(&symbols->warned_of_unwinding, true))
		warning(&symbols->options.warnings,
			"this perf unwinds the stacks of %s code only, so the callers of %s code are missing",
			HOST_ARCH, code);
}

const u64 *unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
			 const struct mapping_finder *mappings, size_t most, size_t *count)
{
	const char *arch = unwinder->symbols->options.arch;
	u64 leaf;

	unwinder->chain.count = 0;
	unwinder->sample = sample;
	unwinder->mappings = mappings;
	if (arch && *arch && strcmp(arch, HOST_ARCH) != 0) {
		warn_once(unwinder->symbols, arch);
	} else if (most && read_register(sample, LEAF_REGISTER, &leaf)) {
		vec_push(&unwinder->chain, leaf);
		if (sample->user_regs.abi == PERF_SAMPLE_REGS_ABI_64)
			add_callers(unwinder, most);
		else
			warn_once(unwinder->symbols, "32-bit");
	}
	*count = unwinder->chain.count;
	return unwinder->chain.items;
}
