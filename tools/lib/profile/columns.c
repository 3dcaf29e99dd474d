// SPDX-License-Identifier: GPL-2.0
#include "profile/columns.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define FOREIGN NR_COLUMNS

struct column_name {
	const char *name;
	enum column column;
};

/* A name may be cut short, and then means the first that fits, so these are in perf's order. */
static const struct column_name sample_keys[] = {
	{ "pid", COLUMN_PID },
	{ "comm", COLUMN_COMM },
	{ "dso", COLUMN_DSO },
	{ "symbol", COLUMN_SYMBOL },
	{ "parent", FOREIGN },
	{ "cpu", COLUMN_CPU },
	{ "socket", FOREIGN },
	{ "srcline", COLUMN_SRCLINE },
	{ "srcfile", COLUMN_SRCFILE },
	{ "local_weight", FOREIGN },
	{ "weight", FOREIGN },
	{ "transaction", FOREIGN },
	{ "trace", COLUMN_TRACE },
	{ "symbol_size", COLUMN_SYMBOL_SIZE },
	{ "dso_size", FOREIGN },
	{ "cgroup_id", FOREIGN },
	{ "ipc_null", FOREIGN },
	{ "time", COLUMN_TIME },
	{ "code_page_size", FOREIGN },
	{ "local_ins_lat", FOREIGN },
	{ "ins_lat", FOREIGN },
	{ "local_p_stage_cyc", FOREIGN },
	{ "p_stage_cyc", FOREIGN },
	{ "addr", COLUMN_ADDR },
	{ "local_retire_lat", FOREIGN },
	{ "retire_lat", FOREIGN },
	{ "simd", FOREIGN },
	{ "typeoff", FOREIGN },
	{ "symoff", COLUMN_SYMOFF },
	{ "typecln", FOREIGN },
	{},
};

static const struct column_name measures[] = {
	{ "overhead", COLUMN_OVERHEAD },
	{ "overhead_sys", COLUMN_OVERHEAD_SYS },
	{ "overhead_us", COLUMN_OVERHEAD_US },
	{ "overhead_guest_sys", FOREIGN },
	{ "overhead_guest_us", FOREIGN },
	{ "overhead_children", COLUMN_CHILDREN },
	{ "sample", COLUMN_SAMPLES },
	{ "period", COLUMN_PERIOD },
	{ "weight1", FOREIGN },
	{ "weight2", FOREIGN },
	{ "weight3", FOREIGN },
	{},
};

static const struct column_name branch_keys[] = {
	{ "dso_from", COLUMN_DSO_FROM },
	{ "dso_to", COLUMN_DSO_TO },
	{ "symbol_from", COLUMN_SYMBOL_FROM },
	{ "symbol_to", COLUMN_SYMBOL_TO },
	{ "mispredict", COLUMN_MISPREDICT },
	{ "in_tx", COLUMN_IN_TX },
	{ "abort", COLUMN_ABORT },
	{ "cycles", COLUMN_CYCLES },
	{ "srcline_from", COLUMN_SRCLINE_FROM },
	{ "srcline_to", COLUMN_SRCLINE_TO },
	{ "ipc_lbr", FOREIGN },
	{ "addr_from", COLUMN_ADDR_FROM },
	{ "addr_to", COLUMN_ADDR_TO },
	{ "branch_type", COLUMN_BRANCH_TYPE },
	{ "branch_priv", COLUMN_BRANCH_PRIV },
	{},
};

struct list_syntax {
	const char *option;
	const struct column_name *tables[3];
};

static const struct list_syntax sort_syntax = { "--sort", { sample_keys, measures, branch_keys } };
static const struct list_syntax field_syntax = { "--fields",
						 { measures, sample_keys, branch_keys } };

static void list_add(struct column_list *list, enum column column)
{
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->items[i] == column)
			return;
	}
	list->items[list->count++] = column;
}

static void list_add_all(struct column_list *list, const struct column_list *more)
{
	for (unsigned int i = 0; i < more->count; i++)
		list_add(list, more->items[i]);
}

static const struct column_name *find_name(const struct list_syntax *syntax, const char *word,
					   size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(syntax->tables); i++) {
		for (const struct column_name *known = syntax->tables[i]; known->name; known++) {
			if (!strncasecmp(word, known->name, length))
				return known;
		}
	}
	return NULL;
}

static int list_parse(struct column_list *list, const struct list_syntax *syntax, const char *text,
		      bool branches, struct error *error)
{
	static const char separators[] = "{}, ";

	while (*(text += strspn(text, separators))) {
		int length = strcspn(text, separators);
		const struct column_name *known = find_name(syntax, text, length);

		if (!known)
			return error_set(error, ENOENT, "the %s key '%.*s'", syntax->option, length,
					 text);
		if (known->column == FOREIGN)
			return error_set(error, ENOTSUP, "the %s key '%.*s'", syntax->option,
					 length, text);
		if (known->column >= COLUMN_DSO_FROM && !branches)
			return error_set(error, EINVAL,
					 "the %s key '%s' describes a branch; add -b",
					 syntax->option, known->name);
		list_add(list, known->column);
		text += length;
	}
	return 0;
}

static bool replaces_default(const char *list)
{
	return list && *list != '+';
}

static int parse_order(struct columns *columns, const struct column_request *request,
		       struct error *error)
{
	const char *sort = request->sort;
	char *keys;
	int ret;

	if (!sort && replaces_default(request->fields))
		return 0;
	if (replaces_default(sort))
		keys = xstrdup(sort);
	else
		keys = xasprintf("%s,%s", request->default_sort, sort ? sort + 1 : "");

	if (!replaces_default(request->fields)) {
		if (request->children && !strstr(keys, "overhead_children"))
			list_add(&columns->order, COLUMN_CHILDREN);
		if (!strstr(keys, "overhead"))
			list_add(&columns->order, COLUMN_OVERHEAD);
	}
	ret = list_parse(&columns->order, &sort_syntax, keys, request->branches, error);
	/* The short spelling, "sym", does not bring this column. */
	if (sort && strstr(sort, "symbol"))
		list_add(&columns->order, COLUMN_IPC);
	columns->leads_with_symbol = !request->fields && starts_with(keys, "sym");
	free(keys);
	return ret;
}

static void show_default_measures(struct columns *columns, const struct column_request *request)
{
	columns->has_self = request->children;
	if (request->children)
		list_add(&columns->shown, COLUMN_CHILDREN);
	list_add(&columns->shown, COLUMN_OVERHEAD);
	if (request->cpu_utilization) {
		list_add(&columns->shown, COLUMN_OVERHEAD_SYS);
		list_add(&columns->shown, COLUMN_OVERHEAD_US);
	}
	if (request->samples)
		list_add(&columns->shown, COLUMN_SAMPLES);
	if (request->period)
		list_add(&columns->shown, COLUMN_PERIOD);
}

int columns_parse(struct columns *columns, const struct column_request *request,
		  struct error *error)
{
	const char *fields = request->fields;
	int ret;

	*columns = (struct columns){};
	ret = parse_order(columns, request, error);
	if (!replaces_default(fields))
		show_default_measures(columns, request);
	if (!ret && fields)
		ret = list_parse(&columns->shown, &field_syntax, fields + (*fields == '+'),
				 request->branches, error);
	if (ret)
		return ret;

	list_add_all(&columns->shown, &columns->order);
	list_add_all(&columns->order, &columns->shown);
	if (!columns->shown.count)
		return error_set(error, EINVAL, "--fields names no column");
	for (unsigned int i = 0; i < columns->shown.count; i++)
		columns->present |= BIT(columns->shown.items[i]);
	return 0;
}
