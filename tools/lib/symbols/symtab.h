/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The symbols of one binary, by address.
 *
 * Loading sorts addresses and nothing else. Names are read, demangled and compared with
 * their aliases when an address is first looked up, which for most symbols is never.
 */
#ifndef BRPERF_SYMBOLS_SYMTAB_H
#define BRPERF_SYMBOLS_SYMTAB_H

#include "symbols/ranges.h"
#include "symbols/symbols.h"

/* What decides between symbols that start at the same address. */
struct alias {
	const char *name; /* as it is in the file */
	u8 binding; /* STB_* */
	bool is_data;
	bool is_dynamic; /* from .dynsym; these are added last */
	bool is_plt; /* shown as "NAME@plt" */
};

struct symtab {
	struct ranges ranges; /* a size of 0 reaches to the next symbol */
	void (*describe)(const void *source, u32 item, struct alias *alias);
	const void *source;
	bool demangle;
	bool last_alias_wins;
	u64 fence; /* where the PLT starts: no symbol reaches across it */
	struct symbol_object *_Atomic *objects; /* at the last range of each address */
};

/* Call once, after filling in the other fields. */
void symtab_finish(struct symtab *table);
void symtab_deinit(struct symtab *table);

const struct symbol *symtab_find(const struct symtab *table, u64 address);

/* The symbol for code called @name within @outer, which is @outer itself if that is its name. */
const struct symbol *symtab_inlined(const struct symtab *table, const struct symbol *outer,
				    const char *name);

/* Where a symbol without a size ends if no other follows it. */
static inline u64 symbol_default_end(u64 start)
{
	return ALIGN_UP(start, 4096) + 4096;
}

#endif
