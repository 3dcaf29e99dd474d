// SPDX-License-Identifier: GPL-2.0
#include "perfdata/event_name.h"

#include <linux/hw_breakpoint.h>

#include "base/outbuf.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

#define LOADS BIT(PERF_COUNT_HW_CACHE_OP_READ)
#define STORES BIT(PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCHES BIT(PERF_COUNT_HW_CACHE_OP_PREFETCH)

static const struct {
	const char *name;
	unsigned int operations;
} caches[] = {
	{ "L1-dcache", LOADS | STORES | PREFETCHES },
	{ "L1-icache", LOADS | PREFETCHES },
	{ "LLC", LOADS | STORES | PREFETCHES },
	{ "dTLB", LOADS | STORES | PREFETCHES },
	{ "iTLB", LOADS },
	{ "branch", LOADS },
	{ "node", LOADS | STORES | PREFETCHES },
};

/* By operation, then by result. */
static const char *const cache_outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

static void put_hardware(struct outbuf *out, u64 config)
{
	u32 id = config;
	const char *name =
		id < ARRAY_SIZE(hardware_names) ? hardware_names[id] : "unknown-hardware";

	/* The upper half selects one PMU of a hybrid CPU. */
	if (config >> 32)
		outbuf_printf(out, "cpu/%s/", name);
	else
		outbuf_puts(out, name);
}

static void put_cache(struct outbuf *out, u64 config)
{
	u8 cache = config, operation = config >> 8, result = config >> 16;

	if (cache >= ARRAY_SIZE(caches))
		outbuf_puts(out, "unknown-ext-hardware-cache-type");
	else if (operation >= ARRAY_SIZE(cache_outcomes))
		outbuf_puts(out, "unknown-ext-hardware-cache-op");
	else if (result >= ARRAY_SIZE(cache_outcomes[0]))
		outbuf_puts(out, "unknown-ext-hardware-cache-result");
	else if (!(caches[cache].operations & BIT(operation)))
		outbuf_puts(out, "invalid-cache");
	else
		outbuf_printf(out, "%s-%s", caches[cache].name, cache_outcomes[operation][result]);
}

/* The letters that would select this attr after an event's name and a colon. */
static void put_modifiers(struct outbuf *out, const struct perf_event_attr *attr)
{
	bool by_level = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* perf leaves guests out by default, unless another modifier is given. */
	bool host_only_default = !by_level && !attr->precise_ip;
	bool by_side = attr->exclude_host || attr->exclude_guest != host_only_default;
	size_t bare = out->length;

	outbuf_putc(out, ':');
	outbuf_fill(out, 'k', by_level && !attr->exclude_kernel);
	outbuf_fill(out, 'u', by_level && !attr->exclude_user);
	outbuf_fill(out, 'h', by_level && !attr->exclude_hv);
	outbuf_fill(out, 'p', attr->precise_ip);
	outbuf_fill(out, 'H', by_side && !attr->exclude_host);
	outbuf_fill(out, 'G', by_side && !attr->exclude_guest);
	if (out->length == bare + 1)
		out->length = bare;
}

char *event_default_name(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct outbuf out = { 0 };
	u64 config = attr->config;
	char *name;

	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		put_hardware(&out, config);
		break;
	case PERF_TYPE_SOFTWARE:
		outbuf_puts(&out, config < ARRAY_SIZE(software_names) ? software_names[config] :
									"unknown-software");
		break;
	case PERF_TYPE_HW_CACHE:
		put_cache(&out, config);
		break;
	case PERF_TYPE_RAW:
		outbuf_printf(&out, "raw 0x%" PRIx64, config);
		break;
	case PERF_TYPE_BREAKPOINT:
		outbuf_printf(&out, "mem:0x%" PRIx64 ":", (u64)attr->bp_addr);
		outbuf_fill(&out, 'r', !!(attr->bp_type & HW_BREAKPOINT_R));
		outbuf_fill(&out, 'w', !!(attr->bp_type & HW_BREAKPOINT_W));
		outbuf_fill(&out, 'x', !!(attr->bp_type & HW_BREAKPOINT_X));
		break;
	case PERF_TYPE_TRACEPOINT:
		return xstrdup("unknown tracepoint");
	default:
		return xasprintf("unknown attr type: %d", (int)attr->type);
	}
	put_modifiers(&out, attr);
	name = xstrdup(outbuf_string(&out));
	outbuf_deinit(&out);
	return name;
}
