// SPDX-License-Identifier: GPL-2.0
/* Every function of this program is found again from its first and last run-time address. */
#include "symbols/symbols.h"

#include <unistd.h>

#include "capture/procfs.h"
#include "symbols/elf_file.h"
#include "tests/tests.h"

struct own_code {
	struct binary binary;
	struct mapping mapping;
	struct symbols *symbols;
	const struct elf_file *file;
	struct outbuf *log;
};

static int find_own_mapping(void *context, const struct mapped_region *region)
{
	struct own_code *own = context;

	if ((uintptr_t)test_symbols - region->start >= region->length)
		return 0;
	own->binary = (struct binary){ .path = xstrdup(region->path), .name = "perf" };
	own->mapping = (struct mapping){ region->start, region->start + region->length,
					 region->offset, &own->binary, region->prot };
	return 1;
}

static bool is_found(const struct own_code *own, u64 link_address, u64 size)
{
	struct place first, last;
	u64 offset, address;

	if (!elf_file_offset(own->file, link_address, &offset))
		return false;
	address = own->mapping.start + offset - own->mapping.pgoff;
	symbols_locate(own->symbols, &own->mapping, address, &first);
	symbols_locate(own->symbols, &own->mapping, address + size - 1, &last);
	return first.symbol && first.symbol == last.symbol && first.symbol->start == first.address;
}

static enum test_result check_functions(const struct own_code *own, unsigned int verbose)
{
	const struct elf_section *table = elf_file_typed_section(own->file, ".symtab", SHT_SYMTAB);
	size_t checked = 0, lost = 0;
	struct elf_symbol_list list;

	if (!table || !elf_file_symbols(own->file, table, &list)) {
		outbuf_puts(own->log, "this program has been stripped\n");
		return TEST_SKIP;
	}
	for (size_t i = 0; i < list.count; i++) {
		GElf_Sym symbol = elf_symbol_at(&list, i);
		bool found;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;
		found = is_found(own, symbol.st_value, symbol.st_size);
		checked++;
		lost += !found;
		/* Linux's tests search these lines for the names that they need. */
		if (!found || verbose > 1)
			outbuf_printf(own->log, " %" PRIx64 "-%" PRIx64 " %c %s%s\n",
				      symbol.st_value, symbol.st_value + symbol.st_size,
				      GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 'l' : 'g',
				      elf_symbol_name(&list, &symbol), found ? "" : ": not found");
	}
	outbuf_printf(own->log, "found %zu of %zu functions\n", checked - lost, checked);
	return checked && !lost ? TEST_OK : TEST_FAILED;
}

enum test_result test_symbols(const struct test *test, unsigned int verbose, struct outbuf *log)
{
	static const struct symbols_options defaults;
	enum test_result result = TEST_FAILED;
	struct own_code own = { .log = log };
	struct error error;

	if (procfs_for_each_region(getpid(), find_own_mapping, &own) == 1 &&
	    !symbols_create(&defaults, &own.symbols, &error))
		own.file = symbols_file(own.symbols, &own.mapping);
	if (own.file)
		result = check_functions(&own, verbose);
	else
		outbuf_puts(log, "cannot read this program's own file\n");
	symbols_destroy(own.symbols);
	free((char *)own.binary.path);
	return result;
}
