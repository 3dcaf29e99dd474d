// SPDX-License-Identifier: GPL-2.0
#include "views/flag_texts.h"

static char *put_mark(char *at, char mark)
{
	*at++ = mark;
	*at++ = '/';
	return at;
}

void flag_text_make(struct flag_text *text, u64 flags, bool arm64)
{
	unsigned int id = branch_class(flags), spec = PERF_BRANCH_GET(SPEC, flags);
	char mispredicted = PERF_BRANCH_GET(MISPRED, flags) ? 'M' : '-';
	char *at = text->text;

	*at++ = '/';
	at = put_mark(at, PERF_BRANCH_GET(PREDICTED, flags) ? 'P' : mispredicted);
	at = put_mark(at, PERF_BRANCH_GET(IN_TX, flags) ? 'X' : '-');
	at = put_mark(at, PERF_BRANCH_GET(ABORT, flags) ? 'A' : '-');
	at = put_dec(at, PERF_BRANCH_GET(CYCLES, flags));
	*at++ = '/';
	at = id ? stpcpy(at, branch_class_name(id, arm64)) : at;
	*at++ = '/';
	at = spec ? stpcpy(at, branch_spec_name(spec)) : stpcpy(at, "-");
	*at++ = ' ';
	text->length = at - text->text;
	text->flags = flags;
}

/* Every unused text claims to be that of 0, which is looked for only in the first. */
void flag_texts_init(struct flag_texts *texts, bool arm64)
{
	texts->arm64 = arm64;
	flag_text_make(texts->recent, 0, arm64);
}
