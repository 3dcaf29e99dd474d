// SPDX-License-Identifier: GPL-2.0
#include "perfdata/layout.h"

#include "base/cursor.h"

/*
 * A digit is a number of that many bytes and 'b' is 8 plain bytes. A last 's' is a
 * string, and a last '*' is 64-bit numbers up to the id.
 */
static const char *layout_of(const struct record_header *header)
{
	static const char *const layouts[] = {
		[PERF_RECORD_MMAP] = "44888s",	      [PERF_RECORD_LOST] = "88",
		[PERF_RECORD_COMM] = "44s",	      [PERF_RECORD_EXIT] = "44448",
		[PERF_RECORD_THROTTLE] = "888",	      [PERF_RECORD_UNTHROTTLE] = "888",
		[PERF_RECORD_FORK] = "44448",	      [PERF_RECORD_READ] = "44*",
		[PERF_RECORD_MMAP2] = "44888448844s", [PERF_RECORD_AUX] = "888",
		[PERF_RECORD_ITRACE_START] = "44",    [PERF_RECORD_LOST_SAMPLES] = "8",
		[PERF_RECORD_SWITCH_CPU_WIDE] = "44", [PERF_RECORD_NAMESPACES] = "448*",
		[PERF_RECORD_KSYMBOL] = "8422s",      [PERF_RECORD_BPF_EVENT] = "224b",
		[PERF_RECORD_CGROUP] = "8s",	      [PERF_RECORD_TEXT_POKE] = "822",
		[PERF_RECORD_AUX_OUTPUT_HW_ID] = "8", [RECORD_CALLCHAIN_DEFERRED] = "88*",
	};

	if (header->type == PERF_RECORD_MMAP2 && header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return "44888bbb44s";
	return (header->type < ARRAY_SIZE(layouts) ? layouts[header->type] : NULL) ?: "";
}

bool layout_is_whole(const struct record *record)
{
	const struct record_header *header = record->header;
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header), false);

	if (cursor.left < record->event->trailer_size)
		return false;
	for (const char *field = layout_of(header); *field && *field != '*'; field++) {
		if (*field == 's')
			return cursor.left && memchr(cursor.at, 0, cursor.left);
		cursor_take(&cursor, *field == 'b' ? 8 : *field - '0');
	}
	return !cursor.failed;
}

void layout_swap(const struct event *event, struct record_header *header)
{
	u8 *at = (u8 *)(header + 1);
	const u8 *end = (u8 *)header + header->size - event->trailer_size;

	for (const char *field = layout_of(header); *field && *field != 's';
	     field += *field != '*') {
		int width = *field == 'b' || *field == '*' ? 8 : *field - '0';

		if (end - at < width)
			break;
		if (*field != 'b')
			reverse_bytes(at, width);
		at += width;
	}
}
