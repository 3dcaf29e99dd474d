// SPDX-License-Identifier: GPL-2.0
/* A sample as the dictionary that perf gives to handlers. The order of its keys is perf's. */
#include "python/engine.h"
#include "symbols/elf_file.h"
#include "views/data_source.h"
#include "views/notation.h"
#include "views/registers.h"

#define UNKNOWN "[unknown]"

/* For a string that neither moves nor changes during the run. */
static PyObject *lasting_text(struct python *python, const char *text)
{
	u64 address = (uintptr_t)text;
	struct {
		u64 address;
		PyObject *object;
	} *entry = table_insert(&python->texts, &address, NULL);

	if (!entry->object)
		entry->object = python_text(text);
	return python_share(entry->object);
}

/* Takes what has been written to the scratch buffer. */
static PyObject *scratch_text(struct python *python)
{
	PyObject *text = python_text(outbuf_string(&python->scratch));

	python->scratch.length = 0;
	return text;
}

static PyObject *binary_name(struct python *python, const struct location *location)
{
	return lasting_text(python, location->mapping ? location->place.dso->name : UNKNOWN);
}

static void put_frame_symbol(struct python *python, PyObject *dict, const struct frame *frame)
{
	const struct place *place = &frame->location.place;
	PyObject *symbol = py.PyDict_New();

	python_put(symbol, "start", python_number(place->symbol->start));
	python_put(symbol, "end", python_number(place->symbol->end));
	python_put(symbol, "binding", python_number(place->symbol->binding));
	python_put(symbol, "name", lasting_text(python, place->symbol->name));
	python_put(dict, "sym", symbol);
	python_put(dict, "sym_off", python_number(place->address - place->symbol->start));
	if (!frame->source.file)
		return;
	symbols_put_source_line(python->from.input->symbols, &frame->source, &python->scratch);
	python_put(dict, "sym_srcline", scratch_text(python));
}

PyObject *python_call_chain(struct python *python, const struct visit *visit)
{
	PyObject *list = py.PyList_New(0);

	python->frames.count = 0;
	if (python->from.frames.max_stack && event_has(visit->sample.event, PERF_SAMPLE_CALLCHAIN))
		frames_collect(&python->frames, python->from.input->resolvers, visit->task,
			       &visit->sample, &python->from.frames);
	vec_for_each(frame, &python->frames) {
		const struct location *location = &frame->location;
		PyObject *dict = py.PyDict_New();

		python_put(dict, "ip", python_number(location->ip));
		if (location->place.symbol)
			put_frame_symbol(python, dict, frame);
		if (location->mapping)
			python_put(dict, "dso", binary_name(python, location));
		python_append(list, dict);
	}
	return list;
}

static void put_branch_kind(struct python *python, PyObject *dict, u64 flags)
{
	bool arm64 = python->from.input->recording->is_arm64;

	python_put(dict, "type",
		   lasting_text(python, branch_class_name(branch_class(flags), arm64)));
	python_put(dict, "spec",
		   lasting_text(python, branch_spec_name(PERF_BRANCH_GET(SPEC, flags))));
	python_put(dict, "priv",
		   lasting_text(python, branch_priv_name(PERF_BRANCH_GET(PRIV, flags))));
}

/* Leaves room for what differs between branches, since perf's order of keys is to be kept. */
#define put_blank(dict, literal) python_put(dict, literal, python_number(0))

static PyObject *form_by_address(struct python *python, u64 flags)
{
	PyObject *dict = py.PyDict_New();

	put_blank(dict, "from");
	put_blank(dict, "to");
	python_put(dict, "mispred", py.PyBool_FromLong(!!PERF_BRANCH_GET(MISPRED, flags)));
	python_put(dict, "predicted", py.PyBool_FromLong(!!PERF_BRANCH_GET(PREDICTED, flags)));
	python_put(dict, "in_tx", py.PyBool_FromLong(!!PERF_BRANCH_GET(IN_TX, flags)));
	python_put(dict, "abort", py.PyBool_FromLong(!!PERF_BRANCH_GET(ABORT, flags)));
	put_blank(dict, "cycles");
	put_blank(dict, "from_dsoname");
	put_blank(dict, "to_dsoname");
	put_branch_kind(python, dict, flags);
	return dict;
}

static PyObject *form_by_symbol(struct python *python, u64 flags)
{
	const char *prediction = PERF_BRANCH_GET(PREDICTED, flags) ? "P" : "-";
	PyObject *dict = py.PyDict_New();

	put_blank(dict, "from");
	put_blank(dict, "to");
	python_put(dict, "pred", python_text(PERF_BRANCH_GET(MISPRED, flags) ? "M" : prediction));
	python_put(dict, "in_tx", python_text(PERF_BRANCH_GET(IN_TX, flags) ? "X" : "-"));
	python_put(dict, "abort", python_text(PERF_BRANCH_GET(ABORT, flags) ? "A" : "-"));
	put_branch_kind(python, dict, flags);
	return dict;
}

static const struct branch_forms *forms_for(struct python *python, u64 flags)
{
	u64 key = flags & ~(PERF_BRANCH_MASK(CYCLES) | PERF_BRANCH_MASK(RESERVED));
	bool is_new;
	struct branch_forms *forms = table_insert(&python->branch_forms, &key, &is_new);

	if (is_new) {
		forms->by_address = form_by_address(python, flags);
		forms->by_symbol = form_by_symbol(python, flags);
	}
	return forms;
}

static PyObject *branch_by_address(struct python *python, u64 flags, const struct location *from,
				   const struct location *to)
{
	PyObject *form = forms_for(python, flags)->by_address;
	PyObject *dict = form ? py.PyDict_Copy(form) : NULL;

	python_put(dict, "from", python_number(from->ip));
	python_put(dict, "to", python_number(to->ip));
	python_put(dict, "cycles", python_number(PERF_BRANCH_GET(CYCLES, flags)));
	python_put(dict, "from_dsoname", binary_name(python, from));
	python_put(dict, "to_dsoname", binary_name(python, to));
	return dict;
}

static PyObject *symbol_and_offset(struct python *python, const struct place *place)
{
	if (!place->symbol || !place->symbol->name[0])
		return lasting_text(python, UNKNOWN);
	outbuf_puts(&python->scratch, place->symbol->name);
	outbuf_puts(&python->scratch, "+0x");
	outbuf_hex(&python->scratch, place->address - place->symbol->start, 0);
	return scratch_text(python);
}

static PyObject *branch_by_symbol(struct python *python, u64 flags, const struct location *from,
				  const struct location *to)
{
	PyObject *form = forms_for(python, flags)->by_symbol;
	PyObject *dict = form ? py.PyDict_Copy(form) : NULL;

	python_put(dict, "from", symbol_and_offset(python, &from->place));
	python_put(dict, "to", symbol_and_offset(python, &to->place));
	return dict;
}

static void put_branches(struct python *python, PyObject *dict, const struct visit *visit)
{
	PyObject *by_address = py.PyList_New(0), *by_symbol = py.PyList_New(0);
	struct resolver *resolver = python->from.input->resolvers;
	const struct sample *sample = &visit->sample;

	for (u32 i = 0; i < sample->nr_branches; i++) {
		const struct branch *branch = &sample->branches[i];
		struct location from, to;

		resolve_branch(resolver, visit->task->space, sample->cpumode, branch->from, &from);
		resolve_branch(resolver, visit->task->space, sample->cpumode, branch->to, &to);
		python_append(by_address, branch_by_address(python, branch->flags, &from, &to));
		python_append(by_symbol, branch_by_symbol(python, branch->flags, &from, &to));
	}
	python_put(dict, "brstack", by_address);
	python_put(dict, "brstacksym", by_symbol);
}

static PyObject *mapped_build_id(struct python *python, const struct mapping *mapping)
{
	const struct build_id *id = &mapping->binary->build_id;
	const struct elf_file *file = NULL;

	if (!id->size && mapping->binary->kind == BINARY_FILE)
		file = symbols_file(python->from.input->symbols, mapping);
	if (file)
		id = &file->build_id;
	print_hex_bytes(&python->scratch, "", id->bytes, id->size);
	return scratch_text(python);
}

struct location_keys {
	const char *dso, *build_id, *map_start, *map_end, *symbol, *offset;
};

static void put_lasting_key(struct python *python, PyObject *dict, const char *key, PyObject *value)
{
	PyObject *name = lasting_text(python, key);

	python_set_item(dict, name, value);
	py.Py_DecRef(name);
}

static void put_location(struct python *python, PyObject *dict, const struct location_keys *keys,
			 const struct location *location)
{
	const struct symbol *symbol = location->place.symbol;
	const struct mapping *mapping = location->mapping;

	if (!mapping)
		return;
	put_lasting_key(python, dict, keys->dso, binary_name(python, location));
	put_lasting_key(python, dict, keys->build_id, mapped_build_id(python, mapping));
	put_lasting_key(python, dict, keys->map_start, python_number(mapping->start));
	put_lasting_key(python, dict, keys->map_end, python_number(mapping->end));
	if (!symbol)
		return;
	put_lasting_key(python, dict, keys->symbol, lasting_text(python, symbol->name));
	put_lasting_key(python, dict, keys->offset,
			python_number(location->place.address - symbol->start));
}

static void put_counters(struct python *python, PyObject *dict, const struct sample *sample)
{
	u64 format = sample->event->attr.read_format;
	bool has_read = event_has(sample->event, PERF_SAMPLE_READ);
	/* Without counters, perf still lists one, of zeros. */
	struct sample_read read =
		has_read ? sample->read :
			   (struct sample_read){ .count = !(format & PERF_FORMAT_GROUP) };
	PyObject *values = py.PyList_New(0);

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		python_put(dict, "time_enabled", python_number(read.time_enabled));
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		python_put(dict, "time_running", python_number(read.time_running));
	for (size_t i = 0; i < read.count; i++) {
		struct read_value counter =
			has_read ? sample_read_value(sample, i) : (struct read_value){ 0 };
		PyObject *lost = format & PERF_FORMAT_LOST ?
					 python_number(counter.lost) :
					 python_share(py.PyDict_GetItemString(python->runtime,
									      "no_lost_count"));

		python_append(values, py.Py_BuildValue("(NNN)", python_number(counter.id),
						       python_number(counter.value), lost));
	}
	python_put(dict, "values", values);
}

static void put_faulting_address(struct python *python, PyObject *dict, const struct visit *visit)
{
	static const struct location_keys keys = {
		"addr_dso",	    "addr_dso_bid", "addr_dso_map_start",
		"addr_dso_map_end", "addr_symbol",  "addr_symoff",
	};
	struct location location;

	resolve_branch(python->from.input->resolvers, visit->task->space, visit->sample.cpumode,
		       visit->sample.addr, &location);
	python_put(dict, "addr_correlates_sym", py.PyBool_FromLong(true));
	put_location(python, dict, &keys, &location);
}

#define OPTIONAL(sample, bits, member) (event_has((sample)->event, bits) ? (sample)->member : 0)

static PyObject *sample_fields(struct python *python, const struct visit *visit)
{
	const struct sample *sample = &visit->sample;
	const struct event *event = sample->event;
	bool split_weight = event_has(event, PERF_SAMPLE_WEIGHT_STRUCT);
	u64 weight = OPTIONAL(sample, PERF_SAMPLE_WEIGHT_TYPE, weight);
	u64 source = sample_data_source(sample);
	PyObject *dict = python_runtime_call(python, "Sample", NULL), *newer;

	newer = py.Py_BuildValue("(NNN)", python_number(sample->id),
				 python_number(sample->stream_id),
				 python_number(split_weight ? (u16)(weight >> 32) : 0));
	if (dict && newer)
		py.PyObject_SetAttrString(dict, "newer", newer);
	py.Py_DecRef(newer);

	python_put(dict, "pid", python_number((u32)sample->pid));
	python_put(dict, "tid", python_number((u32)sample->tid));
	python_put(dict, "cpu", python_number((u32)sample->cpu));
	python_put(dict, "ip", python_number(sample->ip));
	python_put(dict, "time", python_number(sample->time));
	python_put(dict, "period", python_number(sample->period));
	python_put(dict, "phys_addr",
		   python_number(OPTIONAL(sample, PERF_SAMPLE_PHYS_ADDR, phys_addr)));
	python_put(dict, "addr", python_number(sample->addr));
	put_counters(python, dict, sample);
	python_put(dict, "weight", python_number(split_weight ? (u32)weight : weight));
	python_put(dict, "transaction",
		   python_number(OPTIONAL(sample, PERF_SAMPLE_TRANSACTION, transaction)));
	python_put(dict, "datasrc", python_number(source));
	data_source_print(&python->scratch, source, DATA_SOURCE_AS_6_1);
	python_put(dict, "datasrc_decode", scratch_text(python));
	python_put(dict, "cpumode", python_number(sample->cpumode));
	if (event_has(event, PERF_SAMPLE_ADDR) && event_is_page_fault(event))
		put_faulting_address(python, dict, visit);
	return dict;
}

static PyObject *registers_text(struct python *python, const struct sample *sample, u64 field,
				const struct sample_regs *regs)
{
	if (event_has(sample->event, field))
		registers_print(&python->scratch, python->from.input->recording, regs,
				REGISTERS_IN_A_ROW);
	return scratch_text(python);
}

PyObject *python_sample(struct python *python, const struct visit *visit, PyObject *call_chain)
{
	static const struct location_keys keys = {
		"dso", "dso_bid", "dso_map_start", "dso_map_end", "symbol", "symoff",
	};
	const struct sample *sample = &visit->sample;
	PyObject *dict = py.PyDict_New();
	struct location location;

	resolve(python->from.input->resolvers, visit->task->space, sample->cpumode, sample->ip,
		&location);
	python_put(dict, "ev_name", lasting_text(python, sample->event->name));
	python_put(dict, "attr",
		   py.PyBytes_FromStringAndSize(sample->event->attr_bytes, PERF_ATTR_SIZE_VER7));
	python_put(dict, "sample", sample_fields(python, visit));
	python_put(dict, "raw_buf", py.PyBytes_FromStringAndSize(sample->raw, sample->raw_size));
	python_put(dict, "comm", lasting_text(python, visit->task->comm));
	put_location(python, dict, &keys, &location);
	python_put(dict, "callchain", call_chain);
	put_branches(python, dict, visit);
	python_put(dict, "iregs",
		   registers_text(python, sample, PERF_SAMPLE_REGS_INTR, &sample->intr_regs));
	python_put(dict, "uregs",
		   registers_text(python, sample, PERF_SAMPLE_REGS_USER, &sample->user_regs));
	return dict;
}
