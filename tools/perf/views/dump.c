// SPDX-License-Identifier: GPL-2.0
#include "views/dump.h"

#include "views/notation.h"
#include "views/sideband.h"

#define BYTES_PER_LINE 16

bool record_is_repeated(struct record *previous, const struct record *record)
{
	bool repeated = record->header->type == PERF_RECORD_SAMPLE &&
			event_has(record->event, PERF_SAMPLE_READ) &&
			record->bytes == previous->bytes && record->time == previous->time &&
			record->offset == previous->offset;

	*previous = *record;
	return repeated;
}

static bool has_sample_ids(const struct recording *recording)
{
	return recording->events.items[0]->attr.sample_id_all;
}

void dump_print_notice(struct outbuf *out, const struct recording *recording)
{
	if (!recording->is_pipe && !has_sample_ids(recording))
		outbuf_puts(
			out,
			"WARNING: No sample_id_all support, falling back to unordered processing\n");
}

static void print_bytes(struct outbuf *out, const u8 *bytes, unsigned int size)
{
	outbuf_printf(out, ".\n. ... raw event: size %u bytes\n", size);
	for (unsigned int at = 0; at < size; at += BYTES_PER_LINE) {
		unsigned int count = min(size - at, BYTES_PER_LINE);
		long missing = BYTES_PER_LINE - count;

		outbuf_puts(out, ".  ");
		print_hex_bytes(out, "", (const u8[]){ at >> 8, at }, 2);
		outbuf_puts(out, ": ");
		print_hex_bytes(out, " ", bytes + at, count);
		outbuf_fill(out, ' ', 3 * missing + 2);
		for (const u8 *c = bytes + at; c < bytes + at + count; c++)
			outbuf_putc(out, *c >= ' ' && *c <= '~' ? (char)*c : '.');
		outbuf_fill(out, ' ', missing);
		outbuf_putc(out, '\n');
	}
	outbuf_putc(out, '\n');
}

/* In a pipe, perf knows of no event before its first attr, and later ones change nothing. */
static void learn_layout(struct dump *dump, u32 type)
{
	const struct recording *recording = dump->recording;

	if (!recording->is_pipe) {
		vec_for_each(event, &recording->events)
			dump->sample_bits |= (*event)->attr.sample_type;
	} else if (type == RECORD_HEADER_ATTR) {
		dump->sample_bits = recording->events.items[0]->attr.sample_type;
	} else {
		return;
	}
	dump->has_attr = true;
}

static void print_stamp(const struct dump *dump, const struct visit *visit)
{
	u32 type = visit->record->header->type;
	bool from_kernel = type < RECORD_FIRST_TOOL_TYPE;

	if (type != PERF_RECORD_SAMPLE && !(dump->has_attr && has_sample_ids(dump->recording))) {
		outbuf_puts(visit->out, "-1 -1 ");
		return;
	}
	if (dump->sample_bits & PERF_SAMPLE_CPU)
		outbuf_printf(visit->out, "%u ", from_kernel ? visit->sample.cpu : 0);
	if (dump->sample_bits & PERF_SAMPLE_TIME)
		outbuf_printf(visit->out, "%" PRIu64 " ", from_kernel ? visit->sample.time : 0);
}

static void print_read(struct outbuf *out, const struct recording *recording,
		       const struct record *record)
{
	static const struct {
		u64 bit;
		const char *label;
	} parts[] = {
		{ PERF_FORMAT_TOTAL_TIME_ENABLED, "time enabled" },
		{ PERF_FORMAT_TOTAL_TIME_RUNNING, "time running" },
		{ PERF_FORMAT_ID, "id" },
		{ PERF_FORMAT_LOST, "lost" },
	};
	struct cursor body = record_body(recording, record);
	s32 pid = cursor_u32(&body), tid = cursor_u32(&body);

	outbuf_printf(out, ": %d %d %s %" PRIu64 "\n", pid, tid, record->event->name,
		      cursor_u64(&body));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (record->event->attr.read_format & parts[i].bit)
			outbuf_printf(out, "... %-12s : %" PRIu64 "\n", parts[i].label,
				      cursor_u64(&body));
	}
}

static void print_poked_bytes(struct outbuf *out, const char *age, const u8 *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += BYTES_PER_LINE) {
		outbuf_printf(out, "%15s bytes:", age);
		print_hex_bytes(out, " ", bytes + at, min(size - at, BYTES_PER_LINE));
		outbuf_putc(out, '\n');
	}
}

static void print_text_poke(const struct dump *dump, const struct visit *visit)
{
	struct cursor body = record_body(dump->recording, visit->record);
	u64 address = cursor_u64(&body);
	u32 old_size = cursor_u16(&body), new_size = cursor_u16(&body);
	const u8 *old_bytes = cursor_take(&body, old_size);
	const u8 *new_bytes = cursor_take(&body, new_size);
	struct outbuf *out = visit->out;
	struct location at;

	if (body.failed) {
		outbuf_puts(out, DAMAGED_RECORD_TEXT);
		return;
	}
	outbuf_printf(out, " %" PRIx64 " ", address);
	resolve(dump->resolver, visit->task->space, PERF_RECORD_MISC_KERNEL, address, &at);
	if (at.place.symbol)
		outbuf_printf(out, "%s+0x%" PRIx64, at.place.symbol->name,
			      at.place.address - at.place.symbol->start);
	outbuf_printf(out, " old len %u new len %u\n", old_size, new_size);
	print_poked_bytes(out, "Old", old_bytes, old_size);
	print_poked_bytes(out, "New", new_bytes, new_size);
}

static void print_details(const struct dump *dump, const struct visit *visit)
{
	const struct record *record = visit->record;
	struct outbuf *out = visit->out;
	struct sample recorded;

	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
		/* The visit's sample may have been turned into that of one counter. */
		if (!sample_parse(&recorded, record, visit->error))
			dump_print_sample(out, dump->recording, record, &recorded);
		break;
	case PERF_RECORD_LOST:
		outbuf_printf(out, ": id:%" PRIu64 ": lost:%" PRIu64 "\n", record->lost->id,
			      record->lost->lost);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		outbuf_printf(out, ": id:%" PRIu64 ": lost samples :%" PRIu64 "%s\n",
			      visit->sample.id, record->lost_samples->lost,
			      record->header->misc & MISC_LOST_SAMPLES_BPF ? " (BPF)" : "");
		break;
	case PERF_RECORD_BPF_EVENT: /* as a perf without libbpf */
		break;
	case PERF_RECORD_READ:
		print_read(out, dump->recording, record);
		break;
	case PERF_RECORD_TEXT_POKE:
		print_text_poke(dump, visit);
		break;
	default:
		if (!sideband_print_details(out, dump->recording, record))
			dump_print_tool_record(out, dump->recording, record);
	}
}

static bool is_unhandled(enum dump_command command, u32 type)
{
	switch (type) {
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_STAT_CONFIG:
	case RECORD_STAT:
	case RECORD_STAT_ROUND:
		return command == DUMP_FOR_REPORT;
	case PERF_RECORD_READ:
		return command == DUMP_FOR_SCRIPT;
	case RECORD_TIME_CONV:
	case RECORD_FINISHED_INIT:
		return true;
	default:
		return !strcmp(record_type_name(type), "UNKNOWN");
	}
}

void dump_print_record(struct dump *dump, const struct visit *visit)
{
	const struct recording *recording = dump->recording;
	const struct record *record = visit->record;
	u32 type = record->header->type, size = record->header->size;
	/* perf counts a pipe's offsets from its first record. */
	u64 offset = record->offset - (recording->is_pipe ? PIPE_HEADER_SIZE : 0);
	struct outbuf *out = visit->out;

	if (record_is_repeated(&dump->previous, record) || type == RECORD_COMPRESSED ||
	    type == RECORD_COMPRESSED2)
		return;
	if (!dump->has_attr && !recording->is_pipe)
		learn_layout(dump, type);
	outbuf_printf(out, "\n%#" PRIx64 "@%s [%#x]: event: %u\n", offset,
		      recording->is_pipe ? "pipe" : recording->files.items[record->file], size,
		      type);
	print_bytes(out, record->bytes, size);
	print_stamp(dump, visit);
	outbuf_printf(out, "%#" PRIx64 " [%#x]: PERF_RECORD_%s", offset, size,
		      record_type_name(type));
	print_details(dump, visit);
	if (is_unhandled(dump->command, type))
		outbuf_puts(out, ": unhandled!\n");
	if (!dump->has_attr)
		learn_layout(dump, type);
}

void dump_print_owner(const struct dump *dump, const struct visit *visit)
{
	unsigned int cpumode = visit->sample.cpumode;
	const char *binary = "[hypervisor]";

	if (cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_KERNEL) {
		struct location location;

		resolve(dump->resolver, visit->task->space, cpumode, visit->sample.ip, &location);
		binary = location.mapping ? location.place.dso->long_name : "<not found>";
	}
	outbuf_printf(visit->out, " ... thread: %s:%d\n ...... dso: %s\n", visit->task->comm,
		      visit->task->thread->tid, binary);
}
