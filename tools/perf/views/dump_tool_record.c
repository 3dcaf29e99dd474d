// SPDX-License-Identifier: GPL-2.0
/* The records that perf itself writes, for -D. */
#include "views/dump.h"
#include "views/notation.h"

#define THREAD_NAME_SIZE 16

enum cpu_map_encoding {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE
};
enum event_update {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
	UPDATE_CPUS
};
enum stat_setting {
	STAT_AGGREGATION,
	STAT_INTERVAL,
	STAT_SCALE,
	NR_STAT_SETTINGS
};

static void print_id_index(struct outbuf *out, struct cursor *body)
{
	u64 count = cursor_count(body, cursor_u64(body), 4 * sizeof(u64));
	/* Newer recorders add a second array, which places each id in a guest. */
	struct cursor guests = *body;
	bool has_guests;

	cursor_array(&guests, count, 4 * sizeof(u64));
	has_guests = guests.left >= count * 2 * sizeof(u64);
	outbuf_printf(out, " nr: %" PRIu64 "\n", count);
	while (count--) {
		outbuf_printf(out, " ... id: %" PRIu64, cursor_u64(body));
		outbuf_printf(out, "  idx: %" PRIu64, cursor_u64(body));
		outbuf_printf(out, "  cpu: %" PRId64, (s64)cursor_u64(body));
		outbuf_printf(out, "  tid: %" PRId64, (s64)cursor_u64(body));
		if (has_guests) {
			outbuf_printf(out, "  machine_pid: %" PRId64, (s64)cursor_u64(&guests));
			outbuf_printf(out, "  vcpu: %" PRIu64, cursor_u64(&guests));
		}
		outbuf_putc(out, '\n');
	}
}

static void print_thread_map(struct outbuf *out, struct cursor *body)
{
	u64 count = cursor_count(body, cursor_u64(body), sizeof(u64) + THREAD_NAME_SIZE);

	outbuf_printf(out, " nr: %" PRIu64 " thread%s: ", count, count > 1 ? "s" : "");
	for (u64 i = 0; i < count; i++) {
		outbuf_printf(out, "%s%d", i ? ", " : "", (s32)cursor_u64(body));
		cursor_take(body, THREAD_NAME_SIZE);
	}
	outbuf_putc(out, '\n');
}

static void add_cpu_mask(struct number_list *list, struct cursor *body)
{
	unsigned int count = cursor_u16(body);
	bool wide = cursor_u16(body) == sizeof(u64);

	if (wide)
		cursor_u32(body); /* padding */
	for (s64 i = 0; i < count && !body->failed; i++)
		number_list_add_bits(list, i * (wide ? 64 : 32),
				     wide ? cursor_u64(body) : cursor_u32(body));
}

static void add_cpu_range(struct number_list *list, struct cursor *body)
{
	bool any_cpu = cursor_u8(body);
	unsigned int first, last;

	cursor_u8(body); /* padding */
	first = cursor_u16(body);
	last = cursor_u16(body);
	if (any_cpu)
		number_list_add(list, -1);
	for (unsigned int cpu = first; cpu <= last; cpu++)
		number_list_add(list, cpu);
}

static void print_cpus(struct outbuf *out, struct cursor *body)
{
	struct number_list list = { .out = out };

	switch (cursor_u16(body)) {
	case CPU_MAP_LIST:
		for (unsigned int left = cursor_u16(body); left && !body->failed; left--)
			number_list_add(&list, (s16)cursor_u16(body));
		break;
	case CPU_MAP_MASK:
		add_cpu_mask(&list, body);
		break;
	case CPU_MAP_RANGE:
		add_cpu_range(&list, body);
		break;
	default:
		outbuf_puts(out, "unknown encoding");
	}
	number_list_end(&list);
	outbuf_putc(out, '\n');
}

static void print_event_update(struct outbuf *out, struct cursor *body)
{
	u64 kind = cursor_u64(body);
	union {
		u64 bits;
		double number;
	} scale;

	outbuf_printf(out, "\n... id:    %" PRIu64 "\n... ", cursor_u64(body));
	switch (kind) {
	case UPDATE_UNIT:
	case UPDATE_NAME:
		outbuf_printf(out, "%s:  %s\n", kind == UPDATE_UNIT ? "unit" : "name",
			      cursor_text(body, body->left));
		break;
	case UPDATE_SCALE:
		scale.bits = cursor_u64(body);
		outbuf_printf(out, "scale: %f\n", scale.number);
		break;
	case UPDATE_CPUS:
		print_cpus(out, body);
		break;
	default:
		outbuf_puts(out, "unknown type\n");
	}
}

static void print_time_conversion(struct outbuf *out, struct cursor *body)
{
	outbuf_printf(out, "\n... Time Shift      %" PRIu64 "\n", cursor_u64(body));
	/* Spelled as perf spells it. */
	outbuf_printf(out, "... Time Muliplier  %" PRIu64 "\n", cursor_u64(body));
	outbuf_printf(out, "... Time Zero       %" PRIu64 "\n", cursor_u64(body));
	if (!body->left)
		return;
	outbuf_printf(out, "... Time Cycles     %" PRIu64 "\n", cursor_u64(body));
	outbuf_printf(out, "... Time Mask       %#" PRIx64 "\n", cursor_u64(body));
	outbuf_printf(out, "... Cap Time Zero   %u\n", cursor_u8(body));
	outbuf_printf(out, "... Cap Time Short  %u\n", cursor_u8(body));
}

static void print_stat_config(struct outbuf *out, struct cursor *body)
{
	u32 settings[NR_STAT_SETTINGS] = { 0 };

	for (u64 left = cursor_u64(body); left && !body->failed; left--) {
		u64 setting = cursor_u64(body), value = cursor_u64(body);

		if (setting < NR_STAT_SETTINGS)
			settings[setting] = value;
	}
	outbuf_printf(out, "\n... aggr_mode %u\n... scale     %u\n... interval  %u\n",
		      settings[STAT_AGGREGATION], settings[STAT_SCALE], settings[STAT_INTERVAL]);
}

static void print_stat(struct outbuf *out, struct cursor *body)
{
	outbuf_printf(out, "\n... id %" PRIu64, cursor_u64(body));
	outbuf_printf(out, ", cpu %d", (s32)cursor_u32(body));
	outbuf_printf(out, ", thread %d\n", (s32)cursor_u32(body));
	outbuf_printf(out, "... value %" PRIu64, cursor_u64(body));
	outbuf_printf(out, ", enabled %" PRIu64, cursor_u64(body));
	outbuf_printf(out, ", running %" PRIu64 "\n", cursor_u64(body));
}

static void print_stat_round(struct outbuf *out, struct cursor *body)
{
	bool is_final = cursor_u64(body) == 1;

	outbuf_printf(out, "\n... time %" PRIu64 ", type %s\n", cursor_u64(body),
		      is_final ? "FINAL" : "INTERVAL");
}

void dump_print_tool_record(struct outbuf *out, const struct recording *recording,
			    const struct record *record)
{
	struct cursor body = record_body(recording, record);
	size_t start = out->length;

	switch (record->header->type) {
	case RECORD_FINISHED_ROUND:
		outbuf_putc(out, '\n');
		break;
	case RECORD_ID_INDEX:
		print_id_index(out, &body);
		break;
	case RECORD_THREAD_MAP:
		print_thread_map(out, &body);
		break;
	case RECORD_CPU_MAP:
		outbuf_puts(out, ": ");
		print_cpus(out, &body);
		break;
	case RECORD_EVENT_UPDATE:
		print_event_update(out, &body);
		break;
	case RECORD_TIME_CONV:
		print_time_conversion(out, &body);
		break;
	case RECORD_STAT_CONFIG:
		print_stat_config(out, &body);
		break;
	case RECORD_STAT:
		print_stat(out, &body);
		break;
	case RECORD_STAT_ROUND:
		print_stat_round(out, &body);
		break;
	default:
		break;
	}
	if (body.failed) {
		out->length = start;
		outbuf_puts(out, DAMAGED_RECORD_TEXT);
	}
}
