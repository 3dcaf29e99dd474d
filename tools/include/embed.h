/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BRPERF_EMBED_H
#define BRPERF_EMBED_H

/*
 * Defines @symbol as the text of a file, whose @path is from the top of the tree. The
 * compiler does not list that file as a dependency, so a rules.mk must.
 */
#define EMBED(symbol, path)                                                               \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n.incbin \"" path \
		"\"\n.byte 0\n"                                                           \
		".popsection");                                                           \
	extern const char symbol[]

#endif
