// SPDX-License-Identifier: GPL-2.0
#include "capture/tracepoints.h"

#include <fnmatch.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/io.h"
#include "perfdata/writer.h"

/* The version of trace-cmd's format that perf uses. */
#define TRACING_MAGIC "\x17\x08\x44tracing0.6"

static int check_tracefs(struct host *host, const char *root)
{
	return eaccess(host_format(host, "%s/events", root), R_OK | X_OK) ? -errno : 0;
}

static int find_tracefs(struct host *host, const char **root, struct error *error)
{
	const char *chosen = getenv("TRACEFS_PATH");
	const char *in_debugfs = host_format(host, "%s/kernel/debug/tracing", host->sysfs);
	int err;

	*root = chosen ?: host_format(host, "%s/kernel/tracing", host->sysfs);
	err = check_tracefs(host, *root);
	if (err == -ENOENT && !chosen) {
		if (!check_tracefs(host, in_debugfs))
			*root = in_debugfs;
		else if (!getenv("SYSFS_PATH"))
			mount("nodev", *root, "tracefs", 0, NULL);
		err = check_tracefs(host, *root);
	}
	if (err == -EACCES)
		return error_set(error, EACCES, "no permission to read %s; run as root", *root);
	if (err)
		return error_set(error, -err,
				 "tracefs is not at %s; as root, run mount -t tracefs nodev %s",
				 *root, *root);
	return 0;
}

static void add_in_system(struct event_list *list, struct host *host, const char *root,
			  const char *system, const char *pattern)
{
	for (const char *const *name = host_list(host, "%s/events/%s", root, system); *name;
	     name++) {
		const char *id;

		if (fnmatch(pattern, *name, 0))
			continue;
		id = host_read_line(host, "%s/events/%s/%s/id", root, system, *name);
		if (id)
			vec_push(list, (struct capture_event){
					       .attr.type = PERF_TYPE_TRACEPOINT,
					       .attr.config = strtoull(id, NULL, 10),
					       .tracepoint_system = system,
					       .tracepoint = *name,
				       });
	}
}

int tracepoints_add(struct event_list *list, struct host *host, const char *pattern,
		    struct error *error)
{
	size_t before = list->count, length = strcspn(pattern, ":");
	const char *systems = arena_copy(&host->arena, pattern, length);
	const char *root;
	int err = find_tracefs(host, &root, error);

	if (err)
		return err;
	for (const char *const *system = host_list(host, "%s/events", root); *system; system++)
		if (!fnmatch(systems, *system, 0))
			add_in_system(list, host, root, *system, pattern + length + 1);
	if (list->count == before)
		return error_set(
			error, ENOENT,
			"no such tracepoint that you may read; %s/available_events lists them",
			root);
	return 0;
}

static void put_name(struct outbuf *out, const char *name)
{
	outbuf_put(out, name, strlen(name) + 1);
}

static int put_file(struct outbuf *out, const char *path, struct error *error)
{
	struct outbuf text = {};
	int err = read_file(path, &text, error);

	feature_put_u64(out, text.length);
	outbuf_put(out, text.data, text.length);
	outbuf_deinit(&text);
	return err;
}

/* A tracepoint that is recorded twice is described once. */
static bool needs_format(const struct event_list *list, const struct capture_event *event)
{
	for (const struct capture_event *other = list->items; other < event; other++)
		if (other->tracepoint && other->attr.config == event->attr.config)
			return false;
	return event->tracepoint;
}

/* Readers take a system that is listed again and again, so each format gets its own entry. */
static int put_formats(const struct event_list *list, struct host *host, const char *root,
		       struct outbuf *out, struct error *error)
{
	u32 count = 0;
	int err = 0;

	vec_for_each(event, list)
		count += needs_format(list, event);
	feature_put_u32(out, count);
	vec_for_each(event, list) {
		if (err || !needs_format(list, event))
			continue;
		put_name(out, event->tracepoint_system);
		feature_put_u32(out, 1);
		err = put_file(out,
			       host_format(host, "%s/events/%s/%s/format", root,
					   event->tracepoint_system, event->tracepoint),
			       error);
	}
	return err;
}

int tracepoints_describe(const struct event_list *list, struct host *host, struct outbuf *out,
			 struct error *error)
{
	static const char *const headers[] = { "header_page", "header_event" };
	struct outbuf strings = {};
	struct error optional;
	const char *root;
	int err = find_tracefs(host, &root, error);

	put_name(out, TRACING_MAGIC);
	outbuf_putc(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	outbuf_putc(out, sizeof(long));
	feature_put_u32(out, sysconf(_SC_PAGESIZE));
	for (size_t i = 0; !err && i < ARRAY_SIZE(headers); i++) {
		put_name(out, headers[i]);
		err = put_file(out, host_format(host, "%s/events/%s", root, headers[i]), error);
	}
	feature_put_u32(out, 0); /* formats outside any system */
	err = err ?: put_formats(list, host, root, out, error);
	feature_put_u32(out, 0); /* kallsyms */

	/* The constant strings that fields point to. */
	read_file(host_format(host, "%s/printk_formats", root), &strings, &optional);
	feature_put_u32(out, strings.length);
	outbuf_put(out, strings.data, strings.length);
	outbuf_deinit(&strings);
	feature_put_u64(out, 0); /* task names, which COMM records give */
	return err;
}
