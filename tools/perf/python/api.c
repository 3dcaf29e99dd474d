// SPDX-License-Identifier: GPL-2.0
#include "python/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_MINOR_VERSION 7
#define NEWEST_MINOR_VERSION 30

struct python_api py;

/* For LeakSanitizer: Python does not free all that it has allocated when it ends. */
const char *__lsan_default_suppressions(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void)
{
	return "leak:libpython3";
}

/* Global, because extension modules find Python's functions in the process. */
static void *open_library(const char *name)
{
	return dlopen(name, RTLD_NOW | RTLD_GLOBAL);
}

static void *open_newest(void)
{
	void *library = NULL;
	char name[32];

	for (int minor = NEWEST_MINOR_VERSION; !library && minor >= OLDEST_MINOR_VERSION; minor--) {
		/* Up to 3.7 the name has a flag for the allocator. */
		snprintf(name, sizeof(name), "libpython3.%d%s.so.1.0", minor, minor < 8 ? "m" : "");
		library = open_library(name);
	}
	return library;
}

int python_api_load(struct error *error)
{
	const char *chosen = getenv("BRPERF_LIBPYTHON"), *missing = NULL;
	void *library = chosen ? open_library(chosen) : open_newest();

	if (!library)
		return error_set(error, ENOENT,
				 "scripts need Python's shared library (%s); install it (Debian: "
				 "libpython3-dev) or name it in BRPERF_LIBPYTHON",
				 chosen ? dlerror() : "no libpython3.N.so.1.0 was found");
#define FIND(result, name, ...)          \
	py.name = dlsym(library, #name); \
	missing = py.name ? missing : #name;
	PYTHON_FUNCTIONS(FIND)
#undef FIND
	if (missing)
		return error_set(error, ENOEXEC,
				 "%s lacks %s; name Python 3's library in BRPERF_LIBPYTHON",
				 chosen ?: "libpython3", missing);
	return 0;
}

PyObject *python_text(const char *text)
{
	return py.PyUnicode_DecodeUTF8(text, (ssize_t)strlen(text), "backslashreplace");
}

void python_set_item(PyObject *dict, PyObject *key, PyObject *value)
{
	if (dict && key && value)
		py.PyDict_SetItem(dict, key, value);
	py.Py_DecRef(value);
}

void python_append(PyObject *list, PyObject *value)
{
	if (list && value)
		py.PyList_Append(list, value);
	py.Py_DecRef(value);
}

PyObject *python_call(PyObject *function, PyObject *value)
{
	PyObject *result = py.PyErr_Occurred() ? NULL : py.PyObject_CallObject(function, value);

	py.Py_DecRef(value);
	return result;
}
