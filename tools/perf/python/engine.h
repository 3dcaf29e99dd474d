/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. */
#ifndef BRPERF_PYTHON_ENGINE_H
#define BRPERF_PYTHON_ENGINE_H

#include "python/api.h"
#include "python/python.h"

/* What has been worked out for one tracepoint event. */
struct tracepoint_handler {
	PyObject *event_name, *handler_name; /* NULL before its first sample */
	PyObject *counted; /* the function that @nr_parameters is about */
	long nr_parameters;
};

/* The two dictionaries of a branch with these flags. Copying one is faster than filling one. */
struct branch_forms {
	u64 flags; /* without the cycles */
	PyObject *by_address, *by_symbol;
};

struct python {
	char *path, **arguments;
	struct outbuf source;
	struct python_sources from;
	bool started, failed;

	PyObject *globals, *runtime; /* the script's namespace, and that of runtime.py */
	PyObject *context; /* what handlers pass to perf_trace_context's functions */
	const struct visit *visit; /* the sample being handled, or NULL */

	struct tracepoint_handler *tracepoints; /* by the event's index */
	struct table texts; /* Python's copies of strings that last for the run, by address */
	struct table branch_forms;
	frame_vec frames;
	struct outbuf scratch;
};

bool python_is_language(const char *name, size_t length);

/* The script's function of this name, borrowed; or NULL. */
PyObject *python_handler(const struct python *python, PyObject *name);
/* Calls a function of runtime.py. */
PyObject *python_runtime_call(const struct python *python, const char *name, PyObject *value);

/* Makes the modules that scripts import, and fills in @runtime and @context. */
void python_modules_load(struct python *python);

PyObject *python_call_chain(struct python *python, const struct visit *visit);
/* The argument of process_event(). Takes over @call_chain. */
PyObject *python_sample(struct python *python, const struct visit *visit, PyObject *call_chain);

void python_handle_tracepoint(struct python *python, const struct visit *visit,
			      struct tep_event *format);

/* Appends @name with everything but letters and digits turned into underscores. */
void python_put_identifier(struct outbuf *out, const char *name);
/* Appends SYSTEM__NAME. */
void python_put_handler_name(struct outbuf *out, const struct tep_event *format);

#endif
