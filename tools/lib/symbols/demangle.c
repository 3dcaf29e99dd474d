// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <ctype.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/text.h"

static void append_piece(const char *piece, size_t length, void *out)
{
	outbuf_put(out, piece, length);
}

/* Rust's older names are valid C++ names too, whose last part is "h" and 16 hex digits. */
static bool demangle_rust(const char *name, struct outbuf *out)
{
	return (starts_with(name, "_R") || (starts_with(name, "_ZN") && strstr(name, "17h"))) &&
	       rust_demangle_callback(name, 0, append_piece, out);
}

static bool demangle_cxx(const char *name, struct outbuf *out)
{
	return name[0] == '_' && cplus_demangle_v3_callback(name, DMGL_PARAMS, append_piece, out);
}

/* "camlList__map_12" is List.map_12, and "$2b" is '+'. */
static bool demangle_ocaml(const char *name, struct outbuf *out)
{
	if (!starts_with(name, "caml") || !isupper((u8)name[4]))
		return false;
	for (name += 4; *name; name++) {
		if (starts_with(name, "__")) {
			outbuf_putc(out, '.');
			name++;
		} else if (*name == '$' && isxdigit((u8)name[1]) && isxdigit((u8)name[2])) {
			outbuf_putc(out, (char)strtoul((char[]){ name[1], name[2], 0 }, NULL, 16));
			name += 2;
		} else {
			outbuf_putc(out, *name);
		}
	}
	return true;
}

void demangle(const char *name, bool wanted, struct outbuf *out)
{
	static bool (*const languages[])(const char *, struct outbuf *) = {
		demangle_rust,
		demangle_cxx,
		demangle_ocaml,
	};
	size_t start = out->length;

	for (size_t i = 0; wanted && i < ARRAY_SIZE(languages); i++) {
		if (languages[i](name, out))
			return;
		out->length = start;
	}
	outbuf_puts(out, name);
}
