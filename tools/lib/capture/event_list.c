// SPDX-License-Identifier: GPL-2.0
#include "capture/event_list.h"

#include <ctype.h>

#include "base/text.h"
#include "capture/event_names.h"
#include "capture/event_terms.h"
#include "capture/libpfm.h"
#include "capture/tracepoints.h"
#include "perfdata/software_source.h"

#define EVENT_TEXT_MAX 1024

/* "NAME[:MODIFIERS]" or "NAME/TERMS/[MODIFIERS]" */
struct spelling {
	const char *whole;
	const char *name;
	const char *terms; /* NULL without slashes */
	const char *modifiers;
};

static int split_spelling(struct host *host, const char *text, struct spelling *spelling,
			  struct error *error)
{
	char *name = arena_strdup(&host->arena, text);
	char *open = strchr(name, '/'), *close = strrchr(name, '/');

	*spelling = (struct spelling){ .whole = text, .name = name, .modifiers = "" };
	if (open && open == close)
		return error_set(error, EINVAL, "the terms lack their closing '/'");
	if (open) {
		*open = *close = '\0';
		spelling->terms = open + 1;
		spelling->modifiers = close + 1;
	}
	/* libpfm4's names have colons of their own, and may end in several groups: "NAME:u:k". */
	for (char *colon; !open && (colon = strrchr(name, ':')); *colon = '\0') {
		if (colon[1 + strspn(colon + 1, MODIFIER_LETTERS)])
			break;
		spelling->modifiers = text + (colon - name) + 1;
	}
	return *name ? 0 : error_set(error, EINVAL, "the name is missing");
}

/* These write trace data to an AUX area. */
static bool is_tracing_pmu(const char *name)
{
	static const char *const names[] = { "intel_pt", "intel_bts", "cs_etm", "arm_spe",
					     "hisi_ptt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (starts_with(name, names[i]))
			return true;
	return false;
}

/* "armv8_pmuv3" also means "armv8_pmuv3_0". */
static bool pmu_matches(const struct pmu *pmu, const char *name)
{
	const char *suffix = starts_with(pmu->name, name) ? pmu->name + strlen(name) : NULL;

	return suffix && (!*suffix || (suffix[0] == '_' && isdigit((unsigned char)suffix[1])));
}

static bool add_for_pmu(struct event_list *list, struct host *host, const char *name)
{
	size_t before = list->count;

	vec_for_each(pmu, &host->pmus)
		if (pmu_matches(pmu, name))
			vec_push(list,
				 (struct capture_event){ .attr.type = pmu->type, .pmu = pmu });
	if (list->count == before && (!strcmp(name, "cpu") || starts_with(name, "cpu_")))
		vec_push(list,
			 (struct capture_event){
				 .attr.type = PERF_TYPE_RAW,
				 .missing = host_format(host, "this machine has no PMU '%s'", name),
			 });
	return list->count > before;
}

static bool name_core_event(struct host *host, const char *name, struct capture_event *event)
{
	if (!event_name_generic(name, &event->attr) && !event_name_raw(name, &event->attr))
		return event_name_branch(host, name, event);
	if (event->pmu && event->attr.type != PERF_TYPE_SOFTWARE)
		event_bind_to_core(host, event, event->pmu);
	return true;
}

/* A hybrid machine needs the event once for each kind of core. */
static bool add_built_in(struct event_list *list, struct host *host, const char *name)
{
	struct capture_event event = {};

	event.names_software_source = !strcmp(name, SOFTWARE_SOURCE_PMU);
	if (!name_core_event(host, event.names_software_source ? "task-clock" : name, &event))
		return false;
	if (event.attr.type == PERF_TYPE_SOFTWARE || !host->nr_core_pmus) {
		vec_push(list, event);
		return true;
	}
	vec_for_each(pmu, &host->pmus) {
		event = (struct capture_event){ .pmu = pmu };
		if (pmu->is_core && name_core_event(host, name, &event))
			vec_push(list, event);
	}
	return true;
}

static int add_from_sysfs(struct event_list *list, struct host *host, const char *name,
			  struct error *error)
{
	int err = 0;

	vec_for_each(pmu, &host->pmus) {
		if (err || !pmu_event_terms(host, pmu, name))
			continue;
		vec_push(list, (struct capture_event){ .attr.type = pmu->type, .pmu = pmu });
		err = event_apply_terms(host, &vec_last(list), name, error);
	}
	return err;
}

static bool add_from_libpfm(struct event_list *list, const char *name)
{
	struct capture_event event = {};

	/* Its own tracepoints would come without their formats. */
	if (!libpfm_encode(name, &event.attr, sizeof(event.attr)) || is_tracepoint(&event))
		return false;
	event.levels_given = event.attr.exclude_user || event.attr.exclude_kernel;
	vec_push(list, event);
	return true;
}

static int add_by_name(struct event_list *list, struct host *host, const struct spelling *spelling,
		       struct error *error)
{
	const char *name = spelling->name, *colon = strchr(name, ':');
	size_t before = list->count;
	struct perf_event_attr unused;
	int err;

	if ((spelling->terms && add_for_pmu(list, host, name)) || add_built_in(list, host, name))
		return 0;
	if (colon && event_name_generic(arena_copy(&host->arena, name, colon - name), &unused))
		return event_apply_modifiers(&(struct capture_event){}, colon, error);
	err = colon ? tracepoints_add(list, host, name, error) :
		      add_from_sysfs(list, host, name, error);
	if (list->count > before)
		return err;
	if (add_from_libpfm(list, name))
		return 0;
	/* With capitals, it was meant as a name of the CPU's, and not as a tracepoint. */
	return err && !isupper((unsigned char)*name) ?
		       err :
		       error_set(error, ENOSYS, "the event '%s'", name);
}

static const char *default_name(struct host *host, const struct capture_event *event,
				const struct spelling *spelling, bool one_of_several)
{
	if (!one_of_several)
		return spelling->whole;
	if (is_tracepoint(event))
		return host_format(host, "%s:%s", event->tracepoint_system, event->tracepoint);
	return host_format(host, "%s/%s/%s", event->pmu->name,
			   pmu_matches(event->pmu, spelling->name) ? spelling->terms ?: "" :
								     spelling->name,
			   spelling->modifiers);
}

static int parse_event(struct event_list *list, struct host *host, const char *text,
		       struct error *error)
{
	size_t first = list->count;
	struct spelling spelling;
	int err;

	if (*text == '{')
		return error_set(error, ENOSYS, "groups of events");
	if (starts_with(text, "mem:"))
		return error_set(error, ENOSYS, "breakpoint events");
	if (is_tracing_pmu(text))
		return error_set(error, ENOSYS, "the hardware trace '%s'", text);
	err = split_spelling(host, text, &spelling, error) ?:
		      add_by_name(list, host, &spelling, error);
	for (size_t i = first; !err && i < list->count; i++) {
		struct capture_event *event = &list->items[i];
		bool matched = list->count > first + 1 ||
			       (event->tracepoint && strpbrk(spelling.name, "*?["));

		event->name = default_name(host, event, &spelling, matched);
		err = event_apply_terms(host, event, spelling.terms ?: "", error) ?:
			      event_apply_modifiers(event, spelling.modifiers, error);
	}
	return err;
}

/* Commas between slashes part terms, not events. */
static size_t event_length(const char *text)
{
	bool in_terms = false;
	size_t length = 0;

	for (; text[length] && (in_terms || text[length] != ','); length++)
		in_terms ^= text[length] == '/';
	return length;
}

int event_list_parse(struct event_list *list, struct host *host, const char *text,
		     struct error *error)
{
	do {
		const char *one;
		size_t length;
		int err;

		text += strspn(text, " \t\n");
		length = event_length(text);
		if (length > EVENT_TEXT_MAX)
			return error_set(error, EINVAL, "an event may be %d characters long",
					 EVENT_TEXT_MAX);
		one = arena_copy(&host->arena, text, length);
		err = parse_event(list, host, one, error);
		if (err && err != -ENOSYS)
			error_prefix(error, "event '%s'", one);
		if (err)
			return err;
		text += length;
	} while (*text++);
	return 0;
}

void event_list_deinit(struct event_list *list)
{
	vec_for_each(event, list)
		vec_free(&event->ids);
	vec_free(list);
}

bool event_list_names_software_source(const struct event_list *list)
{
	vec_for_each(event, list)
		if (event->names_software_source)
			return true;
	return false;
}
