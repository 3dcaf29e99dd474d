// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_reason(struct error *error, const char *reason)
{
	size_t used = strlen(error->message);

	snprintf(error->message + used, sizeof(error->message) - used, ": %s", reason);
}

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
}

int error_format_errno(struct error *error, const char *format, ...)
{
	int errnum = errno;
	char text[128];
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	append_reason(error, strerror_r(errnum, text, sizeof(text)));
	return -errnum;
}

void error_prefix(struct error *error, const char *format, ...)
{
	struct error inner = *error;
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	append_reason(error, inner.message);
}

void warning(const struct warnings *sink, const char *format, ...)
{
	struct error text;
	va_list args;

	if (!sink || !sink->emit)
		return;
	va_start(args, format);
	vsnprintf(text.message, sizeof(text.message), format, args);
	va_end(args);
	sink->emit(sink->context, text.message);
}
