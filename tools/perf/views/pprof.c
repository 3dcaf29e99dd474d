// SPDX-License-Identifier: GPL-2.0
#include "views/pprof.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION
};
enum {
	PROFILE_FUNCTION = 5,
	PROFILE_STRING,
	PROFILE_PERIOD_TYPE = 11
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_NAMED
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE
};

#define WIRE_LENGTH_DELIMITED 2
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

/* A message's id is its place in a table of these, plus 1. A string's is its place. */
struct pair {
	const void *first, *second;
};

struct pprof {
	struct outbuf profile; /* a message's fields may come in any order */
	struct strset texts;
	struct table strings, mappings, functions, locations;
};

static void put_varint(struct outbuf *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		outbuf_putc(out, (char)(value | 0x80));
	outbuf_putc(out, (char)value);
}

static void put_number(struct outbuf *out, unsigned int field, u64 value)
{
	put_varint(out, field << 3);
	put_varint(out, value);
}

/* Takes over @body. */
static void put_nested(struct outbuf *out, unsigned int field, struct outbuf *body)
{
	put_varint(out, field << 3 | WIRE_LENGTH_DELIMITED);
	put_varint(out, body->length);
	outbuf_put(out, body->data, body->length);
	outbuf_deinit(body);
	*body = (struct outbuf){};
}

static bool is_new(struct table *table, const void *first, const void *second, u64 *id)
{
	const struct pair key = { first, second };
	bool created;

	*id = table_index(table, table_insert(table, &key, &created)) + 1;
	return created;
}

/* Strict readers refuse a whole profile for one name that was cut in mid-character. */
static void put_utf8(struct outbuf *out, const char *text)
{
	while (*text) {
		size_t length = (u8)*text < 0x80 ? 1 : utf8_length((const u8 *)text);

		outbuf_put(out, length ? text : "?", length ?: 1);
		text += length ?: 1;
	}
}

static u64 string_index(struct pprof *pprof, const char *text)
{
	struct outbuf bytes = {};
	u64 id;

	if (is_new(&pprof->strings, strset_add(&pprof->texts, text, strlen(text)), NULL, &id)) {
		put_utf8(&bytes, text);
		put_nested(&pprof->profile, PROFILE_STRING, &bytes);
	}
	return id - 1;
}

/* Addresses are offsets in their binary, so each mapping starts at 0. */
static u64 mapping_id(struct pprof *pprof, const struct code_point *point)
{
	struct outbuf mapping = {};
	u64 id;

	if (!is_new(&pprof->mappings, point->path, point->build_id, &id))
		return id;
	put_number(&mapping, MAPPING_ID, id);
	put_number(&mapping, MAPPING_LIMIT, UINT64_MAX << 12);
	put_number(&mapping, MAPPING_FILE, string_index(pprof, point->path));
	put_number(&mapping, MAPPING_BUILD_ID, string_index(pprof, point->build_id));
	put_number(&mapping, MAPPING_NAMED, true);
	put_nested(&pprof->profile, PROFILE_MAPPING, &mapping);
	return id;
}

static void put_line(struct pprof *pprof, struct outbuf *location, const struct code_line *line)
{
	struct outbuf message = {};
	u64 id;

	if (is_new(&pprof->functions, line->function, line->file, &id)) {
		put_number(&message, FUNCTION_ID, id);
		put_number(&message, FUNCTION_NAME, string_index(pprof, line->function));
		put_number(&message, FUNCTION_SYSTEM_NAME, string_index(pprof, line->function));
		put_number(&message, FUNCTION_FILE, string_index(pprof, line->file));
		put_nested(&pprof->profile, PROFILE_FUNCTION, &message);
	}
	put_number(&message, LINE_FUNCTION, id);
	put_number(&message, LINE_NUMBER, line->line);
	put_nested(location, LOCATION_LINE, &message);
}

static u64 location_id(struct pprof *pprof, const struct code_point *point)
{
	struct outbuf location = {};
	u64 id;

	if (!is_new(&pprof->locations, point, NULL, &id))
		return id;
	put_number(&location, LOCATION_ID, id);
	if (*point->path)
		put_number(&location, LOCATION_MAPPING, mapping_id(pprof, point));
	put_number(&location, LOCATION_ADDRESS, point->address);
	for (size_t i = 0; i < point->nr_lines; i++)
		put_line(pprof, &location, &point->lines[i]);
	if (!point->nr_lines && *point->function)
		put_line(pprof, &location, &(struct code_line){ point->function, "", 0 });
	put_nested(&pprof->profile, PROFILE_LOCATION, &location);
	return id;
}

static void put_sample(struct pprof *pprof, const struct call_stack *stack)
{
	struct outbuf sample = {}, part = {};

	for (size_t i = 0; i < stack->depth; i++)
		put_varint(&part, location_id(pprof, stack->points[i]));
	put_nested(&sample, SAMPLE_LOCATION, &part);
	put_number(&sample, SAMPLE_VALUE, stack->samples);
	put_number(&sample, SAMPLE_VALUE, stack->period);
	put_number(&part, LABEL_KEY, string_index(pprof, "comm"));
	put_number(&part, LABEL_STRING, string_index(pprof, stack->comm));
	put_nested(&sample, SAMPLE_LABEL, &part);
	put_nested(&pprof->profile, PROFILE_SAMPLE, &sample);
}

static void put_value_type(struct pprof *pprof, unsigned int field, const char *type,
			   const char *unit)
{
	struct outbuf message = {};

	put_number(&message, VALUE_TYPE, string_index(pprof, type));
	put_number(&message, VALUE_UNIT, string_index(pprof, unit));
	put_nested(&pprof->profile, field, &message);
}

static void put_gzip(struct outbuf *out, const struct outbuf *plain)
{
	z_stream stream = { .next_in = (const u8 *)plain->data };
	int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		size_t left = plain->length - stream.total_in;

		stream.avail_in = min(left, MIB);
		stream.next_out = (u8 *)outbuf_reserve(out, MIB);
		stream.avail_out = MIB;
		status = deflate(&stream, left > MIB ? Z_NO_FLUSH : Z_FINISH);
		outbuf_commit(out, (char *)stream.next_out);
	}
	if (status != Z_STREAM_END)
		out_of_memory();
	deflateEnd(&stream);
}

void print_pprof(struct outbuf *out, const struct call_stacks *stacks, const char *event,
		 bool is_clock)
{
	const char *type = is_clock ? "cpu" : event, *unit = is_clock ? "nanoseconds" : "count";
	struct pprof pprof = {};
	struct table *tables[] = { &pprof.strings, &pprof.mappings, &pprof.functions,
				   &pprof.locations };

	strset_init(&pprof.texts);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		table_init(tables[i], sizeof(struct pair), sizeof(struct pair));

	string_index(&pprof, "");
	put_value_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(&pprof, PROFILE_SAMPLE_TYPE, type, unit);
	put_value_type(&pprof, PROFILE_PERIOD_TYPE, type, unit);
	vec_for_each(stack, &stacks->stacks)
		put_sample(&pprof, stack);
	put_gzip(out, &pprof.profile);

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		table_deinit(tables[i]);
	strset_deinit(&pprof.texts);
	outbuf_deinit(&pprof.profile);
}
