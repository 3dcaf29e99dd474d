/* SPDX-License-Identifier: GPL-2.0 */
/* Text as a JSON string. */
#ifndef BRPERF_BASE_JSON_H
#define BRPERF_BASE_JSON_H

#include "base/outbuf.h"

/*
 * Writes @text in quotes, or null for NULL. A byte that is not UTF-8 becomes U+FFFD.
 * '<' is escaped too, so the result is safe inside an HTML script element.
 */
void json_string(struct outbuf *out, const char *text);

#endif
