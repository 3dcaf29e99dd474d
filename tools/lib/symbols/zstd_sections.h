/* SPDX-License-Identifier: GPL-2.0 */
/* ELF sections that are compressed with zstd, which libelf before 0.189 cannot unpack. */
#ifndef BRPERF_SYMBOLS_ZSTD_SECTIONS_H
#define BRPERF_SYMBOLS_ZSTD_SECTIONS_H

#include <gelf.h>

#include "base/vec.h"

/* A zeroed one is empty. */
struct zstd_sections {
	VEC(void *) contents;
};

/* Makes plain sections of them, for as long as @sections lives. A damaged one is left as it is. */
void zstd_sections_unpack(struct zstd_sections *sections, Elf *elf);
void zstd_sections_deinit(struct zstd_sections *sections);

#endif
