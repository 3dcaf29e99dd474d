// SPDX-License-Identifier: GPL-2.0
/* The Python files of modules/, built into the tool, and the C functions that they call. */
#include <Zydis/Zydis.h>
#include <traceevent/event-parse.h>

#include "python/engine.h"
#include "embed.h"
#include "symbols/elf_file.h"

#define RUNTIME_MODULE "_brperf"

EMBED(runtime_source, "tools/perf/python/modules/runtime.py");
EMBED(perf_trace_context_source, "tools/perf/python/modules/perf_trace_context.py");
EMBED(Core_source, "tools/perf/python/modules/Core.py");
EMBED(Util_source, "tools/perf/python/modules/Util.py");
EMBED(EventClass_source, "tools/perf/python/modules/EventClass.py");

static struct python *python_of(PyObject *context)
{
	return py.PyCapsule_GetPointer(context, NULL);
}

/* Returns the tracepoint sample's common fields by name. */
static PyObject *get_common_fields(PyObject *self, PyObject *context)
{
	struct python *python = python_of(context);
	const struct sample *sample = python && python->visit ? &python->visit->sample : NULL;
	const struct tep_event *format =
		sample ? tracepoints_format(python->from.tracepoints, sample->event) : NULL;
	const struct tep_format_field *field = format ? format->format.common_fields : NULL;
	PyObject *fields = python ? py.PyDict_New() : NULL;

	for (; field; field = field->next) {
		PyObject *name = python_text(field->name);

		python_set_item(fields, name,
				python_number(tracepoint_number(tracepoint_field(field, sample))));
		py.Py_DecRef(name);
	}
	return fields;
}

static bool locate_sample(struct python *python, struct location *location)
{
	const struct visit *visit = python->visit;

	if (visit)
		resolve(python->from.input->resolvers, visit->task->space, visit->sample.cpumode,
			visit->sample.ip, location);
	return visit && location->mapping;
}

/* Returns the (file, line) of the sample, or (None, 0). */
static PyObject *get_source_line(PyObject *self, PyObject *context)
{
	struct python *python = python_of(context);
	struct source_line source;
	struct location location;

	if (!python)
		return NULL;
	if (locate_sample(python, &location) && symbols_source_line(&location.place, &source) &&
	    source.line)
		return py.Py_BuildValue("(NI)", py.PyUnicode_DecodeFSDefault(source.file),
					source.line);
	return py.Py_BuildValue("(zI)", NULL, 0);
}

/* 0 where it is not known. */
static size_t instruction_size(const struct elf_file *file, const u8 *bytes, size_t available)
{
	bool wide = file->header.e_machine == EM_X86_64;
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	if (file->header.e_machine == EM_AARCH64)
		return available < sizeof(u32) ? 0 : sizeof(u32);
	if (!wide && file->header.e_machine != EM_386)
		return 0;
	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &instruction)))
		return 0;
	return instruction.length;
}

/* Returns the bytes of the sampled instruction, or None. */
static PyObject *get_instruction(PyObject *self, PyObject *context)
{
	struct python *python = python_of(context);
	const struct elf_file *file = NULL;
	struct location at;
	size_t size = 0;
	u64 offset = 0;

	if (!python)
		return NULL;
	if (locate_sample(python, &at) && at.cpumode == PERF_RECORD_MISC_USER) {
		file = symbols_file(python->from.input->symbols, at.mapping);
		offset = at.ip - at.mapping->start + at.mapping->pgoff;
	}
	if (file && offset < file->size)
		size = instruction_size(file, file->bytes + offset, file->size - offset);
	return size ? py.PyBytes_FromStringAndSize(file->bytes + offset, (ssize_t)size) :
		      py.Py_BuildValue("");
}

static const struct python_method methods[] = {
	{ "common_fields", get_common_fields, PYTHON_ONE_ARGUMENT, NULL },
	{ "source_line", get_source_line, PYTHON_ONE_ARGUMENT, NULL },
	{ "instruction", get_instruction, PYTHON_ONE_ARGUMENT, NULL },
};

PyObject *python_runtime_call(const struct python *python, const char *name, PyObject *value)
{
	return python_call(py.PyDict_GetItemString(python->runtime, name), value);
}

void python_modules_load(struct python *python)
{
	PyObject *module = py.PyImport_AddModule(RUNTIME_MODULE);
	PyObject *code = py.Py_CompileString(runtime_source, "<brperf>", PYTHON_FILE_INPUT);
	PyObject *sources = py.Py_BuildValue("{ssssssss}", "perf_trace_context",
					     perf_trace_context_source, "Core", Core_source, "Util",
					     Util_source, "EventClass", EventClass_source);

	python->runtime = py.PyModule_GetDict(module);
	python->context = py.PyCapsule_New(python, NULL, NULL);
	python_put(python->runtime, "__builtins__",
		   python_share(py.PyDict_GetItemString(python->globals, "__builtins__")));
	python_put(python->runtime, "sources", sources);
	python_put(python->runtime, "context", python_share(python->context));
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		PyObject *function = py.PyCFunction_NewEx(&methods[i], NULL, NULL);

		py.PyObject_SetAttrString(module, methods[i].name, function);
		py.Py_DecRef(function);
	}
	if (code)
		py.Py_DecRef(py.PyEval_EvalCode(code, python->runtime, python->runtime));
	py.Py_DecRef(code);
}
