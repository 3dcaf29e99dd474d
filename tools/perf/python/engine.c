// SPDX-License-Identifier: GPL-2.0
#include "python/engine.h"

#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/command.h"

/* Where distributions put perf's own scripts, below scripts/python. */
static const char *const perf_directories[] = { "/usr/libexec/perf-core", "/usr/lib/perf-core" };

static volatile sig_atomic_t interrupted;

bool python_is_language(const char *name, size_t length)
{
	return (length == strlen("py") || length == strlen("python")) &&
	       !strncasecmp(name, "python", length);
}

static char *find_in(const char *directory, const char *name)
{
	char *path = directory ? xasprintf("%s/scripts/python/%s", directory, name) : NULL;

	if (path && !access(path, R_OK))
		return path;
	free(path);
	return NULL;
}

static char *find_script(const char *name)
{
	char *path;

	if (!access(name, F_OK))
		return xstrdup(name);
	path = find_in(getenv("PERF_EXEC_PATH"), name);
	for (size_t i = 0; !path && i < ARRAY_SIZE(perf_directories); i++)
		path = find_in(perf_directories[i], name);
	return path ?: xstrdup(name);
}

/* This is looked for in the text, since after the script has run it is too late to hand over. */
static bool exports_to_database(const char *source)
{
	return strstr(source, "\nperf_db_export_mode") ||
	       starts_with(source, "perf_db_export_mode");
}

int python_create(struct python **result, const char *spec, char **arguments, struct error *error)
{
	const char *colon = strchr(spec, ':'), *dot = strrchr(spec, '.');
	bool prefixed = colon && python_is_language(spec, colon - spec);
	struct python *python;
	int err;

	if (!prefixed && !(dot && python_is_language(dot + 1, strlen(dot + 1))))
		return hand_over(error,
				 "the script '%s', which is not Python (FILE.py or python:FILE)",
				 spec);
	python = xnew(struct python);
	python->path = find_script(prefixed ? colon + 1 : spec);
	python->arguments = arguments;
	table_init(&python->texts, sizeof(u64), 2 * sizeof(u64));
	table_init(&python->branch_forms, sizeof(u64), sizeof(struct branch_forms));
	err = read_file(python->path, &python->source, error);
	if (!err && strlen(outbuf_string(&python->source)) != python->source.length)
		err = error_set(error, EINVAL, "%s is not Python source: it holds a NUL byte",
				python->path);
	if (!err && exports_to_database(outbuf_string(&python->source)))
		err = hand_over(error, "perf_db_export_mode, which %s sets", python->path);
	if (!err)
		err = python_api_load(error);
	if (err)
		python_destroy(python);
	else
		*result = python;
	return err;
}

void python_destroy(struct python *python)
{
	if (!python)
		return;
	outbuf_deinit(&python->scratch);
	outbuf_deinit(&python->source);
	table_deinit(&python->texts);
	table_deinit(&python->branch_forms);
	vec_free(&python->frames);
	free(python->tracepoints);
	free(python->path);
	free(python);
}

PyObject *python_handler(const struct python *python, PyObject *name)
{
	PyObject *found = name ? py.PyDict_GetItem(python->globals, name) : NULL;

	return found && py.PyCallable_Check(found) ? found : NULL;
}

/* Shows the traceback of a pending exception. sys.exit() ends the process here. */
static int check_exception(struct python *python, struct error *error)
{
	if (!py.PyErr_Occurred())
		return 0;
	python->failed = true;
	py.PyErr_Print();
	return error_set(error, ECANCELED, "%s ended with an exception", python->path);
}

static void call_hook(struct python *python, PyObject *name)
{
	PyObject *hook = python_handler(python, name);

	if (hook)
		py.Py_DecRef(python_call(hook, NULL));
}

static void run_source(struct python *python)
{
	PyObject *words = py.PyList_New(0), *code = NULL;

	python_append(words, py.PyUnicode_DecodeFSDefault(python->path));
	for (char **word = python->arguments; *word; word++)
		python_append(words, py.PyUnicode_DecodeFSDefault(*word));
	py.Py_DecRef(python_runtime_call(python, "prepare", py.Py_BuildValue("(N)", words)));
	if (!py.PyErr_Occurred())
		code = py.Py_CompileString(outbuf_string(&python->source), python->path,
					   PYTHON_FILE_INPUT);
	if (code)
		py.Py_DecRef(py.PyEval_EvalCode(code, python->globals, python->globals));
	py.Py_DecRef(code);
}

static void note_interrupt(int signal)
{
	interrupted = true;
}

int python_start(struct python *python, const struct python_sources *sources, struct error *error)
{
	/* The first Ctrl-C ends the pass, so that trace_end() still prints its summary. */
	const struct sigaction once = { .sa_handler = note_interrupt,
					.sa_flags = SA_RESTART | SA_RESETHAND };

	python->from = *sources;
	python->tracepoints =
		xcalloc(sources->input->recording->events.count, sizeof(*python->tracepoints));
	/* Scripts add a folder below this one to their path. Without it, they get our modules. */
	setenv("PERF_EXEC_PATH", "/usr/libexec/brperf", false);
	sigaction(SIGINT, &once, NULL);
	py.Py_InitializeEx(false);
	python->started = true;
	python->globals = py.PyModule_GetDict(py.PyImport_AddModule("__main__"));
	python_modules_load(python);
	run_source(python);
	call_hook(python, PYTHON_NAME("trace_begin"));
	return check_exception(python, error);
}

static void handle_sample(struct python *python, const struct visit *visit)
{
	struct tep_event *format =
		tracepoints_format(python->from.tracepoints, visit->sample.event);
	PyObject *handler, *sample;

	if (format) {
		python_handle_tracepoint(python, visit, format);
		return;
	}
	handler = python_handler(python, PYTHON_NAME("process_event"));
	if (!handler)
		return;
	sample = python_sample(python, visit, python_call_chain(python, visit));
	py.Py_DecRef(python_call(handler, py.Py_BuildValue("(N)", sample)));
}

static void handle_throttle(struct python *python, const struct visit *visit, PyObject *name)
{
	struct cursor body = record_body(python->from.input->recording, visit->record);
	unsigned long long time = cursor_u64(&body), id = cursor_u64(&body);
	unsigned long long stream_id = cursor_u64(&body);
	const struct sample *sample = &visit->sample;
	PyObject *handler = python_handler(python, name);

	if (handler)
		py.Py_DecRef(python_call(handler,
					 py.Py_BuildValue("(KKKiii)", time, id, stream_id,
							  sample->cpu, sample->pid, sample->tid)));
}

static void handle_switch(struct python *python, const struct visit *visit)
{
	PyObject *handler = python_handler(python, PYTHON_NAME("context_switch"));
	struct cursor body = record_body(python->from.input->recording, visit->record);
	const struct record_header *header = visit->record->header;
	bool wide = header->type == PERF_RECORD_SWITCH_CPU_WIDE;
	bool leaves = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = leaves && header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	s32 other_pid = wide ? (s32)cursor_u32(&body) : -1;
	s32 other_tid = wide ? (s32)cursor_u32(&body) : -1;
	const struct sample *sample = &visit->sample;
	const int host = -1, no_guest = 0, no_vcpu = -1;

	if (!handler || !filter_passes_cpu(python->from.input->filter, sample->cpu))
		return;
	py.Py_DecRef(python_call(
		handler, py.Py_BuildValue("(KiiiiiiNNii)", (unsigned long long)sample->time,
					  sample->cpu, sample->pid, sample->tid, other_pid,
					  other_tid, host, py.PyBool_FromLong(leaves),
					  py.PyBool_FromLong(preempted), no_guest, no_vcpu)));
}

int python_visit(struct python *python, const struct visit *visit)
{
	if (interrupted)
		return error_set(visit->error, EINTR, "interrupted");
	switch (visit->record->header->type) {
	case PERF_RECORD_SAMPLE:
		python->visit = visit;
		handle_sample(python, visit);
		python->visit = NULL;
		break;
	case PERF_RECORD_THROTTLE:
		handle_throttle(python, visit, PYTHON_NAME("throttle"));
		break;
	case PERF_RECORD_UNTHROTTLE:
		handle_throttle(python, visit, PYTHON_NAME("unthrottle"));
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		handle_switch(python, visit);
		break;
	default:
		break;
	}
	return check_exception(python, visit->error);
}

int python_finish(struct python *python, struct error *error)
{
	int err = 0;

	if (!python->started)
		return 0;
	if (!python->failed) {
		call_hook(python, PYTHON_NAME("trace_end"));
		err = check_exception(python, error);
	}
	if (py.Py_FinalizeEx() < 0 && !python->failed)
		err = error_set(error, EIO, "what %s printed could not be written", python->path);
	return err;
}
