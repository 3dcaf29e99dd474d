// SPDX-License-Identifier: GPL-2.0
/* The fields of a sample, for -D. */
#include "views/dump.h"
#include "views/notation.h"
#include "views/registers.h"

static void print_word(struct outbuf *out, u64 word)
{
	outbuf_fill(out, '0', 16 - hex_digits(word));
	outbuf_hex(out, word, 0);
}

static void print_item(struct outbuf *out, u64 index, u64 word, const char *end)
{
	outbuf_puts(out, "..... ");
	outbuf_dec(out, index, 2);
	outbuf_puts(out, ": ");
	print_word(out, word);
	outbuf_puts(out, end);
}

static void print_items(struct outbuf *out, const unaligned_u64 *words, u32 count)
{
	for (u32 i = 0; i < count; i++)
		print_item(out, i, words[i], "\n");
}

static bool is_call_stack(const struct sample *sample)
{
	return sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* A stack of calls as frames, numbered from @first: the youngest target, then every source. */
static void print_calls(struct outbuf *out, const struct sample *sample, u32 first)
{
	if (sample->nr_branches)
		print_item(out, first, sample->branches[0].to, "\n");
	for (u32 i = 0; i < sample->nr_branches; i++)
		print_item(out, first + 1 + i, sample->branches[i].from, "\n");
}

static void print_call_chain(struct outbuf *out, const struct sample *sample)
{
	for (u32 i = 0; is_call_stack(sample) && sample->nr_branches && i < sample->nr_callchain;
	     i++) {
		if (sample->callchain[i] != PERF_CONTEXT_USER)
			continue;
		outbuf_printf(out, "... LBR call chain: nr:%u\n", i + 2 + sample->nr_branches);
		print_items(out, sample->callchain, i + 1);
		print_calls(out, sample, i + 1);
		break;
	}
	outbuf_printf(out, "... FP chain: nr:%u\n", sample->nr_callchain);
	print_items(out, sample->callchain, sample->nr_callchain);
}

static void print_branch(struct outbuf *out, u32 index, const struct branch *branch, bool arm64)
{
	u64 flags = branch->flags;
	unsigned int class = branch_class(flags), spec = PERF_BRANCH_GET(SPEC, flags);

	print_item(out, index, branch->from, " -> ");
	print_word(out, branch->to);
	outbuf_printf(
		out, " %u cycles %c%c%c%c %x %s %s\n", (unsigned int)PERF_BRANCH_GET(CYCLES, flags),
		PERF_BRANCH_GET(MISPRED, flags) ? 'M' : ' ',
		PERF_BRANCH_GET(PREDICTED, flags) ? 'P' : ' ',
		PERF_BRANCH_GET(ABORT, flags) ? 'A' : ' ',
		PERF_BRANCH_GET(IN_TX, flags) ? 'T' : ' ',
		(unsigned int)PERF_BRANCH_GET(RESERVED, flags),
		class ? branch_class_name(class, arm64) : "", spec ? branch_spec_name(spec) : "");
}

static void print_branches(struct outbuf *out, const struct recording *recording,
			   const struct sample *sample)
{
	if (is_call_stack(sample)) {
		outbuf_printf(out, "... branch callstack: nr:%u\n", sample->nr_branches + 1);
		print_calls(out, sample, 0);
	} else {
		outbuf_printf(out, "... branch stack: nr:%u\n", sample->nr_branches);
		for (u32 i = 0; i < sample->nr_branches; i++)
			print_branch(out, i, &sample->branches[i], recording->is_arm64);
	}
	if (sample->event->has_branch_counters) {
		outbuf_printf(
			out,
			"... branch stack counters: nr:%u (counter width: %s max counter nr:%s)\n",
			sample->nr_branches,
			recording_pmu_capability(recording, "branch_counter_width") ?: "0",
			recording_pmu_capability(recording, "branch_counter_nr") ?: "0");
		print_items(out, sample->branch_counters, sample->nr_branches);
	}
}

static void print_registers(struct outbuf *out, const struct recording *recording, const char *kind,
			    const struct sample_regs *regs)
{
	static const char *const abis[] = { "none", "32-bit", "64-bit" };

	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	outbuf_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, regs->mask,
		      regs->abi < ARRAY_SIZE(abis) ? abis[regs->abi] : "unknown");
	registers_print(out, recording, regs, REGISTERS_ONE_A_LINE);
}

static void print_page(struct outbuf *out, const char *kind, u64 size)
{
	outbuf_printf(out, " .. %s page size: ", kind);
	print_page_size(out, size);
	outbuf_putc(out, '\n');
}

static void print_counters(struct outbuf *out, const struct sample *sample)
{
	u64 format = sample->event->attr.read_format;

	outbuf_puts(out, "... sample_read:\n");
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		outbuf_printf(out, "...... time enabled %016" PRIx64 "\n",
			      sample->read.time_enabled);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		outbuf_printf(out, "...... time running %016" PRIx64 "\n",
			      sample->read.time_running);
	if (format & PERF_FORMAT_GROUP)
		outbuf_printf(out, ".... group nr %" PRIu64 "\n", sample->read.count);
	for (size_t i = 0; i < sample->read.count; i++) {
		struct read_value counter = sample_read_value(sample, i);

		outbuf_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64, counter.id,
			      counter.value);
		if (format & PERF_FORMAT_LOST)
			outbuf_printf(out, ", lost %" PRIu64, counter.lost);
		outbuf_putc(out, '\n');
	}
}

static void print_memory_access(struct outbuf *out, const struct sample *sample)
{
	const struct event *event = sample->event;

	if (event_has(event, PERF_SAMPLE_WEIGHT_STRUCT))
		outbuf_printf(out, "... weight: %u,0x%x,0x%x\n", (u32)sample->weight,
			      (u16)(sample->weight >> 32), (u16)(sample->weight >> 48));
	else if (event_has(event, PERF_SAMPLE_WEIGHT))
		outbuf_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		outbuf_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_src);
	if (event_has(event, PERF_SAMPLE_PHYS_ADDR))
		outbuf_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->phys_addr);
	if (event_has(event, PERF_SAMPLE_DATA_PAGE_SIZE))
		print_page(out, "data", sample->data_page_size);
	if (event_has(event, PERF_SAMPLE_CODE_PAGE_SIZE))
		print_page(out, "code", sample->code_page_size);
	if (event_has(event, PERF_SAMPLE_TRANSACTION))
		outbuf_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

void dump_print_sample(struct outbuf *out, const struct recording *recording,
		       const struct record *record, const struct sample *sample)
{
	const struct event *event = sample->event;

	outbuf_printf(
		out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
		sample->misc, sample->pid, sample->tid, sample->ip, sample->period, sample->addr);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		print_call_chain(out, sample);
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		print_branches(out, recording, sample);
	if (event_has(event, PERF_SAMPLE_REGS_USER))
		print_registers(out, recording, "user", &sample->user_regs);
	if (event_has(event, PERF_SAMPLE_REGS_INTR))
		print_registers(out, recording, "intr", &sample->intr_regs);
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		outbuf_printf(out, "... ustack: size %u, offset 0x%tx\n", sample->stack_size,
			      sample->stack - sizeof(u64) - record->bytes);
	print_memory_access(out, sample);
	if (event_has(event, PERF_SAMPLE_READ))
		print_counters(out, sample);
}
