// SPDX-License-Identifier: GPL-2.0
#include "symbols/unwind.h"

#include <sys/utsname.h>

#include "base/table.h"
#include "symbols/unwind_step.h"

#define MAX_STEPS (256 * KIB)

struct step_key {
	const struct binary *binary;
	u64 offset;
};

struct known_step {
	struct step_key key;
	const struct unwind_step *step;
};

struct unwinder {
	struct symbols *symbols;
	const struct unwind_arch *arch; /* NULL for one that is not supported */
	struct table steps;
	struct arena arena;
	VEC(u64) chain;

	/* The walk under way. */
	const struct sample *sample;
	const struct mapping_finder *mappings;
	struct frame_state state;
	u64 stack_start;
	bool outran_copy, lacks_tables;
};

struct unwinder *unwinder_create(struct symbols *symbols)
{
	struct unwinder *unwinder = xnew(struct unwinder);
	const char *arch_name = symbols->options.arch;
	struct utsname host = {};

	uname(&host);
	unwinder->symbols = symbols;
	unwinder->arch = unwind_arch_called(arch_name && *arch_name ? arch_name : host.machine);
	table_init(&unwinder->steps, sizeof(struct step_key), sizeof(struct known_step));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	table_deinit(&unwinder->steps);
	arena_deinit(&unwinder->arena);
	vec_free(&unwinder->chain);
	free(unwinder);
}

static __cold const struct unwind_step *learn_step(struct unwinder *unwinder, struct step_key key)
{
	struct place place;

	if (!unwinder->arch ||
	    (key.binary->kind != BINARY_FILE && key.binary->kind != BINARY_VDSO) ||
	    !symbols_binary_file(unwinder->symbols, key.binary))
		return NULL;
	symbols_locate_offset(unwinder->symbols, key.binary, key.offset, &place);
	return unwind_step_create(unwinder->arch, place.image, key.offset, &unwinder->arena);
}

/* The result lasts until forget_if_full(). */
static const struct unwind_step *step_at(struct unwinder *unwinder, struct step_key key)
{
	bool is_new;
	struct known_step *known = table_insert(&unwinder->steps, &key, &is_new);

	if (is_new)
		known->step = learn_step(unwinder, key);
	return known->step;
}

static const struct unwind_step *find_step(struct unwinder *unwinder, const struct mapping *mapping,
					   u64 address)
{
	if (!mapping)
		return NULL;
	return step_at(unwinder,
		       (struct step_key){ mapping->binary, mapping_offset(mapping, address) });
}

static void forget_if_full(struct unwinder *unwinder)
{
	if (unwinder->steps.count < MAX_STEPS)
		return;
	table_clear(&unwinder->steps);
	arena_deinit(&unwinder->arena);
}

static const struct mapping *find_mapping(const struct unwinder *unwinder, u64 address)
{
	return unwinder->mappings->find(unwinder->mappings->context, address);
}

static bool read_register(const struct sample *sample, unsigned int perf_number, u64 *value)
{
	const struct sample_regs *regs = &sample->user_regs;
	u64 bit = BIT(perf_number);

	if (regs->mask & bit)
		*value = regs->values[__builtin_popcountll(regs->mask & (bit - 1))];
	return regs->mask & bit;
}

static bool read_word(void *context, u64 address, u64 *word)
{
	struct unwinder *unwinder = context;
	u64 offset = address - unwinder->stack_start, size = unwinder->sample->stack_size;

	/* Like perf, this leaves out the last word of the copy. */
	if (likely(offset < size && offset + sizeof(*word) < size)) {
		memcpy(word, unwinder->sample->stack + offset, sizeof(*word));
		return true;
	}
	/* Other mapped memory reads as 0, so a chain that outruns the copy ends in -1, as perf's. */
	*word = 0;
	unwinder->outran_copy |= address >= unwinder->stack_start;
	return find_mapping(unwinder, address);
}

/* @cfa is NULL for the rule that gives it. */
static __always_inline bool recover(struct unwinder *unwinder, const struct register_rule *rule,
				    const u64 *cfa, u64 *value)
{
	const struct frame_memory memory = { read_word, unwinder };
	const struct frame_state *state = &unwinder->state;

	switch (rule->how) {
	case RECOVER_AT_CFA:
		return cfa && read_word(unwinder, *cfa + rule->number, value);
	case RECOVER_CFA:
		*value = (cfa ? *cfa : 0) + rule->number;
		return cfa;
	case RECOVER_REGISTER:
		if (!(state->known & BIT(rule->base)))
			return false;
		*value = state->values[rule->base] + rule->number;
		return true;
	case RECOVER_AT_EXPRESSION:
		return frame_expression_value(rule, cfa, state, &memory, value) &&
		       read_word(unwinder, *value, value);
	case RECOVER_EXPRESSION:
		return frame_expression_value(rule, cfa, state, &memory, value);
	default:
		return false;
	}
}

/* Turns the registers into the caller's. */
static bool take_step(struct unwinder *unwinder, const struct unwind_step *step)
{
	const struct unwind_arch *arch = unwinder->arch;
	struct frame_state *state = &unwinder->state;
	u64 *pc = &state->values[arch->program_counter], old_pc = *pc;
	u64 *sp = &state->values[arch->stack_pointer], old_sp = *sp;
	u64 known = state->known, values[FRAME_REGISTERS], cfa;

	unwinder->outran_copy = false;
	if (step->is_outermost || !recover(unwinder, &step->cfa, NULL, &cfa))
		return false;
	/* Code that the tables leave out may use the frame pointer for anything. */
	if (step->is_guess &&
	    (cfa < old_sp || cfa - unwinder->stack_start > unwinder->sample->stack_size))
		return false;
	for (size_t i = 0; i < step->nr_changed; i++) {
		values[i] = 0;
		if (recover(unwinder, &step->changed[i].rule, &cfa, &values[i]))
			known |= BIT(step->changed[i].column);
		else
			known &= ~BIT(step->changed[i].column);
	}
	*sp = cfa;
	for (size_t i = 0; i < step->nr_changed; i++)
		state->values[step->changed[i].column] = values[i];
	state->known = known;
	*pc = state->values[step->return_column] & arch->address_mask;
	return known & BIT(step->return_column) && (*pc != old_pc || *sp != old_sp);
}

/* Where a signal handler returns to follows no call, and on arm64 has no tables before it. */
static const struct unwind_step *find_caller_step(struct unwinder *unwinder, u64 *address)
{
	const struct unwind_step *step =
		find_step(unwinder, find_mapping(unwinder, *address), *address);
	const struct unwind_step *next;

	if (step && unwinder->arch->elf_machine != EM_AARCH64)
		return step;
	next = find_step(unwinder, find_mapping(unwinder, *address + 1), *address + 1);
	if (!next || !next->is_signal)
		return step;
	++*address;
	return next;
}

/* Had a function without tables made a call, the link register would point into it. */
static bool is_linked_to_caller(struct unwinder *unwinder, const struct unwind_step *step, u64 link)
{
	const struct unwind_step *caller;

	if (!step || !step->is_guess || unwinder->arch->elf_machine != EM_AARCH64)
		return false;
	caller = find_step(unwinder, find_mapping(unwinder, link - 1), link - 1);
	return caller && !caller->is_guess;
}

/* Out of a function that was interrupted. Without tables, as in arm64's vdso, it may have no frame. */
static const struct unwind_step *find_leaf_step(struct unwinder *unwinder, u64 address)
{
	static const struct unwind_step frameless = {
		.cfa = { .how = RECOVER_REGISTER, .base = ARM64_STACK_POINTER },
		.return_column = ARM64_LINK_REGISTER,
	};
	const struct unwind_arch *arch = unwinder->arch;
	const struct unwind_step *step =
		find_step(unwinder, find_mapping(unwinder, address), address);
	const u64 *values = unwinder->state.values;
	u64 link = values[arch->return_column] & arch->address_mask, saved;

	if (!is_linked_to_caller(unwinder, step, link) ||
	    (read_word(unwinder, values[arch->frame_pointer] + sizeof(u64), &saved) &&
	     (saved & arch->address_mask) == link))
		return step;
	return &frameless;
}

static void add_callers(struct unwinder *unwinder, size_t most)
{
	const struct unwind_arch *arch = unwinder->arch;
	struct frame_state *state = &unwinder->state;
	bool is_call = false;

	*state = (struct frame_state){};
	for (size_t i = 0; i <= arch->program_counter; i++) {
		if (read_register(unwinder->sample, arch->perf_numbers[i], &state->values[i]))
			state->known |= BIT(i);
	}
	unwinder->stack_start = state->values[arch->stack_pointer];
	while (unwinder->chain.count < most && state->known & BIT(arch->stack_pointer)) {
		u64 *last = &vec_last(&unwinder->chain);
		const struct unwind_step *step = is_call ? find_caller_step(unwinder, last) :
							   find_leaf_step(unwinder, *last);

		if (!step || !take_step(unwinder, step)) {
			/* Whatever starts a thread clears its frame pointer. */
			unwinder->lacks_tables = !step || (step->is_guess && !step->is_outermost &&
							   state->values[arch->frame_pointer]);
			break;
		}
		/* A signal returns to the interrupted instruction itself. */
		is_call = !step->is_signal;
		vec_push(&unwinder->chain, state->values[arch->program_counter] - is_call);
	}
}

static void warn_once(struct symbols *symbols, const char *code)
{
	if (!symbols->warned_of_unwinding && !atomic_exchange(&symbols->warned_of_unwinding, true))
		warning(&symbols->options.warnings,
			"this perf unwinds the stacks of x86-64 and arm64 code only, so the callers of %s code are missing",
			code);
}

struct unwound_chain unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
				   const struct mapping_finder *mappings, size_t most)
{
	const struct unwind_arch *arch = unwinder->arch;
	u64 leaf;

	forget_if_full(unwinder);
	unwinder->chain.count = 0;
	unwinder->outran_copy = unwinder->lacks_tables = false;
	unwinder->sample = sample;
	unwinder->mappings = mappings;
	if (!arch) {
		warn_once(unwinder->symbols, unwinder->symbols->options.arch ?: "this machine's");
	} else if (most &&
		   read_register(sample, arch->perf_numbers[arch->program_counter], &leaf)) {
		vec_push(&unwinder->chain, leaf);
		if (sample->user_regs.abi == PERF_SAMPLE_REGS_ABI_64)
			add_callers(unwinder, most);
		else
			warn_once(unwinder->symbols, "32-bit");
	}
	return (struct unwound_chain){
		.addresses = unwinder->chain.items,
		.count = unwinder->chain.count,
		.outran_copy = unwinder->outran_copy &&
			       sample->stack_size >= sample->event->attr.sample_stack_user,
		.lacks_tables = unwinder->lacks_tables,
	};
}

u64 unwinder_leaf_caller(struct unwinder *unwinder, const struct sample *sample,
			 const struct mapping_finder *mappings, u64 address)
{
	const struct unwind_step *step;
	u64 link;

	if (!unwinder->arch || unwinder->arch->elf_machine != EM_AARCH64 ||
	    sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_64 ||
	    !read_register(sample, ARM64_LINK_REGISTER, &link))
		return 0;
	forget_if_full(unwinder);
	unwinder->mappings = mappings;
	link &= unwinder->arch->address_mask;
	step = find_step(unwinder, find_mapping(unwinder, address), address);
	return step && (step->return_is_in_register || is_linked_to_caller(unwinder, step, link)) ?
		       link :
		       0;
}

bool unwinder_lacks_frame_pointer(struct unwinder *unwinder, const struct binary *binary,
				  u64 offset)
{
	const struct unwind_step *step;

	forget_if_full(unwinder);
	step = step_at(unwinder, (struct step_key){ binary, offset });
	return step && !step->is_guess && !step->is_outermost && !step->keeps_frame_pointer;
}
