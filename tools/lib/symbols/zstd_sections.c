// SPDX-License-Identifier: GPL-2.0
#include "symbols/zstd_sections.h"

#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* The densest block is a run: four bytes that stand for a whole block. */
#define EXPANSION_MAX (ZSTD_BLOCKSIZE_MAX / 4)

/* Returns the new contents, or NULL. */
static void *unpack(Elf *elf, Elf_Scn *section, const GElf_Chdr *packing)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;
	void *plain;

	/* A damaged file can claim any size, and even a possible one may not fit in memory. */
	if (packing->ch_size / EXPANSION_MAX > data->d_size)
		return NULL;
	plain = malloc(packing->ch_size);
	if (!plain || !gelf_getshdr(section, &header) ||
	    ZSTD_decompress(plain, packing->ch_size, (char *)data->d_buf + skipped,
			    data->d_size - skipped) != packing->ch_size) {
		free(plain);
		return NULL;
	}
	header.sh_flags &= ~(u64)SHF_COMPRESSED;
	header.sh_size = packing->ch_size;
	gelf_update_shdr(section, &header);
	data->d_buf = plain;
	data->d_size = packing->ch_size;
	data->d_type = ELF_T_BYTE;
	return plain;
}

void zstd_sections_unpack(struct zstd_sections *sections, Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Chdr packing;

		if (gelf_getchdr(section, &packing) && packing.ch_type == ELFCOMPRESS_ZSTD &&
		    elf_compress(section, 0, 0) < 0)
			vec_push(&sections->contents, unpack(elf, section, &packing));
	}
}

void zstd_sections_deinit(struct zstd_sections *sections)
{
	vec_for_each(plain, &sections->contents)
		free(*plain);
	vec_free(&sections->contents);
}
