// SPDX-License-Identifier: GPL-2.0
#include "views/folded.h"

#include "views/quoting.h"

struct folded_line {
	const char *frames;
	u64 period;
};

static void print_frame(struct outbuf *out, const struct code_point *point)
{
	bool bracket = !*point->function && *point->name != '[';

	outbuf_puts(out, bracket ? ";[" : ";");
	print_inert(out,
		    *point->function ? point->function :
		    *point->name     ? point->name :
				       "unknown",
		    ";");
	outbuf_puts(out, bracket ? "]" : "");
}

static int by_frames(const void *a, const void *b)
{
	return strcmp(((const struct folded_line *)a)->frames,
		      ((const struct folded_line *)b)->frames);
}

void print_folded(struct outbuf *out, const struct call_stacks *stacks)
{
	VEC(struct folded_line) lines = {};
	struct outbuf text = {};
	struct strset texts;
	u64 period = 0;

	strset_init(&texts);
	vec_for_each(stack, &stacks->stacks) {
		text.length = 0;
		print_inert(&text, stack->comm, ";");
		for (size_t i = stack->depth; i--;)
			print_frame(&text, stack->points[i]);
		vec_push(&lines, (struct folded_line){ strset_add(&texts, text.data, text.length),
						       stack->period });
	}
	vec_sort(&lines, by_frames);
	vec_for_each(line, &lines) {
		period += line->period;
		if (line != &vec_last(&lines) && line[1].frames == line->frames)
			continue;
		outbuf_printf(out, "%s %" PRIu64 "\n", line->frames, period);
		period = 0;
	}
	strset_deinit(&texts);
	outbuf_deinit(&text);
	vec_free(&lines);
}
