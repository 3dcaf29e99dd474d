// SPDX-License-Identifier: GPL-2.0
/* From offsets to link-time addresses, leaving out the ranges that cannot have run. */
#include "profile/binary_profile.h"

#include "profile/instruction.h"
#include "symbols/ranges.h"

/* No compiler emits this much code without a taken branch. */
#define LONGEST_RANGE MIB

struct linker {
	struct binary_profile *profile;
	struct elf_symbol_list symbols;
	struct ranges functions;

	/* Of the part in hand. */
	enum binary_kind kind;
	u64 origin; /* in the kernel, the address of offset 0 */
	u64 text_size; /* of a module */
};

static void load_functions(struct linker *linker)
{
	const struct elf_file *file = linker->profile->file;
	const struct elf_section *section =
		elf_file_typed_section(file, ".symtab", SHT_SYMTAB) ?:
			elf_file_typed_section(file, ".dynsym", SHT_DYNSYM);

	if (section)
		elf_file_symbols(file, section, &linker->symbols);
	for (size_t i = 0; i < linker->symbols.count; i++) {
		GElf_Sym symbol = elf_symbol_at(&linker->symbols, i);

		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
			ranges_add(&linker->functions, symbol.st_value, symbol.st_size, 0);
	}
	ranges_sort(&linker->functions);
}

static int start_part(struct linker *linker, const struct binary *binary, struct error *error)
{
	const struct elf_file *file = linker->profile->file;
	const struct elf_section *text = elf_file_section(file, ".text");

	linker->kind = binary->kind;
	linker->origin = 0;
	linker->text_size = text ? text->header.sh_size : 0;
	if (binary->kind != BINARY_KERNEL || !binary->reference_symbol)
		return 0;
	for (size_t i = 0; i < linker->symbols.count; i++) {
		GElf_Sym symbol = elf_symbol_at(&linker->symbols, i);

		if (!strcmp(elf_symbol_name(&linker->symbols, &symbol), binary->reference_symbol)) {
			linker->origin = symbol.st_value;
			return 0;
		}
	}
	return error_set(
		error, ENODATA,
		"%s lacks the symbol %s, which tells where the kernel was loaded. Give a vmlinux that is not stripped",
		file->path, binary->reference_symbol);
}

static u64 link_address(const struct linker *linker, u64 offset)
{
	const struct elf_file *file = linker->profile->file;
	u64 address = linker->origin + offset;

	if (offset == OUTSIDE)
		return OUTSIDE;
	if (linker->kind == BINARY_MODULE)
		return offset < linker->text_size ? offset : OUTSIDE;
	if (linker->kind != BINARY_KERNEL && !elf_file_link_address(file, offset, &address))
		return OUTSIDE;
	vec_for_each(segment, &file->segments) {
		if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_memsz)
			return address;
	}
	return OUTSIDE;
}

static bool can_have_run(const struct linker *linker, const struct linked_count *range)
{
	const struct elf_file *file = linker->profile->file;
	const u8 *code;
	size_t size;

	if (range->from == OUTSIDE || range->to == OUTSIDE ||
	    range->to - range->from > LONGEST_RANGE)
		return false;
	/* The kernel turns calls and jumps into no-ops as it runs, so its file is no witness. */
	if (linker->kind != BINARY_FILE)
		return true;
	code = elf_file_bytes_at(file, range->from, &size);
	return !code || runs_straight(file->header.e_machine, code, size, range->to - range->from);
}

static bool in_same_function(const struct linker *linker, u64 address, u64 other)
{
	u32 function = ranges_find(&linker->functions, address);

	return function != NO_RANGE && other - linker->functions.all.items[function].start <
					       linker->functions.all.items[function].size;
}

static void link_part(const struct linker *linker, const struct binary_counts *part)
{
	struct binary_profile *profile = linker->profile;

	table_for_each(struct edge_count, edge, &part->edges) {
		u64 from = link_address(linker, edge->from), to = link_address(linker, edge->to);

		if (from != OUTSIDE || to != OUTSIDE)
			vec_push(&profile->edges,
				 (struct linked_count){
					 from, to, edge->count, { edge->mispredicted } });
	}
	table_for_each(struct range_count, range, &part->ranges) {
		struct linked_count linked = { .from = link_address(linker, range->start),
					       .to = link_address(linker, range->end),
					       .count = range->count };

		profile->all_ranges += range->count;
		if (!can_have_run(linker, &linked)) {
			profile->impossible_ranges += range->count;
			continue;
		}
		if (!in_same_function(linker, linked.from,
				      link_address(linker, range->entered_from)))
			linked.from_elsewhere = range->count;
		vec_push(&profile->ranges, linked);
	}
	table_for_each(struct ip_count, ip, &part->ips) {
		u64 at = link_address(linker, ip->at);

		if (at != OUTSIDE)
			vec_push(&profile->ips,
				 (struct linked_count){ .from = at, .count = ip->count });
	}
}

static int by_address(const void *left, const void *right)
{
	const struct linked_count *a = left, *b = right;

	return a->from != b->from ? compare(a->from, b->from) : compare(a->to, b->to);
}

static void sort_and_sum(linked_counts *counts)
{
	size_t kept = 0;

	vec_sort(counts, by_address);
	vec_for_each(item, counts) {
		if (kept && !by_address(&counts->items[kept - 1], item)) {
			counts->items[kept - 1].count += item->count;
			counts->items[kept - 1].mispredicted += item->mispredicted;
		} else {
			counts->items[kept++] = *item;
		}
	}
	counts->count = kept;
}

static int check_result(const struct binary_profile *profile, struct error *error)
{
	const char *path = profile->file->path;

	if (!profile->branches)
		return error_set(
			error, ENODATA,
			"%s has %" PRIu64
			" samples but no branches. Check that the branch filter covers its privilege level ('u' or 'k')",
			path, profile->samples);
	if (!profile->edges.count)
		return error_set(
			error, ENODATA,
			"none of the branches recorded for %s lies in its code. Give the file that ran, not one with only its debug information",
			path);
	if (!profile->all_ranges)
		return error_set(
			error, ENODATA,
			"no two branches in %s follow each other, so nothing shows what ran between them. Record deeper stacks, or for longer",
			path);
	if (!profile->ranges.count ||
	    (profile->by_name && profile->impossible_ranges > profile->all_ranges / 2))
		return error_set(
			error, ESTALE,
			"%" PRIu64 " of the %" PRIu64
			" ranges recorded for %s cannot have run in its code, so it is probably another build. Give the file that ran, or record again",
			profile->impossible_ranges, profile->all_ranges, path);
	return 0;
}

int binary_profile_link(struct binary_profile *profile, struct error *error)
{
	struct linker linker = { .profile = profile };
	int err = 0;

	load_functions(&linker);
	vec_for_each(part, &profile->parts) {
		err = start_part(&linker, &(*part)->binary, error);
		if (err)
			break;
		link_part(&linker, *part);
	}
	ranges_deinit(&linker.functions);
	sort_and_sum(&profile->edges);
	sort_and_sum(&profile->ranges);
	sort_and_sum(&profile->ips);
	return err ?: check_result(profile, error);
}

void binary_profile_deinit(struct binary_profile *profile)
{
	vec_free(&profile->parts);
	vec_free(&profile->edges);
	vec_free(&profile->ranges);
	vec_free(&profile->ips);
}
