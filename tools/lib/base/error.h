/* SPDX-License-Identifier: GPL-2.0 */
/* How libraries tell their caller of trouble, since they neither print nor exit. */
#ifndef BRPERF_BASE_ERROR_H
#define BRPERF_BASE_ERROR_H

#include <errno.h>

#include "types.h"

/* A function that fails returns a negative errno and leaves cause and remedy here. */
struct error {
	char message[1024];
};

void error_format(struct error *error, const char *format, ...) __printf(2, 3) __cold;
int error_format_errno(struct error *error, const char *format, ...) __printf(2, 3) __cold;

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *error, const char *format, ...) __printf(2, 3) __cold;

/* Describes the fault and yields -@errnum. A macro, so that analysers see the value. */
#define error_set(error, errnum, ...)             \
	({                                        \
		int error_code__ = -(errnum);     \
		error_format(error, __VA_ARGS__); \
		error_code__;                     \
	})

/* The same for a failed system call: appends ": strerror(errno)" and yields -errno. */
#define error_errno(error, ...)                                            \
	({                                                                 \
		int error_code__ = error_format_errno(error, __VA_ARGS__); \
		error_code__ < 0 ? error_code__ : -EIO;                    \
	})

/* Where warnings go. @emit may be called from any thread, and may be NULL. */
struct warnings {
	void (*emit)(void *context, const char *message);
	void *context;
};

void warning(const struct warnings *sink, const char *format, ...) __printf(2, 3) __cold;

#endif
