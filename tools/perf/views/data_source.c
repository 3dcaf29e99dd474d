// SPDX-License-Identifier: GPL-2.0
#include "views/data_source.h"

#define NOT_KNOWN "N/A"
#define SNOOP_BITS 5
/* Below this number, perf 6.1 knows only plain cache levels. */
#define FIRST_KIND_IN_6_1 9

/* Names of bits, lowest first. An empty one is left out, and NULL ends the list. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Returns whether any name was written. */
static bool print_bits(struct outbuf *out, u64 bits, const char *const *names, const char *between)
{
	size_t start = out->length;

	for (; *names; names++, bits >>= 1) {
		if (bits & 1 && **names)
			outbuf_printf(out, "%s%s", out->length > start ? between : "", *names);
	}
	return out->length > start;
}

static void print_choice(struct outbuf *out, u64 bits, const char *const *names, const char *none)
{
	if (!print_bits(out, bits, names, " or "))
		outbuf_puts(out, none);
}

static u64 lowest_bit(u64 bits)
{
	return bits & -bits;
}

static void print_outcome(struct outbuf *out, u64 bits)
{
	print_bits(out, bits, NAMES("", " hit", " miss"), "");
}

static bool print_level_bits(struct outbuf *out, u64 bits)
{
	return print_bits(out, bits,
			  NAMES(NOT_KNOWN, "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM",
				"Remote RAM (1 hop)", "Remote RAM (2 hops)", "Remote Cache (1 hop)",
				"Remote Cache (2 hops)", "I/O", "Uncached"),
			  " or ");
}

static void print_distance(struct outbuf *out, union perf_mem_data_src source)
{
	static const char *const hops[8] = {
		"", "core, same node ", "node, same socket ", "socket, same board ", "board ",
	};

	outbuf_puts(out, source.mem_remote ? "Remote " : "");
	outbuf_puts(out, hops[source.mem_hops] ?: "");
}

static const char *const level_kinds[16] = {
	"Unknown level 0",
	"L1",
	"L2",
	"L3",
	"L4",
	"L2 MHB",
	"Memory-side Cache",
	"Unknown level 7",
	"Uncached",
	"CXL",
	"I/O",
	"Any cache",
	"LFB/MAB",
	"RAM",
	"PMEM",
	NOT_KNOWN,
};

static void print_level(struct outbuf *out, union perf_mem_data_src source)
{
	u64 outcome = lowest_bit(source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS));

	if (source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA) {
		print_distance(out, source);
		outbuf_puts(out, level_kinds[source.mem_lvl_num]);
	} else if (!print_level_bits(out, source.mem_lvl & ~PERF_MEM_LVL_NA)) {
		outbuf_puts(out, NOT_KNOWN);
		return;
	}
	print_outcome(out, outcome);
	outbuf_fill(out, ' ', !outcome);
}

static void print_both_levels(struct outbuf *out, union perf_mem_data_src source)
{
	unsigned int number = source.mem_lvl_num;
	size_t start = out->length;

	print_distance(out, source);
	if (!source.mem_hops && print_level_bits(out, source.mem_lvl) && number)
		outbuf_puts(out, " or ");
	if (number >= FIRST_KIND_IN_6_1)
		outbuf_puts(out, level_kinds[number]);
	else if (number)
		outbuf_printf(out, "L%u", number);
	if (out->length == start)
		outbuf_puts(out, NOT_KNOWN);
	print_outcome(out, source.mem_lvl);
}

void data_source_print(struct outbuf *out, u64 word, enum data_source_wording wording)
{
	union perf_mem_data_src source = { .val = word };

	outbuf_puts(out, "|OP ");
	print_choice(out, lowest_bit(source.mem_op),
		     NAMES(NOT_KNOWN, "LOAD", "STORE", "PFETCH", "EXEC"), "No");
	outbuf_puts(out, "|LVL ");
	if (wording == DATA_SOURCE_AS_6_1)
		print_both_levels(out, source);
	else
		print_level(out, source);
	outbuf_puts(out, "|SNP ");
	print_choice(out, source.mem_snoop | source.mem_snoopx << SNOOP_BITS,
		     NAMES(NOT_KNOWN, "None", "Hit", "Miss", "HitM", "Fwd", "Peer"), NOT_KNOWN);
	outbuf_puts(out, "|TLB ");
	print_choice(out, source.mem_dtlb, NAMES(NOT_KNOWN, "", "", "L1", "L2", "Walker", "Fault"),
		     NOT_KNOWN);
	print_outcome(out, source.mem_dtlb);
	outbuf_puts(out, "|LCK ");
	print_choice(out, lowest_bit(source.mem_lock), NAMES(NOT_KNOWN, "Yes"), "No");
	outbuf_puts(out, "|BLK ");
	if (source.mem_blk & PERF_MEM_BLK_NA ||
	    !print_bits(out, source.mem_blk, NAMES("", " Data", " Addr"), ""))
		outbuf_puts(out, " " NOT_KNOWN);
}
