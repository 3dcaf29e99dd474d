// SPDX-License-Identifier: GPL-2.0
#include "perfdata/tracing_data.h"

static const char tracing_magic[] = "\027\010\104tracing";

static const char *take_string(struct cursor *in)
{
	return cursor_text(in, in->left ? strnlen((const char *)in->at, in->left) + 1 : 1);
}

static struct traced_file take_file(struct cursor *in, u64 size)
{
	const char *text = cursor_take(in, size);

	return (struct traced_file){ text, text ? size : 0 };
}

static struct traced_file take_named_file(struct cursor *in, const char *name)
{
	if (strcmp(take_string(in), name) != 0)
		cursor_fail(in);
	return take_file(in, cursor_u64(in));
}

/* The rest of the first line that holds @key, for the caller to free. */
static char *format_property(struct traced_file file, const char *key)
{
	const char *found = file.size ? memmem(file.text, file.size, key, strlen(key)) : NULL;
	char *value;

	if (!found)
		return NULL;
	found += strlen(key);
	value = xstrndup(found, file.text + file.size - found);
	value[strcspn(value, "\n")] = '\0';
	return value;
}

/* The size of long that comes before this is the recorder's. A page's commit is the kernel's. */
static void take_header_page(struct tracing_data *data, struct cursor *in)
{
	char *commit = format_property(take_named_file(in, "header_page"), " commit;");

	if (commit && strstr(commit, "size:4;"))
		data->long_size = sizeof(u32);
	else if (commit || data->long_size != sizeof(u32))
		data->long_size = sizeof(u64);
	free(commit);
}

static void take_formats(struct tracing_data *data, struct cursor *in, const char *system)
{
	for (u32 left = cursor_u32(in); left && !in->failed; left--) {
		struct traced_file file = take_file(in, cursor_u64(in));
		char *id = format_property(file, "\nID: ");

		if (id)
			vec_push(&data->formats,
				 (struct traced_format){ system, file, strtoull(id, NULL, 10) });
		free(id);
	}
}

void tracing_data_parse(struct tracing_data *data, const struct recording *recording)
{
	struct cursor in = recording_feature(recording, FEATURE_TRACING_DATA);
	const void *magic = cursor_take(&in, strlen(tracing_magic));

	*data = (struct tracing_data){ 0 };
	if (!magic || memcmp(magic, tracing_magic, strlen(tracing_magic)) != 0)
		return;
	take_string(&in); /* the version */
	data->big_endian = cursor_u8(&in);
	in.swap = data->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	data->long_size = cursor_u8(&in);
	data->page_size = cursor_u32(&in);
	take_header_page(data, &in);
	take_named_file(&in, "header_event");

	take_formats(data, &in, "ftrace");
	for (u32 left = cursor_u32(&in); left && !in.failed; left--)
		take_formats(data, &in, take_string(&in));

	take_file(&in, cursor_u32(&in)); /* kallsyms, which perf no longer fills in */
	data->printk_formats = take_file(&in, cursor_u32(&in));
	/* Version 0.5 ends here, which leaves this empty. */
	data->saved_cmdlines = take_file(&in, cursor_u64(&in));
}

const struct traced_format *tracing_data_find(const struct tracing_data *data,
					      const struct event *event)
{
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	vec_for_each(format, &data->formats) {
		if (format->id == event->attr.config)
			return format;
	}
	return NULL;
}

char *tracing_data_event_name(const struct tracing_data *data, const struct event *event)
{
	const struct traced_format *format = tracing_data_find(data, event);
	char *name = format ? format_property(format->file, "name: ") : NULL;
	char *whole = name ? xasprintf("%s:%s", format->system, name) : NULL;

	free(name);
	return whole;
}
