// SPDX-License-Identifier: GPL-2.0
/* Source lines and inline frames, as perf gets them from addr2line. */
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/dwarf/extents.h"

struct function_symbol {
	const char *name;
	const char *file;
	u16 section;
};

struct source_map {
	struct image *image;
	struct debug_info *dwarf;

	/* For code that the DWARF leaves out, the symbol table may still name the source file. */
	atomic_bool has_functions;
	VEC(struct function_symbol) functions;
	struct ranges function_ranges;
};

/* A place, in the terms of the file that has the DWARF. */
struct query {
	struct image *image;
	struct source_map *map;
	size_t section;
	u64 address;
};

void source_map_destroy(struct source_map *map)
{
	if (!map)
		return;
	debug_info_close(map->dwarf);
	vec_free(&map->functions);
	ranges_deinit(&map->function_ranges);
	free(map);
}

static __cold void load_source_map(struct image *image)
{
	const struct elf_file *file = image->symbol_file;
	struct debug_info *dwarf = NULL;

	pthread_mutex_lock(&image->lock);
	if (!image->source_loaded && file &&
	    (elf_file_section(file, ".debug_line") || elf_file_section(file, ".zdebug_line")))
		dwarf = debug_info_open(image);
	if (dwarf) {
		image->source = xnew(struct source_map);
		image->source->image = image;
		image->source->dwarf = dwarf;
	}
	image->source_loaded = true;
	pthread_mutex_unlock(&image->lock);
}

static const struct elf_section *section_at_offset(const struct elf_file *file, u64 offset)
{
	vec_for_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_flags & SHF_ALLOC && header->sh_type != SHT_NOBITS &&
		    offset - header->sh_offset < header->sh_size)
			return section;
	}
	return NULL;
}

/* The address that objdump shows for the place; in a module, the offset in .text. */
static u64 objdump_address(const struct place *place)
{
	const struct image *image = place->image;
	u64 address;

	if (image->code_file && elf_file_link_address(image->code_file, place->address, &address))
		return address;
	return place->address - image->text_offset + image->text_address;
}

static u64 section_base(const struct query *query, size_t section)
{
	if (query->image->symbol_file->header.e_type != ET_REL)
		return 0;
	return debug_info_section_address(query->map->dwarf, section);
}

static bool start_query(const struct place *place, struct query *query)
{
	struct image *image = place->image;
	const struct elf_section *section;

	if (unlikely(!image->source_loaded))
		load_source_map(image);
	if (!image->source)
		return false;
	*query = (struct query){ image, image->source, .address = objdump_address(place) };
	if (image->code_file->header.e_type != ET_REL)
		return true;
	section = section_at_offset(image->code_file, place->address);
	if (!section)
		return false;
	query->section = section - image->code_file->sections.items;
	query->address =
		section_base(query, query->section) + place->address - section->header.sh_offset;
	return true;
}

static bool may_be_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	if (type == STT_NOTYPE)
		return symbol->st_size || GELF_ST_BIND(symbol->st_info) != STB_LOCAL ||
		       GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* A file symbol stands for the local symbols after it, and for all if it is the only one. */
static void index_functions(const struct query *query)
{
	const struct elf_symbol_list *list = &query->image->static_symbols;
	struct source_map *map = query->map;
	bool seen_symbol = false, several_files = false;
	const char *file = "??";

	for (size_t i = 1; i < list->count; i++) {
		GElf_Sym symbol = elf_symbol_at(list, i);
		const char *name = elf_symbol_name(list, &symbol);
		bool has_file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL || !several_files;

		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
			file = name;
			several_files = seen_symbol;
			continue;
		}
		seen_symbol = true;
		if (!may_be_function(&symbol) ||
		    elf_symbol_is_marker(query->image->symbol_file, list, &symbol))
			continue;
		ranges_add(&map->function_ranges,
			   symbol.st_value + section_base(query, symbol.st_shndx),
			   symbol.st_size ?: 1, map->functions.count);
		vec_push(&map->functions,
			 (struct function_symbol){ name, has_file ? file : "??", symbol.st_shndx });
	}
	ranges_sort(&map->function_ranges);
}

/* The nearest function before the address in its section; of aliases, the first largest. */
static const struct function_symbol *nearest_function(const struct query *query)
{
	const struct elf_file *file = query->image->symbol_file;
	struct source_map *map = query->map;
	const struct range *items, *best = NULL;
	size_t section = query->section;
	u32 last, holding;

	if (!section) {
		const struct elf_section *found = elf_file_section_at(file, query->address);

		section = found ? found - file->sections.items : SHN_UNDEF;
	}
	if (unlikely(!map->has_functions)) {
		pthread_mutex_lock(&query->image->lock);
		if (!map->has_functions)
			index_functions(query);
		map->has_functions = true;
		pthread_mutex_unlock(&query->image->lock);
	}
	items = map->function_ranges.all.items;
	last = ranges_before(&map->function_ranges, query->address);
	/* A label within a function does not count. */
	holding = ranges_holding(&map->function_ranges, last, query->address);
	if (holding != NO_RANGE && items[holding].start != items[last].start)
		last = holding;
	for (u32 at = last; at != NO_RANGE && items[at].start == items[last].start; at--) {
		if (map->functions.items[items[at].item].section == section &&
		    (!best || items[at].size >= best->size))
			best = &items[at];
	}
	return best ? &map->functions.items[best->item] : NULL;
}

static bool find_line(const struct query *query, struct source_line *source)
{
	const struct function_symbol *function;

	if (debug_info_line(query->map->dwarf, query->address, source))
		return true;
	function = nearest_function(query);
	if (function)
		*source = (struct source_line){ .file = function->file };
	return function;
}

bool symbols_source_line(const struct place *place, struct source_line *source)
{
	struct query query;

	return start_query(place, &query) && find_line(&query, source);
}

void symbols_put_source_line(const struct symbols *symbols, const struct source_line *source,
			     struct outbuf *out)
{
	if (symbols->options.full_source_path && strchr(source->file, '/'))
		symbols_source_path(symbols, source->file, out);
	else
		outbuf_puts(out, base_name(source->file));
	outbuf_putc(out, ':');
	outbuf_dec(out, source->line, 0);
}

bool symbols_put_srcline(const struct symbols *symbols, const struct place *place,
			 enum srcline_fallback fallback, struct outbuf *out)
{
	struct source_line source;

	if (symbols_source_line(place, &source)) {
		symbols_put_source_line(symbols, &source, out);
	} else if (fallback == SRCLINE_NOTHING) {
		return false;
	} else if (place->symbol && fallback != SRCLINE_ADDRESS) {
		if (fallback == SRCLINE_SYMBOL_OFFSET)
			outbuf_puts(out, place->symbol->name);
		outbuf_putc(out, '+');
		outbuf_dec(out, place->address - place->symbol->start, 0);
	} else {
		outbuf_printf(out, "%s[%" PRIx64 "]", place->dso->short_name,
			      objdump_address(place));
	}
	return true;
}

static const struct symbol *scope_symbol(const struct query *query, struct scope *scope,
					 const struct symbol *outer)
{
	struct function_name *named = scope ? scope_name(scope) : NULL;
	const char *name;

	/* The symbol table has the linkage name of a static C++ function. */
	if (named && named->is_bare && !scope->levels_to_caller)
		return outer;
	name = named ? function_full_name(named) : NULL;
	if (!name) {
		const struct function_symbol *function = nearest_function(query);

		name = function ? function->name : "??";
	}
	return symtab_inlined(&query->image->symbols, outer, name);
}

size_t symbols_inline_frames(const struct place *place,
			     struct inline_frame frames[INLINE_FRAMES_MAX])
{
	struct source_line source;
	struct scope *scope;
	struct query query;
	size_t count = 0;

	if (!place->symbol || !start_query(place, &query) || !find_line(&query, &source))
		return 0;
	scope = debug_info_scope(query.map->dwarf, query.address);
	for (;;) {
		frames[count++] =
			(struct inline_frame){ scope_symbol(&query, scope, place->symbol), source,
					       scope ? scope_name(scope)->declared.line : 0 };
		if (!scope || !scope->levels_to_caller)
			return count;
		source = scope_call(scope);
		scope -= scope->levels_to_caller;
	}
}

struct source_map *symbols_source_map(struct symbols *symbols, const struct mapping *mapping)
{
	struct place place;

	symbols_locate(symbols, mapping, mapping->start, &place);
	if (!place.image->source_loaded)
		load_source_map(place.image);
	return place.image->source;
}

/* Turns an address of the interface into the DWARF's. False if it is in no section. */
static bool dwarf_address(struct source_map *map, u64 address, u64 *result)
{
	struct image *image = map->image;
	const struct place place = { .address = address + image->text_offset, .image = image };
	struct query query = { .address = address };

	if (image->code_file->header.e_type == ET_REL && !start_query(&place, &query))
		return false;
	*result = query.address;
	return true;
}

void source_map_stack(struct source_map *map, u64 address, struct inline_stack *stack)
{
	u64 inner;

	if (!dwarf_address(map, address, &inner)) {
		stack->end = address + 1;
		stack->producer = "";
		stack->depth = 0;
		return;
	}
	debug_info_stack(map->dwarf, inner, stack);
	stack->function_start += address - inner;
	if (stack->end != UINT64_MAX)
		stack->end += address - inner;
}

size_t source_map_function_ranges(struct source_map *map, u64 address, struct code_range *ranges,
				  size_t most)
{
	const struct scope *scope;
	struct extents extents;
	struct die function;
	size_t count = 0;
	u64 inner;

	scope = dwarf_address(map, address, &inner) ? debug_info_scope(map->dwarf, inner) : NULL;
	while (scope && scope->levels_to_caller)
		scope -= scope->levels_to_caller;
	if (!scope || !die_read(scope->at, &function))
		return 0;
	for (extents_start(&extents, &function); extents_next(&extents); count++) {
		if (count < most)
			ranges[count] = (struct code_range){ extents.start + address - inner,
							     extents.end + address - inner };
	}
	return count;
}

void source_map_split_files(struct source_map *map,
			    void (*found)(void *context, const char *path, const char *name),
			    void *context)
{
	debug_info_split_files(map->dwarf, found, context);
}
