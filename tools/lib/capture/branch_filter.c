// SPDX-License-Identifier: GPL-2.0
#include "capture/branch_filter.h"

#include <strings.h>

static const struct filter_name {
	const char *name;
	u64 bit;
	bool selects; /* chooses branches, rather than levels or what is said of each */
} names[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY, true },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL, true },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN, true },
	{ "call", PERF_SAMPLE_BRANCH_CALL, true },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL, true },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP, true },
	{ "cond", PERF_SAMPLE_BRANCH_COND, true },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX, true },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX, true },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX, true },
	{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK, true },
	{ "u", PERF_SAMPLE_BRANCH_USER, false },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL, false },
	{ "hv", PERF_SAMPLE_BRANCH_HV, false },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE, false },
	{ "priv", PERF_SAMPLE_BRANCH_PRIV_SAVE, false },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS, false },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES, false },
	{ "hw_index", PERF_SAMPLE_BRANCH_HW_INDEX, false },
	{ "counter", SAMPLE_BRANCH_COUNTERS, false },
};

static const struct filter_name *find_name(const char *text, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i].name) == length && !strncasecmp(names[i].name, text, length))
			return &names[i];
	return NULL;
}

static int unknown_name(const char *text, size_t length, struct error *error)
{
	struct outbuf known = {};

	branch_filter_format(&known, -1ULL);
	error_format(error, "unknown branch filter '%.*s'; choose among %s", (int)length, text,
		     outbuf_string(&known));
	outbuf_deinit(&known);
	return -EINVAL;
}

int branch_filter_parse(const char *text, u64 *filter, struct error *error)
{
	bool selects = false;

	*filter = 0;
	do {
		size_t length = strcspn(text, ",");
		const struct filter_name *found = find_name(text, length);

		if (!found)
			return unknown_name(text, length, error);
		*filter |= found->bit;
		selects |= found->selects;
		text += length;
	} while (*text++);
	if (!selects)
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	return 0;
}

void branch_filter_format(struct outbuf *out, u64 filter)
{
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (filter & names[i].bit) {
			outbuf_printf(out, "%s%s", separator, names[i].name);
			separator = ",";
		}
	}
}
