// SPDX-License-Identifier: GPL-2.0
#include "base/json.h"

#include "base/text.h"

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
