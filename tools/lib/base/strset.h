/* SPDX-License-Identifier: GPL-2.0 */
/* Stores each string once, so that equal strings are equal pointers. */
#ifndef BRPERF_BASE_STRSET_H
#define BRPERF_BASE_STRSET_H

#include "base/arena.h"
#include "base/table.h"

struct strset {
	struct table table;
	struct arena arena;
};

void strset_init(struct strset *set);
void strset_deinit(struct strset *set);
/* Returns the set's own NUL-terminated copy, which lives as long as the set. */
const char *strset_add(struct strset *set, const char *text, size_t length)
	__attribute__((returns_nonnull));
/* Returns that copy, or NULL where there is none. */
const char *strset_find(const struct strset *set, const char *text, size_t length);
/* The strings in the order that they came; there are set->table.count. */
const char *strset_at(const struct strset *set, size_t index);

#endif
