// SPDX-License-Identifier: GPL-2.0
#include "profile/trace_text.h"

struct kernel_view {
	struct resolver *resolver;
	const struct address_space *space;
};

static const char *find_kernel_function(void *context, u64 *address, const char **module)
{
	const struct kernel_view *kernel = context;
	struct location location;

	resolve(kernel->resolver, kernel->space, PERF_RECORD_MISC_KERNEL, *address, &location);
	if (!location.place.symbol)
		return NULL;
	*address -= location.place.address - location.place.symbol->start;
	if (location.mapping->binary->kind == BINARY_MODULE)
		*module = location.place.dso->short_name;
	return location.place.symbol->name;
}

void trace_text_put(struct outbuf *out, struct tracepoints *tracepoints,
		    const struct recording *recording, struct resolver *resolver,
		    const struct visit *visit)
{
	struct kernel_view kernel = { resolver, visit->task->space };
	const struct kernel_functions functions = { find_kernel_function, &kernel };

	/* perf names no addresses in a pipe's tracepoints. */
	tracepoints_print(tracepoints, out, &visit->sample, recording->is_pipe ? NULL : &functions);
}
