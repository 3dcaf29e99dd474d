// SPDX-License-Identifier: GPL-2.0
#include "views/sideband.h"

#include <sys/mman.h>

#include "views/notation.h"

#define NAMESPACES_PER_LINE 4

static void print_range(struct outbuf *out, s32 pid, s32 tid, u64 start, u64 length, u64 pgoff)
{
	outbuf_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, pid, tid, start,
		      length, pgoff);
}

static void print_mmap(struct outbuf *out, const struct record *record, struct cursor *body)
{
	const struct mmap_record *map = record->mmap;

	print_range(out, map->pid, map->tid, map->start, map->length, map->pgoff);
	outbuf_printf(out, "]: %c %s\n", map->header.misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x',
		      map->path);
}

static void print_mmap2(struct outbuf *out, const struct record *record, struct cursor *body)
{
	const struct mmap2_record *map = record->mmap2;

	print_range(out, map->pid, map->tid, map->start, map->length, map->pgoff);
	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		outbuf_puts(out, " <");
		print_hex_bytes(out, "", map->build_id, min(map->build_id_size, BUILD_ID_MAX));
		outbuf_putc(out, '>');
	} else {
		outbuf_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, map->major, map->minor,
			      map->inode, map->inode_generation);
	}
	outbuf_printf(out, "]: %c%c%c%c %s\n", map->prot & PROT_READ ? 'r' : '-',
		      map->prot & PROT_WRITE ? 'w' : '-', map->prot & PROT_EXEC ? 'x' : '-',
		      map->flags & MAP_SHARED ? 's' : 'p', map->path);
}

static void print_comm(struct outbuf *out, const struct record *record, struct cursor *body)
{
	const struct comm_record *comm = record->comm;

	outbuf_printf(out, "%s: %s:%d/%d\n",
		      comm->header.misc & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "", comm->comm,
		      comm->pid, comm->tid);
}

static void print_task(struct outbuf *out, const struct record *record, struct cursor *body)
{
	const struct task_record *task = record->task;

	outbuf_printf(out, "(%d:%d):(%d:%d)\n", task->pid, task->tid, task->ppid, task->ptid);
}

static void print_lost(struct outbuf *out, const struct record *record, struct cursor *body)
{
	outbuf_printf(out, " lost %" PRIu64 "\n", record->lost->lost);
}

static void print_aux(struct outbuf *out, const struct record *record, struct cursor *body)
{
	u64 offset = cursor_u64(body), size = cursor_u64(body), flags = cursor_u64(body);

	outbuf_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [", offset,
		      size, flags);
	outbuf_fill(out, 'T', !!(flags & PERF_AUX_FLAG_TRUNCATED));
	outbuf_fill(out, 'O', !!(flags & PERF_AUX_FLAG_OVERWRITE));
	outbuf_fill(out, 'P', !!(flags & PERF_AUX_FLAG_PARTIAL));
	outbuf_puts(out, "]\n");
}

static void print_itrace_start(struct outbuf *out, const struct record *record, struct cursor *body)
{
	u32 pid = cursor_u32(body), tid = cursor_u32(body);

	outbuf_printf(out, " pid: %u tid: %u\n", pid, tid);
}

static void print_switch(struct outbuf *out, const struct record *record, struct cursor *body)
{
	bool leaves = record->header->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = record->header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

	outbuf_printf(out, " %-11s", !leaves ? "IN" : preempted ? "OUT preempt" : "OUT");
	if (record->header->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		s32 pid = cursor_u32(body), tid = cursor_u32(body);

		outbuf_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev", pid, tid);
	}
	outbuf_putc(out, '\n');
}

static void print_namespaces(struct outbuf *out, const struct record *record, struct cursor *body)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	s32 pid = cursor_u32(body), tid = cursor_u32(body);
	unsigned int count = cursor_count(body, cursor_u64(body), 2 * sizeof(u64));

	outbuf_printf(out, " %d/%d - nr_namespaces: %u\n\t\t[", pid, tid, count);
	for (unsigned int i = 0; i < count; i++) {
		u64 device = cursor_u64(body), inode = cursor_u64(body);

		if (i)
			outbuf_puts(out, i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ");
		outbuf_printf(out, "%u/%s: %" PRIu64 "/%#" PRIx64, i,
			      i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", device, inode);
	}
	outbuf_puts(out, "]\n");
}

static void print_ksymbol(struct outbuf *out, const struct record *record, struct cursor *body)
{
	const struct ksymbol_record *symbol = record->ksymbol;

	outbuf_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name %s\n", symbol->address,
		      symbol->length, symbol->kind, symbol->flags, symbol->name);
}

static void print_bpf(struct outbuf *out, const struct record *record, struct cursor *body)
{
	u32 type = cursor_u16(body), flags = cursor_u16(body), id = cursor_u32(body);

	outbuf_printf(out, " type %u, flags %u, id %u\n", type, flags, id);
}

static void print_cgroup(struct outbuf *out, const struct record *record, struct cursor *body)
{
	u64 id = cursor_u64(body);

	outbuf_printf(out, " cgroup: %" PRIu64 " %s\n", id, cursor_text(body, body->left));
}

static void print_hardware_id(struct outbuf *out, const struct record *record, struct cursor *body)
{
	outbuf_printf(out, " hw_id: %#" PRIx64 "\n", cursor_u64(body));
}

#define KERNEL_RECORD(name, print) [PERF_RECORD_##name] = { #name, print }
#define TOOL_RECORD(name) [RECORD_##name] = { #name, NULL }
#define HEADER_RECORD(name) [RECORD_HEADER_##name] = { #name, NULL }

static const struct {
	const char *name;
	void (*print)(struct outbuf *out, const struct record *record, struct cursor *body);
} record_types[] = {
	KERNEL_RECORD(MMAP, print_mmap),
	KERNEL_RECORD(LOST, print_lost),
	KERNEL_RECORD(COMM, print_comm),
	KERNEL_RECORD(EXIT, print_task),
	KERNEL_RECORD(THROTTLE, NULL),
	KERNEL_RECORD(UNTHROTTLE, NULL),
	KERNEL_RECORD(FORK, print_task),
	KERNEL_RECORD(READ, NULL),
	KERNEL_RECORD(SAMPLE, NULL),
	KERNEL_RECORD(MMAP2, print_mmap2),
	KERNEL_RECORD(AUX, print_aux),
	KERNEL_RECORD(ITRACE_START, print_itrace_start),
	KERNEL_RECORD(LOST_SAMPLES, NULL),
	KERNEL_RECORD(SWITCH, print_switch),
	KERNEL_RECORD(SWITCH_CPU_WIDE, print_switch),
	KERNEL_RECORD(NAMESPACES, print_namespaces),
	KERNEL_RECORD(KSYMBOL, print_ksymbol),
	KERNEL_RECORD(BPF_EVENT, print_bpf),
	KERNEL_RECORD(CGROUP, print_cgroup),
	KERNEL_RECORD(TEXT_POKE, NULL),
	KERNEL_RECORD(AUX_OUTPUT_HW_ID, print_hardware_id),
	HEADER_RECORD(ATTR),
	HEADER_RECORD(EVENT_TYPE),
	HEADER_RECORD(TRACING_DATA),
	HEADER_RECORD(BUILD_ID),
	TOOL_RECORD(FINISHED_ROUND),
	TOOL_RECORD(ID_INDEX),
	TOOL_RECORD(AUXTRACE_INFO),
	TOOL_RECORD(AUXTRACE),
	TOOL_RECORD(AUXTRACE_ERROR),
	TOOL_RECORD(THREAD_MAP),
	TOOL_RECORD(CPU_MAP),
	TOOL_RECORD(STAT_CONFIG),
	TOOL_RECORD(STAT),
	TOOL_RECORD(STAT_ROUND),
	TOOL_RECORD(EVENT_UPDATE),
	TOOL_RECORD(TIME_CONV),
	HEADER_RECORD(FEATURE),
	TOOL_RECORD(COMPRESSED),
	TOOL_RECORD(FINISHED_INIT),
	TOOL_RECORD(COMPRESSED2),
};

const char *record_type_name(u32 type)
{
	if (type < ARRAY_SIZE(record_types) && record_types[type].name)
		return record_types[type].name;
	return "UNKNOWN";
}

bool sideband_print_details(struct outbuf *out, const struct recording *recording,
			    const struct record *record)
{
	struct cursor body = record_body(recording, record);
	u32 type = record->header->type;
	size_t start = out->length;

	if (type >= ARRAY_SIZE(record_types) || !record_types[type].print)
		return false;
	record_types[type].print(out, record, &body);
	if (body.failed) {
		out->length = start;
		outbuf_puts(out, DAMAGED_RECORD_TEXT);
	}
	return true;
}

void sideband_print(struct outbuf *out, const struct recording *recording,
		    const struct record *record)
{
	outbuf_puts(out, "PERF_RECORD_");
	outbuf_puts(out, record_type_name(record->header->type));
	if (!sideband_print_details(out, recording, record))
		outbuf_putc(out, '\n');
}
