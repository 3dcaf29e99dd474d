// SPDX-License-Identifier: GPL-2.0
/* Calling SYSTEM__NAME() or trace_unhandled() with a tracepoint's fields. */
#include <ctype.h>
#include <traceevent/event-parse.h>

#include "python/engine.h"

void python_put_identifier(struct outbuf *out, const char *name)
{
	outbuf_fill(out, '_', *name >= '0' && *name <= '9');
	for (; *name; name++)
		outbuf_putc(out, isascii(*name) && isalnum(*name) ? *name : '_');
}

void python_put_handler_name(struct outbuf *out, const struct tep_event *format)
{
	char *name = xasprintf("%s__%s", format->system, format->name);

	python_put_identifier(out, name);
	free(name);
}

/* Tells the script's define_*() functions the names that a print format gives to values. */
struct name_search {
	const struct python *python;
	PyObject *event_name;
	const char *field; /* the one mentioned last */
};

static void define(const struct name_search *search, PyObject *function, PyObject *arguments)
{
	PyObject *handler = python_handler(search->python, function);

	py.Py_DecRef(handler ? python_call(handler, arguments) : arguments);
}

static void define_value(const struct name_search *search, PyObject *function, const char *value,
			 const char *name)
{
	define(search, function,
	       py.Py_BuildValue("(ONLN)", search->event_name, python_text(search->field),
				(long long)strtoull(value ?: "", NULL, 0),
				python_text(name ?: "")));
}

static void define_values(const struct name_search *search, PyObject *function,
			  const struct tep_print_flag_sym *entry)
{
	for (; entry; entry = entry->next)
		define_value(search, function, entry->value, entry->str);
}

static void search_names(struct name_search *search, const struct tep_print_arg *arg)
{
	for (; arg; arg = arg->next) {
		switch (arg->type) {
		case TEP_PRINT_FIELD:
			search->field = arg->field.name;
			break;
		case TEP_PRINT_ATOM: /* as in: flags ? __print_flags(...) : "none" */
			define_value(search, PYTHON_NAME("define_flag_value"), "0", arg->atom.atom);
			break;
		case TEP_PRINT_FLAGS:
			search_names(search, arg->flags.field);
			define(search, PYTHON_NAME("define_flag_field"),
			       py.Py_BuildValue("(ONN)", search->event_name,
						python_text(search->field),
						python_text(arg->flags.delim ?: "")));
			define_values(search, PYTHON_NAME("define_flag_value"), arg->flags.flags);
			break;
		case TEP_PRINT_SYMBOL:
			search_names(search, arg->symbol.field);
			define(search, PYTHON_NAME("define_symbolic_field"),
			       py.Py_BuildValue("(ON)", search->event_name,
						python_text(search->field)));
			define_values(search, PYTHON_NAME("define_symbolic_value"),
				      arg->symbol.symbols);
			break;
		case TEP_PRINT_TYPE:
			search_names(search, arg->typecast.item);
			break;
		case TEP_PRINT_OP:
			search_names(search, arg->op.left);
			search_names(search, arg->op.right);
			break;
		default:
			break;
		}
	}
}

static void prepare(struct python *python, struct tracepoint_handler *state,
		    const struct tep_event *format)
{
	struct outbuf name = {};

	outbuf_printf(&name, "%s__%s", format->system, format->name);
	state->event_name = python_text(outbuf_string(&name));
	name.length = 0;
	python_put_handler_name(&name, format);
	state->handler_name = python_text(outbuf_string(&name));
	outbuf_deinit(&name);
	search_names(&(struct name_search){ python, state->event_name, "" },
		     format->print_fmt.args);
}

static bool is_text(struct cursor bytes)
{
	if (!bytes.left || bytes.at[bytes.left - 1])
		return false;
	for (const u8 *c = bytes.at; *c; c++) {
		if (*c > '~' || (*c < ' ' && (*c < '\t' || *c > '\r')))
			return false;
	}
	return true;
}

static PyObject *field_value(struct tep_format_field *field, const struct sample *sample)
{
	struct cursor bytes = tracepoint_field(field, sample);
	u64 number = tracepoint_number(bytes);

	/* As in perf, only a signed field of 64 bits comes out negative. */
	if (!(field->flags & TEP_FIELD_IS_ARRAY))
		return field->flags & TEP_FIELD_IS_SIGNED ? py.PyLong_FromLongLong((s64)number) :
							    python_number(number);
	/* Any array of bytes counts as a string, until a sample shows that it is none. */
	if (!is_text(bytes))
		field->flags &= ~(unsigned long)TEP_FIELD_IS_STRING;
	if (field->flags & TEP_FIELD_IS_STRING)
		return python_text((const char *)bytes.at);
	return py.PyByteArray_FromStringAndSize(bytes.at, (ssize_t)bytes.left);
}

/* A handler of its own gets fields as arguments; trace_unhandled() gets them in a dictionary. */
static void add_field(PyObject *arguments, PyObject *dict, const char *name, PyObject *value)
{
	PyObject *key;

	if (!dict) {
		python_append(arguments, value);
		return;
	}
	key = python_text(name);
	python_set_item(dict, key, value);
	py.Py_DecRef(key);
}

static void add_fields(PyObject *arguments, PyObject *dict, const struct visit *visit,
		       struct tep_event *format, PyObject *call_chain)
{
	const struct tep_format_field *pid = tep_find_any_field(format, "common_pid");
	const struct sample *sample = &visit->sample;

	add_field(arguments, dict, "common_cpu", py.PyLong_FromLongLong(sample->cpu));
	add_field(arguments, dict, "common_s", python_number(sample->time / NSEC_PER_SEC));
	add_field(arguments, dict, "common_ns", python_number(sample->time % NSEC_PER_SEC));
	add_field(arguments, dict, "common_pid",
		  py.PyLong_FromLongLong(
			  pid ? (s32)tracepoint_number(tracepoint_field(pid, sample)) : 0));
	add_field(arguments, dict, "common_comm", python_text(visit->task->comm));
	add_field(arguments, dict, "common_callchain", call_chain);
	for (struct tep_format_field *field = format->format.fields; field; field = field->next)
		add_field(arguments, dict, field->name, field_value(field, sample));
	if (dict)
		python_append(arguments, dict);
}

static long count_parameters(struct python *python, struct tracepoint_handler *state,
			     PyObject *handler)
{
	PyObject *count;

	if (handler == state->counted)
		return state->nr_parameters;
	py.Py_DecRef(state->counted);
	state->counted = python_share(handler);
	count = python_runtime_call(python, "count_parameters", py.Py_BuildValue("(O)", handler));
	state->nr_parameters = count ? py.PyLong_AsLong(count) : 0;
	py.Py_DecRef(count);
	return state->nr_parameters;
}

void python_handle_tracepoint(struct python *python, const struct visit *visit,
			      struct tep_event *format)
{
	struct tracepoint_handler *state = &python->tracepoints[visit->sample.event->index];
	PyObject *own, *handler, *arguments, *call_chain;

	if (!state->event_name)
		prepare(python, state, format);
	own = python_handler(python, state->handler_name);
	handler = own ?: python_handler(python, PYTHON_NAME("trace_unhandled"));
	arguments = handler ? py.Py_BuildValue("[OO]", state->event_name, python->context) : NULL;
	if (!arguments)
		return;
	call_chain = python_call_chain(python, visit);
	add_fields(arguments, own ? NULL : py.PyDict_New(), visit, format,
		   python_share(call_chain));
	/* A handler asks for the whole sample by having one parameter more. */
	if (count_parameters(python, state, handler) == py.PyList_Size(arguments) + 1)
		python_append(arguments, python_sample(python, visit, python_share(call_chain)));
	py.Py_DecRef(python_call(handler, py.PyList_AsTuple(arguments)));
	py.Py_DecRef(call_chain);
	py.Py_DecRef(arguments);
}
