// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <elf.h>
#include <stdatomic.h>

#include "base/text.h"
#include "symbols/demangle.h"

#define PLT_NAME_MAX 1023 /* perf cuts longer ones */

struct symbol_object {
	struct symbol symbol;
	const char *raw_name;
	/* From a function to the code inlined in it, and on from each of those. */
	struct symbol_object *_Atomic next_inlined;
	char name[];
};

struct candidate {
	struct alias alias;
	u64 size;
};

void symtab_finish(struct symtab *table)
{
	ranges_sort(&table->ranges);
	table->objects = xcalloc(table->ranges.all.count + 1, sizeof(*table->objects));
}

void symtab_deinit(struct symtab *table)
{
	for (size_t i = 0; table->objects && i < table->ranges.all.count; i++) {
		for (struct symbol_object *object = table->objects[i], *next; object;
		     object = next) {
			next = object->next_inlined;
			free(object);
		}
	}
	free(table->objects);
	ranges_deinit(&table->ranges);
	*table = (struct symtab){ 0 };
}

static struct symbol_object *object_create(const struct symtab *table, const struct alias *alias,
					   u64 start, u64 end)
{
	struct symbol_object *object;
	struct outbuf name = { 0 };

	demangle(alias->name, table->demangle, &name);
	if (alias->is_plt) {
		outbuf_puts(&name, "@plt");
		name.length = min(name.length, PLT_NAME_MAX);
	}
	object = xmalloc(sizeof(*object) + name.length + 1);
	memcpy(object->name, outbuf_string(&name), name.length + 1);
	object->symbol = (struct symbol){ start,	  end,	 object->name,	name.length,
					  alias->binding, false, alias->is_data };
	object->raw_name = alias->name;
	atomic_init(&object->next_inlined, NULL);
	outbuf_deinit(&name);
	return object;
}

/* Fewer leading underscores are better, then a longer name; system call wrappers are worst. */
static bool is_better_name(const char *name, const char *held)
{
	int order = compare(strspn(held, "_"), strspn(name, "_"));

	order = order ?: compare(strlen(name), strlen(held));
	return order ? order > 0 : starts_with(held, "SyS") || starts_with(held, "compat_SyS");
}

static int binding_rank(u8 binding)
{
	return binding == STB_GLOBAL ? 2 : binding != STB_WEAK;
}

/* perf's choice between two aliases, of which @held came first. */
static bool is_better(const struct symtab *table, const struct candidate *next,
		      const struct candidate *held)
{
	int order = compare(next->size > 0, held->size > 0);
	struct outbuf name = { 0 }, held_name = { 0 };
	bool better;

	order = order ?: binding_rank(next->alias.binding) - binding_rank(held->alias.binding);
	if (order)
		return order > 0;
	if (!strcmp(next->alias.name, held->alias.name))
		return false;
	demangle(next->alias.name, table->demangle, &name);
	demangle(held->alias.name, table->demangle, &held_name);
	better = is_better_name(outbuf_string(&name), outbuf_string(&held_name));
	outbuf_deinit(&name);
	outbuf_deinit(&held_name);
	return better;
}

static u32 first_alias(const struct symtab *table, u32 last)
{
	const struct range *items = table->ranges.all.items;
	u32 first = last;

	while (first && items[first - 1].start == items[last].start)
		first--;
	return first;
}

/*
 * Picks the symbol for the ranges up to @last that start together. Of the aliases from
 * each ELF table, perf stretches only the last to the next symbol if it has no size.
 */
static struct candidate choose_alias(const struct symtab *table, u32 last)
{
	const struct range *items = table->ranges.all.items;
	u64 start = items[last].start;
	u64 end = last + 1 < table->ranges.all.count ? items[last + 1].start :
						       symbol_default_end(start);
	u32 first = table->last_alias_wins ? last : first_alias(table, last);
	struct candidate best = { 0 };
	struct alias following;

	table->describe(table->source, items[first].item, &following);
	for (u32 i = first; i <= last; i++) {
		struct candidate next = { following, items[i].size };

		if (i < last)
			table->describe(table->source, items[i + 1].item, &following);
		if (!next.size && (i == last || following.is_dynamic != next.alias.is_dynamic))
			next.size = end - start;
		if (i == first || is_better(table, &next, &best))
			best = next;
	}
	return best;
}

static __cold struct symbol_object *publish_symbol(const struct symtab *table, u32 last)
{
	struct candidate best = choose_alias(table, last);
	u64 start = table->ranges.all.items[last].start;
	struct symbol_object *object, *earlier = NULL;

	if (start < table->fence)
		best.size = min(best.size, table->fence - start);
	object = object_create(table, &best.alias, start, start + best.size);
	if (atomic_compare_exchange_strong(&table->objects[last], &earlier, object))
		return object;
	free(object);
	return earlier;
}

const struct symbol *symtab_find(const struct symtab *table, u64 address)
{
	const struct ranges *ranges = &table->ranges;
	u32 at = ranges_before(ranges, address);

	while (at != NO_RANGE) {
		const struct symbol_object *object =
			atomic_load_explicit(&table->objects[at], memory_order_acquire);

		if (unlikely(!object))
			object = publish_symbol(table, at);
		if (address - object->symbol.start < object->symbol.end - object->symbol.start)
			return &object->symbol;
		/* The nearest symbol ends too soon, but one around it may not. */
		at = ranges_holding(ranges, first_alias(table, at) - 1, address);
		if (at != NO_RANGE)
			at = ranges_before(ranges, ranges->all.items[at].start);
	}
	return NULL;
}

const struct symbol *symtab_inlined(const struct symtab *table, const struct symbol *outer,
				    const char *name)
{
	struct symbol_object *first = container_of(outer, struct symbol_object, symbol);
	const struct alias alias = { .name = name, .binding = outer->binding };
	struct symbol_object *object, *created;

	for (object = first; object; object = object->next_inlined) {
		if (object->raw_name == name || !strcmp(object->raw_name, name))
			return &object->symbol;
	}
	created = object_create(table, &alias, outer->start, outer->end);
	created->symbol.inlined = true;
	for (object = first; strcmp(object->name, created->name) != 0;) {
		struct symbol_object *next = NULL;

		if (atomic_compare_exchange_strong(&object->next_inlined, &next, created))
			return &created->symbol;
		object = next;
	}
	free(created);
	return &object->symbol;
}
