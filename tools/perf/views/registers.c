// SPDX-License-Identifier: GPL-2.0
#include "views/registers.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/utsname.h>

#define NAME_SIZE 8

/* Registers from @first on: those in @names, or else @count that are numbered from @number. */
static const struct register_run {
	const char *machines; /* a pattern for uname's machine */
	unsigned int first;
	const char *names[16];
	const char *prefix;
	unsigned int count, number;
	bool double_width; /* each takes two values */
} runs[] = {
#define X86 "@(x86_64|i?86)"
	{ X86, 0,
	  .names = { "AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS",
		     "DS", "ES", "FS", "GS" } },
	{ X86, 16, .prefix = "R", .count = 8, .number = 8 },
	{ X86, 32, .prefix = "XMM", .count = 32, .double_width = true },
#define ARM64 "@(aarch64|arm64)*"
	{ ARM64, 0, .prefix = "x", .count = 30 },
	{ ARM64, 30, .names = { "lr", "sp", "pc" } },
	{ ARM64, 46, .names = { "vg" } },
#define ARM "arm!(64*)"
	{ ARM, 0, .prefix = "r", .count = 11 },
	{ ARM, 11, .names = { "fp", "ip", "sp", "lr", "pc" } },
};

static void name_registers(char names[64][NAME_SIZE], const char *machine)
{
	for (const struct register_run *run = runs; run < runs + ARRAY_SIZE(runs); run++) {
		if (fnmatch(run->machines, machine, FNM_EXTMATCH))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(run->names) && run->names[i]; i++)
			snprintf(names[run->first + i], NAME_SIZE, "%s", run->names[i]);
		for (unsigned int i = 0; i < run->count; i++)
			snprintf(names[run->first + i], NAME_SIZE, "%s%u", run->prefix,
				 run->number + (i >> run->double_width));
	}
}

void registers_print(struct outbuf *out, const struct recording *recording,
		     const struct sample_regs *regs, enum registers_layout layout)
{
	const unaligned_u64 *value = regs->values;
	char names[64][NAME_SIZE] = { 0 };
	struct utsname host;

	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	name_registers(names, *recording->arch || uname(&host) ? recording->arch : host.machine);
	for (u64 mask = regs->mask; mask; mask &= mask - 1) {
		const char *name = names[__builtin_ctzll(mask)];

		outbuf_printf(out,
			      layout == REGISTERS_IN_A_ROW ? "%5s:0x%" PRIx64 " " :
							     ".... %-5s 0x%016" PRIx64 "\n",
			      *name ? name : "unknown", (u64)*value++);
	}
}
