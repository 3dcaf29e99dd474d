// SPDX-License-Identifier: GPL-2.0
#include "base/json.h"

/* The length of the well-formed sequence of two or more bytes at @text, or 0. */
static size_t utf8_length(const u8 *text)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = __builtin_clz(~((u32)*text << 24));
	u32 code = *text & 0x7f >> length;

	if (length < 2 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ?
		       length :
		       0;
}

static bool is_plain(u8 c)
{
	return c >= ' ' && c < 0x7f && c != '"' && c != '\\' && c != '<';
}

void json_string(struct outbuf *out, const char *text)
{
	const u8 *at = (const u8 *)text;

	if (!text) {
		outbuf_puts(out, "null");
		return;
	}
	outbuf_putc(out, '"');
	while (*at) {
		size_t length = 0;

		while (is_plain(at[length]))
			length++;
		length = length ?: utf8_length(at);
		if (length)
			outbuf_put(out, at, length);
		else if (*at == '"' || *at == '\\')
			outbuf_printf(out, "\\%c", *at);
		else
			outbuf_printf(out, "\\u%04x", *at < 0x80 ? *at : 0xfffd);
		at += length ?: 1;
	}
	outbuf_putc(out, '"');
}
