// SPDX-License-Identifier: GPL-2.0
#include "views/record_counts.h"

#include "views/sideband.h"

/* @total is 0 for a line without a share. */
static void print_count(struct outbuf *out, const char *name, u64 count, u64 total)
{
	if (!count)
		return;
	outbuf_printf(out, "%20s events: %10" PRIu64, name, count);
	if (total)
		outbuf_printf(out, "  (%4.1f%%)", 100.0 * count / total);
	outbuf_putc(out, '\n');
}

void record_counts_print(struct outbuf *out, const struct recording *recording,
			 const struct record_counts *counts)
{
	u64 total = 0;

	for (size_t type = 0; type < ARRAY_SIZE(counts->by_type); type++)
		total += counts->by_type[type];
	outbuf_printf(
		out, "\nAggregated stats:%s\n",
		recording->features[FEATURE_AUXTRACE].data ?
			" (excludes AUX area (e.g. instruction trace) decoded / synthesized events)" :
			"");
	print_count(out, "TOTAL", total, 0);
	for (size_t type = 0; type < ARRAY_SIZE(counts->by_type); type++)
		print_count(out, record_type_name(type), counts->by_type[type], total);

	for (size_t i = 0; i < recording->events.count; i++) {
		const struct event_counts *event = &counts->by_event[i];

		if (!event->samples && !event->lost && !event->dropped)
			continue;
		outbuf_printf(out, "%s stats:\n", recording->events.items[i]->name);
		print_count(out, "SAMPLE", event->samples, 0);
		print_count(out, "LOST_SAMPLES", event->lost, 0);
		print_count(out, "LOST_SAMPLES (BPF)", event->dropped, 0);
	}
}
