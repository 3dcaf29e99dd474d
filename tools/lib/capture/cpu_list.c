// SPDX-License-Identifier: GPL-2.0
#include "capture/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>

static bool take_below(const char **text, unsigned int limit, unsigned int *value)
{
	char *end;
	unsigned long number;

	if (!isdigit((unsigned char)**text))
		return false;
	number = strtoul(*text, &end, 10);
	*text = end;
	*value = number;
	return number < limit;
}

bool take_range(const char **text, unsigned int limit, unsigned int *first, unsigned int *last)
{
	if (!take_below(text, limit, first))
		return false;
	*last = *first;
	if (**text == '-') {
		++*text;
		if (!take_below(text, limit, last) || *last < *first)
			return false;
	}
	if (**text == ',' && (*text)[1])
		++*text;
	return true;
}

bool cpu_list_parse(struct cpu_list *list, const char *text)
{
	*list = (struct cpu_list){};
	do {
		unsigned int first, last;

		if (!take_range(&text, MAX_CPUS, &first, &last))
			return false;
		for (unsigned int cpu = first; cpu <= last; cpu++)
			list->bits[cpu / 64] |= BIT(cpu % 64);
	} while (*text);
	return true;
}
